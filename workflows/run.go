package workflows

import (
	"cmp"
	"slices"

	"github.com/bits-and-blooms/bitset"
	"go.temporal.io/sdk/workflow"

	"lanes/activities"
	"lanes/internal/record"
)

// run is the state of one execution.
type run struct {
	input    RunInput
	progress record.Progress
	plan     activities.PreflightResult
	// schedule is nil until preflight has passed. It shares progress.Lanes.
	schedule              *schedule
	repairs               *repairs
	children              map[int]workflow.ChildWorkflowFuture
	cancels               map[string]bool // the requests that were handled, by their ids
	merges, notifications int
	// completed are the lanes whose last workflow has ended as a success.
	completed bitset.BitSet
	// anywhere is the site of short steps, and verifier that of a verification while it runs.
	anywhere, verifier site
	// round is the run of a loop that is under way.
	round workflow.ChildWorkflowFuture
	// receipt is shown with the progress, once a loop has continued as new.
	receipt string
}

// Run executes a run: preflight, authorization, lanes, merge and verify. It
// fails unless the run is a success, so that Temporal shows no other as one.
func Run(ctx workflow.Context, input RunInput) error {
	r, ctx, err := newRun(ctx, input)
	if err != nil {
		return err
	}
	return r.finish(ctx, r.execute(ctx))
}

// newRun begins to take messages, and gives a context that Temporal's cancellation does not end.
func newRun(ctx workflow.Context, input RunInput) (*run, workflow.Context, error) {
	r := &run{input: input, children: map[int]workflow.ChildWorkflowFuture{}, cancels: map[string]bool{}}
	r.progress = record.Progress{Phase: record.PhaseAuthorization, Authorized: input.Approved}
	if input.Plans {
		r.progress.Phase = record.PhasePlanning
	}
	if input.Cancelled {
		r.progress.CutShort = record.RunCancelled
	}
	r.anywhere = site{cluster: input.Cluster, troubled: func(_ workflow.Context, trouble string) { r.progress.Trouble = trouble }}
	r.verifier = r.anywhere
	ctx = shield(ctx, r.cancelRun)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for signals := workflow.GetSignalChannel(ctx, troubleSignal); ; {
			signals.Receive(ctx, &r.progress.Trouble)
		}
	})
	workflow.Go(ctx, r.receiveAuthorizations)
	workflow.Go(ctx, r.receiveCancels)
	workflow.Go(ctx, r.receiveParkings)
	return r, ctx, workflow.SetQueryHandler(ctx, ProgressQuery, func() (record.Progress, error) { return r.progress, nil })
}

// finish stores the record, with the fault that has ended the execution if one has.
func (r *run) finish(ctx workflow.Context, fault error) error {
	if fault != nil {
		r.progress.Fault = "The engine failed: " + activities.Fault(fault)
	}
	r.showLeftOut(ctx)
	final := r.progress
	final.Phase, final.Trouble = record.PhaseEnded, ""
	err := r.anywhere.call(ctx, "store the record", act.Finish, activities.FinishInput{Key: r.input.Key, Progress: final}, nil)
	r.progress.Phase = record.PhaseEnded
	r.showLanes(ctx)
	showOutcome(ctx, string(final.Status()))
	if status := final.Status(); err == nil && status != record.RunSuccess && status != record.RunNotDispatched && !r.plan.LandOnly {
		return activities.NotSuccess("the run ended as "+string(status), string(status))
	}
	return err
}

func (r *run) execute(ctx workflow.Context) error {
	if r.input.Plans {
		if drafted, err := r.draftPlan(ctx); !drafted {
			return err
		}
	}
	if err := r.preflight(ctx); err != nil {
		return err
	}
	if authorized, err := r.awaitAuthorization(ctx); !authorized {
		return err
	}
	if r.startClock(ctx); r.plan.TimeBudget > 0 {
		workflow.Go(ctx, r.holdToTime)
	}
	for again := true; again; {
		r.progress.Phase = record.PhaseLanes
		if err := r.runLanes(ctx); err != nil {
			return err
		}
		if r.progress.CutShort == "" && r.repairs.afterReview() {
			continue
		}
		var err error
		if again, err = r.mergeAndVerify(ctx); err != nil {
			return err
		}
		again = again || r.progress.CutShort == "" && !r.isRejected() && r.repairs.afterResult()
	}
	return r.land(ctx)
}

func (r *run) preflight(ctx workflow.Context) error {
	input := activities.PreflightInput{Key: r.input.Key, Digest: r.input.Digest}
	var result activities.PreflightResult
	err := r.anywhere.call(ctx, "check the plan", act.Preflight, input, &result)
	if err == nil {
		r.takePlan(result)
	}
	return err
}

func (r *run) takePlan(plan activities.PreflightResult) {
	r.plan = plan
	r.progress.Lanes = slices.Clone(r.plan.Lanes)
	r.schedule = &schedule{graph: r.plan.Graph, lanes: r.progress.Lanes, concurrency: r.plan.Concurrency}
	r.repairs = newRepairs(r.schedule, r.plan.Attempts)
}

// runLanes starts each lane as soon as those before it have ended, and returns when all have.
func (r *run) runLanes(ctx workflow.Context) error {
	for {
		if r.progress.CutShort != "" {
			r.schedule.endPending(r.unstarted())
		}
		r.schedule.settle()
		r.progress.Withdrawn = r.progress.Withdrawn || r.schedule.withdrawn
		started, resumed := r.schedule.start()
		for _, lane := range started {
			r.startLane(ctx, lane)
		}
		for _, lane := range resumed {
			r.signalLane(ctx, lane, slotSignal)
		}
		if r.showLanes(ctx); len(r.children) == 0 && r.schedule.waiting().None() {
			return nil
		}
		version := r.schedule.version
		if err := workflow.Await(ctx, func() bool { return r.schedule.version != version }); err != nil {
			return err
		}
	}
}

func (r *run) startLane(ctx workflow.Context, lane int) {
	node, before := r.plan.Graph.Nodes[lane], r.progress.Lanes[lane]
	input := LaneInput{
		Key: r.input.Key, ID: node.ID, Lane: lane, Backend: node.Backend, Cluster: r.input.Cluster, Since: r.progress.Since, StartFrom: r.repairs.startFrom(lane), Missing: r.schedule.missing(lane),
		Launches: before.Launches, Attempts: before.Attempts, Allowed: r.repairs.left[lane], Late: r.repairs.late, Rejection: r.repairs.rejections[lane],
	}
	child := workflow.ExecuteChildWorkflow(r.asLane(ctx, lane), Lane, input)
	r.children[lane], r.repairs.missed[lane] = child, input.Missing
	workflow.Go(ctx, func(ctx workflow.Context) {
		state := r.stateOf(ctx, child, input)
		delete(r.children, lane)
		r.completed.SetTo(uint(lane), state.Succeeded())
		r.repairs.left[lane] -= state.Attempts - input.Attempts
		if state.Status == record.LaneCancelled && !r.repairs.cancelled.Test(uint(lane)) {
			state.Reason = cmp.Or(state.Reason, r.progress.Halt)
		}
		if r.schedule.end(lane, state); state.Halt != "" {
			r.halt(ctx, state.Halt)
		}
		r.stopParked(ctx, state.StopsAll)
		r.awaitVerdict(ctx, lane)
	})
}

// signalLane returns at once. Sending waits for the child's start, and fails only if the lane has ended.
func (r *run) signalLane(ctx workflow.Context, lane int, name string) {
	child := r.children[lane]
	workflow.Go(ctx, func(ctx workflow.Context) { child.SignalChildWorkflow(ctx, name, nil) })
}

func (r *run) receiveParkings(ctx workflow.Context) {
	for signals := workflow.GetSignalChannel(ctx, parkedSignal); ; {
		var parked parking
		if signals.Receive(ctx, &parked); r.children[parked.Lane] != nil {
			r.schedule.park(parked.Lane, parked.Due)
		}
	}
}
