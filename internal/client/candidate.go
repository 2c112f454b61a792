package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/record"
	"lanes/internal/store"
)

// candidate is a run that has been resolved and not yet stored.
type candidate struct {
	checkout   git.Checkout
	manifest   *preflight.Manifest
	encoded    []byte
	submission *store.Submission
	project    plan.Project
	routing    *record.Routing
	// replaces says that it takes the place of a plan that was declined.
	replaces bool
}

// resolver gives what is to run in the checkout at root.
type resolver func(root string) (*preflight.Resolution, error)

// candidate does all that can fail on bad input, before anything is started.
func (c *Client) candidate(ctx context.Context, request RunRequest, resolve resolver) (*candidate, error) {
	if _, err := plan.ParseID(request.ID); err != nil && request.ID != "" {
		return nil, BadInput(fmt.Errorf("--id: %w", err))
	}
	checkout, err := c.checkout(ctx)
	if err != nil {
		return nil, err
	}
	d := &candidate{checkout: checkout}
	var group errgroup.Group
	var uncommitted []string
	group.Go(func() (err error) {
		uncommitted, err = checkout.Uncommitted(ctx)
		return BadInput(err)
	})
	group.Go(func() (err error) {
		d.submission, err = c.describeShell(ctx, checkout, false)
		return err
	})
	head, branch, err := checkout.Head(ctx)
	var resolution *preflight.Resolution
	if err == nil {
		resolution, err = resolve(checkout.Root)
	}
	if later := group.Wait(); err != nil {
		return nil, BadInput(err)
	} else if later != nil {
		return nil, later
	}
	if err := c.canLand(request.Land, branch); err != nil {
		return nil, err
	}
	if err := resolution.SetBase(ctx, checkout, head, uncommitted, request.Dirty, c.Home.Dir); err != nil {
		return nil, BadInput(err)
	}
	d.manifest, d.project, d.routing = &resolution.Manifest, resolution.Project, request.routing
	s := d.submission
	if s.Policies = resolution.Policies; !s.Cluster {
		s.Checkpoint = resolution.CheckpointPath(ctx, checkout, c.env)
	}
	s.Start, s.Target, s.Land, s.Notes = head, branch, request.Land, resolution.Notes
	if d.manifest.Loop != nil && d.manifest.Task != nil {
		s.RoundPlanning = &store.Planning{Settings: c.Settings, Stored: !request.Yes, Approval: &record.Authorization{Choice: record.Approve, Actor: "the approval of the loop"}}
	}
	if d.encoded, err = s.Begin(d.manifest); err != nil {
		return nil, err
	}
	if tree := d.manifest.Uncommitted; tree != "" {
		s.Start, err = checkout.Repo.Commit(ctx, tree, git.Stamp{By: s.Identity, At: time.Now(), Message: "Take in uncommitted changes\n"}, head)
	}
	return d, err
}

// canLand fails if a run is to land by itself, and could not.
func (c *Client) canLand(wanted bool, branch string) error {
	switch {
	case wanted && branch == "":
		return BadInput(errors.New("--land needs a branch to land on, and HEAD is detached where the run starts"))
	case wanted && c.OnCluster():
		return BadInput(errors.New("no worker of a cluster can reach your branch, so --land does not work there; run `lanes land` when the run has ended"))
	}
	return nil
}
