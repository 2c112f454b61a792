package activities

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"go.temporal.io/sdk/activity"

	"lanes/internal/execution"
	"lanes/internal/lane"
	"lanes/internal/record"
	"lanes/internal/station"
	"lanes/internal/store"
)

// LaunchInput names one launch of a lane.
type LaunchInput struct {
	Key    store.Key    `json:"key"`
	ID     string       `json:"id"`
	Launch lane.Request `json:"launch"`
	// MayRetry says that the lane has a further attempt.
	MayRetry bool `json:"may_retry,omitempty"`
}

// Spawn starts the lane through its backend, or attaches to it, saves its work
// under a ref and judges that. These are one activity because each further one
// would cost more than all the engine's own work on a short lane. A launch that
// has not succeeded fails by NotSuccess, with its state as the details.
func (a *Activities) Spawn(ctx context.Context, input LaunchInput) (state record.LaneState, err error) {
	leave, err := a.occupy(station.Held{Key: input.Key, Name: input.ID})
	if err == nil {
		err = a.perform(ctx, input.Key, input.ID, func(x *execution.Execution) (err error) {
			if state, err = lane.Run(ctx, x, input.Launch); err == nil && a.station != nil {
				countTokens(ctx, x, input)
			}
			return err
		})
	}
	again := state.Status.GoesOn() || state.Status == record.LaneFailed && input.MayRetry
	leave(err == nil && !state.Status.GoesOn(), again && state.Status != record.LaunchLimited)
	if err == nil && !state.Succeeded() && !state.Status.GoesOn() {
		return state, NotSuccess(strings.TrimSpace(fmt.Sprint(state.Status, " ", state.Reason)), string(state.Reason), state)
	}
	return state, err
}

func countTokens(ctx context.Context, x *execution.Execution, input LaunchInput) {
	if launch, _ := x.Run().Launch(input.ID, input.Launch.Number); launch != nil { // else it was held back, and has used none
		metrics := activity.GetMetricsHandler(ctx).WithTags(map[string]string{"backend": x.Plan.Tasks[input.Launch.Lane].Backend})
		metrics.Counter("lanes_input_tokens").Inc(launch.Usage.InputTokens)
		metrics.Counter("lanes_output_tokens").Inc(launch.Usage.OutputTokens)
	}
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
	name := cmp.Or(input.ID, execution.Verification)
	if x := a.loaded(input.Key); x != nil && a.station != nil && x.Stop(name) == nil { // whether or not the git remote works
		return nil
	}
	return a.with(ctx, input.Key, func(x *execution.Execution) error { return x.Stop(name) })
}
