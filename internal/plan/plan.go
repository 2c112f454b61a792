// Package plan reads and validates plans and a project's defaults, and works
// out the order of the lanes. It reads files and nothing else.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"lanes/internal/role"
	"lanes/internal/scope"
	"lanes/internal/text"
)

// MaxTasks bounds the tasks of a plan.
const MaxTasks = 1000

// CommandBackend is the backend of a task that has `run`.
const CommandBackend = "command"

// The values of keys that a plan leaves out.
const (
	DefaultConcurrency = 4
	DefaultTimeout     = 60 * time.Minute
	DefaultIdleTimeout = 15 * time.Minute
)

// CommitMode says how the result is cut into commits.
type CommitMode string

// The commit modes.
const (
	CommitPerLane CommitMode = "per-lane"
	CommitSingle  CommitMode = "single"
)

// Edits says whether a writer has to change something.
type Edits string

// The values of `edits`.
const (
	EditsRequired Edits = "required"
	EditsOptional Edits = "optional"
	// EditsForbidden makes a lane read-only whatever its role.
	EditsForbidden Edits = "forbidden"
)

// Context says what a further attempt remembers.
type Context string

// The values of `context`.
const (
	ContextAuto    Context = "auto"
	ContextCurrent Context = "current"
	ContextHandoff Context = "handoff"
	ContextClean   Context = "clean"
)

// Contexts lists them.
var Contexts = []Context{ContextAuto, ContextCurrent, ContextHandoff, ContextClean}

// Plan is a valid plan with every default filled in.
type Plan struct {
	Goal          string         `json:"goal"`
	Verify        []string       `json:"verify,omitempty"`
	Setup         []string       `json:"setup,omitempty"`
	Copy          scope.Patterns `json:"copy,omitempty"`
	Cache         scope.Patterns `json:"cache,omitempty"`
	Decided       []string       `json:"decided,omitempty"`
	Commit        CommitMode     `json:"commit"`
	Concurrency   int            `json:"concurrency"`
	Budget        Budget         `json:"budget,omitzero"`
	Round         int            `json:"round,omitempty"`
	PolicyRef     string         `json:"policy_ref,omitempty"`
	CheckpointRef string         `json:"checkpoint_ref,omitempty"`
	Tasks         []Task         `json:"tasks"`

	Source Source `json:"-"`
}

// Budget bounds a whole run. Zero means no bound.
type Budget struct {
	USD    float64       `json:"usd,omitempty" yaml:"usd,omitempty"`
	Tokens int           `json:"tokens,omitempty" yaml:"tokens,omitempty"`
	Time   time.Duration `json:"time,omitempty" yaml:"time,omitempty"`
}

// Or fills the parts that are not set from another budget.
func (b Budget) Or(other Budget) Budget {
	return Budget{USD: cmp.Or(b.USD, other.USD), Tokens: cmp.Or(b.Tokens, other.Tokens), Time: cmp.Or(b.Time, other.Time)}
}

func (b Budget) String() string {
	var parts []string
	if b.USD > 0 {
		parts = append(parts, fmt.Sprintf("$%.2f", b.USD))
	}
	if b.Tokens > 0 {
		parts = append(parts, fmt.Sprintf("%d tokens", b.Tokens))
	}
	if b.Time > 0 {
		parts = append(parts, text.Duration(b.Time))
	}
	return strings.Join(parts, ", ")
}

// Task is what one lane is to do.
type Task struct {
	ID              string        `json:"id"`
	Description     string        `json:"description,omitempty"`
	Run             string        `json:"run,omitempty"`
	Role            role.Role     `json:"role"`
	Backend         string        `json:"backend"`
	Tier            role.Tier     `json:"tier"`
	DependsOn       []string      `json:"depends_on,omitempty"`
	Scope           scope.Scope   `json:"scope"`
	Acceptance      []string      `json:"acceptance,omitempty"`
	SuccessCriteria []string      `json:"success_criteria,omitempty"`
	Edits           Edits         `json:"edits,omitempty"`
	Attempts        int           `json:"attempts"`
	Timeout         time.Duration `json:"timeout"`
	IdleTimeout     time.Duration `json:"idle_timeout"`
	Context         Context       `json:"context"`
	Slug            string        `json:"slug,omitempty"`
	TaskPacket      string        `json:"task_packet,omitempty"`

	Source Source `json:"-"`
}

// Writes reports whether the task's lane is a writer.
func (t *Task) Writes() bool { return t.Role.Writes }

// IsCommand reports whether the task is a shell command and not an agent's.
func (t *Task) IsCommand() bool { return t.Backend == CommandBackend }

// Summary is the task in its author's words.
func (t *Task) Summary() string {
	if t.Description != "" {
		return t.Description
	}
	return t.Run
}

// WorkMode says how many of a plan's lanes may write.
type WorkMode string

// The work modes.
const (
	ReadOnly     WorkMode = "read-only"     // none
	Mixed        WorkMode = "mixed"         // some
	WriteCapable WorkMode = "write-capable" // all
)

// WorkMode classifies the plan.
func (p *Plan) WorkMode() WorkMode {
	switch {
	case !slices.ContainsFunc(p.Tasks, func(t Task) bool { return t.Writes() }):
		return ReadOnly
	case slices.ContainsFunc(p.Tasks, func(t Task) bool { return !t.Writes() }):
		return Mixed
	}
	return WriteCapable
}

// CheckTimeout bounds a command that is no one lane's.
func (p *Plan) CheckTimeout() time.Duration {
	timeout := DefaultTimeout
	for i := range p.Tasks {
		timeout = max(timeout, p.Tasks[i].Timeout)
	}
	return timeout
}

// Index gives the position of each task by its id.
func (p *Plan) Index() map[string]int {
	index := make(map[string]int, len(p.Tasks))
	for i := range p.Tasks {
		index[p.Tasks[i].ID] = i
	}
	return index
}

// WriterScopes gives the scope of each task that writes.
func (p *Plan) WriterScopes() (scopes []scope.Scope) {
	for i := range p.Tasks {
		if p.Tasks[i].Writes() {
			scopes = append(scopes, p.Tasks[i].Scope)
		}
	}
	return scopes
}
