package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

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
	var table strings.Builder
	p := r.progress
	fmt.Fprintf(&table, "**%s**, in the phase %s.\n", p.Status(), p.Phase)
	if p.Loop != nil {
		fmt.Fprintf(&table, "\nRounds so far: %d. Each is a child workflow.\n", p.Loop.Round)
	} else if len(p.Lanes) > 0 {
		table.WriteString("\n| Lane | Role | Backend | Status | Attempts |\n|---|---|---|---|---|\n")
	}
	for lane, state := range p.Lanes[:min(len(p.Lanes), maxRows)] {
		node := r.plan.Graph.Nodes[lane]
		fmt.Fprintf(&table, "| `%s` | `%s` | `%s` | %s %s %s | %d |\n", node.ID, node.Role, node.Backend, state.Status, state.Reason, state.Verdict, state.Attempts)
	}
	if len(p.Lanes) > maxRows {
		fmt.Fprintf(&table, "\nAnd %d more.\n", len(p.Lanes)-maxRows)
	}
	workflow.SetCurrentDetails(ctx, table.String())
}
