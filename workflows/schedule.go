package workflows

import (
	"github.com/bits-and-blooms/bitset"

	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/report"
)

// schedule decides which lanes start and what one lane's outcome means for the
// others. It knows nothing of Temporal.
type schedule struct {
	graph       plan.Graph
	lanes       []record.LaneState
	concurrency int
	// parked are the running lanes that hold no slot, and due those of them whose limit is over.
	parked, due bitset.BitSet
	// withdrawn says that the last result has work which a reviewer has failed since.
	withdrawn bool
	// version grows whenever a lane ends or is parked.
	version int
}

func (s *schedule) where(matches func(lane int, state record.LaneState) bool) *bitset.BitSet {
	lanes := new(bitset.BitSet)
	for lane, state := range s.lanes {
		if matches(lane, state) {
			lanes.Set(uint(lane))
		}
	}
	return lanes
}

// writers are those that are a success so far.
func (s *schedule) writers() *bitset.BitSet {
	return s.where(func(lane int, state record.LaneState) bool { return state.Succeeded() && s.graph.Nodes[lane].Writes })
}

// startFrom gives the writers whose work a lane starts with.
func (s *schedule) startFrom(lane int) *bitset.BitSet {
	return s.writers().Intersection(s.graph.Nodes[lane].Follows)
}

// missing gives the lanes before a lane that are not a success.
func (s *schedule) missing(lane int) *bitset.BitSet {
	return s.where(func(other int, state record.LaneState) bool {
		return !state.Succeeded() && s.graph.Nodes[lane].Follows.Test(uint(other))
	})
}

// waiting are the reviewers that have left their verdict to a person.
func (s *schedule) waiting() *bitset.BitSet {
	return s.where(func(_ int, state record.LaneState) bool { return state.Status == record.LaneWaiting })
}

// start gives the free slots to lanes that can start, or go on after a limit, and marks them as running.
func (s *schedule) start() (started, resumed []int) {
	open := s.where(func(_ int, state record.LaneState) bool { return !state.Status.Ended() })
	free, begun := s.concurrency, map[string]int{}
	for lane, state := range s.lanes {
		if state.Status == record.LaneRunning {
			begun[s.graph.Nodes[lane].Backend]++
			if !s.parked.Test(uint(lane)) {
				free--
			}
		}
	}
	for _, lane := range s.graph.Order {
		switch node := s.graph.Nodes[lane]; {
		case free <= 0:
			return started, resumed
		case s.due.Test(uint(lane)):
			s.unpark(lane)
			resumed = append(resumed, lane)
		// More lanes of a backend that is at its limit would only be parked too.
		case s.lanes[lane].Status == record.LanePending && begun[node.Backend] < s.concurrency && node.Follows.IntersectionCardinality(open) == 0:
			s.lanes[lane].Status = record.LaneRunning
			begun[node.Backend]++
			started = append(started, lane)
		default:
			continue
		}
		free--
	}
	return started, resumed
}

// park frees the slot of a lane that waits for a limit. Once it is due it wants one again.
func (s *schedule) park(lane int, due bool) {
	if s.lanes[lane].Status == record.LaneRunning {
		s.parked.Set(uint(lane))
		s.due.SetTo(uint(lane), due)
		s.version++
	}
}

func (s *schedule) unpark(lane int) {
	s.parked.Clear(uint(lane))
	s.due.Clear(uint(lane))
}

// end takes the state that a lane's workflow ended with.
func (s *schedule) end(lane int, state record.LaneState) {
	if state.Succeeded() && state.Verdict == report.NeedsHuman && s.graph.Nodes[lane].Reviews.IntersectionCardinality(s.writers()) > 0 {
		state.Status = record.LaneWaiting
	}
	s.lanes[lane] = state
	s.unpark(lane)
	s.version++
}

// decide ends a lane, or overrules its success.
func (s *schedule) decide(lane int, outcome record.Outcome) {
	s.lanes[lane].Outcome = outcome
	s.version++
}

func (s *schedule) endPending(outcome record.Outcome) {
	for lane, state := range s.lanes {
		if state.Status == record.LanePending {
			s.decide(lane, outcome)
		}
	}
}

// settle draws the consequences of the lanes that have ended.
func (s *schedule) settle() {
	for before := -1; before != s.version; {
		before = s.version
		s.applyReviews()
		s.skipDependents()
		s.endNeedlessWaits()
	}
}

// isUnmerged reports whether a lane is a writer whose success has yet to be verified with the others.
func (s *schedule) isUnmerged(lane int, state record.LaneState) bool {
	return s.graph.Nodes[lane].Writes && state.Succeeded() && !state.Settled && !state.Merged
}

func (s *schedule) hasUnmerged() bool { return s.where(s.isUnmerged).Any() }

func (s *schedule) leaveUnmerged(outcome record.Outcome) {
	for lane, state := range s.lanes {
		if s.isUnmerged(lane, state) {
			s.decide(lane, outcome)
			s.lanes[lane].AwaitsMerge = true
		}
	}
}

// skipDependents leaves out the lanes that need one which is not a success: those
// yet to start, and writers that have built on work which was rejected since.
func (s *schedule) skipDependents() {
	failed := s.where(func(_ int, state record.LaneState) bool { return state.Status.Ended() && !state.Succeeded() })
	if failed.None() {
		return
	}
	for _, lane := range s.graph.Order {
		if state := s.lanes[lane]; state.Status != record.LanePending && !s.isUnmerged(lane, state) {
			continue
		}
		if missing := s.needs(lane, failed).Intersection(failed); missing.Any() {
			s.decide(lane, record.Skipped(s.graph.Nodes[s.graph.InOrder(missing)[0]].ID))
		}
	}
}

// needs gives the lanes that a lane cannot do without. A reviewer judges those of its writers that are left, if any is.
func (s *schedule) needs(lane int, failed *bitset.BitSet) *bitset.BitSet {
	node := s.graph.Nodes[lane]
	if node.Reviews.None() || node.Reviews.DifferenceCardinality(failed) == 0 {
		return node.Needs
	}
	needs := node.Needs.Difference(node.Reviews)
	for _, writer := range s.graph.InOrder(node.Reviews) {
		needs.InPlaceDifference(s.graph.Nodes[writer].Needs)
	}
	return needs
}
