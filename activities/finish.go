package activities

import (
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
	stored := store.Open(a.home, input.Key)
	if done, err := stored.Record(); done != nil || err != nil {
		return err
	}
	submission, err := stored.Submission()
	if errors.Is(err, fs.ErrNotExist) {
		return temporal.NewNonRetryableApplicationError("the run's state has been deleted", "EngineError", err)
	} else if err != nil {
		return err
	}
	manifest, err := stored.Run.Manifest(submission.Digest)
	if err != nil {
		return err
	}
	x, err := a.load(input.Key)
	if err == nil {
		err = tidy(ctx, x, input.Progress)
	}
	if ctx.Err() != nil {
		return err
	} else if err != nil {
		activity.GetLogger(ctx).Warn("tidying up after a run failed", "error", err.Error())
	}
	final, err := stored.Assemble(submission, manifest, input.Progress)
	if err != nil {
		return err
	}
	final.EndedAt = time.Now().UTC()
	return stored.End(final)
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
