package activities

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/activity"

	"lanes/internal/execution"
	"lanes/internal/record"
	"lanes/internal/store"
)

// NotifyInput is a run that has come to need a person.
type NotifyInput struct {
	Key      store.Key       `json:"key"`
	Progress record.Progress `json:"progress"`
	// Number counts the notifications of the execution.
	Number int `json:"number"`
}

// Notify calls the user's command with the record.
func (a *Activities) Notify(ctx context.Context, input NotifyInput) error {
	return a.with(ctx, input.Key, func(x *execution.Execution) error {
		now, err := x.Store.Assemble(x.Submission, x.Manifest, input.Progress)
		if err == nil {
			a.notify(ctx, input.Key, fmt.Sprint("waiting-", input.Number), now)
		}
		return err
	})
}

// notify only logs a failure, which is none of the run's.
func (a *Activities) notify(ctx context.Context, key store.Key, name string, now *record.Run) {
	x, err := a.load(key)
	if err == nil {
		err = x.Notify(ctx, name, now)
	}
	if err != nil {
		activity.GetLogger(ctx).Warn("the notify command failed", "run", key.Run, "error", err.Error())
	}
}
