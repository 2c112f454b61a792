package client

import (
	"cmp"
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
	cycles     int64             // the executions that have run lanes
}

// Retry runs the lanes that are not a success again, with their dependents.
func (r *Run) Retry(ctx context.Context, request RetryRequest) (*Submitted, error) {
	if request.Plan.File == "" && request.Plan.Text == "" && len(request.Plan.Verify) > 0 {
		return nil, BadInput(errors.New("--verify amends the plan, so it needs --plan"))
	}
	return r.again(ctx, asking{yes: request.Yes, ask: request.Ask}, func(before past, next *store.Submission) (*preflight.Manifest, error) {
		if err := r.notALoop(before); err != nil {
			return nil, err
		}
		manifest, err := r.amend(ctx, before.manifest, request.Plan, next)
		if err != nil {
			return nil, err
		}
		if err := r.client.canLand(request.Land, next.Target); err != nil {
			return nil, err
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

// amend gives the manifest that a retry asks for, and sets its digest.
func (r *Run) amend(ctx context.Context, before *preflight.Manifest, request PlanRequest, next *store.Submission) (*preflight.Manifest, error) {
	manifest := *before
	if request.File != "" || request.Text != "" {
		resolution, err := r.client.resolveToRun(request, r.checkout.Root)
		if err != nil {
			return nil, err
		}
		if next.Policies, err = preflight.ReadPolicies(nil, append(next.Policies.Paths(), resolution.Policies.Paths()...)...); err != nil {
			return nil, BadInput(err)
		}
		if err := resolution.SetBaseOf(ctx, r.checkout, before, true); err != nil {
			return nil, err
		}
		next.Checkpoint = resolution.CheckpointPath(ctx, r.checkout, r.client.env)
		manifest, next.Notes = resolution.Manifest, resolution.Notes
	} else if request.Budget != (plan.Budget{}) {
		manifest.Plan = new(*before.Plan)
		manifest.SetPrices(r.client.Settings)
	}
	// Only a new budget takes the place of the one that the run has.
	manifest.Plan.Budget = request.Budget.Or(manifest.Plan.Budget).Or(before.Plan.Budget)
	encoded, err := manifest.Encode()
	next.Digest = preflight.Digest(encoded)
	return &manifest, err
}

// canRun fails if this shell lacks what the lanes of a further execution need.
func (c *Client) canRun(manifest *preflight.Manifest, next *store.Submission) error {
	tasks := next.ToRun(manifest.Plan)
	return BadInput(errors.Join(slices.Concat(c.lacksHere(manifest.MissingBackends(tasks, c.env)), manifest.Unmetered(tasks))...))
}

// Land moves the branch that the run started from to its result.
func (r *Run) Land(ctx context.Context) (*Submitted, error) {
	return r.again(ctx, asking{lands: true}, func(before past, next *store.Submission) (*preflight.Manifest, error) {
		switch {
		case before.record.Result == nil:
			return nil, refuse("the run %s has no verified result to land", r.ID())
		case next.Target == "":
			return nil, refuse("the run %s started from a detached HEAD, so there is no branch to move; merge %s yourself", r.ID(), before.record.Result.Branch)
		}
		if _, _, err := r.client.sign(next.Policies, "land", next.Digest, "Land"); err != nil { // it is a person's to decide too
			return nil, err
		}
		next.Land, next.LandOnly, next.Order = true, true, before.submission.Order
		if before.manifest.Loop != nil { // its lanes are those of a round, so a landing has only the verification to go by
			return before.manifest, nil
		}
		for _, lane := range before.record.Lanes {
			next.Lanes = append(next.Lanes, settled(&lane))
		}
		return before.manifest, nil
	})
}

// asking is how a further execution is asked for.
type asking struct{ yes, ask, lands bool }

// again starts the further execution that shape fills in. If that very one is
// under way already, or has nothing to do, it attaches.
func (r *Run) again(ctx context.Context, how asking, shape func(past, *store.Submission) (*preflight.Manifest, error)) (*Submitted, error) {
	c, stored := r.client, r.execution.Run
	if err := c.notInLane(); err != nil {
		return nil, err
	}
	next, err := c.describeShell(ctx, r.checkout, how.lands)
	if err != nil {
		return nil, err
	}
	unlock, err := stored.Repo.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	last, err := c.latest(ctx, r.checkout, stored)
	if last == nil {
		return nil, errors.Join(err, refuse("the run %s has been dropped", r.ID()))
	}
	before, open, err := last.past()
	if err != nil {
		return nil, err
	}
	if err := c.carryOn(before, next); err != nil {
		return nil, err
	}
	manifest, err := shape(before, next)
	next.Approved = next.Approved && !lacksSignature(stored, next)
	given := noConsent
	if err == nil && !next.Approved {
		var project plan.Project
		project, err = c.Project(ctx)
		given = c.consent(how.yes, how.ask, project)
	}
	switch {
	case err != nil:
		return nil, err
	case open != nil && !asksTheSame(open, next):
		return nil, last.stillOpen()
	case open != nil, before.record.Status == record.RunSuccess && next.Approved && !next.Land && next.FollowUp == nil:
		return c.dispatch(ctx, last, true, given)
	}
	encoded, err := manifest.Encode()
	if err == nil && !next.Approved {
		err = stored.PutManifest(encoded)
	}
	if err := cmp.Or(err, stored.CountLaunches(manifest.Plan, next)); err != nil {
		return nil, err
	}
	run, err := c.submit(ctx, r.checkout, stored.Execution(last.execution.Number+1), manifest, next)
	if err != nil {
		return nil, err
	}
	return c.dispatch(ctx, run, false, given)
}

// carryOn gives a further execution what holds for the whole run. Its policies are read anew.
func (c *Client) carryOn(before past, next *store.Submission) (err error) {
	last := before.submission
	next.Digest, next.Approved, next.Standing = before.record.Digest, true, before.record.Result
	next.Start, next.Target, next.Task, next.Checkpoint = last.Start, last.Target, last.Task, last.Checkpoint
	next.Earlier = record.Spent{Time: before.record.Elapsed(), Cycles: before.cycles}
	if !last.Cluster && !c.OnCluster() {
		next.Policies, err = preflight.ReadPolicies(c.env, last.Policies.Paths()...)
		return BadInput(err)
	}
	// Their files are on another machine, so they hold as they were.
	next.Policies, err = preflight.ReadPolicies(c.env)
	next.Policies = next.Policies.With(last.Policies)
	return BadInput(err)
}

// lacksSignature is true of a run that was approved before a policy came to pin keys.
func lacksSignature(stored store.Run, next *store.Submission) bool {
	return next.Policies.Signing() != nil && !next.LandOnly && !stored.IsSigned(next.Digest)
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
	if loop, round := store.SplitID(r.ID()); round > 0 {
		return before, nil, refuse("%s is a round of the loop %s, which goes on from it by itself and is landed as a whole", r.ID(), loop)
	}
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
	if before.cycles = before.submission.Earlier.Cycles; !before.submission.LandOnly {
		before.cycles++
	}
	before.manifest, err = ended.Run.Manifest(before.record.Digest)
	return before, open, err
}
