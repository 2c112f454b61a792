package store

import (
	"slices"
	"time"

	"lanes/internal/confine"
	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/recall"
	"lanes/internal/record"
)

// Submission is how an execution was asked for: all that it needs beside the manifest.
type Submission struct {
	Digest    string    `json:"digest"`
	CreatedAt time.Time `json:"created_at"`
	// Approved says that an earlier execution had this digest approved.
	Approved bool `json:"approved,omitempty"`
	// Start is the commit that lanes start from: the base, with any uncommitted changes on top.
	Start git.Hash `json:"start"`
	// Target is the branch that the run started from. It is empty for a detached HEAD.
	Target string `json:"target,omitempty"`
	// Land asks for the result to be landed. With LandOnly that is all there is to do.
	Land     bool `json:"land,omitempty"`
	LandOnly bool `json:"land_only,omitempty"`

	// Lanes is the state of each lane at the outset, in plan order.
	Lanes []record.LaneState `json:"lanes"`
	// Order is the order of launching and merging, by position in the plan.
	Order []int `json:"order"`
	// Standing is the result of earlier executions, where it still holds.
	Standing *record.Result `json:"standing,omitempty"`

	FollowUp    *FollowUp   `json:"follow_up,omitempty"`
	ContextMode recall.Mode `json:"context_mode"`

	// Planning is set until the task has a plan. Task is the digest that the run had until then, and
	// PlanningUsage what this execution has spent on it.
	Planning      *Planning    `json:"planning,omitempty"`
	Task          string       `json:"task,omitempty"`
	PlanningUsage record.Usage `json:"planning_usage,omitzero"`
	// Approval is one from before the plan was drafted that holds for it.
	Approval *record.Authorization `json:"approval,omitempty"`

	// Earlier is what was spent beside the run's launches: by earlier rounds, and the time of earlier executions.
	Earlier  record.Spent       `json:"earlier,omitzero"`
	Policies preflight.Policies `json:"policies,omitempty"`
	// Checkpoint is the path in the checkout that gets a copy of the checkpoint.
	Checkpoint string `json:"checkpoint,omitempty"`
	// RoundPlanning is the Planning of each round, in a loop of a task.
	RoundPlanning *Planning `json:"round_planning,omitempty"`
	// LoopStart is set for a round: the Start of its loop.
	LoopStart git.Hash `json:"loop_start,omitempty"`
	// Handoff tells a round how the one before went.
	Handoff string `json:"handoff,omitempty"`
	// Notify is the user's command for a run that ends or needs a person.
	Notify string `json:"notify,omitempty"`

	// Cluster says that workers run it, each with its own environment and confinement.
	Cluster bool `json:"cluster,omitempty"`

	// Checkout is the root of the user's working tree, and GitDir that tree's git directory.
	Checkout string          `json:"checkout"`
	GitDir   string          `json:"git_dir"`
	Identity git.Identity    `json:"identity"`
	Sandbox  confine.Sandbox `json:"sandbox"`
	MaxLanes int             `json:"max_lanes"`
	Notes    []string        `json:"notes,omitempty"`
}

// FollowUp is more work for one lane.
type FollowUp struct {
	Lane    int          `json:"lane"`
	Text    string       `json:"text"`
	Context plan.Context `json:"context"`
	// AllOrNothing says that the lane was a success, so the run stays as it was unless all goes well.
	AllOrNothing bool `json:"all_or_nothing,omitempty"`
}

// Amend gives the facts as they are for the follow-up's first launch.
func (f *FollowUp) Amend(facts recall.Facts) recall.Facts {
	if facts.Isolated = false; f.Context != plan.ContextAuto { // a question to a reviewer is about what it has seen
		facts.Chosen = f.Context
	}
	return facts
}

// AllOrNothing reports whether the execution is such a follow-up.
func (s *Submission) AllOrNothing() bool { return s.FollowUp != nil && s.FollowUp.AllOrNothing }

// Begin has the submission run every lane of a manifest, which it gives encoded.
func (s *Submission) Begin(manifest *preflight.Manifest) (encoded []byte, err error) {
	encoded, err = manifest.Encode()
	s.Digest, s.Order = preflight.Digest(encoded), manifest.Plan.Order()
	s.Lanes = slices.Repeat([]record.LaneState{{Outcome: record.Outcome{Status: record.LanePending}}}, len(manifest.Plan.Tasks))
	return encoded, err
}

// NotifiesOfEnd is false of the executions whose end is no news.
func (s *Submission) NotifiesOfEnd() bool {
	return s.Notify != "" && !s.LandOnly && s.LoopStart == "" && (s.Planning == nil || !s.Planning.PlanOnly)
}

// ToRun lists the tasks whose lanes the execution is to run.
func (s *Submission) ToRun(p *plan.Plan) []plan.Task {
	var tasks []plan.Task
	for i, state := range s.Lanes {
		if state.Status == record.LanePending {
			tasks = append(tasks, p.Tasks[i])
		}
	}
	return tasks
}
