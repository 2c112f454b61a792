package routing

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"reflect"
	"strings"
	"text/template"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/report"
	"lanes/internal/role"
	"lanes/internal/text"
)

// Planner is the id of the lane that drafts the plan. No task can have it.
const Planner = "_planner"

//go:embed instructions.md
var instructions string

// PlannerPlan gives a plan whose one lane drafts the real one. It has no setup and copies nothing.
func (r *Request) PlannerPlan() *plan.Plan {
	const timeout = 20 * time.Minute
	return &plan.Plan{Goal: r.Text, Commit: plan.CommitPerLane, Concurrency: 1, Budget: r.Defaults.Budget, Tasks: []plan.Task{{
		ID: Planner, Description: "Plan the task.", Backend: r.Defaults.Backend, Tier: role.Strong,
		Role:     role.Role{Name: "planner", Plans: true, Tier: role.Strong, Instructions: instructions},
		Attempts: 1, Timeout: min(timeout, cmp.Or(r.Defaults.Budget.Time, timeout)), IdleTimeout: plan.DefaultIdleTimeout, Context: plan.ContextAuto,
	}}}
}

// draft is the planner's answer. With Status and Summary it is a report too.
type draft struct {
	Status    report.Status `json:"status" jsonschema:"success, unless you could not look at the repository."`
	Summary   string        `json:"summary" jsonschema:"One sentence: why this route and lineup."`
	Decision  record.Route  `json:"decision"`
	Question  string        `json:"question,omitempty" jsonschema:"Only if the task is too vague to act on: what the user has to say first."`
	ReadOnly  bool          `json:"read_only" jsonschema:"The task asks for no change to any file."`
	ShowFirst bool          `json:"show_first" jsonschema:"The task asks to see or approve the lineup before it starts."`
	Root      string        `json:"root,omitempty" jsonschema:"One line: what stays with Root."`
	Verify    []string      `json:"verify,omitempty" jsonschema:"Shell commands that check the merged work, if any lane writes and none are fixed."`
	Decided   []string      `json:"decided,omitempty" jsonschema:"Decisions in the task that no lane may reopen, word for word."`
	Tasks     []draftTask   `json:"tasks,omitempty"`
}

type draftTask struct {
	ID              string    `json:"id" jsonschema:"A short name of letters, digits and hyphens."`
	Role            string    `json:"role"`
	Required        bool      `json:"required,omitempty" jsonschema:"The task or the repository's instructions demand this lane."`
	Description     string    `json:"description" jsonschema:"All that the lane needs to know. Its first sentence sums it up."`
	Tier            role.Tier `json:"tier,omitempty" jsonschema:"cheap, standard or strong. Empty for that of the role."`
	DependsOn       []string  `json:"depends_on,omitempty"`
	FilesInScope    []string  `json:"files_in_scope,omitempty" jsonschema:"Globs from the repository's root: what it may write, or where it should look."`
	FilesOutOfScope []string  `json:"files_out_of_scope,omitempty"`
	Acceptance      []string  `json:"acceptance,omitempty" jsonschema:"Shell commands that exit 0 only if its work is right."`
	SuccessCriteria []string  `json:"success_criteria,omitempty" jsonschema:"Sentences that say when it is done."`
}

// Schema gives the JSON Schema of the planner's answer.
func Schema() ([]byte, error) {
	schema, err := jsonschema.For[draft](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[report.Status](): {Type: "string", Enum: []any{string(report.Success), string(report.Failed)}},
		reflect.TypeFor[record.Route]():  {Type: "string", Enum: []any{string(record.Eligible), string(record.RootOnly)}},
	}})
	if err != nil {
		return nil, err
	}
	return json.Marshal(schema)
}

// Brief is what one launch of the planner is told.
type Brief struct {
	*Request
	// Patches names the files with changes that the task may be about.
	Patches []string
	// Handoff says how the round before went, in a loop.
	Handoff string
	// Refused is an earlier answer, and Fault what was wrong with it.
	Refused, Fault string
}

//go:embed brief.md.tmpl
var layout string

// Render gives the brief as Markdown.
func (b Brief) Render() (string, error) {
	t, err := template.New("brief").Funcs(template.FuncMap{
		"line":   func(s string) string { return text.Line(s, 200) },
		"quote":  func(s string) string { return "> " + strings.ReplaceAll(s, "\n", "\n> ") },
		"verify": b.Verify,
		"schema": func() (string, error) { schema, err := Schema(); return string(schema), err },
	}).Parse(layout)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = t.Execute(&out, b)
	return out.String(), err
}
