package worker

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/temporal"
	"go.uber.org/zap"

	"lanes/internal/engine"
)

// rescuePauses lie before each pass. The list of open workflows trails the
// truth by a moment, so one that began just before the crash may show late.
var rescuePauses = []time.Duration{0, 500 * time.Millisecond, time.Second}

// rescue has the activities of the engine before this one retried now. Temporal
// would wait for their heartbeats to time out, and does so for any that this misses.
func rescue(ctx context.Context, host *engine.Host) {
	for _, pause := range rescuePauses {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if err := rescueOpen(ctx, host); err != nil && ctx.Err() == nil {
			host.Log.Warn("some activities could not be rescued", zap.Error(err))
		}
	}
}

func rescueOpen(ctx context.Context, host *engine.Host) error {
	var errs []error
	request := &workflowservice.ListOpenWorkflowExecutionsRequest{}
	for {
		page, err := host.Client.ListOpenWorkflow(ctx, request)
		for _, open := range page.GetExecutions() {
			errs = append(errs, rescueWorkflow(ctx, host, open.GetExecution()))
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return errors.Join(append(errs, err)...)
		}
	}
}

func rescueWorkflow(ctx context.Context, host *engine.Host, open *common.WorkflowExecution) error {
	described, err := host.Client.DescribeWorkflowExecution(ctx, open.GetWorkflowId(), open.GetRunId())
	for _, pending := range described.GetPendingActivities() {
		// This engine holds the home's lock, so any other is dead.
		if pending.GetState() == enums.PENDING_ACTIVITY_STATE_STARTED && pending.GetLastWorkerIdentity() != host.Identity {
			lost := temporal.NewApplicationErrorWithOptions("the engine was restarted", "Interrupted", temporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond})
			err = errors.Join(err, host.Client.CompleteActivityByID(ctx, engine.Namespace, open.GetWorkflowId(), open.GetRunId(), pending.GetActivityId(), nil, lost))
		}
	}
	return err
}
