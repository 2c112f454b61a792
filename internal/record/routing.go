package record

import "lanes/internal/report"

// Route is who does a task that was given as a sentence.
type Route string

// The routes.
const (
	// Bypass says that routing does not apply: the caller goes on as it would without Lanes.
	Bypass Route = "BYPASS"
	// RootOnly says that the task is not to be split.
	RootOnly Route = "ROOT_ONLY"
	Eligible Route = "ELIGIBLE"
)

// Routing is what preflight and planning have made of a task.
type Routing struct {
	Decision Route  `json:"decision"`
	Reason   string `json:"reason"`
	// Question is set if the task is too vague to act on.
	Question string `json:"question,omitempty"`
	// Root is what stays with the caller, and Dropped the drafted tasks that fell to it for lack of their role.
	Root    string   `json:"root,omitempty"`
	Dropped []string `json:"dropped,omitempty"`
	// ShowFirst says that the task asks to see the lineup before it starts.
	ShowFirst bool `json:"show_first,omitempty"`
	// Plan is the drafted plan in YAML. It is empty if nothing is to run.
	Plan string `json:"plan,omitempty"`
	// Usage is what the planning took. It is part of the run's.
	Usage Usage `json:"usage"`
}

// Answer is the report with which a run of a task ends.
type Answer struct {
	Lane string `json:"lane"`
	report.Report
}
