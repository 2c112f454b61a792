package workflows

import (
	"github.com/bits-and-blooms/bitset"
	"go.temporal.io/sdk/workflow"

	"lanes/activities"
	"lanes/internal/merge"
	"lanes/internal/record"
	"lanes/internal/station"
)

// mergeAndVerify reports whether lanes that it has left out get another attempt.
func (r *run) mergeAndVerify(ctx workflow.Context) (again bool, err error) {
	if !r.schedule.hasUnmerged() && !r.schedule.withdrawn || r.isRejected() {
		return false, nil
	}
	r.progress.Phase = record.PhaseVerification
	var result activities.MergeResult
	r.merges++
	request := merge.Request{
		Number: r.merges, Writers: r.schedule.writers(), Kept: r.repairs.kept(), Late: r.repairs.late,
		Withdraw: r.schedule.withdrawn, AllOrNothing: r.isAllOrNothing(),
	}
	r.schedule.withdrawn = false
	err = r.verify(ctx, "merge and verify", act.MergeAndVerify, activities.MergeInput{Key: r.input.Key, Merge: request}, &result)
	switch {
	case err != nil:
		r.schedule.leaveUnmerged(record.Failure(record.EngineError, "it passed its own checks, but the merge could not be verified"))
		return false, err
	case result.Stopped:
		r.schedule.leaveUnmerged(record.Outcome{Status: record.LaneCancelled, Detail: "it passed its own checks, but the merge was not verified"})
		return false, nil
	}
	leftOut := new(bitset.BitSet)
	for _, out := range result.LeftOut {
		leftOut.Set(uint(out.Lane))
		state := &r.progress.Lanes[out.Lane]
		state.Outcome = record.Outcome{Status: out.Status, Reason: out.Reason}
		// Work that an amended plan took over is not to be redone for a slip in the new verification.
		state.AwaitsMerge = result.RedBase && r.plan.Lanes[out.Lane].Succeeded()
	}
	if r.progress.CutShort != "" || r.isAllOrNothing() && leftOut.Any() {
		return false, nil
	}
	for _, lane := range r.plan.Graph.InOrder(r.schedule.writers()) {
		r.progress.Lanes[lane].Merged = true
	}
	again = r.repairs.afterMerge(leftOut, result.RedBase)
	r.progress.Late = r.repairs.late
	return again, nil
}

// verify runs an activity that checks merged work. If its worker is lost, another starts it over.
func (r *run) verify(ctx workflow.Context, summary string, activity, input, result any) error {
	defer func() { r.verifier.host = activities.Host{} }()
	for r.showLanes(ctx); ; {
		err := r.verifier.claim(ctx, station.Held{Key: r.input.Key, Name: Verifier}, Verifier)
		if err == nil {
			err = r.verifier.call(ctx, summary, activity, input, result)
		}
		if !isLost(err) {
			return err
		}
	}
}

// isAllOrNothing is false of a follow-up in which a reviewer has failed the result: there is nothing to go back to.
func (r *run) isAllOrNothing() bool { return r.plan.AllOrNothing && !r.progress.Withdrawn }

// isRejected reports whether the execution is a follow-up that leaves the run as it was.
func (r *run) isRejected() bool { return r.isAllOrNothing() && !r.progress.AllNewSucceeded() }

func (r *run) land(ctx workflow.Context) error {
	if !r.plan.Land || r.progress.CutShort != "" || r.isRejected() {
		return nil
	}
	r.progress.Phase = record.PhaseLanding
	input := activities.WritersInput{Key: r.input.Key, Writers: r.schedule.writers()}
	return r.anywhere.call(ctx, "land", act.Land, input, nil)
}
