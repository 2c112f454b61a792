package store

import (
	"lanes/internal/record"
	"lanes/internal/settings"
	"lanes/internal/statefile"
)

const adoptedFile = "adopted.json"

// Planning is how a task was asked for, beside what its manifest says.
type Planning struct {
	// PlanOnly ends the run with the draft.
	PlanOnly bool `json:"plan_only,omitempty"`
	// Dirty takes uncommitted changes in for writers too.
	Dirty bool `json:"dirty,omitempty"`
	// Approval was given before there was a plan. If it is Stored, and not given for this task, the task can ask otherwise.
	Approval *record.Authorization `json:"approval,omitempty"`
	Stored   bool                  `json:"stored,omitempty"`
	Settings settings.Settings     `json:"settings"`
}

// Adopt stores the submission of a drafted plan, which from then on is that of the execution.
func (e Execution) Adopt(submission *Submission) error {
	return statefile.Write(e.path(adoptedFile), submission)
}

// Routing gives what PutRouting stored, or nil.
func (e Execution) Routing() (*record.Routing, error) {
	return statefile.Read[record.Routing](e.path("routing.json"))
}

// PutRouting stores what was made of the execution's task.
func (e Execution) PutRouting(routing *record.Routing) error {
	return statefile.Write(e.path("routing.json"), routing)
}
