package client

import (
	"encoding/json"
	"fmt"
	"slices"

	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/record"
	"lanes/internal/store"
)

// rerun decides which lanes of a plan a retry runs again. It names lanes by their position in that plan.
type rerun struct {
	before past
	plan   *plan.Plan
	index  map[string]int
	// records has what is known of each lane. It is nil for one that is new or changed.
	records []*record.Lane
	again   []bool
}

// planRetry fills in next's Lanes and Order.
func planRetry(before past, manifest *preflight.Manifest, named []string, next *store.Submission) error {
	p := manifest.Plan
	r := rerun{before: before, plan: p, index: p.Index(), records: make([]*record.Lane, len(p.Tasks)), again: make([]bool, len(p.Tasks))}
	next.Lanes = make([]record.LaneState, len(p.Tasks))
	for i := range before.record.Lanes {
		if lane, known := r.index[before.record.Lanes[i].ID]; known {
			next.Lanes[lane].Attempts = before.record.Lanes[i].Attempts
			if definition(before.manifest, i) == definition(manifest, lane) {
				r.records[lane] = &before.record.Lanes[i]
			}
		}
	}
	if err := r.choose(named, next.Standing != nil); err != nil {
		return err
	}
	for lane := range p.Tasks {
		state := &next.Lanes[lane]
		switch {
		case r.again[lane]:
			state.Status = record.LanePending
		case r.passed(lane) && p.Tasks[lane].Writes() && (next.Standing == nil || r.records[lane].AwaitsMerge):
			state.Status, state.Current = record.LaneSuccess, r.records[lane].Launch // kept, but in no standing result: it has to be merged and verified again
		default:
			*state = settled(r.records[lane])
		}
	}
	// What is kept comes first: the others start from it where they overlap, and cannot displace it.
	next.Order = before.order(p, func(lane int) bool { return !r.again[lane] })
	return nil
}

func (r *rerun) passed(lane int) bool {
	return r.records[lane] != nil && (r.records[lane].Status == record.LaneSuccess || r.records[lane].AwaitsMerge)
}

// choose marks the named lanes, or all that have not passed, with what they need and what depends on them.
func (r *rerun) choose(named []string, standing bool) error {
	graph := r.plan.Graph()
	for lane := range r.again {
		r.again[lane] = r.records[lane] == nil || len(named) == 0 && !r.passed(lane)
	}
	for _, id := range named {
		lane, known := r.index[id]
		if !known {
			return BadInput(fmt.Errorf("the run %s has no lane %q", r.before.record.ID, id))
		} else if r.records[lane] != nil && r.records[lane].Status == record.LaneSuccess {
			return refuse("the lane %s is a success, and a retry keeps those", id)
		}
		r.again[lane] = true
		for needed := range graph.Nodes[lane].Needs.EachSet() {
			r.again[needed] = r.again[needed] || !r.passed(int(needed))
		}
	}
	for _, lane := range graph.Order {
		task := &r.plan.Tasks[lane]
		// A writer that passed on a synthesis with gaps is a success, and stays one when they are filled.
		r.again[lane] = r.again[lane] || slices.ContainsFunc(task.DependsOn, func(id string) bool {
			return r.again[r.index[id]] && (!standing || !task.Writes() || r.records[lane].Status != record.LaneSuccess)
		})
	}
	return nil
}

// order puts the lanes of p that first accepts before all others, in the order that they had.
func (before past) order(p *plan.Plan, first func(lane int) bool) []int {
	index := p.Index()
	var lanes []int
	for _, id := range before.record.Order {
		if lane, known := index[id]; known && first(lane) {
			lanes = append(lanes, lane)
		}
	}
	return p.Order(lanes...)
}

func settled(lane *record.Lane) record.LaneState {
	state := record.LaneState{
		Outcome: record.Outcome{Status: lane.Status, Reason: lane.Reason}, Verdict: lane.Verdict, Attempts: lane.Attempts, Current: lane.Launch, Settled: true,
	}
	if lane.Report != nil {
		state.AtFault = lane.Report.AtFault
	}
	return state
}

// definition is all that makes a task what it is.
func definition(manifest *preflight.Manifest, lane int) string {
	task := &manifest.Plan.Tasks[lane]
	encoded, _ := json.Marshal([]any{task, manifest.Packets[task.TaskPacket]}) // every manifest is stored as JSON
	return string(encoded)
}
