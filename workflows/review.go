package workflows

import (
	"fmt"

	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/report"
)

// applyReviews fails each writer with a reviewer that ended without a PASS, for
// whatever reason. Work in a verified result has had its PASS, so it takes an objection to put that out.
func (s *schedule) applyReviews() {
	for reviewer, review := range s.lanes {
		node := s.graph.Nodes[reviewer]
		if !review.Status.Ended() || review.Succeeded() && review.Verdict == report.Pass || node.Reviews.None() {
			continue
		}
		for _, writer := range s.graph.InOrder(node.Reviews) {
			if !s.lanes[writer].Succeeded() || !review.Blames(s.graph.Nodes[writer].ID) {
				continue
			}
			if !s.isUnmerged(writer, s.lanes[writer]) && (s.objects(reviewer) || !review.Settled && review.Verdict == report.NeedsHuman) {
				s.withdrawResult()
			}
			if s.isUnmerged(writer, s.lanes[writer]) {
				s.decide(writer, record.Failure(record.ReviewFailed, "its reviewer "+node.ID+" "+objection(review)))
			}
		}
	}
}

// objects reports whether a reviewer has found fault in this execution. A command
// does so by its exit code. An agent that crashed has given nothing to go by.
func (s *schedule) objects(reviewer int) bool {
	review := s.lanes[reviewer]
	return !review.Settled && (review.Verdict == report.Fail || s.graph.Nodes[reviewer].Backend == plan.CommandBackend && review.Reason == record.AgentError)
}

// withdrawResult has all writers merged and verified anew.
func (s *schedule) withdrawResult() {
	s.withdrawn = true
	for _, writer := range s.graph.InOrder(s.writers()) {
		s.lanes[writer].Settled, s.lanes[writer].Merged = false, false
	}
}

func objection(review record.LaneState) string {
	switch {
	case review.Status == record.LaneDeclined:
		return "left the verdict to a person, who declined"
	case review.Verdict != "" && review.Verdict != report.Pass:
		return "gave the verdict " + string(review.Verdict)
	case review.Status == record.LaneFailed:
		return "did not pass it"
	}
	return fmt.Sprintf("gave no verdict (%s)", review.Status)
}

// endNeedlessWaits spares a person the verdict on writers that are all out already.
func (s *schedule) endNeedlessWaits() {
	for _, reviewer := range s.graph.InOrder(s.waiting()) {
		if s.graph.Nodes[reviewer].Reviews.IntersectionCardinality(s.writers()) == 0 {
			s.decide(reviewer, record.Outcome{Status: record.LaneSuccess})
		}
	}
}
