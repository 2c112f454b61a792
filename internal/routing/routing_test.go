package routing

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/role"
)

func request(change func(*Request)) *Request {
	r := &Request{Text: "Do it.", Defaults: plan.Defaults{Backend: "claude", Project: plan.Project{Roles: role.BuiltIn(), Verify: []string{"make test"}}}}
	if change != nil {
		change(r)
	}
	return r
}

func asRoot(r *Request) { r.Host.IsRoot = true }

func TestFactsDecideInTheirOrder(t *testing.T) {
	noBackend := errors.New("claude is not on PATH")
	for name, c := range map[string]struct {
		change func(*Request)
		facts  Facts
		want   string
	}{
		"nothing known":              {want: "undecided"},
		"a lane":                     {facts: Facts{InLane: true, OptedOut: true, NoBackend: noBackend}, want: "BYPASS"},
		"a handoff":                  {change: func(r *Request) { r.Text = "Hello\n delegation_context: delegated-subagent; leaf\ngoal: x" }, want: "BYPASS"},
		"the marker, only mentioned": {change: func(r *Request) { r.Text = "Explain `delegation_context: delegated-subagent`." }, want: "undecided"},
		"a host that delegates":      {change: func(r *Request) { r.Host = Host{IsRoot: true, Delegates: true} }, facts: Facts{OptedOut: true}, want: "BYPASS"},
		"opted out, by a host":       {change: asRoot, facts: Facts{OptedOut: true}, want: "ROOT_ONLY"},
		"opted out, on a terminal":   {facts: Facts{OptedOut: true}, want: "ROOT_ONLY with a plan"},
		"no backend, for a host":     {change: asRoot, facts: Facts{NoBackend: noBackend}, want: "ROOT_ONLY"},
		"no backend, on a terminal":  {facts: Facts{NoBackend: noBackend}, want: "claude is not on PATH"},
		"no role, for a host":        {change: func(r *Request) { asRoot(r); r.Required = []string{"dba"} }, want: "ROOT_ONLY"},
		"no role, on a terminal":     {change: func(r *Request) { r.Required = []string{"reviwer"} }, want: `there is no role "reviwer"; did you mean "reviewer"?`},
	} {
		got := "undecided"
		if routed, err := request(c.change).Preflight(c.facts); err != nil {
			got = err.Error()
		} else if routed != nil {
			if got = string(routed.Decision); routed.Plan != "" {
				got += " with a plan"
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// task gives a drafted task that is valid by itself, with more keys if any are given.
func task(id, as string, more ...string) string {
	keys := append([]string{fmt.Sprintf(`"id": %q, "role": %q, "description": "Do %[1]s.", "files_in_scope": [%[1]q], "success_criteria": ["Done."]`, id, as)}, more...)
	if role.BuiltIn()[as].Writes {
		keys = append(keys, `"acceptance": ["true"]`)
	}
	return "{" + strings.Join(keys, ", ") + "}"
}

func eligible(tasks ...string) string {
	return `{"decision": "ELIGIBLE", "tasks": [` + strings.Join(tasks, ", ") + "]}"
}

func many(n int, as string) (tasks []string) {
	for i := range n {
		tasks = append(tasks, task(fmt.Sprint("t", i), as))
	}
	return tasks
}

func TestBadDraftsAreRefusedWithTheirFault(t *testing.T) {
	for want, answer := range map[string]string{
		"it is not the JSON object":            "I would use a reviewer.",
		`its decision is "BYPASS"`:             `{"decision": "BYPASS"}`,
		"at least one task":                    eligible(),
		"each task takes a role":               eligible(task("a", "reviewer"), task("b", "")),
		"exactly one task":                     `{"decision": "ROOT_ONLY"}`,
		"the scopes of a and b can overlap":    eligible(task("a", "minion"), task("b", "minion", `"files_in_scope": ["a/x.go"]`)),
		"it has 5 lanes":                       eligible(many(5, "code-mapper")...),
		"it has 6 lanes":                       eligible(many(6, "minion")...),
		"more than 3 research workers":         eligible(many(4, "research-worker")...),
		"no writer before the cause is known":  eligible(task("a", "debug-lead"), task("b", "minion", `"depends_on": ["a"]`)),
		"so b has to depend on a":              eligible(task("a", "code-mapper"), task("b", "minion")),
		"nothing says when a is done":          eligible(task("a", "code-mapper", `"success_criteria": []`)),
		"read-only, but the role minion of a":  `{"decision": "ELIGIBLE", "read_only": true, "tasks": [` + task("a", "minion") + "]}",
		"dependency cycle":                     eligible(task("a", "reviewer", `"depends_on": ["a"]`)),
		"outside the repository":               eligible(task("a", "minion", `"files_in_scope": ["../x"]`)),
		`needs the role "dba", which is not`:   eligible(task("a", "dba")),
		`needs the role "legal", which is not`: eligible(task("a", "reviewer"), task("b", "legal", `"required": true`)),
	} {
		if _, err := request(nil).Judge([]byte(answer)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	required := request(func(r *Request) { r.Required, r.ReadOnly = []string{"security-auditor"}, true })
	for want, answer := range map[string]string{"lacks the required role": eligible(task("a", "reviewer")), "is read-only": eligible(task("a", "minion"))} {
		if _, err := required.Judge([]byte(answer)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestGoodDraftsBecomePlans(t *testing.T) {
	const same = `"description": "Look.", "files_in_scope": []`
	for want, answer := range map[string]string{
		"a:reviewer":                            eligible(task("a", "reviewer", `"tier": "cheap"`)),
		"a:reviewer b:test-engineer answer:a,b": eligible(task("a", "reviewer"), task("b", "test-engineer")),
		"a:code-mapper w:a":                     eligible(task("a", "code-mapper", same), task("b", "code-mapper", same), task("w", "minion", `"depends_on": ["a", "b"]`)),
		"a:delegated-executor a-review:a":       `{"decision": "ELIGIBLE", "verify": ["true"], "tasks": [{"id": "a", "role": "delegated-executor", "description": "Do.", "files_in_scope": ["a"], "success_criteria": ["Nice."]}]}`,
		"a:minion r:a, without 2":               eligible(task("a", "minion"), task("x", "dba"), task("y", "minion", `"depends_on": ["x"]`), task("r", "reviewer", `"depends_on": ["a", "y"]`)),
		"a:primary-agent":                       `{"decision": "ROOT_ONLY", "tasks": [` + task("a", "minion") + "]}",
		"t0:minion t1:minion t2:minion t3:minion t4:minion answer:t0,t1,t2,t3,t4": eligible(many(5, "minion")...),
	} {
		r := request(nil)
		routed, err := r.Judge([]byte(answer))
		if err != nil {
			t.Errorf("%s: %v", want, err)
			continue
		}
		p, err := plan.Parse("p", []byte(routed.Plan), r.Defaults)
		if err != nil {
			t.Fatal(err)
		}
		var lanes []string
		for _, task := range p.Tasks {
			if task.Tier != task.Role.Tier || p.Verify[0] != "make test" {
				t.Errorf("%s: the draft has loosened a check:\n%s", want, routed.Plan)
			}
			what := strings.Join(task.DependsOn, ",")
			if what == "" {
				what = task.Role.Name
			}
			lanes = append(lanes, task.ID+":"+what)
		}
		got := strings.Join(lanes, " ")
		if routed.Dropped != nil {
			got += fmt.Sprint(", without ", len(routed.Dropped))
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAHostThatIsRootGetsNoPlanForWhatStaysWithIt(t *testing.T) {
	for _, answer := range []string{`{"decision": "ROOT_ONLY"}`, eligible(task("a", "dba")), `{"decision": "ELIGIBLE", "question": "Which page?"}`} {
		if routed, err := request(asRoot).Judge([]byte(answer)); err != nil || routed.Decision != record.RootOnly || routed.Plan != "" {
			t.Errorf("%s: got %+v, %v", answer, routed, err)
		}
	}
}

func TestAnyTextSurvivesAsTheGoal(t *testing.T) {
	for _, goal := range []string{"a: b\n  - c\n#d", "! null", "先 map \x1b[2J\u202e \"x\"", "- x\n\n\ty  \nz", "~", "007"} {
		r := request(func(r *Request) { r.Text = goal })
		routed, err := r.Judge([]byte(eligible(task("a", "reviewer"))))
		if err != nil {
			t.Fatalf("%q: %v", goal, err)
		}
		if p, err := plan.Parse("p", []byte(routed.Plan), r.Defaults); err != nil || p.Goal != goal || strings.Contains(routed.Plan, "\x1b") {
			t.Errorf("%q became:\n%s\n%v", goal, routed.Plan, err)
		}
	}
}

func TestADraftCannotLowerTheTierOfALaneThatReviewsByItsPlace(t *testing.T) {
	r := request(func(r *Request) {
		r.Defaults.Project.Roles["critic"] = role.Role{Name: "critic", Tier: role.Strong, MayReview: true, Instructions: "Judge."}
	})
	for dependsOn, want := range map[string]role.Tier{"writer": role.Strong, "reader": role.Cheap} {
		first := map[string]string{"writer": "minion", "reader": "code-mapper"}[dependsOn]
		routed, err := r.Judge([]byte(eligible(task("a", first), task("c", "critic", `"depends_on": ["a"]`, `"tier": "cheap"`))))
		if err != nil {
			t.Fatal(err)
		}
		if p, err := plan.Parse("p", []byte(routed.Plan), r.Defaults); err != nil || p.Tasks[1].Tier != want {
			t.Errorf("after a %s, want the tier %s: %v\n%s", dependsOn, want, err, routed.Plan)
		}
	}
}
