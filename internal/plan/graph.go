package plan

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"lanes/internal/scope"
)

// Graph is all that scheduling needs to know of a plan. It names a lane by its
// position in the plan and holds relations as bit sets, so that it stays small
// enough for a workflow's history however densely the tasks are linked.
type Graph struct {
	Nodes []Node `json:"nodes"`
	// Order is the order of launching and of merging: dependencies first, then as in the plan.
	Order []int `json:"order"`
}

// Node is one lane of a Graph.
type Node struct {
	ID      string `json:"id"`
	Writes  bool   `json:"writes,omitempty"`
	Gathers bool   `json:"gathers,omitempty"`
	Role    string `json:"role"`
	Backend string `json:"backend"`
	// Needs are the lanes that have to succeed for this one to run: its dependencies and theirs, unless its role gathers.
	Needs *bitset.BitSet `json:"needs"`
	// Follows are the lanes that have to end before this one starts: those that
	// it needs, the earlier writers whose scopes overlap its own, and all that they follow.
	Follows *bitset.BitSet `json:"follows"`
	// After are the nearest of the writers that it follows only because of an overlap.
	After []int `json:"-"`
	// Reviews are the writers that are kept only if this lane passes them.
	Reviews *bitset.BitSet `json:"reviews"`
}

// Graph orders the lanes. Those in first, whose results exist already, come before all others.
func (p *Plan) Graph(first ...int) Graph {
	dependencies, overlaps := p.dependencies(), p.overlaps()
	graph := Graph{Nodes: make([]Node, len(p.Tasks)), Order: launchOrder(dependencies, first)}
	for placed, lane := range graph.Order {
		task := &p.Tasks[lane]
		node := Node{ID: task.ID, Writes: task.Writes(), Gathers: task.Role.Gathers, Role: task.Role.Name, Backend: task.Backend,
			Needs: new(bitset.BitSet), Follows: new(bitset.BitSet), Reviews: new(bitset.BitSet)}
		for _, dependency := range dependencies[lane] {
			if !task.Role.Gathers {
				node.Needs.Set(uint(dependency)).InPlaceUnion(graph.Nodes[dependency].Needs)
			}
			node.Follows.Set(uint(dependency)).InPlaceUnion(graph.Nodes[dependency].Follows)
			if task.Role.Reviews && graph.Nodes[dependency].Writes {
				node.Reviews.Set(uint(dependency))
			}
		}
		for _, earlier := range slices.Backward(graph.Order[:placed]) {
			if overlaps[lane].Test(uint(earlier)) && !node.Follows.Test(uint(earlier)) {
				node.Follows.Set(uint(earlier)).InPlaceUnion(graph.Nodes[earlier].Follows)
				node.After = append(node.After, earlier)
			}
		}
		slices.Reverse(node.After)
		graph.Nodes[lane] = node
	}
	return graph
}

// Order is the Order of the Graph, without the work of finding overlaps.
func (p *Plan) Order(first ...int) []int { return launchOrder(p.dependencies(), first) }

// overlaps gives, for each lane, the other writers that could write one of its files.
func (p *Plan) overlaps() []*bitset.BitSet {
	scopes := make([]scope.Scope, len(p.Tasks))
	for i := range p.Tasks {
		if p.Tasks[i].Writes() {
			scopes[i] = p.Tasks[i].Scope
		}
	}
	return scope.Overlaps(scopes)
}

// InOrder lists the lanes of a set in the graph's order.
func (g Graph) InOrder(lanes *bitset.BitSet) []int {
	return slices.DeleteFunc(slices.Clone(g.Order), func(lane int) bool { return !lanes.Test(uint(lane)) })
}

// MergeOrder is the graph's order with the late lanes moved to its end.
func MergeOrder(order, late []int) []int {
	return append(slices.DeleteFunc(slices.Clone(order), func(lane int) bool { return slices.Contains(late, lane) }), late...)
}

// InMergeOrder is InOrder by the MergeOrder.
func (g Graph) InMergeOrder(lanes *bitset.BitSet, late []int) []int {
	return Graph{Order: MergeOrder(g.Order, late)}.InOrder(lanes)
}

// IDs gives the ids of lanes.
func (g Graph) IDs(lanes []int) []string {
	ids := make([]string, len(lanes))
	for i, lane := range lanes {
		ids[i] = g.Nodes[lane].ID
	}
	return ids
}

func (p *Plan) dependencies() [][]int {
	index := p.Index()
	dependencies := make([][]int, len(p.Tasks))
	for i := range p.Tasks {
		for _, id := range p.Tasks[i].DependsOn {
			dependencies[i] = append(dependencies[i], index[id])
		}
	}
	return dependencies
}

// launchOrder takes, again and again, the earliest task whose dependencies are
// placed, preferring those in first. Tasks in or behind a cycle are left out.
func launchOrder(dependencies [][]int, first []int) []int {
	waitsFor := make([]int, len(dependencies))
	dependents := make([][]int, len(dependencies))
	for task, list := range dependencies {
		waitsFor[task] = len(list)
		for _, dependency := range list {
			dependents[dependency] = append(dependents[dependency], task)
		}
	}
	var order []int
	place := func(task int) {
		order = append(order, task)
		waitsFor[task] = -1
		for _, dependent := range dependents[task] {
			waitsFor[dependent]--
		}
	}
	next := func() int {
		if i := slices.IndexFunc(first, func(task int) bool { return waitsFor[task] == 0 }); i >= 0 {
			return first[i]
		}
		return slices.Index(waitsFor, 0)
	}
	for task := next(); task >= 0; task = next() {
		place(task)
	}
	return order
}
