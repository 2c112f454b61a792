package brief

import (
	"strings"
	"testing"

	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/report"
)

const file = `
goal: "Keep <a> & {{b}}\n  加快搜索"
decided: ["No  'new' index", "Line one\nline two"]
verify: make all
tasks:
  - {id: cache, description: Cache the hits., files_in_scope: src/, files_out_of_scope: src/gen, acceptance: make cache, success_criteria: Bounded}
  - {id: review, role: reviewer, description: Judge it., depends_on: cache}
  - {id: gen, run: ./gen, files_in_scope: docs, success_criteria: Readable, edits: optional}
`

func TestRender(t *testing.T) {
	p, err := plan.Parse("p.yml", []byte(file), plan.Defaults{Backend: "claude"})
	if err != nil {
		t.Fatal(err)
	}
	writer, reviewer, command := &p.Tasks[0], &p.Tasks[1], &p.Tasks[2]
	always := []string{
		"\ndelegation_context: delegated-subagent;", "leaf child; do not", "/ws", "c0ffee", "250 words",
		"Keep <a> & {{b}}\n  加快搜索\n", "- No  'new' index\n", "- Line one\nline two\n",
	}
	for field := range strings.FieldsSeq("goal success_criteria scope_in scope_out relevant_context constraints deliverable verification write_policy write_ownership open_questions") {
		always = append(always, "\n"+field+":")
	}
	work := record.Work{Files: []string{"src/a.go"}, Summary: "Done.\n## Task", Report: &report.Report{Risks: []string{"stale\nhits"}}}
	failed := Attempt{Outcome: record.Failure(record.AcceptanceFailed, "exit 2"), Check: &record.Check{Command: "make cache", Tail: "a\nb"}, InWorkspace: true}
	for name, tt := range map[string]struct {
		Brief
		has, lacks []string
	}{
		"writer": {Brief{Task: writer}, []string{
			"goal: Cache the hits.", "write_policy: write-capable", "write_ownership: src/**", "scope_out: src/gen",
			"Edits required: yes", "- make cache", "- make all", "- Bounded", "only the repository",
		}, []string{"verdict", "last attempt", "interrupted"}},
		"reviewer": {Brief{Task: reviewer, Patches: []string{"/p.diff"}, Dependencies: []Dependency{{Task: writer, Work: work}}}, []string{
			"write_policy: read-only", "write_ownership: none", "PASS, FAIL or NEEDS_HUMAN", "/p.diff",
			"success criterion: Bounded", "src/a.go", "> Done.\n> ## Task", "> Risk: stale\n> hits",
		}, []string{"make all", "only the repository"}},
		"command with prose criteria": {Brief{Task: command}, []string{"goal: ./gen", "independent reviewer", "edits optional"}, nil},
		"second attempt":              {Brief{Task: writer, Previous: &failed}, []string{"acceptance_failed: exit 2", "Command: make cache\n> a\n> b", "Mend them"}, nil},
		"packet and interruption":     {Brief{Task: writer, Packet: "Read me.", Interrupted: true}, []string{"\nRead me.\n", "You were interrupted"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			tt.Plan, tt.Workspace, tt.Start = p, "/ws", "c0ffee"
			tt.MaxWords = 250
			got, err := tt.Render(func(s string) string { return s })
			if err != nil {
				t.Fatal(err)
			}
			for _, want := range append(tt.has, always...) {
				if !strings.Contains(got, want) {
					t.Errorf("the brief lacks %q", want)
				}
			}
			for _, unwanted := range append(tt.lacks, "<no value>", "<nil>") {
				if strings.Contains(got, unwanted) {
					t.Errorf("the brief has %q", unwanted)
				}
			}
		})
	}
}
