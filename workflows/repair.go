package workflows

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"lanes/internal/lane"
	"lanes/internal/record"
)

// repairs gives writers that passed their own checks, and were then rejected by
// a review or the merged verification, the attempts that they have left.
type repairs struct {
	*schedule
	// left is how many attempts each lane may still use, and allowed how many it has in all.
	left, allowed []int
	// rejections say why each lane was last run again.
	rejections []*lane.Rejection
	// late are the lanes that start on top of what a merge has kept, in the order that they are merged after it.
	late []int
	// missed has, for each lane that gathers, the lanes that it was told were not a success.
	missed map[int]*bitset.BitSet
	// cancelled are the lanes that the user has stopped, whatever they were doing then.
	cancelled bitset.BitSet
}

func newRepairs(s *schedule, allowed []int) *repairs {
	r := &repairs{schedule: s, left: make([]int, len(allowed)), allowed: allowed, missed: map[int]*bitset.BitSet{}, rejections: make([]*lane.Rejection, len(allowed))}
	for i, state := range s.lanes {
		if state.Status == record.LanePending { // the others had their attempts in an earlier execution
			r.left[i] = allowed[i]
		}
		if s.graph.Nodes[i].Gathers {
			r.missed[i] = s.missing(i)
		}
	}
	return r
}

// kept are the writers that are in a verified result.
func (r *repairs) kept() *bitset.BitSet { return r.writers().Difference(r.where(r.isUnmerged)) }

func (r *repairs) startFrom(writer int) *bitset.BitSet {
	if slices.Contains(r.late, writer) {
		return r.schedule.startFrom(writer).Union(r.kept())
	}
	return r.schedule.startFrom(writer)
}

// canRepair is false once a lane has met the same rejection twice with the same files.
func (r *repairs) canRepair(writer int) bool {
	state, last := r.lanes[writer], r.rejections[writer]
	return r.left[writer] > 0 && !r.cancelled.Test(uint(writer)) && (!state.SameTree || last == nil || last.Reason != state.Reason)
}

// afterReview opens the writers that a reviewer has failed, and reports whether there were any.
func (r *repairs) afterReview() bool {
	objectors := make([][]int, len(r.lanes))
	for reviewer, review := range r.lanes {
		if r.objects(reviewer) {
			for _, writer := range r.graph.InOrder(r.graph.Nodes[reviewer].Reviews) {
				if r.lanes[writer].Reason == record.ReviewFailed && review.Blames(r.graph.Nodes[writer].ID) {
					objectors[writer] = append(objectors[writer], reviewer)
				}
			}
		}
	}
	mending := r.where(func(writer int, _ record.LaneState) bool { return objectors[writer] != nil && r.canRepair(writer) })
	for _, writer := range r.graph.InOrder(mending) {
		r.rejections[writer] = &lane.Rejection{Reason: record.ReviewFailed, Reviewers: objectors[writer]}
	}
	r.reopen(mending, false)
	return mending.Any()
}

// afterMerge opens the writers that the merge has left out, and reports whether there were any.
func (r *repairs) afterMerge(leftOut *bitset.BitSet, redBase bool) bool {
	mending := r.where(func(writer int, state record.LaneState) bool {
		return leftOut.Test(uint(writer)) && state.Reason != record.Dependency && r.canRepair(writer)
	})
	if mending.None() {
		return false
	}
	for _, writer := range r.graph.InOrder(leftOut) {
		if mending.Test(uint(writer)) {
			r.rejections[writer] = &lane.Rejection{Reason: r.lanes[writer].Reason}
		} else if redBase { // none was singled out, so all get the next verification
			r.restore(writer)
		}
	}
	r.reopen(mending, !redBase)
	return true
}

// afterResult opens the lanes that have summed up work which was left out since, and reports whether there were any.
func (r *repairs) afterResult() bool {
	stale := r.where(func(at int, state record.LaneState) bool {
		return r.graph.Nodes[at].Gathers && state.Succeeded() && !r.cancelled.Test(uint(at)) && r.missing(at).DifferenceCardinality(r.missed[at]) > 0
	})
	for _, at := range r.graph.InOrder(stale) {
		r.left[at], r.rejections[at] = r.allowed[at], &lane.Rejection{Reason: record.Dependency}
	}
	r.reopen(stale, false)
	return stale.Any()
}

func (r *repairs) restore(writer int) {
	r.decide(writer, record.Outcome{Status: record.LaneSuccess})
	r.lanes[writer].AwaitsMerge = false
}

// reopen makes lanes pending again, with all that has used or judged their work.
func (r *repairs) reopen(mending *bitset.BitSet, onKept bool) {
	opened, restored, kept := new(bitset.BitSet), new(bitset.BitSet), r.kept()
	isAffected := func(at int) bool {
		node, state := r.graph.Nodes[at], r.lanes[at]
		used := node.Needs
		if node.Gathers {
			used = node.Follows
		}
		// It may have been skipped for a writer that is back now, or have judged the others without it.
		missed := node.Reviews
		if state.Status == record.LaneSkipped {
			missed = used
		}
		return !kept.Test(uint(at)) && state.Status != record.LaneCancelled &&
			(used.IntersectionCardinality(opened) > 0 || missed.IntersectionCardinality(restored) > 0)
	}
	// A restored writer can free lanes that come before its reviewer, so one pass is not enough.
	for again := true; again; {
		again = false
		for _, at := range r.graph.Order {
			if opened.Test(uint(at)) || !mending.Test(uint(at)) && !isAffected(at) {
				continue
			} else if !mending.Test(uint(at)) {
				r.left[at], r.rejections[at] = r.allowed[at], &lane.Rejection{Reason: record.Dependency}
			}
			opened.Set(uint(at))
			r.lanes[at] = record.LaneState{Outcome: record.Outcome{Status: record.LanePending}, Launches: r.lanes[at].Launches, Attempts: r.lanes[at].Attempts}
			// A verdict holds for one commit, so the others that it had failed in this execution are judged anew too.
			for _, writer := range r.graph.InOrder(r.graph.Nodes[at].Reviews) {
				if r.lanes[writer].Reason == record.ReviewFailed && !r.lanes[writer].Settled && !mending.Test(uint(writer)) {
					r.restore(writer)
					restored.Set(uint(writer))
					again = true
				}
			}
		}
	}
	for _, at := range r.graph.InOrder(opened.Intersection(&r.cancelled)) {
		r.decide(at, record.Outcome{Status: record.LaneCancelled})
	}
	if onKept {
		r.late = append(slices.DeleteFunc(r.late, func(at int) bool { return opened.Test(uint(at)) }), r.graph.InOrder(opened)...)
	}
}
