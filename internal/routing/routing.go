// Package routing turns a task that was given as a sentence into a route and a
// plan. Code decides what is fact; a planner judges the rest, and is not trusted.
package routing

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/role"
	"lanes/internal/scope"
	"lanes/internal/text"
)

// maxText bounds a task, in bytes.
const maxText = 100 << 10

// Host is who asks.
type Host struct {
	// IsRoot is true of an agent that does by itself whatever is not delegated.
	IsRoot bool `json:"is_root,omitempty"`
	// Delegates says that it has declared a delegation of its own.
	Delegates bool `json:"delegates,omitempty"`
}

// Request is a task with all that its plan depends on. It is part of a manifest.
type Request struct {
	Text string `json:"text"`
	Host Host   `json:"host"`
	// ReadOnly forbids writers, whatever the planner makes of the task.
	ReadOnly bool `json:"read_only,omitempty"`
	// Required are roles that the lineup has to have.
	Required []string      `json:"required,omitempty"`
	Defaults plan.Defaults `json:"defaults"`
	// Purposes has the description of each role.
	Purposes map[string]string `json:"purposes"`
	// Envelope is set if approval was given beforehand for plans that stay within it.
	Envelope *Envelope `json:"envelope,omitempty"`
}

// Envelope is what the lanes of a plan may write and run without a further approval.
type Envelope struct {
	Scope  scope.Patterns `json:"scope"`
	Checks []string       `json:"checks"`
}

// Exceeded says in what a plan goes beyond the envelope, or gives "".
func (e *Envelope) Exceeded(p *plan.Plan) string {
	for _, t := range p.Tasks {
		if t.Writes() && !e.Scope.Cover(t.Scope.In) {
			return fmt.Sprintf("%s may write %s", t.ID, text.List(t.Scope.In.Strings(), 5))
		}
		if i := slices.IndexFunc(t.Acceptance, func(command string) bool { return !slices.Contains(e.Checks, command) }); i >= 0 {
			return fmt.Sprintf("%s runs `%s`", t.ID, text.Line(t.Acceptance[i], 200))
		}
	}
	return ""
}

// ParseText accepts the text of a task, in one form whichever system it was typed on.
func ParseText(typed string) (string, error) {
	switch typed = strings.TrimSpace(strings.TrimPrefix(strings.ReplaceAll(typed, "\r\n", "\n"), "\ufeff")); {
	case typed == "":
		return "", errors.New("the task is empty; say what is to be done")
	case len(typed) > maxText:
		return "", errors.New("the task is longer than the limit of 100 KiB; put the details in a file and name that")
	case !utf8.ValidString(typed) || strings.ContainsRune(typed, 0):
		return "", errors.New("the task is not text in UTF-8")
	}
	return typed, nil
}

// Facts are what code knows of a request beside the request itself.
type Facts struct {
	InLane, OptedOut bool
	// NoBackend says why no agent can be started, if none can.
	NoBackend error
}

// marker is how a handoff opens. Within a line it is only being talked about.
var marker = regexp.MustCompile(`(?m)^\s*delegation_context:\s*delegated-subagent\b`)

// Preflight gives the route where facts decide it, and else nil. Only a host that
// is Root can do without a backend or a role: for any other their lack is an error.
func (r *Request) Preflight(facts Facts) (*record.Routing, error) {
	lack := facts.NoBackend
	for _, name := range r.Required {
		if lack == nil {
			_, lack = r.Defaults.Project.Roles.Find(name)
		}
	}
	switch {
	case facts.InLane || marker.MatchString(r.Text):
		return &record.Routing{Decision: record.Bypass, Reason: "This is delegated work already, and a lane delegates no further."}, nil
	case r.Host.Delegates:
		return &record.Routing{Decision: record.Bypass, Reason: "The host delegates by itself."}, nil
	case lack != nil && !r.Host.IsRoot:
		return nil, lack
	case facts.OptedOut:
		routing := &record.Routing{Decision: record.RootOnly, Reason: "Delegation is turned off."}
		return routing, r.planAlone(routing)
	case lack != nil:
		return &record.Routing{Decision: record.RootOnly, Reason: lack.Error()}, nil //nolint:nilerr // to a host a lack is a route
	}
	return nil, nil
}

// planAlone gives the whole task to one lane, without asking a planner.
func (r *Request) planAlone(routing *record.Routing) error {
	if r.Host.IsRoot {
		return nil
	}
	task := plan.FileTask{ID: "task", Role: role.Primary, Description: r.Text, Edits: plan.EditsForbidden}
	if !r.ReadOnly {
		if task.Edits, task.FilesInScope, task.Acceptance = plan.EditsOptional, []string{"**"}, r.Verify(); task.Acceptance == nil {
			return fmt.Errorf("nothing would check the work; pass --verify, write a `verify` into %s with `lanes init`, or pass --read-only", plan.ProjectFile)
		}
		if r.Envelope != nil {
			// A failed acceptance would drop a round's partial progress. The merge is verified all the same.
			task.FilesInScope, task.Acceptance = r.Envelope.Scope.Strings(), []string{"true"}
		}
	}
	p, err := r.parse(plan.File{Goal: r.Text, Tasks: []plan.FileTask{task}})
	if err != nil {
		return err
	}
	written, err := p.Marshal()
	routing.Plan = string(written)
	return err
}

// Verify gives the verification that the user or the project has fixed, if any.
func (r *Request) Verify() []string {
	if len(r.Defaults.Verify) > 0 {
		return r.Defaults.Verify
	}
	return r.Defaults.Project.Verify
}

// position is where an error stands in a file that nobody has seen.
var position = regexp.MustCompile(`^draft(:\d+)*: `)

// parse validates a plan like a written one.
func (r *Request) parse(file plan.File) (*plan.Plan, error) {
	written, err := file.Marshal()
	if err != nil {
		return nil, err
	}
	p, err := plan.Parse("draft", written, r.Defaults)
	if err != nil {
		return nil, errors.New(position.ReplaceAllString(err.Error(), ""))
	}
	return p, nil
}
