package client

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/record"
	"lanes/internal/store"
)

// RetryRequest asks for a further execution of a run.
type RetryRequest struct {
	// Lanes are the ones to run again. Without any, all that are not a success are.
	Lanes []string
	// Plan is an amended plan, if it is set. That needs approval, which Yes gives.
	Plan           PlanRequest
	Yes, Ask, Land bool
}

// past is what a further execution starts from.
type past struct {
	record     *record.Run
	manifest   *preflight.Manifest
	submission *store.Submission // the last with the record's digest
}

// Retry runs the lanes that are not a success again, with their dependents.
func (r *Run) Retry(ctx context.Context, request RetryRequest) (*Submitted, error) {
	amended := request.Plan.File != "" || request.Plan.Text != ""
	if !amended && len(request.Plan.Verify) > 0 {
		return nil, BadInput(errors.New("--verify amends the plan, so it needs --plan"))
	}
	return r.again(ctx, request.Yes, request.Ask, func(before past, next *store.Submission) (*preflight.Manifest, error) {
		manifest := before.manifest
		if amended {
			resolution, err := r.client.resolveToRun(request.Plan, r.checkout.Root)
			if err != nil {
				return nil, err
			}
			manifest, next.Notes = &resolution.Manifest, resolution.Notes
			manifest.Base, manifest.Uncommitted = before.manifest.Base, before.manifest.Uncommitted
			encoded, err := manifest.Encode()
			if err != nil {
				return nil, err
			}
			next.Digest = preflight.Digest(encoded)
		}
		if request.Land && next.Target == "" {
			return nil, BadInput(errors.New("--land needs a branch to land on, and this run started from a detached HEAD"))
		}
		next.Land = request.Land
		if next.Digest != before.record.Digest {
			next.Approved, next.Standing = false, nil
		}
		if err := planRetry(before, manifest, request.Lanes, next); err != nil {
			return nil, err
		}
		return manifest, r.client.canRun(manifest, next)
	})
}

// canRun fails if this shell lacks what the lanes of a further execution need.
func (c *Client) canRun(manifest *preflight.Manifest, next *store.Submission) error {
	return BadInput(errors.Join(append(manifest.MissingBackends(next.ToRun(manifest.Plan), c.env), preflight.CheckNoPolicy(c.env))...))
}

// Land moves the branch that the run started from to its result.
func (r *Run) Land(ctx context.Context) (*Submitted, error) {
	return r.again(ctx, false, false, func(before past, next *store.Submission) (*preflight.Manifest, error) {
		switch {
		case before.record.Result == nil:
			return nil, refuse("the run %s has no verified result to land", r.ID())
		case next.Target == "":
			return nil, refuse("the run %s started from a detached HEAD, so there is no branch to move; merge %s yourself", r.ID(), before.record.Result.Branch)
		}
		next.Land, next.LandOnly, next.Order = true, true, before.submission.Order
		for _, lane := range before.record.Lanes {
			next.Lanes = append(next.Lanes, settled(&lane))
		}
		return before.manifest, nil
	})
}

// again starts the further execution that shape fills in. If that very one is
// under way already, or has nothing to do, it attaches.
func (r *Run) again(ctx context.Context, yes, ask bool, shape func(past, *store.Submission) (*preflight.Manifest, error)) (*Submitted, error) {
	c, stored := r.client, r.execution.Run
	if err := c.notInLane(); err != nil {
		return nil, err
	}
	next, err := c.describeShell(ctx, r.checkout)
	if err != nil {
		return nil, err
	}
	unlock, err := stored.Repo.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	last, err := c.latest(r.checkout, stored)
	if last == nil {
		return nil, errors.Join(err, refuse("the run %s has been dropped", r.ID()))
	}
	before, open, err := last.past()
	if err != nil {
		return nil, err
	}
	next.Digest, next.Approved, next.Standing = before.record.Digest, true, before.record.Result
	next.Start, next.Target, next.Task = before.submission.Start, before.submission.Target, before.submission.Task
	manifest, err := shape(before, next)
	given := noConsent
	if err == nil && !next.Approved {
		var project plan.Project
		project, err = c.Project(ctx)
		given = c.consent(yes, ask, project)
	}
	switch {
	case err != nil:
		return nil, err
	case open != nil && !asksTheSame(open, next):
		return nil, last.stillOpen()
	case open != nil, before.record.Status == record.RunSuccess && next.Approved && !next.Land && next.FollowUp == nil:
		return c.dispatch(ctx, last, true, given)
	}
	if err := stored.CountLaunches(manifest.Plan, next); err != nil {
		return nil, err
	}
	if !next.Approved {
		encoded, err := manifest.Encode()
		if err != nil {
			return nil, err
		}
		if err := stored.PutManifest(encoded); err != nil {
			return nil, err
		}
	}
	run, err := c.submit(r.checkout, stored.Execution(last.execution.Number+1), next)
	if err != nil {
		return nil, err
	}
	return c.dispatch(ctx, run, false, given)
}

func asksTheSame(a, b *store.Submission) bool {
	return a.Digest == b.Digest && a.Land == b.Land && a.LandOnly == b.LandOnly && reflect.DeepEqual(a.FollowUp, b.FollowUp) &&
		slices.EqualFunc(a.Lanes, b.Lanes, func(a, b record.LaneState) bool { return a.Status == b.Status })
}

func (r *Run) stillOpen() error {
	return refuse("the run %s has not ended; `lanes wait %[1]s` follows it and `lanes cancel %[1]s` stops it", r.ID())
}

// past gives the last ended state of the run, and the submission of an execution that is open.
func (r *Run) past() (before past, open *store.Submission, err error) {
	ended := r.execution
	if before.record, err = ended.Record(); before.record == nil && err == nil {
		if _, open, err = r.Submitted(); err == nil {
			ended = ended.Run.Execution(ended.Number - 1)
			before.record, err = ended.Record()
		}
	}
	switch {
	case err != nil:
		return before, nil, err
	case before.record == nil || open != nil && !before.record.Approved():
		return before, nil, r.stillOpen()
	case !before.record.Approved():
		return before, nil, refuse("the run %s ended as %s without an approval, so there is nothing to go on from; `lanes run` submits its plan anew", r.ID(), before.record.Status)
	}
	for ; before.submission == nil || before.submission.Digest != before.record.Digest; ended.Number-- {
		if before.submission, err = ended.Submission(); err != nil {
			return before, nil, err
		}
	}
	before.manifest, err = ended.Run.Manifest(before.record.Digest)
	return before, open, err
}
