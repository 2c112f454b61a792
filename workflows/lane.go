package workflows

import (
	"errors"
	"fmt"
	"time"

	"github.com/bits-and-blooms/bitset"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"lanes/activities"
	"lanes/internal/execution"
	"lanes/internal/lane"
	"lanes/internal/record"
	"lanes/internal/report"
	"lanes/internal/store"
)

// LaneInput starts one lane.
type LaneInput struct {
	Key store.Key `json:"key"`
	ID  string    `json:"id"`
	// Lane is its position in the plan.
	Lane      int             `json:"lane"`
	StartFrom *bitset.BitSet  `json:"start_from"`
	Missing   *bitset.BitSet  `json:"missing,omitempty"`
	Late      []int           `json:"late,omitempty"`
	Rejection *lane.Rejection `json:"rejection,omitempty"`
	Since     time.Time       `json:"since,omitzero"`
	// Launches and Attempts are those that it has had before. Allowed is how many attempts it gets now.
	Launches int `json:"launches,omitempty"`
	Attempts int `json:"attempts,omitempty"`
	Allowed  int `json:"allowed"`
}

// Lane runs the attempts of one lane. If it is not a success it fails, with its
// record.LaneState as the failure's details.
func Lane(ctx workflow.Context, input LaneInput) (record.LaneState, error) {
	stopped := false
	stop := func(ctx workflow.Context) {
		// If this fails the lane runs on, and can be cancelled again.
		_ = workflow.ExecuteActivity(step(ctx, "stop"), act.Stop, activities.StopInput{Key: input.Key, ID: input.ID}).Get(ctx, nil)
		stopped = true
	}
	ctx = shield(ctx, stop)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for signals := workflow.GetSignalChannel(ctx, stopSignal); signals.Receive(ctx, nil); {
			stop(ctx)
		}
	})

	next := activities.LaunchInput{Key: input.Key, ID: input.ID, Launch: lane.Request{
		Lane: input.Lane, Number: input.Launches, Attempt: input.Attempts, StartFrom: input.StartFrom, Missing: input.Missing,
		Late: input.Late, Rejection: input.Rejection, Since: input.Since,
	}}
	var state record.LaneState
	for used := 1; ; used++ {
		next.Launch.Attempt++
		failed := state
		if state = attempt(ctx, &next, &stopped); used > 1 && state.Halt != "" && state.Launches == failed.Launches { // its last failure stands
			failed.Halt = state.Halt
			state = failed
		}
		switch {
		case state.Succeeded():
			return state, nil
		case used == input.Allowed || stopped || !repairable(state):
			return state, notSuccess(fmt.Sprintf("%s: %s", input.ID, state.Status), string(state.Reason), state)
		}
	}
}

// attempt launches the lane, and again after each crash, limit or report that needs correcting.
func attempt(ctx workflow.Context, next *activities.LaunchInput, stopped *bool) record.LaneState {
	var err error
	var state record.LaneState
	for crashes, goesOn := 0, true; goesOn && err == nil; goesOn = state.Status.GoesOn() {
		next.Launch.Number, next.Launch.Final = next.Launch.Number+1, crashes+1 == execution.MaxInterruptions
		state = record.LaneState{}
		err = workflow.ExecuteActivity(step(ctx, fmt.Sprintf("launch %d", next.Launch.Number)), act.Spawn, *next).Get(ctx, &state)
		if state.Status == record.LaunchInterrupted {
			crashes++
		}
		if state.Status == record.LaunchLimited {
			next.Launch.Number = state.Launches // one that was held back did not take its number
			err = park(ctx, next.Launch.Lane, state.ResumeAt, stopped)
		}
	}
	if err == nil {
		return state
	}
	state = record.LaneState{Launches: next.Launch.Number, Attempts: next.Launch.Attempt}
	state.Outcome = abandon(ctx, next.Key, next.Launch.Lane, activities.Fault(err))
	return state
}

// park waits for a limit to end, and leaves the lane's slot to others meanwhile.
func park(ctx workflow.Context, lane int, until time.Time, stopped *bool) error {
	tell := func(due bool) error {
		return workflow.SignalExternalWorkflow(ctx, workflow.GetInfo(ctx).ParentWorkflowExecution.ID, "", parkedSignal, parking{Lane: lane, Due: due}).Get(ctx, nil)
	}
	if err := tell(false); err != nil {
		return err
	}
	wait := workflow.AwaitOptions{Timeout: max(until.Sub(workflow.Now(ctx)), time.Second), TimerOptions: workflow.TimerOptions{Summary: "wait for the limit to end"}}
	if _, err := workflow.AwaitWithOptions(ctx, wait, func() bool { return *stopped }); err != nil || *stopped {
		return err
	}
	if err := tell(true); err != nil {
		return err
	}
	slots := workflow.GetSignalChannel(ctx, slotSignal)
	return workflow.Await(ctx, func() bool { return *stopped || slots.ReceiveAsync(nil) })
}

// abandon winds up a lane after a fault, and gives its outcome.
func abandon(ctx workflow.Context, key store.Key, lane int, fault string) record.Outcome {
	// If this fails too, the run's Finish tries again.
	_ = workflow.ExecuteActivity(step(ctx, "wind up"), act.Abandon, activities.AbandonInput{Key: key, Lane: lane, Fault: fault}).Get(ctx, nil)
	return record.Failure(record.EngineError, fault)
}

// repairable reports whether the failure is one that the lane itself could mend.
// A reviewer that has said FAIL is not asked until it says something else.
func repairable(state record.LaneState) bool {
	return !state.Repeated && state.Halt == "" && state.Verdict != report.Fail &&
		state.Status != record.LaneCancelled && state.Reason != record.EngineError && state.Reason != record.MergeConflict
}

// stateOf waits for a Lane workflow and gives its state, however it ended.
func stateOf(ctx workflow.Context, child workflow.Future, input LaneInput) record.LaneState {
	var state record.LaneState
	err := child.Get(ctx, &state)
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); err == nil || ok && failure.Details(&state) == nil {
		return state
	}
	return record.LaneState{Outcome: abandon(ctx, input.Key, input.Lane, "its workflow was ended from outside"), Launches: input.Launches + 1}
}
