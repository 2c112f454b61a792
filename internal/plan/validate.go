package plan

import (
	"maps"
	"slices"
	"strings"

	"lanes/internal/text"
)

func (p *Plan) validate() error {
	if p.Goal == "" {
		return p.Source.Of("goal").Errorf("the plan has no goal; add `goal:` with what it is for")
	}
	if len(p.Tasks) == 0 {
		return p.Source.Of("tasks").Errorf("the plan has no tasks; list at least one under `tasks:`")
	}
	// Ids name refs and folders, and some file systems ignore case.
	seen := map[string]*Task{}
	for i := range p.Tasks {
		t := &p.Tasks[i]
		if t.ID == "" {
			return t.Source.Errorf("this task has no id; add `id:` with a short name")
		}
		if first := seen[strings.ToLower(t.ID)]; first != nil {
			return t.Source.Of("id").Errorf("duplicate id %q: the task on line %d is %q; give each task its own", t.ID, first.Source.Of("id").Line, first.ID)
		}
		seen[strings.ToLower(t.ID)] = t
		if err := t.validate(); err != nil {
			return err
		}
	}
	if err := p.validateDependencies(); err != nil {
		return err
	}
	if len(p.Verify) == 0 && p.WorkMode() != ReadOnly {
		return p.Source.Of("verify").Errorf("the plan has lanes that write but no `verify` for their merged result; add one to the plan or to %s, or pass --verify", ProjectFile)
	}
	return nil
}

func (t *Task) validate() error {
	at := t.Source
	switch {
	case t.Description == "" && t.Run == "":
		return at.Errorf("task %q has nothing to do; add `description:` for an agent or `run:` for a command", t.ID)
	case t.IsCommand() && t.Run == "":
		return at.Of("backend").Errorf("task %q has the command backend but no command; add `run:`", t.ID)
	case !t.IsCommand() && t.Run != "":
		return at.Of("backend").Errorf("task %q has both `run` and the backend %q; remove one", t.ID, t.Backend)
	case !t.Writes() && t.Edits == EditsRequired:
		return at.Of("edits").Errorf("task %q requires edits, but its role %s is read-only; remove `edits` or change the role", t.ID, t.Role.Name)
	case t.Writes() && len(t.Scope.In) == 0:
		return at.Of("files_in_scope").Errorf("task %q may write but has no `files_in_scope`; list what it may change, or set `edits: forbidden`", t.ID)
	case t.Writes() && len(t.Acceptance) == 0 && len(t.SuccessCriteria) == 0:
		return at.Errorf("task %q may write but nothing checks its work; add `acceptance:` (commands) or `success_criteria:` (prose for a reviewer)", t.ID)
	}
	return nil
}

func (p *Plan) validateDependencies() error {
	index := p.Index()
	for _, t := range p.Tasks {
		for n, id := range t.DependsOn {
			if _, known := index[id]; !known {
				return t.Source.ofItem("depends_on", n).Errorf("task %q depends on the unknown task %q; %s",
					t.ID, text.Head(id, 70), text.Suggest(id, slices.Collect(maps.Keys(index))))
			}
		}
	}
	dependencies := p.dependencies()
	order := launchOrder(dependencies, nil)
	if len(order) == len(p.Tasks) {
		return nil
	}
	// Every task that is left waits for another such task, so a walk among them comes round.
	stuck := func(task int) bool { return !slices.Contains(order, task) }
	at := 0
	for !stuck(at) {
		at++
	}
	var walk []string
	for !slices.Contains(walk, p.Tasks[at].ID) {
		walk = append(walk, p.Tasks[at].ID)
		at = dependencies[at][slices.IndexFunc(dependencies[at], stuck)]
	}
	walk = append(walk, p.Tasks[at].ID)
	cycle := walk[slices.Index(walk, p.Tasks[at].ID):]
	return p.Tasks[at].Source.Of("depends_on").Errorf("dependency cycle: %s; remove one of these dependencies", text.Head(strings.Join(cycle, " -> "), 400))
}
