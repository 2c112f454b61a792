package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"lanes/internal/git"
	"lanes/internal/record"
	"lanes/internal/store"
	"lanes/internal/text"
)

// Pick is Find for a person, who may give only the start of an id.
func (c *Client) Pick(ctx context.Context, name string) (*Run, error) {
	run, err := c.Find(ctx, name)
	if _, unknown := errors.AsType[InputError](err); !unknown || name == "" {
		return run, err
	}
	if c.remote != nil {
		if err := c.remote.PullAll(ctx); err != nil {
			return nil, err
		}
	}
	start, _ := store.SplitID(name)
	switch ids := slices.DeleteFunc(c.KnownRuns(ctx), func(id string) bool { return !strings.HasPrefix(id, start) }); {
	case len(ids) == 0 || start == "":
		return nil, err
	case len(ids) > 1:
		return nil, BadInput(fmt.Errorf("%q is the start of several runs: %s", start, text.List(ids, 8)))
	default:
		return c.Find(ctx, ids[0]+strings.TrimPrefix(name, start))
	}
}

// ErrNoRuns is what Latest fails with in a repository that has none.
var ErrNoRuns = errors.New("this repository has no runs yet; `lanes do` and `lanes run` start one")

// Latest gives the run that List has first.
func (c *Client) Latest(ctx context.Context) (*Run, error) {
	runs, err := c.List(ctx)
	if err != nil {
		return nil, err
	} else if len(runs) == 0 {
		return nil, BadInput(ErrNoRuns)
	}
	return c.Find(ctx, runs[0].ID)
}

// knownRepo gives the store of the repository at hand, or nil, without the engine.
func (c *Client) knownRepo(ctx context.Context) *store.Repo {
	if c.OnCluster() {
		_, repo, _ := c.repo(ctx)
		return repo
	}
	checkout, err := c.checkout(ctx)
	if err != nil || !c.Home.HasCurrentFormat() {
		return nil
	}
	repo, _ := store.Find(c.Home, checkout.Repo.Dir)
	return repo
}

// KnownRuns lists the ids of the repository's runs, as far as they can be read. It starts nothing.
func (c *Client) KnownRuns(ctx context.Context) []string {
	repo := c.knownRepo(ctx)
	if repo == nil {
		return nil
	}
	ids, _ := repo.RunIDs()
	return ids
}

// KnownLatest gives the id among them that Latest would, or "".
func (c *Client) KnownLatest(ctx context.Context) (latest string) {
	var at time.Time
	repo := c.knownRepo(ctx)
	for _, id := range c.KnownRuns(ctx) {
		first, err := repo.Run(id).Execution(1).Submission()
		if err != nil || first == nil || !first.CreatedAt.After(at) {
			continue
		}
		if ended, _ := repo.Run(id).Ended(); ended == nil || ended.Status != record.RunNotDispatched {
			latest, at = id, first.CreatedAt
		}
	}
	return latest
}

// KnownLanes is KnownRuns for the lanes of the one run whose id is, or starts with, name.
func (c *Client) KnownLanes(ctx context.Context, name string) (lanes []string) {
	ids := slices.DeleteFunc(c.KnownRuns(ctx), func(id string) bool { return !strings.HasPrefix(id, name) })
	if slices.Contains(ids, name) {
		ids = []string{name}
	} else if len(ids) != 1 {
		return nil
	}
	run, _ := c.stored(git.Checkout{}, c.knownRepo(ctx).Run(ids[0]))
	if run == nil {
		return nil
	}
	manifest, _, err := run.Submitted()
	if err != nil {
		return nil
	}
	for _, task := range manifest.Plan.Tasks {
		lanes = append(lanes, task.ID)
	}
	return lanes
}
