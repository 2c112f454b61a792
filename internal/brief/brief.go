// Package brief writes what a lane is told. A lane inherits no conversation,
// so its brief holds all that it needs.
package brief

import (
	"cmp"
	_ "embed"
	"strings"
	"text/template"

	"lanes/internal/gate"
	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/text"
)

// Brief is the content of one launch's brief.
type Brief struct {
	Plan *plan.Plan
	Task *plan.Task
	// Workspace is the absolute path of the lane's checkout, and Start the commit that it begins with.
	Workspace string
	Start     git.Hash
	// MaxWords is the cap on its report.
	MaxWords int
	// Round says how the round before went, in a loop.
	Round string
	// Packet is the text of the task's packet, if it has one.
	Packet       string
	Dependencies []Dependency
	// Gates are those that the lane can trigger.
	Gates []gate.Gate
	// Missing are the dependencies that are not a success. Only a role that gathers runs with any.
	Missing []string
	// Malformed says what was wrong with the report that the lane has just given.
	Malformed string
	// Patches are sentences that say where the changes to look at are.
	Patches []string
	// Previous is the attempt before this one, if that failed.
	Previous *Attempt
	// Handoff is the work of the attempt before, for a new session that takes over from it.
	Handoff  *record.Work
	FollowUp *FollowUp
	// EarlierFollowUps are those whose work was kept.
	EarlierFollowUps []FollowUp
	// Interrupted says that the workspace holds the work of a launch that a crash cut short.
	Interrupted bool
}

// Dependency is a lane that this one depends on directly.
type Dependency struct {
	Task   *plan.Task
	Packet string
	Work   record.Work
}

// FollowUp is more work that the user has given this lane, or one that it depends on.
type FollowUp struct{ Lane, Text string }

// Attempt is the engine's evidence against an earlier attempt.
type Attempt struct {
	record.Outcome
	// Check is the command that failed, if one did.
	Check *record.Check
	// Objections are what its reviewers have said.
	Objections []string
	// InWorkspace says that the attempt's files are there to go on from.
	InWorkspace bool
}

//go:embed brief.md.tmpl
var layout string

// Render gives the brief as Markdown. What agents and commands have put out goes
// through redact; the user's own words stay as they are.
func (b Brief) Render(redact func(string) string) (string, error) {
	t, err := template.New("brief").Funcs(template.FuncMap{
		"line":   func(s string) string { return text.Line(s, 120) },
		"list":   func(items []string, none string) string { return cmp.Or(strings.Join(items, ", "), none) },
		"some":   func(items []string) string { return text.List(items, 30) },
		"quote":  func(s string) string { return "> " + strings.ReplaceAll(redact(s), "\n", "\n> ") },
		"redact": redact,
	}).Parse(layout)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = t.Execute(&out, b)
	return out.String(), err
}
