// Package record defines what Lanes says about a run. Its JSON is a public
// contract: add to it, but rename nothing. It holds no path of any machine, so
// it can travel with the run's refs.
package record

import (
	"slices"
	"time"

	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/recall"
	"lanes/internal/report"
)

// Run is the record of a run.
type Run struct {
	ID     string    `json:"id"`
	Goal   string    `json:"goal"`
	Status RunStatus `json:"status"`
	Phase  Phase     `json:"phase"`
	// Detail says why the run as a whole went as it did, where its lanes do not.
	Detail string `json:"detail,omitempty"`
	// Trouble is set while workers wait for the git remote to work again.
	Trouble  string        `json:"trouble,omitempty"`
	WorkMode plan.WorkMode `json:"work_mode"`
	Digest   string        `json:"digest"`
	Base     git.Hash      `json:"base"`
	// Uncommitted is the commit on top of Base with the uncommitted changes that were taken in.
	Uncommitted git.Hash `json:"uncommitted,omitempty"`
	Confined    bool     `json:"confined"`

	// Result is nil when nothing verified was produced.
	Result     *Result     `json:"result"`
	Unverified *Unverified `json:"unverified,omitempty"`
	Landing    *Landing    `json:"landing,omitempty"`
	Lanes      []Lane      `json:"lanes"`
	// Loop and Rounds belong to a loop.
	Loop   *Loop   `json:"loop,omitempty"`
	Rounds []Round `json:"rounds,omitzero"`
	// Routing and Answer belong to a run that was given as a task.
	Routing *Routing `json:"routing,omitempty"`
	Answer  *Answer  `json:"answer,omitempty"`
	// Checks are those that ran on Result, or else on Unverified.
	Checks []Check `json:"checks,omitempty"`
	Usage  Usage   `json:"usage"`
	// ElapsedSeconds is the time of all executions, from their authorization.
	ElapsedSeconds float64 `json:"elapsed_seconds"`
	// Gate is what a signed approval has to name. It is set if a policy wants one.
	Gate      string     `json:"gate,omitempty"`
	Decisions []Decision `json:"decisions,omitempty"`
	Warnings  []string   `json:"warnings,omitempty"`

	FollowUps []FollowUp `json:"follow_ups,omitempty"`
	// Order has the lanes' ids in the order of merging.
	Order []string `json:"order,omitempty"`

	// Execution counts from 1. Each retry, follow-up and landing is a further one.
	Execution int       `json:"execution"`
	CreatedAt time.Time `json:"created_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}

// Result is a commit on which the verification passed.
type Result struct {
	Branch string   `json:"branch"`
	Commit git.Hash `json:"commit"`
}

// Unverified is a merge of the lanes that failed its verification with no lane to blame.
type Unverified struct {
	Ref    string   `json:"ref"`
	Commit git.Hash `json:"commit"`
}

// Landing is the last attempt to move the user's branch to the result.
type Landing struct {
	Landed bool   `json:"landed"`
	Branch string `json:"branch"`
	// Commit is what the branch was moved to: Result, or a verified merge of it.
	Commit git.Hash `json:"commit,omitempty"`
	Result git.Hash `json:"result,omitempty"`
	// Detail says why the landing was refused.
	Detail string  `json:"detail,omitempty"`
	Checks []Check `json:"checks,omitempty"`
}

// FollowUp is more work that the user gave a lane.
type FollowUp struct {
	Lane      string `json:"lane"`
	Text      string `json:"text"`
	Execution int    `json:"execution"`
	Kept      bool   `json:"kept"`
}

// Lane is the record of one lane. Its Work is that of its last launch.
type Lane struct {
	ID      string `json:"id"`
	Role    string `json:"role"`
	Backend string `json:"backend"`
	Outcome
	// AwaitsMerge marks a writer that passed its own checks in a run that was cut
	// short before the merge was verified. A retry merges it without running it again.
	AwaitsMerge bool `json:"awaits_merge,omitempty"`
	// ResumeAt is set while the lane waits for a rate or usage limit to end.
	ResumeAt time.Time `json:"resume_at,omitzero"`
	Attempts int       `json:"attempts"`
	Work
	Usage Usage `json:"usage"`
	// Context is that of its last launch.
	Context *recall.Decision `json:"context,omitempty"`
	// Launches has every start of the lane's process, the oldest first.
	Launches []Launch `json:"launches,omitempty"`
}

// Outcome is how a lane or one launch of it stands.
type Outcome struct {
	Status LaneStatus `json:"status"`
	Reason Reason     `json:"reason,omitempty"`
	Detail string     `json:"detail,omitempty"`
}

// Failure is the outcome of a lane that failed.
func Failure(reason Reason, detail string) Outcome {
	return Outcome{Status: LaneFailed, Reason: reason, Detail: detail}
}

// Skipped is the outcome of a lane that needs another which is not a success.
func Skipped(dependency string) Outcome {
	return Outcome{Status: LaneSkipped, Reason: Dependency, Detail: "needs " + dependency + ", which is not a success"}
}

// MaxFiles bounds Work.Files.
const MaxFiles = 500

// Work is what a launch produced.
type Work struct {
	// Launch is its number.
	Launch int      `json:"launch,omitempty"`
	Ref    string   `json:"ref,omitempty"`
	Commit git.Hash `json:"commit,omitempty"`
	// OwnCommits is the ref of the commits and stashes that the lane made by itself.
	OwnCommits string `json:"own_commits,omitempty"`
	// Files are the first MaxFiles of the FileCount that it changed.
	Files     []string       `json:"files"`
	FileCount int            `json:"file_count"`
	Summary   string         `json:"summary"`
	Verdict   report.Verdict `json:"verdict,omitempty"`
	Report    *report.Report `json:"report,omitempty"`
	// ReportCut says that the report was longer. `lanes logs` has all of it.
	ReportCut bool    `json:"report_cut,omitempty"`
	Checks    []Check `json:"checks"`
}

// Launch is the short record of one start of a lane's process.
type Launch struct {
	Number  int `json:"number"`
	Attempt int `json:"attempt"`
	Outcome
	Ref     string         `json:"ref,omitempty"`
	Usage   Usage          `json:"usage"`
	Verdict report.Verdict `json:"verdict,omitempty"`
	// Worker is where it ran, on a cluster.
	Worker string `json:"worker,omitempty"`
	// Context is what a further attempt or follow-up remembered, and why.
	Context   *recall.Decision `json:"context,omitempty"`
	StartedAt time.Time        `json:"started_at"`
	EndedAt   time.Time        `json:"ended_at,omitzero"`
}

// Check is a command that the engine ran, with the end of its real output.
type Check struct {
	Kind     StepKind `json:"kind"`
	Command  string   `json:"command"`
	ExitCode int      `json:"exit_code"`
	TimedOut bool     `json:"timed_out,omitempty"`
	Tail     string   `json:"tail"`
	// Name is that of a gate. BaseScripts says that it ran with the lanes' changes to its scripts undone.
	Name        string `json:"name,omitempty"`
	BaseScripts bool   `json:"base_scripts,omitempty"`
}

// Title says what the command was run for, such as "verify" or "gate locales".
func (c Check) Title() string {
	title := string(c.Kind)
	if c.Name != "" {
		title += " " + c.Name
	}
	if c.BaseScripts {
		title += " (with the base's scripts)"
	}
	return title
}

// FirstFailed gives nil if all the checks have passed.
func FirstFailed(checks []Check) *Check {
	if i := slices.IndexFunc(checks, func(check Check) bool { return check.ExitCode != 0 }); i >= 0 {
		return &checks[i]
	}
	return nil
}

// Usage is what an agent consumed.
type Usage struct {
	// InputTokens includes those read from and written to a cache.
	InputTokens  int64 `json:"input_tokens"`
	OutputTokens int64 `json:"output_tokens"`
	ToolCalls    int64 `json:"tool_calls,omitempty"`
	// USD is nil where the backend reports no cost.
	USD *float64 `json:"usd"`
}

// Tokens counts input and output together.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }

// Plus gives the sum of two usages.
func (u Usage) Plus(other Usage) Usage {
	sum := Usage{InputTokens: u.InputTokens + other.InputTokens, OutputTokens: u.OutputTokens + other.OutputTokens, ToolCalls: u.ToolCalls + other.ToolCalls, USD: u.USD}
	switch {
	case u.USD == nil:
		sum.USD = other.USD
	case other.USD != nil:
		sum.USD = new(*u.USD + *other.USD)
	}
	return sum
}

// Lane gives the lane with that id, or nil.
func (r *Run) Lane(id string) *Lane {
	if i := slices.IndexFunc(r.Lanes, func(lane Lane) bool { return lane.ID == id }); i >= 0 {
		return &r.Lanes[i]
	}
	return nil
}

// Elapsed is ElapsedSeconds.
func (r *Run) Elapsed() time.Duration { return time.Duration(r.ElapsedSeconds * float64(time.Second)) }

// Ended reports whether no execution of the run is under way.
func (r *Run) Ended() bool { return r.Status != RunWaiting && r.Status != RunRunning }

// AwaitsAuthorization reports whether the run as a whole waits for a person, and not one of its lanes.
func (r *Run) AwaitsAuthorization() bool {
	return r.Status == RunWaiting && r.Phase == PhaseAuthorization
}

// Approved reports whether the run's present digest was approved.
func (r *Run) Approved() bool {
	return slices.ContainsFunc(r.Decisions, func(d Decision) bool {
		return d.Effect == Accepted && d.Choice == Approve && d.Lane == "" && d.Digest == r.Digest
	})
}

// Landed reports whether the run's present result has been landed.
func (r *Run) Landed() bool {
	return r.Result != nil && r.Landing != nil && r.Landing.Landed && r.Landing.Result == r.Result.Commit
}
