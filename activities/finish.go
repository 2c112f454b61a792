package activities

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"lanes/internal/execution"
	"lanes/internal/lane"
	"lanes/internal/planning"
	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/store"
)

// FinishInput is an execution's final progress.
type FinishInput struct {
	Key      store.Key       `json:"key"`
	Progress record.Progress `json:"progress"`
}

// Finish stores the run's record outside Temporal and forgets the submitter's
// environment. It fails retryably, so a record outlasts a full disk.
func (a *Activities) Finish(ctx context.Context, input FinishInput) error {
	defer heartbeat(ctx)()
	defer a.forget(input.Key)
	return a.shared(ctx, input.Key, func() error { return a.finish(ctx, input) })
}

func (a *Activities) finish(ctx context.Context, input FinishInput) error {
	stored := store.Open(a.home, input.Key)
	submission, err := stored.Submission()
	if errors.Is(err, fs.ErrNotExist) {
		return temporal.NewNonRetryableApplicationError("the run's state has been deleted", "EngineError", err)
	} else if err != nil {
		return err
	}
	final, err := stored.Record()
	if err != nil {
		return err
	}
	if a.station != nil {
		submission.Notify = a.station.Repositories[input.Key.Repo].Locality.Settings.Notify
	}
	tells := submission.NotifiesOfEnd()
	if final == nil {
		if final, err = a.windUp(ctx, stored, submission, input.Progress); err != nil {
			return err
		}
		if !tells { // then a run that is seen to have ended has no secrets left on disk
			err = stored.Forget()
		}
		if err == nil {
			err = stored.End(final)
		}
		if err != nil {
			return err
		}
	}
	if tells {
		a.notify(ctx, input.Key, "ended", final)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return stored.Forget()
}

// windUp gives the final record.
func (a *Activities) windUp(ctx context.Context, stored store.Execution, submission *store.Submission, progress record.Progress) (*record.Run, error) {
	manifest, err := stored.Run.Manifest(submission.Digest)
	if err != nil {
		return nil, err
	}
	x, untidy := a.load(stored.Key())
	if untidy == nil {
		untidy = tidy(ctx, x, progress)
	}
	final, err := stored.Assemble(submission, manifest, progress)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	if final.EndedAt = time.Now().UTC(); untidy == nil && !submission.LandOnly {
		untidy = x.Warden.Close(final)
	}
	count(ctx, final, progress)
	if untidy != nil {
		activity.GetLogger(ctx).Warn("tidying up after a run failed", "error", untidy.Error())
	}
	return final, nil
}

// count adds the lanes that an execution has run to the worker's metrics.
func count(ctx context.Context, final *record.Run, progress record.Progress) {
	metrics := activity.GetMetricsHandler(ctx)
	for i, state := range progress.Lanes {
		if state.Settled || i >= len(final.Lanes) {
			continue
		}
		lane := final.Lanes[i]
		metrics.WithTags(map[string]string{"backend": lane.Backend, "status": string(lane.Status), "reason": string(lane.Reason)}).Counter("lanes_lanes").Inc(1)
	}
}

// tidy frees what the execution still holds. After an ordinary run that is nothing.
func tidy(ctx context.Context, x *execution.Execution, progress record.Progress) error {
	errs := []error{lane.AbandonAll(ctx, x)}
	if w := x.Workspace(execution.Verification); w.Exists() {
		errs = append(errs, process.StopAll(ctx, x.Store.VerificationDir()), w.Release())
	}
	if x.Submission.Task != "" {
		errs = append(errs, planning.DropRefs(ctx, x))
	}
	if previous, err := x.Store.Previous(); !progress.Authorized && err == nil && (previous == nil || !previous.Approved()) {
		errs = append(errs, x.Repo.DeleteRefs(ctx, x.Run().BaseRef()))
	}
	return errors.Join(append(errs, x.ReportCheckoutChanges(ctx))...)
}
