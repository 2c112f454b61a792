package workflows

import (
	"fmt"
	"time"

	"github.com/bits-and-blooms/bitset"
	"go.temporal.io/sdk/workflow"

	"lanes/activities"
	"lanes/internal/execution"
	"lanes/internal/lane"
	"lanes/internal/record"
	"lanes/internal/report"
	"lanes/internal/station"
	"lanes/internal/store"
)

// LaneInput starts one lane.
type LaneInput struct {
	Key     store.Key `json:"key"`
	ID      string    `json:"id"`
	Backend string    `json:"backend"`
	Cluster bool      `json:"cluster,omitempty"`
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

// attempts is the state of a Lane workflow.
type attempts struct {
	input LaneInput
	site  site
	next  activities.LaunchInput
	// stopping says that the lane is to wind up, and stopped that its worker has been told. unclaim ends its wait for a worker.
	stopping, stopped bool
	unclaim           workflow.CancelFunc
}

// Lane runs the attempts of one lane. If it is not a success it fails, with its
// record.LaneState as the failure's details.
func Lane(ctx workflow.Context, input LaneInput) (record.LaneState, error) {
	a := &attempts{input: input, unclaim: func() {}, next: activities.LaunchInput{Key: input.Key, ID: input.ID, Launch: lane.Request{
		Lane: input.Lane, Number: input.Launches, Attempt: input.Attempts, StartFrom: input.StartFrom, Missing: input.Missing,
		Late: input.Late, Rejection: input.Rejection, Since: input.Since,
	}}}
	// The run is there for as long as its lanes are.
	a.site = site{cluster: input.Cluster, troubled: func(ctx workflow.Context, trouble string) { _ = tellRun(ctx, troubleSignal, trouble) }}
	ctx = shield(ctx, a.stop)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for signals := workflow.GetSignalChannel(ctx, stopSignal); signals.Receive(ctx, nil); {
			a.stop(ctx)
		}
	})

	var state record.LaneState
	for used := 1; ; used++ {
		a.next.Launch.Attempt, a.next.Launch.Lost, a.next.MayRetry = a.next.Launch.Attempt+1, nil, used < input.Allowed
		failed := state
		if state = a.attempt(ctx); used > 1 && state.Halt != "" && state.Launches == failed.Launches { // its last failure stands
			failed.Halt, failed.StopsAll = state.Halt, state.StopsAll
			state = failed
		}
		if state.Succeeded() || !a.next.MayRetry || a.stopped || !repairable(state) {
			break
		}
	}
	if showOutcome(ctx, string(state.Status)); state.Succeeded() {
		return state, nil
	}
	return state, activities.NotSuccess(fmt.Sprintf("%s: %s %s; `lanes logs %s %[1]s` says more", input.ID, state.Status, state.Reason, input.Key.Run), string(state.Reason), state)
}

func (a *attempts) stop(ctx workflow.Context) {
	a.stopping = true
	a.unclaim()
	// A worker that is late for the stop may yet be in time for the launch, so it is told until the lane has ended.
	for at, again := a.site, !a.site.cluster || a.site.host.Queue != ""; again; a.stopped = true {
		// If this fails otherwise the lane runs on, and can be cancelled again.
		again = isLost(new(at).call(ctx, "stop", act.Stop, activities.StopInput{Key: a.input.Key, ID: a.input.ID}, nil))
	}
	a.stopped = true
}

// attempt launches the lane, and again after each crash, limit, lost worker or report that needs correcting.
func (a *attempts) attempt(ctx workflow.Context) record.LaneState {
	var err error
	var state record.LaneState
	launch := &a.next.Launch
	for crashes, goesOn := 0, true; goesOn && err == nil; goesOn = state.Status.GoesOn() {
		if err = a.findWorker(ctx); a.stopping && a.site.cluster && (a.site.host.Queue == "" || err != nil) {
			a.giveUp(ctx)
			return record.LaneState{Outcome: record.Outcome{Status: record.LaneCancelled}, Launches: launch.Number, Attempts: launch.Attempt - 1}
		} else if err != nil {
			break
		}
		launch.Number, launch.Final = launch.Number+1, crashes+1 == execution.MaxInterruptions
		state = record.LaneState{}
		if err = a.site.call(ctx, fmt.Sprintf("launch %d", launch.Number), act.Spawn, a.next, &state); activities.IsOutcome(err, &state) {
			err = nil
		} else if isLost(err) {
			if launch.Lost = append(launch.Lost, launch.Number); !launch.Final {
				state.Status, err = record.LaunchInterrupted, nil
			}
		}
		if state.Status == record.LaunchInterrupted {
			crashes++
		}
		if state.Status == record.LaunchLimited {
			launch.Number = state.Launches // one that was held back did not take its number
			err = a.park(ctx, state.ResumeAt)
		}
	}
	if err == nil {
		return state
	}
	a.giveUp(ctx)
	return record.LaneState{Outcome: abandon(ctx, &a.site, a.input, activities.Fault(err)), Launches: launch.Number, Attempts: launch.Attempt}
}

// giveUp puts lost launches on record where no further launch does. Else a retry would take their
// numbers again, and with them whatever their worker brings when it comes back.
func (a *attempts) giveUp(ctx workflow.Context) {
	if a.next.Launch.Lost != nil {
		anywhere := site{cluster: true, troubled: a.site.troubled}
		_ = anywhere.call(ctx, "note the lost launches", act.GiveUp, a.next, nil) // the lane ends in any case
	}
}

// findWorker waits for one, unless the lane is stopped meanwhile.
func (a *attempts) findWorker(ctx workflow.Context) error {
	if a.stopping || !a.site.cluster || a.site.host.Queue != "" {
		return nil
	}
	ctx, a.unclaim = workflow.WithCancel(ctx)
	err := a.site.claim(ctx, station.Held{Key: a.input.Key, Name: a.input.ID}, a.input.Backend)
	if a.stopping { // that worker has not been told
		a.site.host = activities.Host{}
	}
	return err
}

func tellRun(ctx workflow.Context, name string, payload any) error {
	return workflow.SignalExternalWorkflow(ctx, workflow.GetInfo(ctx).ParentWorkflowExecution.ID, "", name, payload).Get(ctx, nil)
}

// park waits for a limit to end, and leaves the lane's slot to others meanwhile.
func (a *attempts) park(ctx workflow.Context, until time.Time) error {
	if err := tellRun(ctx, parkedSignal, parking{Lane: a.input.Lane}); err != nil {
		return err
	}
	wait := workflow.AwaitOptions{Timeout: max(until.Sub(workflow.Now(ctx)), time.Second), TimerOptions: workflow.TimerOptions{Summary: "wait for the limit to end"}}
	if _, err := workflow.AwaitWithOptions(ctx, wait, func() bool { return a.stopped }); err != nil || a.stopped {
		return err
	}
	if err := tellRun(ctx, parkedSignal, parking{Lane: a.input.Lane, Due: true}); err != nil {
		return err
	}
	slots := workflow.GetSignalChannel(ctx, slotSignal)
	return workflow.Await(ctx, func() bool { return a.stopped || slots.ReceiveAsync(nil) })
}

// abandon winds up a lane after a fault, and gives its outcome.
func abandon(ctx workflow.Context, at *site, input LaneInput, fault string) record.Outcome {
	// If this fails too, the run's Finish tries again.
	_ = at.call(ctx, "wind up", act.Abandon, activities.AbandonInput{Key: input.Key, Lane: input.Lane, Fault: fault}, nil)
	return record.Failure(record.EngineError, fault)
}

// repairable reports whether the failure is one that the lane itself could mend.
// A reviewer that has said FAIL is not asked until it says something else.
func repairable(state record.LaneState) bool {
	return !state.Repeated && state.Halt == "" && state.Verdict != report.Fail &&
		state.Status != record.LaneCancelled && state.Reason != record.EngineError && state.Reason != record.MergeConflict
}

// stateOf waits for a Lane workflow and gives its state, however it ended.
func (r *run) stateOf(ctx workflow.Context, child workflow.Future, input LaneInput) record.LaneState {
	var state record.LaneState
	if err := child.Get(ctx, &state); err == nil || activities.IsOutcome(err, &state) {
		return state
	}
	return record.LaneState{Outcome: abandon(ctx, &r.anywhere, input, "its workflow was ended from outside"), Launches: input.Launches + 1}
}
