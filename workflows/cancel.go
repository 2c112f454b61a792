package workflows

import (
	"cmp"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"lanes/activities"
	"lanes/internal/plan"
	"lanes/internal/record"
)

// verificationGrace lets a verification that is nearly through when a cancel comes give its result.
const verificationGrace = 3 * time.Second

func (r *run) receiveCancels(ctx workflow.Context) {
	for signals := workflow.GetSignalChannel(ctx, CancelSignal); ; {
		var request Cancel
		signals.Receive(ctx, &request)
		if request.ID != "" && r.cancels[request.ID] {
			continue
		}
		if r.cancels[request.ID] = true; request.Lane == "" {
			r.progress.CutShort = cmp.Or(r.progress.CutShort, record.RunCancelled) // at once: a loop may be about to continue as new
		}
		workflow.Go(ctx, func(ctx workflow.Context) {
			if request.Lane == "" {
				r.cancelRun(ctx)
			} else if r.awaitPreflight(ctx) {
				r.cancelLane(ctx, r.laneNamed(request.Lane))
			}
		})
	}
}

// laneNamed gives -1 for an id that the plan does not have.
func (r *run) laneNamed(id string) int {
	return slices.IndexFunc(r.plan.Graph.Nodes, func(node plan.Node) bool { return node.ID == id })
}

func (r *run) awaitPreflight(ctx workflow.Context) bool {
	return workflow.Await(ctx, func() bool { return r.schedule != nil }) == nil
}

// cancelRun stops the lanes, and those that had succeeded are still merged and
// verified. It is a cancel that comes during the verification which stops that.
func (r *run) cancelRun(ctx workflow.Context) {
	r.progress.CutShort = cmp.Or(r.progress.CutShort, record.RunCancelled)
	if r.round != nil {
		r.round.SignalChildWorkflow(ctx, CancelSignal, Cancel{})
		return
	}
	if phase := r.progress.Phase; phase == record.PhaseVerification || phase == record.PhaseLanding {
		for again := workflow.Sleep(ctx, verificationGrace) == nil; again; { // from a lost worker the verification goes to another
			again = isLost(r.verifier.call(ctx, "stop the verification", act.Stop, activities.StopInput{Key: r.input.Key}, nil)) // if it fails, it can be cancelled again
		}
		return
	}
	if r.awaitPreflight(ctx) {
		for lane := range r.progress.Lanes {
			r.cancelLane(ctx, lane)
		}
	}
}

func (r *run) cancelLane(ctx workflow.Context, lane int) {
	if lane < 0 {
		return
	}
	r.repairs.cancelled.Set(uint(lane))
	switch {
	case r.children[lane] != nil:
		r.signalLane(ctx, lane, stopSignal)
	case !r.progress.Lanes[lane].Status.Ended():
		r.schedule.decide(lane, record.Outcome{Status: record.LaneCancelled})
	}
}
