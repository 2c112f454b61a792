package client

import (
	"cmp"
	"context"
	"fmt"

	"lanes/internal/git"
	"lanes/internal/preflight"
	"lanes/internal/record"
	"lanes/internal/store"
)

// RunRequest asks for a run.
type RunRequest struct {
	Plan PlanRequest
	// ID names the run. Without one it is made from the goal and the digest.
	ID string
	// Yes approves the run. Dirty takes uncommitted changes in. Land lands the result.
	Yes, Dirty, Land bool
	// Ask has a person asked whatever the settings say.
	Ask bool
	// routing is set if the plan was made for a task.
	routing *record.Routing
}

// Submitted is the answer to a request for work.
type Submitted struct {
	*Run
	// Attached says that the run existed already, and nothing was dispatched again.
	Attached bool
	// Waiting says that the run needs a person's approval.
	Waiting bool
}

// Submit starts a run of a plan on the commit at hand, or finds the one that exists.
func (c *Client) Submit(ctx context.Context, request RunRequest) (*Submitted, error) {
	return c.submitResolved(ctx, request, func(root string) (*preflight.Resolution, error) { return c.resolveToRun(request.Plan, root) })
}

func (c *Client) submitResolved(ctx context.Context, request RunRequest, resolve resolver) (*Submitted, error) {
	if err := c.notInLane(); err != nil {
		return nil, err
	}
	d, err := c.candidate(ctx, request, resolve)
	if err != nil {
		return nil, err
	}
	run, attached, err := c.admit(ctx, d, request.ID)
	if err != nil {
		return nil, err
	}
	if attached {
		if err := run.attach(ctx, d.submission); err != nil {
			return nil, err
		}
	}
	return c.dispatch(ctx, run, attached, c.consent(request.Yes, request.Ask, d.project))
}

// attach makes sure that the run which exists gives what the request asks for, and no more.
func (r *Run) attach(ctx context.Context, wanted *store.Submission) error {
	_, stored, err := r.Submitted()
	if err != nil {
		return err
	}
	now, err := r.Record(ctx)
	switch another := "--id NAME makes another run"; {
	case err != nil:
		return err
	case wanted.Land && wanted.Target != stored.Target:
		return BadInput(fmt.Errorf("this plan is the run %s already, which lands on %s and not on %s; %s", r.ID(), cmp.Or(stored.Target, "no branch"), wanted.Target, another))
	case wanted.Land && !stored.Land && !now.Ended():
		return BadInput(fmt.Errorf("this plan is the run %s already, without --land; `lanes land %[1]s` lands it once it has ended, and %s", r.ID(), another))
	case stored.Land && !wanted.Land && now.AwaitsAuthorization():
		return BadInput(fmt.Errorf("this plan is the run %s already, which is to land on %s; add --land, or decline that run", r.ID(), stored.Target))
	case now.Result == nil || !now.Ended():
		return nil
	}
	// The user may have deleted the branch since, and now asks for it again.
	branch := git.BranchPrefix + now.Result.Branch
	if tip, err := r.checkout.Repo.Resolve(ctx, branch); tip != "" || err != nil {
		return err
	}
	return r.checkout.Repo.SwapRef(ctx, branch, "", now.Result.Commit)
}

// dispatch starts the workflow of a stored execution, and approves it if the user has said so.
func (c *Client) dispatch(ctx context.Context, run *Run, attached bool, given consent) (*Submitted, error) {
	_, submission, err := run.Submitted()
	if err != nil {
		return nil, err
	}
	submitted := &Submitted{Run: run, Attached: attached, Waiting: !submission.Approved}
	if attached {
		now, err := run.Record(ctx)
		if err != nil {
			return nil, err
		}
		if submitted.Waiting = now.AwaitsAuthorization(); !submitted.Waiting {
			return submitted, nil
		}
	}
	var approval *record.Authorization
	if submitted.Waiting && submission.Approved {
		given = consentByFlag
	}
	if submitted.Waiting {
		approval = c.approval(submission.Digest, given)
	}
	if approval != nil && submission.Policies.Signing() != nil {
		return submitted, submitted.approveSigned(ctx, approval, given)
	}
	submitted.Waiting = submitted.Waiting && approval == nil
	run.dispatched = !submitted.Waiting
	return submitted, run.start(ctx, submission.Approved, approval)
}

// Approve is what --yes does, for a run that has come to wait since it was submitted.
func (s *Submitted) Approve(ctx context.Context) (*Submitted, error) {
	return s.client.dispatch(ctx, s.Run, true, consentByFlag)
}
