package client

import (
	"context"
	"errors"
	"time"

	"lanes/internal/gc"
	"lanes/internal/home"
)

// GCRequest says what to free.
type GCRequest struct {
	OlderThan time.Duration
	Spares    int
	// Drop names runs to delete whole. With any, nothing else is freed.
	Drop   []string
	DryRun bool
}

// GC frees disk space, and gives what it freed or would free.
func (c *Client) GC(ctx context.Context, request GCRequest) (items []gc.Item, err error) {
	if err := c.notInLane(); err != nil {
		return nil, err
	}
	if err := c.openStore(ctx); err != nil {
		return nil, err
	}
	if len(request.Drop) == 0 {
		for _, h := range []home.Home{c.Home, c.Home.Worker()} {
			found, findErr := gc.Find(h, gc.Retention{Before: time.Now().Add(-request.OlderThan), Spares: request.Spares})
			items, err = append(items, found...), errors.Join(err, findErr)
		}
	}
	for i, id := range request.Drop {
		run, err := c.Find(ctx, id)
		if err != nil {
			return nil, err
		}
		if run.execution.Run.RoundNumber() > 0 {
			return nil, refuse("%s is a round, and goes only with its loop", id)
		}
		if i == 0 { // so that no retry begins meanwhile
			unlock, err := run.execution.Run.Repo.Lock(ctx)
			if err != nil {
				return nil, err
			}
			defer unlock()
		}
		item, err := gc.Drop(ctx, run.checkout, run.execution.Run)
		if errors.Is(err, gc.ErrInUse) {
			return nil, RefusedError{err}
		} else if err != nil {
			return nil, err
		}
		if items = append(items, item); c.remote != nil && !request.DryRun {
			if err := c.remote.Drop(ctx, run.execution.Run); err != nil {
				return nil, err
			}
		}
	}
	if err != nil || request.DryRun {
		return items, err
	}
	for _, item := range items {
		err = errors.Join(err, item.Free(ctx))
	}
	return items, err
}
