package workflows

import (
	"go.temporal.io/sdk/workflow"

	"lanes/activities"
	"lanes/internal/record"
)

// draftPlan runs the planner, which is all that runs before authorization, and
// reports whether there is a plan to go on with.
func (r *run) draftPlan(ctx workflow.Context) (drafted bool, err error) {
	if err := r.preflight(ctx); err != nil {
		return false, err
	}
	if err := r.runLanes(ctx); err != nil || r.progress.CutShort != "" || !r.progress.Lanes[0].Succeeded() {
		return false, err
	}
	// From here on the store may hold either plan, so the state is that of neither.
	r.completed.ClearAll()
	r.plan, r.schedule, r.progress.Lanes = activities.PreflightResult{}, nil, nil
	var adopted activities.Adopted
	if err := r.anywhere.call(ctx, "take the drafted plan", act.Adopt, r.input.Key, &adopted); err != nil {
		return false, err
	}
	if adopted.Digest == "" {
		r.progress.CutShort = record.RunNotDispatched
		return false, nil
	}
	r.input.Digest, r.progress.Phase = adopted.Digest, record.PhaseAuthorization
	if adopted.Approval != nil {
		r.record(ctx, *adopted.Approval, record.Decision{Effect: r.decide(*adopted.Approval)})
	}
	return true, nil
}
