package client

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"lanes/internal/git"
	"lanes/internal/record"
	"lanes/internal/store"
)

// List gives the record of every run of the repository at hand, the newest first. A task that was only planned is none.
func (c *Client) List(ctx context.Context) ([]*record.Run, error) {
	records := []*record.Run{}
	checkout, repo, err := c.repo(ctx)
	if repo == nil || err != nil {
		return records, err
	}
	if c.remote != nil {
		if err := c.remote.PullAll(ctx); err != nil {
			return nil, err
		}
	}
	ids, err := repo.RunIDs()
	if err != nil {
		return nil, err
	}
	// Most have ended, and reading their records is all the work.
	ended := make([]*record.Run, len(ids))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, id := range ids {
		group.Go(func() (err error) {
			ended[i], err = repo.Run(id).Ended()
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	unserved := false // which takes seconds to find out
	for i, now := range ended {
		if now == nil {
			if now, err = c.openRecord(ctx, checkout, repo.Run(ids[i]), &unserved); err != nil {
				return nil, err
			}
		}
		if now != nil && now.Status != record.RunNotDispatched {
			records = append(records, now)
		}
	}
	slices.SortFunc(records, func(a, b *record.Run) int { return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return records, nil
}

// openRecord gives nil for a run that never came to be.
func (c *Client) openRecord(ctx context.Context, checkout git.Checkout, stored store.Run, unserved *bool) (*record.Run, error) {
	run, err := c.stored(checkout, stored)
	if run == nil {
		return nil, err
	}
	if !*unserved {
		now, err := run.Record(ctx)
		if *unserved = errors.Is(err, errNoWorker); !*unserved {
			return now, err
		}
	}
	return run.unattended()
}
