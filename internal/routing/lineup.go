package routing

import (
	"errors"
	"fmt"
	"slices"

	"lanes/internal/plan"
	"lanes/internal/role"
)

// The widest lineups that a planner may draft. A written plan has no such bounds.
const (
	maxLanes    = 4
	maxMinions  = 5
	maxResearch = 3
)

// checkLineup holds the first drafted tasks of a plan to the rules that go beyond its being valid.
func (r *Request) checkLineup(p *plan.Plan, drafted int) error {
	return errors.Join(slices.Concat(r.checkWidth(p.Tasks[:drafted]), checkOrder(p, drafted))...)
}

func (r *Request) checkWidth(tasks []plan.Task) (faults []error) {
	count, gatherers, writers := map[string]int{}, 0, 0
	for _, t := range tasks {
		count[t.Role.Name]++
		if t.Role.Gathers {
			gatherers++
		} else if t.Writes() {
			writers++
		}
	}
	if width := len(tasks) - min(gatherers, 1); width > maxLanes && (width > maxMinions || count[role.Minion] < width) {
		faults = append(faults, fmt.Errorf("it has %d lanes, more than the limit of %d (%d if all are minions)", width, maxLanes, maxMinions))
	}
	if count[role.ResearchWorker] > maxResearch {
		faults = append(faults, fmt.Errorf("it has more than %d research workers", maxResearch))
	}
	if n := count[role.DebugLead]; n > 1 || n > 0 && writers > 0 {
		faults = append(faults, errors.New("a fault of unknown cause takes one debug-lead, and no writer before the cause is known"))
	}
	for _, name := range r.Required {
		if count[name] == 0 {
			faults = append(faults, fmt.Errorf("it lacks the required role %s", name))
		}
	}
	return faults
}

func checkOrder(p *plan.Plan, drafted int) (faults []error) {
	graph := p.Graph()
	var scouts []int
	for lane, t := range p.Tasks[:drafted] {
		node := graph.Nodes[lane]
		if node.After != nil {
			faults = append(faults, fmt.Errorf("the scopes of %s and %s can overlap; make them disjoint, or have one depend on the other", graph.Nodes[node.After[0]].ID, t.ID))
		}
		if t.Writes() || t.Role.Gathers || node.Reviews.Any() {
			continue
		}
		if len(t.Acceptance) == 0 && len(t.SuccessCriteria) == 0 {
			faults = append(faults, fmt.Errorf("nothing says when %s is done; give it success_criteria", t.ID))
		}
		if !slices.ContainsFunc(graph.InOrder(node.Follows), func(other int) bool { return graph.Nodes[other].Writes }) {
			scouts = append(scouts, lane)
		}
	}
	for _, node := range graph.Nodes {
		for _, scout := range scouts {
			if node.Writes && !node.Follows.Test(uint(scout)) {
				faults = append(faults, fmt.Errorf("reading comes first, so %s has to depend on %s", node.ID, graph.Nodes[scout].ID))
			}
		}
	}
	return faults
}
