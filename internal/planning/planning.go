// Package planning ends the first step of a run that was given as a task: it
// takes the planner's draft, and makes it the plan that the run goes on with.
package planning

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"lanes/internal/execution"
	"lanes/internal/git"
	"lanes/internal/lane"
	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/record"
	"lanes/internal/routing"
	"lanes/internal/store"
)

// Adopt stores the routing of an execution whose planner has succeeded. If lanes
// are to follow, it also stores and gives their submission. It may be repeated.
func Adopt(ctx context.Context, x *execution.Execution) (*store.Submission, error) {
	if x.Submission.Planning == nil { // it has been adopted already
		return x.Submission, nil
	}
	routed, spent, err := judge(x)
	if err == nil {
		err = x.Store.PutRouting(routed)
	}
	if err != nil || routed.Plan == "" || x.Submission.Planning.PlanOnly {
		return nil, err
	}
	next, err := submit(ctx, x, routed)
	if err != nil {
		return nil, err
	}
	next.PlanningUsage = spent
	return next, x.Store.Adopt(next)
}

// judge gives the routing, and what this execution has spent on it.
func judge(x *execution.Execution) (routed *record.Routing, spent record.Usage, err error) {
	last, err := x.WorkOf(0)
	if err != nil {
		return nil, spent, err
	}
	answer, err := os.ReadFile(filepath.Join(x.Run().LaunchDir(routing.Planner, last.Number), lane.DraftFile))
	if err != nil {
		return nil, spent, err
	}
	if routed, err = x.Manifest.Task.Judge(answer); err != nil {
		return nil, spent, err
	}
	launches, err := x.Run().LaunchesAfter(routing.Planner, 0)
	for _, launch := range launches {
		if routed.Usage = routed.Usage.Plus(launch.Usage); launch.Number > x.Submission.Lanes[0].Launches {
			spent = spent.Plus(launch.Usage)
		}
	}
	return routed, spent, err
}

func submit(ctx context.Context, x *execution.Execution, routed *record.Routing) (*store.Submission, error) {
	asked := x.Submission.Planning
	resolution, err := preflight.Resolve(preflight.Request{
		Plan: preflight.Source{Text: routed.Plan}, Defaults: &x.Manifest.Task.Defaults, Root: x.Checkout.Root, Env: x.Env, Settings: asked.Settings,
	})
	if err == nil { // its backend is the planner's own
		err = errors.Join(resolution.Lacks...)
	}
	if err != nil {
		return nil, err
	}
	if err := resolution.SetBaseOf(ctx, x.Checkout, x.Manifest, asked.Dirty); err != nil {
		return nil, err
	}
	next := *x.Submission
	next.Planning, next.Notes = nil, resolution.Notes
	if next.LoopStart != "" { // the loop's clock has run on
		next.Earlier.Time += time.Since(next.CreatedAt)
	}
	if resolution.Manifest.Uncommitted == "" {
		next.Start = x.Manifest.Base
	}
	if err := x.Run().Prepare(&next, &resolution.Manifest); err != nil {
		return nil, err
	}
	if asked.Approval == nil || asked.Stored && routed.ShowFirst {
		return &next, nil
	}
	return &next, approve(x, &next, resolution.Manifest.Plan, *asked.Approval)
}

// approve has an approval that was given beforehand hold for the plan, unless that goes beyond its envelope.
func approve(x *execution.Execution, next *store.Submission, p *plan.Plan, approval record.Authorization) (err error) {
	if envelope := x.Manifest.Task.Envelope; envelope != nil {
		if beyond := envelope.Exceeded(p); beyond != "" {
			next.Notes = append(next.Notes, "This round goes beyond what was approved for the loop: "+beyond+".")
			return nil
		} else if next.Policies.Signing() != nil {
			err = x.Run().MarkSigned(next.Digest) // the loop's signature covers it
		}
	}
	approval.Digest = next.Digest
	next.Approval = &approval
	return err
}

// DropRefs deletes the planner's refs, which hold no work.
func DropRefs(ctx context.Context, x *execution.Execution) error {
	refs, err := x.Repo.Refs(ctx, x.Run().Refs()+"/"+routing.Planner)
	if len(refs) == 0 {
		return err
	}
	return x.Repo.DeleteRefs(ctx, git.Names(refs)...)
}
