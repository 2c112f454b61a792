package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"lanes/internal/execution"
	"lanes/internal/plan"
	"lanes/internal/policy"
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
	LandOnly    bool               `json:"land_only,omitempty"`
	// Every is the pause between the rounds of a loop.
	Every time.Duration `json:"every,omitempty"`
	// Notifies says that the user has a command to be told by.
	Notifies bool `json:"notifies,omitempty"`
	// TimeBudget is zero if there is none. Earlier executions or rounds have used TimeSpent of it.
	TimeBudget time.Duration `json:"time_budget,omitempty"`
	TimeSpent  time.Duration `json:"time_spent,omitempty"`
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
		if missing := x.Manifest.MissingBackends(x.Submission.ToRun(x.Plan), x.Env); missing != nil && !x.Submission.Cluster { // there the worker that takes a lane has its backend
			return errors.Join(missing...)
		}
		result = PreflightResult{
			Graph: x.Graph, Lanes: x.Submission.Lanes, Land: x.Submission.Land, LandOnly: x.Submission.LandOnly, AllOrNothing: x.Submission.AllOrNothing(),
			TimeBudget: x.Plan.Budget.Time, TimeSpent: x.Submission.Earlier.Time, Notifies: x.Submission.Notify != "",
			// One lane has to ask, to be told that a policy allows none.
			Concurrency: max(1, x.Submission.Policies.Tightest(x.Plan.Concurrency, func(l policy.Limits) int64 { return l.MaxConcurrency })),
		}
		for i := range x.Plan.Tasks {
			result.Attempts = append(result.Attempts, x.Plan.Tasks[i].Attempts)
		}
		if terms := x.Manifest.Loop; terms != nil { // its rounds have the lanes
			result.Graph, result.Lanes, result.Attempts, result.Every = plan.Graph{}, nil, nil, terms.Every
		}
		return x.Repo.SetRef(ctx, x.Run().BaseRef(), x.Submission.Start)
	})
	return result, err
}
