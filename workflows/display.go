package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"lanes/activities"
	"lanes/internal/record"
	"lanes/internal/store"
)

// The search attributes. On a cluster they are set only if all are registered.
var (
	repositoryKey = temporal.NewSearchAttributeKeyKeyword("LanesRepository")
	runKey        = temporal.NewSearchAttributeKeyKeyword("LanesRun")
	roleKey       = temporal.NewSearchAttributeKeyKeyword("LanesRole")
	outcomeKey    = temporal.NewSearchAttributeKeyKeyword("LanesOutcome")
)

// SearchAttributes names them. All are keywords.
func SearchAttributes() []string {
	return []string{repositoryKey.GetName(), runKey.GetName(), roleKey.GetName(), outcomeKey.GetName()}
}

// Attributes gives those that a run's workflow starts with, or with a role a lane's.
func (input RunInput) Attributes(key store.Key, role string) temporal.SearchAttributes {
	if input.Repository == "" {
		return temporal.NewSearchAttributes()
	}
	values := []temporal.SearchAttributeUpdate{repositoryKey.ValueSet(input.Repository), runKey.ValueSet(key.Run)}
	if role != "" {
		values = append(values, roleKey.ValueSet(role))
	}
	return temporal.NewSearchAttributes(values...)
}

// showOutcome lets the workflow be found by how it has ended.
func showOutcome(ctx workflow.Context, outcome string) {
	if workflow.GetTypedSearchAttributes(ctx).ContainsKey(runKey) {
		_ = workflow.UpsertTypedSearchAttributes(ctx, outcomeKey.ValueSet(outcome)) // it fails only for a value of another type
	}
}

// showLanes puts the lanes' table into the Temporal UI. It has only words of the engine's and
// ids, which can hold no Markdown that a code span would not.
func (r *run) showLanes(ctx workflow.Context) {
	const maxRows = 100
	var table []string
	p := r.progress
	if r.receipt != "" {
		table = append(table, r.receipt, "\n\n")
	}
	if p.Phase == record.PhaseEnded {
		table = append(table, fmt.Sprintf("Ended as **%s**.\n", p.Status()))
	} else {
		table = append(table, fmt.Sprintf("**%s**, in the phase %s.\n", p.Status(), p.Phase))
	}
	if p.Loop != nil {
		table = append(table, fmt.Sprintf("\nRounds so far: %d. Each is a child workflow.\n", p.Loop.Round))
	} else if len(p.Lanes) > 0 {
		table = append(table, "\n| Lane | Role | Backend | Status |\n|---|---|---|---|\n")
	}
	for lane, state := range p.Lanes[:min(len(p.Lanes), maxRows)] {
		node := r.plan.Graph.Nodes[lane]
		table = append(table, fmt.Sprintf("| `%s` | `%s` | `%s` | %s %s %s |\n", node.ID, node.Role, node.Backend, state.Status, state.Reason, state.Verdict))
	}
	if len(p.Lanes) > maxRows {
		table = append(table, fmt.Sprintf("\nAnd %d more.\n", len(p.Lanes)-maxRows))
	}
	workflow.SetCurrentDetails(ctx, strings.Join(table, ""))
}

// LeftOut fails under the id of a lane that had passed its own checks and is no
// success after all, so that the last word on that lane in the Temporal UI is not a green one.
func LeftOut(ctx workflow.Context, outcome record.Outcome) error {
	showOutcome(ctx, string(outcome.Status))
	return activities.NotSuccess(strings.TrimSpace(fmt.Sprintf("%s %s %s", outcome.Status, outcome.Reason, outcome.Detail)), string(outcome.Reason))
}

// showLeftOut starts a LeftOut for each such lane.
func (r *run) showLeftOut(ctx workflow.Context) {
	var children []workflow.Future
	for lane, state := range r.progress.Lanes {
		if r.completed.Test(uint(lane)) && !state.Succeeded() {
			children = append(children, workflow.ExecuteChildWorkflow(r.asLane(ctx, lane), LeftOut, state.Outcome))
		}
	}
	for _, child := range children {
		_ = child.Get(ctx, nil) // it always fails
	}
}

// asLane gives the options of a lane's workflow.
func (r *run) asLane(ctx workflow.Context, lane int) workflow.Context {
	node := r.plan.Graph.Nodes[lane]
	return workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: laneID(r.input.Key, node.ID), WorkflowTaskTimeout: workflow.GetInfo(ctx).WorkflowTaskTimeout,
		StaticSummary: fmt.Sprintf("`%s` as `%s`", node.ID, node.Role), TypedSearchAttributes: r.input.Attributes(r.input.Key, node.Role),
	})
}
