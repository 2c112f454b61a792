package record

import (
	"slices"
	"time"

	"lanes/internal/report"
)

// Progress is the part of a record that an execution's workflow decides and
// that its history holds. Files, summaries and output stay outside, and
// store.Execution.Assemble puts the two together.
type Progress struct {
	Phase      Phase `json:"phase"`
	Authorized bool  `json:"authorized,omitempty"`
	// CutShort is the run's status if it was declined, cancelled, halted or never decided on.
	CutShort RunStatus `json:"cut_short,omitempty"`
	// Halt is Budget or Policy if one of those has cut it short.
	Halt Reason `json:"halt,omitempty"`
	// Since is when the run's clock would have been at zero, had all its executions run in one piece.
	Since time.Time `json:"since,omitzero"`
	// Trouble is why the git remote of a cluster cannot be used at the moment.
	Trouble string `json:"trouble,omitempty"`
	// Checking says that the signature of an approval is being checked.
	Checking bool `json:"checking,omitempty"`
	// Fault is a failure of the engine's own, outside any lane.
	Fault     string     `json:"fault,omitempty"`
	Decisions []Decision `json:"decisions,omitempty"`
	// Withdrawn says that a reviewer has failed work which was in a result.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// Late are the lanes that were run again on top of what a merge had kept, in their order.
	Late []int         `json:"late,omitempty"`
	Loop *LoopProgress `json:"loop,omitempty"`
	// Lanes is in plan order, and empty until preflight has passed.
	Lanes []LaneState `json:"lanes,omitempty"`
}

// LaneState is what scheduling knows of a lane. Its Detail is set only where
// the workflow decided the outcome: a launch keeps its own.
type LaneState struct {
	Outcome
	Verdict report.Verdict `json:"verdict,omitempty"`
	// AtFault are the lanes that a FAIL is about. Without any it is about all that were reviewed.
	AtFault []string `json:"at_fault,omitempty"`
	// SameTree says that its last attempt left the same files as the one before, and Repeated that it failed the same way too.
	SameTree bool `json:"same_tree,omitempty"`
	Repeated bool `json:"repeated,omitempty"`
	// Merged marks a writer that is in a result of this execution.
	Merged bool `json:"merged,omitempty"`
	// Current is the launch whose work stands from an earlier execution.
	Current int `json:"current,omitempty"`
	// Launches and Attempts count those of all executions.
	Launches int `json:"launches,omitempty"`
	Attempts int `json:"attempts,omitempty"`
	// Settled marks a lane whose outcome stands from an earlier execution.
	Settled     bool `json:"settled,omitempty"`
	AwaitsMerge bool `json:"awaits_merge,omitempty"`
	// Halt is set if a budget or a policy has stopped the lane, or kept it from a further attempt.
	Halt Reason `json:"halt,omitempty"`
	// StopsAll is set if one of them had stopped all lanes by the time this one ended, however it did.
	StopsAll Reason `json:"stops_all,omitempty"`
	// ResumeAt is when a lane that has met a limit goes on.
	ResumeAt time.Time `json:"resume_at,omitzero"`
}

// Succeeded reports whether the lane is a success so far.
func (s LaneState) Succeeded() bool { return s.Status == LaneSuccess }

// Blames reports whether a reviewer that gave no PASS holds it against a writer.
func (s LaneState) Blames(writer string) bool {
	return !s.Succeeded() || s.Verdict != report.Fail || len(s.AtFault) == 0 || slices.Contains(s.AtFault, writer)
}

// AllNewSucceeded reports whether every lane is a success that does not stand from an earlier execution.
func (p Progress) AllNewSucceeded() bool {
	return !slices.ContainsFunc(p.Lanes, func(s LaneState) bool { return !s.Settled && !s.Succeeded() })
}

// Status derives the run's status from every lane.
func (p Progress) Status() RunStatus {
	anySucceeded := slices.ContainsFunc(p.Lanes, LaneState.Succeeded)
	allSucceeded := anySucceeded && !slices.ContainsFunc(p.Lanes, func(s LaneState) bool { return !s.Succeeded() })
	if p.Loop != nil {
		anySucceeded, allSucceeded = p.Loop.HasResult, p.Loop.StoppedBy == StopUntil
	}
	switch {
	case p.Phase == PhasePlanning, p.Phase != PhaseEnded && p.Checking:
		return RunRunning
	case p.Phase != PhaseEnded && !p.Authorized && p.CutShort == "":
		return RunWaiting
	case p.Phase != PhaseEnded && slices.ContainsFunc(p.Lanes, func(s LaneState) bool { return s.Status == LaneWaiting }):
		return RunWaiting
	case p.Phase != PhaseEnded:
		return RunRunning
	case allSucceeded && p.Authorized:
		return RunSuccess
	case p.CutShort != "" && p.CutShort != RunFailed: // a policy has no status of its own
		return p.CutShort
	case anySucceeded && p.Authorized:
		return RunPartial
	}
	return RunFailed
}
