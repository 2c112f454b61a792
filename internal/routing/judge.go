package routing

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/role"
	"lanes/internal/text"
)

// ErrNoRole marks a draft that needs a role which is not there. A correction would only bring a stand-in.
var ErrNoRole = errors.New("define it under `roles` in " + plan.ProjectFile + ", or as an agent file")

// Judge makes the routing from the planner's answer. Its error says what the planner has to correct.
func (r *Request) Judge(answer []byte) (*record.Routing, error) {
	var d draft
	if err := json.Unmarshal(answer, &d); err != nil {
		return nil, fmt.Errorf("it is not the JSON object that was asked for: %w", err)
	}
	routing := &record.Routing{Decision: d.Decision, Reason: text.Line(d.Summary, 500), Root: text.Line(d.Root, 200), ShowFirst: d.ShowFirst}
	switch d.ReadOnly = d.ReadOnly || r.ReadOnly; {
	case d.Decision != record.Eligible && d.Decision != record.RootOnly:
		return nil, fmt.Errorf("its decision is %q, not ELIGIBLE or ROOT_ONLY", text.Head(string(d.Decision), 40))
	case strings.TrimSpace(d.Question) != "":
		routing.Decision, routing.Question = record.RootOnly, text.Line(d.Question, 1000)
		return routing, nil
	case d.Decision == record.RootOnly && len(r.Required) > 0:
		return nil, fmt.Errorf("the user requires the role %s, so the decision is ELIGIBLE", r.Required[0])
	case d.Decision == record.RootOnly && r.Host.IsRoot:
		return routing, nil
	case d.Decision == record.RootOnly && len(d.Tasks) != 1:
		return nil, errors.New("ROOT_ONLY takes exactly one task, with the scope and checks for the whole job")
	case d.Decision == record.RootOnly:
		d.Tasks[0].Role, d.Tasks[0].Description = role.Primary, r.Text
	case len(d.Tasks) == 0:
		return nil, errors.New("ELIGIBLE takes at least one task")
	case slices.ContainsFunc(d.Tasks, func(t draftTask) bool { return t.Role == "" }): // a slip, and no role that is missing
		return nil, errors.New("each task takes a role")
	}
	var lack error
	if routing.Dropped, lack = d.dropMissing(r.Defaults.Project.Roles); lack != nil && r.Host.IsRoot {
		return &record.Routing{Decision: record.RootOnly, Reason: lack.Error()}, nil
	} else if lack != nil {
		return nil, lack
	}
	d.mergeEqual()
	p, err := r.plan(d)
	if err != nil {
		return nil, err
	}
	written, err := p.Marshal()
	routing.Plan = string(written)
	return routing, err
}

// dropMissing takes out the tasks whose role does not exist, with those that
// cannot do without them. It fails if a required one goes, or no work is left.
func (d *draft) dropMissing(roles role.Set) (dropped []string, lack error) {
	gone := map[string]bool{}
	for before := -1; before != len(d.Tasks); {
		before = len(d.Tasks)
		var kept []draftTask
		for _, t := range d.Tasks {
			r, known := roles[t.Role]
			left := slices.DeleteFunc(slices.Clone(t.DependsOn), func(id string) bool { return gone[id] })
			if known && (len(left) == len(t.DependsOn) || len(left) > 0 && (r.Gathers || r.Reviews)) {
				t.DependsOn = left
				kept = append(kept, t)
				continue
			}
			if !known {
				lack = cmp.Or(lack, fmt.Errorf("the task needs the role %q, which is not there; %w", text.Head(t.Role, 60), ErrNoRole))
			}
			if t.Required {
				return nil, lack
			}
			gone[t.ID], dropped = true, append(dropped, text.Line(t.Role+": "+t.Description, 200))
		}
		d.Tasks = kept
	}
	if len(d.Tasks) == 0 {
		return nil, lack
	}
	return dropped, nil
}

// mergeEqual makes one lane of those that differ only in their ids.
func (d *draft) mergeEqual() {
	first, alias := map[string]string{}, map[string]string{}
	d.Tasks = slices.DeleteFunc(d.Tasks, func(t draftTask) bool {
		id := t.ID
		t.ID, t.Required = "", false
		route := fmt.Sprintf("%#v", t)
		if _, known := first[route]; known {
			alias[id] = first[route]
			return true
		}
		first[route] = id
		return false
	})
	for i := range d.Tasks {
		var needs []string
		for _, id := range d.Tasks[i].DependsOn {
			if id = cmp.Or(alias[id], id); !slices.Contains(needs, id) {
				needs = append(needs, id)
			}
		}
		d.Tasks[i].DependsOn = needs
	}
}

// plan validates the draft, and has it end in one answer.
func (r *Request) plan(d draft) (*plan.Plan, error) {
	file := plan.File{Goal: r.Text, Decided: d.Decided}
	if r.Verify() == nil && !d.ReadOnly {
		file.Verify = d.Verify
	}
	for _, t := range d.Tasks {
		task := plan.FileTask{
			ID: t.ID, Role: t.Role, Description: t.Description, Tier: t.Tier, DependsOn: t.DependsOn,
			FilesInScope: t.FilesInScope, FilesOutOfScope: t.FilesOutOfScope, Acceptance: t.Acceptance, SuccessCriteria: t.SuccessCriteria,
		}
		switch as := r.Defaults.Project.Roles[t.Role]; {
		case as.Writes && d.ReadOnly && (d.Decision == record.RootOnly || as.MayReview): // such roles read as well as write
			task.Edits, task.Acceptance = plan.EditsForbidden, nil
		case as.Writes && d.ReadOnly:
			return nil, fmt.Errorf("the task is read-only, but the role %s of %s writes", t.Role, t.ID)
		}
		file.Tasks = append(file.Tasks, task)
	}
	p, err := r.parse(file)
	if err == nil && d.Decision == record.Eligible {
		err = r.checkLineup(p, len(d.Tasks))
	}
	if err != nil {
		return nil, err
	}
	for i := range p.Tasks { // only now is it known which lanes review by their place in the plan
		if t := &p.Tasks[i]; t.Role.Reviews {
			t.Tier = t.Role.Tier
		}
	}
	if len(p.Conclusions()) == 1 {
		return p, nil
	}
	synthesis := plan.FileTask{ID: "answer", Role: role.Synthesizer, Description: "Answer the goal from the reports, in its language, and name their conflicts and gaps."}
	for _, t := range p.Tasks {
		synthesis.DependsOn = append(synthesis.DependsOn, t.ID)
	}
	for slices.ContainsFunc(p.Tasks, func(t plan.Task) bool { return strings.EqualFold(t.ID, synthesis.ID) }) {
		synthesis.ID = "final-" + synthesis.ID
	}
	file = p.File()
	file.Tasks = append(file.Tasks, synthesis)
	return r.parse(file)
}
