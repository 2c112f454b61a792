// Package recall decides what a lane's further attempt or follow-up remembers.
// It goes by facts alone, and has no say in the model.
package recall

import "lanes/internal/plan"

// Context is what a launch remembers of those before it.
type Context string

// The contexts.
const (
	// Current resumes the session.
	Current Context = "CURRENT"
	// Handoff starts a new one, with a summary and no transcript.
	Handoff Context = "HANDOFF"
	// Clean starts a new one with nothing.
	Clean Context = "CLEAN"
)

// Mode says what becomes of the advice to leave a session.
type Mode string

// The modes.
const (
	Off  Mode = "off"  // none is given
	Ask  Mode = "ask"  // it is recorded, and followed only if a person says so
	Auto Mode = "auto" // it is followed
)

// Disposition is what came of a Decision.
type Disposition string

// The dispositions.
const (
	Skipped     Disposition = "skipped"      // the mode is Off
	KeptCurrent Disposition = "kept_current" // the advice was not followed
	Unconfirmed Disposition = "unconfirmed"  // it was followed, but the agent's events do not show that
	Applied     Disposition = "applied"
)

// FullSession is the number of tokens for each call of the model from which a session counts as full.
const FullSession = 100_000

// Facts are what a Decision goes by.
type Facts struct {
	Mode Mode
	// Chosen is what the plan or the user has asked for.
	Chosen plan.Context
	// Isolated says that the lane has to judge without what it saw before.
	Isolated bool
	// SameObjective is false if what the lane builds on has changed under it.
	SameObjective bool
	CanResume     bool
	// Tokens is the size of the session, as the input of one call of the model.
	Tokens int64
}

// Decision is the advice for one launch, and what was done with it.
type Decision struct {
	Recommendation Context     `json:"recommendation"`
	Reason         string      `json:"reason"`
	Mode           Mode        `json:"mode"`
	Used           Context     `json:"used"`
	Disposition    Disposition `json:"disposition"`
}

// Decide gives the decision before the launch. Confirm completes it.
func Decide(f Facts) Decision {
	d := Decision{Mode: f.Mode, Disposition: Unconfirmed}
	binding := true
	switch {
	case f.Chosen == plan.ContextClean:
		d.Recommendation, d.Reason = Clean, "that was asked for"
	case f.Chosen == plan.ContextHandoff:
		d.Recommendation, d.Reason = Handoff, "that was asked for"
	case f.Isolated:
		d.Recommendation, d.Reason = Clean, "a review has to be independent of earlier ones"
	case !f.CanResume:
		d.Recommendation, d.Reason = Handoff, "there is no session to resume"
	case f.Chosen == plan.ContextCurrent:
		d.Recommendation, d.Reason = Current, "that was asked for"
	case f.Mode == Off:
		d.Recommendation, d.Reason, d.Disposition = Current, "context routing is off", Skipped
	case !f.SameObjective:
		d.Recommendation, d.Reason, binding = Handoff, "the work that it builds on has changed", false
	case f.Tokens >= FullSession:
		d.Recommendation, d.Reason, binding = Handoff, "the session is full", false
	default:
		d.Recommendation, d.Reason = Current, "the objective is the same and the session has room"
	}
	if d.Used = d.Recommendation; !binding && f.Mode != Auto {
		d.Used, d.Disposition = Current, KeptCurrent
	}
	return d
}

// Confirm takes the sessions that the agent's events named before the launch and in it.
func (d Decision) Confirm(before, now string) Decision {
	if d.Disposition == Unconfirmed && now != "" && (now == before) == (d.Used == Current) {
		d.Disposition = Applied
	}
	return d
}
