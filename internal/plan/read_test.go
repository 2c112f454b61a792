package plan

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"lanes/internal/role"
	"lanes/internal/scope"
)

// head takes up three lines, and writes completes a task in flow style as a writer.
const (
	head   = "goal: g\nverify: v\ntasks:\n"
	writes = "run: r, files_in_scope: src, acceptance: ok"
)

func parse(t testing.TB, file string) *Plan {
	t.Helper()
	p, err := Parse("p.yml", []byte(file), Defaults{Backend: "claude"})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// sameJSON compares what is stored of two values, which leaves out their lines.
func sameJSON(t *testing.T, got, want any) {
	t.Helper()
	g, gotErr := json.Marshal(got)
	w, wantErr := json.Marshal(want)
	if gotErr != nil || wantErr != nil || string(g) != string(w) {
		t.Errorf("got  %s, %v\nwant %s, %v", g, gotErr, w, wantErr)
	}
}

func only(pattern string) scope.Patterns {
	p, _ := scope.Parse(pattern)
	return scope.Patterns{p}
}

func named(name string) role.Role {
	r := role.BuiltIn()[name]
	return r
}

const everyKey = `
schema_version: 2
round: 3
created_at: last Tuesday
policy_ref: $POLICY
checkpoint_ref: notes.md
goal: Faster search
verify: [make, make test]
setup: make deps
decided: [No new index]
commit: single
concurrency: 2
budget: {usd: 2.5, tokens: 9000, time: 2h}
tasks:
  - {id: look, role: synthesizer, run: ls}
  - id: cache
    description: Cache the hits.
    role: primary-agent
    backend: codex
    tier: cheap
    depends_on: [look]
    files_in_scope: [./search/]
    files_out_of_scope: [search/gen]
    acceptance: [make search]
    success_criteria: [Memory is bounded]
    edits: optional
    attempts: 3
    timeout: 90s
    idle_timeout: 1m
    context: clean
    slug: hits
    task_packet: packets/cache.md
`

func TestEveryKey(t *testing.T) {
	sameJSON(t, parse(t, everyKey), Plan{
		Goal: "Faster search", Verify: []string{"make", "make test"}, Setup: []string{"make deps"}, Decided: []string{"No new index"},
		Commit: CommitSingle, Concurrency: 2, Budget: Budget{USD: 2.5, Tokens: 9000, Time: 2 * time.Hour},
		Round: 3, PolicyRef: "$POLICY", CheckpointRef: "notes.md",
		Tasks: []Task{{
			ID: "look", Run: "ls", Role: named("synthesizer"), Backend: "command", Tier: role.Standard,
			Attempts: 1, Timeout: time.Hour, IdleTimeout: 15 * time.Minute, Context: ContextAuto,
		}, {
			ID: "cache", Description: "Cache the hits.", Role: named("primary-agent"), Backend: "codex", Tier: role.Cheap,
			DependsOn: []string{"look"}, Scope: scope.Scope{In: only("search/**"), Out: only("search/gen")},
			Acceptance: []string{"make search"}, SuccessCriteria: []string{"Memory is bounded"}, Edits: EditsOptional,
			Attempts: 3, Timeout: 90 * time.Second, IdleTimeout: time.Minute, Context: ContextClean, Slug: "hits", TaskPacket: "packets/cache.md",
		}},
	})
}

func TestDefaults(t *testing.T) {
	sameJSON(t, parse(t, head+"- {id: a, description: d, files_in_scope: src, acceptance: ok}"), Plan{
		Goal: "g", Verify: []string{"v"}, Commit: "per-lane", Concurrency: 4,
		Tasks: []Task{{
			ID: "a", Description: "d", Role: named("delegated-executor"), Backend: "claude", Tier: "standard",
			Scope: scope.Scope{In: only("src")}, Acceptance: []string{"ok"}, Edits: "required",
			Attempts: 1, Timeout: time.Hour, IdleTimeout: 15 * time.Minute, Context: "auto",
		}},
	})
}

func TestPlanSurvivesJSON(t *testing.T) {
	p := parse(t, everyKey)
	data, _ := json.Marshal(p)
	var back Plan
	if err := json.Unmarshal(data, &back); err != nil {
		t.Fatal(err)
	}
	p.Source, p.Tasks[0].Source, p.Tasks[1].Source = Source{}, Source{}, Source{}
	for i := range p.Tasks { // these are for people, and no part of the digest
		p.Tasks[i].Role.Description, p.Tasks[i].Role.Origin = "", ""
	}
	if !reflect.DeepEqual(&back, p) {
		t.Errorf("got  %+v\nwant %+v", back, *p)
	}
}

func TestSpellingsGiveTheSamePlan(t *testing.T) {
	const clean = `goal: "加快搜索"
verify: ["make"]
tasks:
  - id: "01"
    run: "gen"
    files_in_scope: ["文档/**"]
    acceptance: ["true"]
  - id: "测试"
    run: "gen"
    depends_on: ["01"]
    files_in_scope: ["文档/**"]
    acceptance: ["true"]
`
	want := parse(t, clean)
	for name, file := range map[string]string{
		"CRLF":                     strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark":          "\ufeff" + clean,
		"strings for lists":        strings.NewReplacer("[", "", "]", "").Replace(clean),
		"no quotes, a numeric id":  strings.ReplaceAll(clean, `"`, ""),
		"markers and empty values": "---\n" + clean + "    timeout:\n    success_criteria: ''\ndecided: ['']\n...\n",
		"anchors and a merge key": "goal: 加快搜索\nverify: make\ntasks:\n- &first {id: &id 01, run: gen, files_in_scope: 文档/, acceptance: true}\n" +
			"- <<: *first\n  id: 测试\n  depends_on: *id\n",
	} {
		t.Run(name, func(t *testing.T) { sameJSON(t, parse(t, file), want) })
	}
}

func manyTasks(n int, keys string) string {
	var file strings.Builder
	for i := range n {
		fmt.Fprintf(&file, "- {id: t%d, %s}\n", i, strings.ReplaceAll(keys, "#", fmt.Sprint(i)))
	}
	return head + file.String()
}

func TestErrorsGiveLineAndMend(t *testing.T) {
	const task = head + "- id: a\n  run: r\n" // goes on at line 6
	const writer = task + "  files_in_scope: src\n  acceptance: ok\n"
	needs := func(id, other string) string {
		return fmt.Sprintf("- {id: %s, depends_on: %s, %s}\n", id, other, writes)
	}
	for name, tt := range map[string]struct {
		file string
		line int
		want string
	}{
		"empty file":             {"", 1, "add `goal:`"},
		"no tasks":               {head, 3, "list at least one"},
		"tasks as a mapping":     {head + "  a: {run: r}", 4, "`- id: NAME`"},
		"no verify":              {"goal: g\ntasks:\n- {id: a, " + writes + "}", 1, "pass --verify"},
		"unknown plan key":       {writer + "verfy: x", 8, `did you mean "verify"?`},
		"unknown budget key":     {writer + "budget:\n  euros: 1", 9, "use one of: time, tokens, usd"},
		"other schema":           {writer + "schema_version: 1", 8, "use one of: 2"},
		"unknown task key":       {task + "  depends-on: b", 6, `did you mean "depends_on"?`},
		"unknown role":           {task + "  role: reveiwer", 6, `did you mean "reviewer"?`},
		"unknown tier":           {task + "  tier: opus", 6, "cheap, standard, strong"},
		"no id":                  {writer + "- run: r", 8, "add `id:`"},
		"id with a slash":        {head + "- id: a/b", 4, "start with a letter or digit"},
		"id that git refuses":    {head + "- id: a.lock", 4, "must not"},
		"long id":                {head + "- id: " + strings.Repeat("a", 65), 4, "shorten it"},
		"ids differ by case":     {writer + "- run: r\n  id: A", 9, `the task on line 4 is "a"`},
		"nothing to do":          {head + "- id: a", 4, "add `description:`"},
		"run with an agent":      {writer + "  backend: claude", 8, "remove one"},
		"command without run":    {head + "- id: a\n  description: d\n  backend: command", 6, "add `run:`"},
		"reader must edit":       {task + "  role: reviewer\n  edits: required", 7, "change the role"},
		"writer without scope":   {task + "  acceptance: ok", 4, "list what it may change"},
		"writer without a check": {task + "  files_in_scope: src", 4, "add `acceptance:`"},
		"blank criteria":         {task + "  files_in_scope: src\n  success_criteria: ' '", 4, "add `acceptance:`"},
		"scope outside":          {task + "  files_in_scope:\n  - src\n  - ../x", 8, "write it from the repository root"},
		"blank command":          {task + "  acceptance: ''", 6, "write one"},
		"negated command":        {task + "  acceptance: ! grep x", 6, "in quotes"},
		"shell test":             {task + "  acceptance: [ -f x ]", 6, "in quotes"},
		"long command":           {task + "  acceptance: " + strings.Repeat("x", 100<<10+1), 6, "put it in a script"},
		"unknown dependency":     {writer + "- {id: docs, " + writes + ", depends_on: [a,\n   dosc]}", 9, `did you mean "docs"?`},
		"depends on itself":      {writer + "  depends_on: a", 8, "a -> a; remove"},
		"cycle behind a task":    {head + needs("a", "b") + needs("b", "c") + needs("c", "b"), 5, "cycle: b -> c -> b; remove"},
		"too many tasks":         {manyTasks(1001, writes), 1004, "limit of 1,000"},
		"braces that blow up":    {manyTasks(9, "files_in_scope: '"+strings.Repeat("{a,b}", 8)+strings.Repeat("x", 900)+"'"), 8, "use wildcards"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse("p.yml", []byte(tt.file), Defaults{Backend: "claude"})
			if at := fmt.Sprintf("p.yml:%d: ", tt.line); err == nil || !strings.HasPrefix(err.Error(), at) || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("error = %v, want %s…%s", err, at, tt.want)
			}
		})
	}
}

func TestProjectDefaults(t *testing.T) {
	path := filepath.Join(t.TempDir(), ProjectFile)
	if none, err := LoadProject(path); err != nil || !reflect.DeepEqual(none, Project{Roles: role.BuiltIn()}) {
		t.Fatalf("without a file: %+v, %v", none, err)
	}
	if err := os.WriteFile(path, []byte("verify: project\nsetup: prepare\ncopy: .env\ncache: target/"), 0o600); err != nil {
		t.Fatal(err)
	}
	project, err := LoadProject(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		key  string
		flag []string
		want string
	}{{"", nil, "project"}, {"verify: plan", nil, "plan"}, {"verify: plan", []string{"flag"}, "flag"}} {
		p, err := Parse("p.yml", []byte("goal: g\ntasks: [{id: a, "+writes+"}]\n"+tt.key), Defaults{Project: project, Verify: tt.flag})
		if err != nil {
			t.Fatal(err)
		}
		sameJSON(t, []any{p.Verify, p.Setup, p.Copy, p.Cache}, [][]string{{tt.want}, {"prepare"}, {".env"}, {"target/**"}})
	}
}

func TestImplicitReviewers(t *testing.T) {
	const prose = "files_in_scope: src, success_criteria: clear"
	for name, tt := range map[string]struct {
		tasks string
		want  []string // id, backend and dependencies of each reviewer
	}{
		"acceptance needs none":   {"{id: a, run: r, acceptance: ok, " + prose + "}", nil},
		"the writer's backend":    {"{id: a, description: d, backend: codex, " + prose + "}", []string{"a-review codex [a]"}},
		"an agent for a command":  {"{id: a, run: r, " + prose + "}", []string{"a-review claude [a]"}},
		"a written one is enough": {"{id: a, run: r, " + prose + "}, {id: b, role: reviewer, run: r, depends_on: a}", []string{"b command [a]"}},
		"its name is taken":       {"{id: a, run: r, " + prose + "}, {id: A-review, " + writes + "}", []string{"a-review-2 claude [a]"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, task := range parse(t, head+"  ["+tt.tasks+"]").Tasks {
				if task.Role.Reviews {
					got = append(got, fmt.Sprint(task.ID, " ", task.Backend, " ", task.DependsOn))
				}
			}
			if !slices.Equal(got, tt.want) {
				t.Errorf("reviewers = %q, want %q", got, tt.want)
			}
		})
	}
}

func TestWorkMode(t *testing.T) {
	const reader, writer = "- {id: r, role: reviewer, run: r}\n", "- {id: w, " + writes + "}\n"
	for file, want := range map[string]WorkMode{"goal: g\ntasks:\n" + reader: ReadOnly, head + writer: WriteCapable, head + reader + writer: Mixed} {
		if got := parse(t, file).WorkMode(); got != want {
			t.Errorf("work mode = %s, want %s for\n%s", got, want, file)
		}
	}
}
