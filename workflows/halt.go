package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"lanes/internal/record"
)

// startClock begins the time that counts against a budget. The wait for authorization does not.
func (r *run) startClock(ctx workflow.Context) {
	if r.progress.Since.IsZero() {
		r.progress.Since = workflow.Now(ctx).UTC().Add(-r.plan.TimeSpent)
	}
}

func (r *run) timeLeft(ctx workflow.Context) time.Duration {
	return r.progress.Since.Add(r.plan.TimeBudget).Sub(workflow.Now(ctx))
}

// holdToTime stops the lanes when the time is spent. A verification is seen to its end.
func (r *run) holdToTime(ctx workflow.Context) {
	if workflow.NewTimerWithOptions(ctx, max(0, r.timeLeft(ctx)), workflow.TimerOptions{Summary: "the budget of time"}).Get(ctx, nil) != nil {
		return
	}
	if workflow.Await(ctx, func() bool { return len(r.children) > 0 || r.schedule.waiting().Any() }) == nil {
		r.halt(ctx, record.Budget)
		for lane := range r.progress.Lanes {
			if r.children[lane] != nil {
				r.signalLane(ctx, lane, stopSignal)
			}
		}
	}
}

// halt lets no further lane start, for a budget or a policy. Running lanes learn of
// that from the worker, and those that have only their checks left get to pass them.
func (r *run) halt(ctx workflow.Context, reason record.Reason) {
	if r.progress.CutShort != "" {
		return
	}
	r.progress.Halt, r.progress.CutShort = reason, record.RunFailed
	if reason == record.Budget {
		r.progress.CutShort = record.RunBudgetExhausted
	}
	r.schedule.version++
	for _, lane := range r.plan.Graph.InOrder(r.schedule.waiting()) {
		if reason == record.Budget && r.plan.TimeBudget > 0 && r.timeLeft(ctx) <= 0 { // a verdict costs nothing else
			r.schedule.decide(lane, record.Outcome{Status: record.LaneCancelled, Reason: reason})
		}
	}
}

// stopParked ends the lanes that wait for a limit, if there is a reason. They have no process, so the worker cannot tell them.
func (r *run) stopParked(ctx workflow.Context, reason record.Reason) {
	if reason == "" || r.schedule.parked.None() {
		return
	}
	r.halt(ctx, reason)
	for _, lane := range r.plan.Graph.InOrder(&r.schedule.parked) {
		r.signalLane(ctx, lane, stopSignal)
	}
}

// unstarted is the outcome of the lanes that a run which is cut short has not come to.
func (r *run) unstarted() record.Outcome {
	if r.progress.Halt != "" {
		return record.Outcome{Status: record.LaneSkipped, Reason: r.progress.Halt}
	}
	return record.Outcome{Status: record.LaneCancelled}
}
