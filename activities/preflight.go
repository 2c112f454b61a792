package activities

import (
	"context"
	"errors"
	"fmt"

	"lanes/internal/execution"
	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/store"
)

// PreflightInput names an execution and the digest that its workflow takes decisions on.
type PreflightInput struct {
	Key    store.Key `json:"key"`
	Digest string    `json:"digest"`
}

// PreflightResult is all that the run workflow needs of the plan.
type PreflightResult struct {
	Graph       plan.Graph         `json:"graph"`
	Lanes       []record.LaneState `json:"lanes"`
	Attempts    []int              `json:"attempts"` // allowed to each lane
	Concurrency int                `json:"concurrency"`
	Land        bool               `json:"land,omitempty"`
	// AllOrNothing says that nothing is to be merged or landed unless every lane that runs succeeds.
	AllOrNothing bool `json:"all_or_nothing,omitempty"`
}

// Preflight confirms on the worker that the manifest has the digest and can run
// here, and keeps its base from `git gc`. It starts nothing.
func (a *Activities) Preflight(ctx context.Context, input PreflightInput) (result PreflightResult, err error) {
	err = a.perform(ctx, input.Key, execution.Verification, func(x *execution.Execution) error {
		if x.Submission.Digest != input.Digest {
			return fmt.Errorf("the submitted plan has the digest %s, not %s", x.Submission.Digest, input.Digest)
		}
		if missing := x.Manifest.MissingBackends(x.Submission.ToRun(x.Plan), x.Env); missing != nil {
			return errors.Join(missing...)
		}
		result = PreflightResult{Graph: x.Graph, Lanes: x.Submission.Lanes, Concurrency: x.Plan.Concurrency, Land: x.Submission.Land, AllOrNothing: x.Submission.AllOrNothing()}
		for i := range x.Plan.Tasks {
			result.Attempts = append(result.Attempts, x.Plan.Tasks[i].Attempts)
		}
		return x.Repo.SetRef(ctx, x.Run().BaseRef(), x.Submission.Start)
	})
	return result, err
}
