package client

import (
	"cmp"
	"context"
	"slices"

	"lanes/internal/record"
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
	for _, id := range ids {
		run, err := c.stored(checkout, repo.Run(id))
		if err != nil {
			return nil, err
		} else if run == nil {
			continue
		}
		now, err := run.Record(ctx)
		if err != nil {
			return nil, err
		}
		if now.Status != record.RunNotDispatched {
			records = append(records, now)
		}
	}
	slices.SortFunc(records, func(a, b *record.Run) int { return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return records, nil
}
