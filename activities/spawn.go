package activities

import (
	"cmp"
	"context"

	"lanes/internal/execution"
	"lanes/internal/lane"
	"lanes/internal/record"
	"lanes/internal/store"
)

// LaunchInput names one launch of a lane.
type LaunchInput struct {
	Key    store.Key    `json:"key"`
	ID     string       `json:"id"`
	Launch lane.Request `json:"launch"`
}

// Spawn starts the lane through its backend, or attaches to it, saves its work
// under a ref and judges that. These are one activity because each further one
// would cost more than all the engine's own work on a short lane.
func (a *Activities) Spawn(ctx context.Context, input LaunchInput) (state record.LaneState, err error) {
	err = a.perform(ctx, input.Key, input.ID, func(x *execution.Execution) (err error) {
		state, err = lane.Run(ctx, x, input.Launch)
		return err
	})
	return state, err
}

// AbandonInput names a lane that could not be seen through, and why.
type AbandonInput struct {
	Key   store.Key `json:"key"`
	Lane  int       `json:"lane"`
	Fault string    `json:"fault"`
}

// Abandon winds up a lane after a fault of the engine's.
func (a *Activities) Abandon(ctx context.Context, input AbandonInput) error {
	return a.with(ctx, input.Key, func(x *execution.Execution) error { return lane.Abandon(ctx, x, input.Lane, input.Fault) })
}

// StopInput names a lane, or with an empty ID the verification.
type StopInput struct {
	Key store.Key `json:"key"`
	ID  string    `json:"id,omitempty"`
}

// Stop makes the activity that is at work there wind up and return. Temporal's
// own cancellation would arrive only with the next heartbeat, and cannot be
// told from a timeout, after which the process has to live on.
func (a *Activities) Stop(ctx context.Context, input StopInput) error {
	return a.with(ctx, input.Key, func(x *execution.Execution) error { return x.Stop(cmp.Or(input.ID, execution.Verification)) })
}
