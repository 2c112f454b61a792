package record

import (
	"time"

	"lanes/internal/policy"
)

// RunStatus is how a run stands.
type RunStatus string

// The statuses of a run.
const (
	RunWaiting   RunStatus = "waiting_for_human"
	RunRunning   RunStatus = "running"
	RunSuccess   RunStatus = "success" // every lane succeeded
	RunPartial   RunStatus = "partial"
	RunFailed    RunStatus = "failed" // none did
	RunDeclined  RunStatus = "declined"
	RunCancelled RunStatus = "cancelled"
	RunTimedOut  RunStatus = "timed_out" // nobody decided in time
	// RunBudgetExhausted has the result of the lanes that had succeeded by then.
	RunBudgetExhausted RunStatus = "budget_exhausted"
	// RunNotDispatched is a task that was planned, and for which no lane was to run.
	RunNotDispatched RunStatus = "not_dispatched"
)

// Phase is the step that a run is at.
type Phase string

// The phases, in their order.
const (
	PhasePlanning      Phase = "planning"
	PhaseAuthorization Phase = "authorization"
	PhaseLanes         Phase = "lanes"
	PhaseVerification  Phase = "verification"
	PhaseLanding       Phase = "landing"
	PhaseEnded         Phase = "ended"
)

// LaneStatus is how a lane stands.
type LaneStatus string

// The statuses of a lane.
const (
	LanePending   LaneStatus = "pending"
	LaneRunning   LaneStatus = "running"
	LaneSuccess   LaneStatus = "success"
	LaneFailed    LaneStatus = "failed"
	LaneSkipped   LaneStatus = "skipped"
	LaneDeclined  LaneStatus = "declined"
	LaneCancelled LaneStatus = "cancelled"
	LaneTimedOut  LaneStatus = "timed_out"
	// LaneWaiting is a reviewer that has left the verdict to a person.
	LaneWaiting LaneStatus = "waiting_for_human"
)

// The statuses that only a launch has. After each, the lane goes on with another launch of the same attempt.
const (
	LaunchInterrupted LaneStatus = "interrupted" // by a crash
	LaunchLimited     LaneStatus = "limited"     // by a rate or usage limit
	LaunchMisreported LaneStatus = "misreported" // its report has to be corrected
	LaunchMetered     LaneStatus = "metered"     // it has spent its share of the budget, and asks for another
)

// GoesOn reports whether the status is one of those.
func (s LaneStatus) GoesOn() bool {
	return s == LaunchInterrupted || s == LaunchLimited || s == LaunchMisreported || s == LaunchMetered
}

// Ended reports whether nothing more will happen in the lane.
func (s LaneStatus) Ended() bool { return s != LanePending && s != LaneRunning && s != LaneWaiting }

// Reason is why a lane is not a success.
type Reason string

// The reasons.
const (
	AgentError       Reason = "agent_error"
	NoReport         Reason = "no_report"
	SetupFailed      Reason = "setup_failed"
	NoChanges        Reason = "no_changes"
	OutOfScope       Reason = "out_of_scope"
	AcceptanceFailed Reason = "acceptance_failed"
	ReviewFailed     Reason = "review_failed"
	MergeConflict    Reason = "merge_conflict"
	VerifyFailed     Reason = "verify_failed"
	Dependency       Reason = "dependency"
	Timeout          Reason = "timeout"
	Budget           Reason = "budget"
	Policy           Reason = "policy"
	// EngineError is a fault of the machine or of Lanes, such as a full disk.
	EngineError Reason = "engine_error"
)

// StepKind is what a command is run for.
type StepKind string

// The kinds of step.
const (
	StepSetup      StepKind = "setup"
	StepRun        StepKind = "run" // the lane's own command or agent
	StepAcceptance StepKind = "acceptance"
	StepVerify     StepKind = "verify"
	StepUntil      StepKind = "until"
	StepGate       StepKind = "gate"
)

// Choice is a person's answer to the request for authorization.
type Choice string

// The choices.
const (
	Approve Choice = "approve"
	Decline Choice = "decline"
)

// Authorization is the signal that carries a choice.
type Authorization struct {
	// Digest names the exact plan and base that the choice is about.
	Digest string `json:"digest"`
	Choice Choice `json:"decision"`
	Actor  string `json:"actor,omitempty"`
	// Lane, if set, is a reviewer that waits for a person. Launch is the one whose verdict is meant.
	Lane   string `json:"lane,omitempty"`
	Launch int    `json:"launch,omitempty"`
	// Signed is what makes an approval count under a policy that pins keys.
	Signed *policy.Signed `json:"signed,omitempty"`
	// ID lets the sender find its own signal in the record.
	ID string `json:"id,omitempty"`
}

// Effect is what came of an Authorization.
type Effect string

// The effects. Only Accepted changes anything.
const (
	Accepted     Effect = "accepted"
	WrongDigest  Effect = "wrong_digest"
	Repeated     Effect = "repeated"
	Late         Effect = "late"
	Malformed    Effect = "malformed"
	BadSignature Effect = "bad_signature"
)

// Decision is an Authorization as recorded.
type Decision struct {
	Authorization
	At     time.Time `json:"at"`
	Effect Effect    `json:"effect"`
	// Detail says what is wrong with a signature.
	Detail string `json:"detail,omitempty"`
}
