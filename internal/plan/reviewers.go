package plan

import (
	"fmt"
	"slices"
	"strings"

	"lanes/internal/role"
)

// promoteReviewers makes a reviewer of each read-only lane that may be one and
// depends on a writer, so that its FAIL is never without effect.
func (p *Plan) promoteReviewers() {
	index := p.Index()
	for i := range p.Tasks {
		if t := &p.Tasks[i]; t.Role.MayReview && !t.Writes() && !t.Role.Gathers {
			t.Role.Reviews = p.dependsOnWriter(t, index)
		}
	}
}

// dependsOnWriter takes the plan's Index.
func (p *Plan) dependsOnWriter(t *Task, index map[string]int) bool {
	return slices.ContainsFunc(t.DependsOn, func(id string) bool { return p.Tasks[index[id]].Writes() })
}

// addReviewers gives a reviewer to each writer that has only prose criteria and no reviewer yet.
func (p *Plan) addReviewers(as role.Role, backend string) {
	taken, reviewed := map[string]bool{}, map[string]bool{}
	for _, t := range p.Tasks {
		taken[strings.ToLower(t.ID)] = true
		if t.Role.Reviews {
			for _, id := range t.DependsOn {
				reviewed[id] = true
			}
		}
	}
	for _, writer := range p.Tasks {
		if !writer.Writes() || len(writer.Acceptance) > 0 || reviewed[writer.ID] {
			continue
		}
		reviewer := newTask(as)
		reviewer.ID = writer.ID + "-review"
		for n := 2; taken[strings.ToLower(reviewer.ID)]; n++ {
			reviewer.ID = fmt.Sprintf("%s-review-%d", writer.ID, n)
		}
		reviewer.Description = fmt.Sprintf("Judge whether the work of %s meets its success criteria.", writer.ID)
		reviewer.DependsOn = []string{writer.ID}
		reviewer.Scope.In = writer.Scope.In
		reviewer.Source = Source{Position: writer.Source.Of("success_criteria")}
		if !writer.IsCommand() {
			reviewer.Backend = writer.Backend
		}
		reviewer.fillDefaults(backend)
		p.Tasks = append(p.Tasks, reviewer)
	}
}
