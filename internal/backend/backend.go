// Package backend knows how to start each kind of lane and how to read what it
// printed. Supervision, confinement and judging are the same for all and lie elsewhere.
package backend

import (
	"maps"
	"slices"
	"time"

	"lanes/internal/confine"
	"lanes/internal/plan"
	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/report"
	"lanes/internal/role"
	"lanes/internal/settings"
)

// Backend executes lanes of one kind. It holds no state.
type Backend interface {
	Traits() Traits
	// Invoke gives the command for a launch. The brief goes to it on stdin.
	Invoke(Launch) (Invocation, error)
	// Read says how a launch went, from what its process left. For an agent it
	// is also called while the process runs, with an empty Exit, for Concluded and Doomed.
	Read(Remains) (Result, error)
}

// Traits is what is fixed about a backend.
type Traits struct {
	// Program has to be on PATH, and Install says how to get it. Both may be empty.
	Program, Install string
	// Agent is true of a backend that prints events and has sessions to resume.
	Agent bool
	// Costs says that it tells what it has cost. Metered says that it does so only at its end, and takes a Launch.Allowance.
	Costs, Metered bool
	// Tiers are the models to use where the settings name none.
	Tiers map[role.Tier]settings.Model
	// Instructions are the files in which a repository instructs this agent. The first that exists holds.
	Instructions []string
}

// Launch is what a backend needs to start a lane.
type Launch struct {
	Task *plan.Task
	// Program is where Traits.Program was found.
	Program string
	Model   settings.Model
	Env     process.Env
	// Confined says whether a sandbox stands around the process.
	Confined bool
	// Scratch is a folder of the lane's outside its checkout.
	Scratch string
	// InstructionsFile holds the instructions of the role and of the repository.
	InstructionsFile string
	// Allowance is what it may spend, in dollars. Zero is no bound.
	Allowance float64
	// Resume is the session to go on with, if any.
	Resume string
}

// Invocation is a command to start.
type Invocation struct {
	Argv []string
	// Env is added to the lane's environment.
	Env []string
	// Rules open the backend's own state in the sandbox.
	Rules []confine.Rule
	// Nests says that it starts a sandbox of its own.
	Nests bool
}

// Remains is what a launch's process left.
type Remains struct {
	Task *plan.Task
	Step process.Step
	Exit process.Exit
	// Earlier is what the session had used before this launch, for agents that count from its start.
	Earlier record.Usage
	// ReportFile gives what the process wrote to LANES_REPORT, or nil.
	ReportFile func() ([]byte, error)
}

// Result is a backend's reading of a launch.
type Result struct {
	// Failure is nil if the process did its part. That alone passes nothing.
	Failure *record.Outcome
	// Concluded says that the agent gave its final answer, even if its process then had to be stopped.
	Concluded bool
	// Doomed says that waiting for the process is no use, as after a bad login or a limit. Failure is set too.
	Doomed bool
	// Limit is set if a rate or usage limit kept the agent from finishing. Failure is set too.
	Limit  *Limit
	Report *report.Report
	// Answer is what Report was read from, or could not be.
	Answer []byte
	// Malformed says what is wrong with a report that the agent did give. Failure is set too.
	Malformed string
	// Session can be given as Launch.Resume.
	Session string
	// SessionGone says that the session to resume does not exist, and nothing was done.
	SessionGone bool
	// Metered says that the agent has stopped at its allowance.
	Metered bool
	// FalseStart says that the agent ended before it began a session, for a reason that passes by itself.
	FalseStart bool
	Usage      record.Usage
}

// Limit is a rate or usage limit of the model's provider.
type Limit struct {
	// ResetsAt is zero unless the agent gave the time as data.
	ResetsAt time.Time
}

func failure(reason record.Reason, detail string) *record.Outcome {
	return new(record.Failure(reason, detail))
}

var builtIn = map[string]Backend{
	plan.CommandBackend: command{},
	"claude":            claude{},
	"codex":             codex{},
	"gemini":            gemini{},
	"opencode":          opencode{},
}

// Find gives the backend of that name, or nil.
func Find(name string) Backend { return builtIn[name] }

// Names lists the backends.
func Names() []string { return slices.Sorted(maps.Keys(builtIn)) }

// Shell gives the command line that runs a command from a plan.
func Shell(command string) []string { return []string{"/bin/sh", "-c", command} }
