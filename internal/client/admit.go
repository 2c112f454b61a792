package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"lanes/internal/git"
	"lanes/internal/record"
	"lanes/internal/store"
)

// admit stores the candidate as a new run, or gives the run that has its digest already.
func (c *Client) admit(ctx context.Context, d *candidate, id string) (run *Run, attached bool, err error) {
	repo, err := c.register(ctx, d.checkout)
	if err != nil {
		return nil, false, err
	}
	unlock, err := repo.Lock(ctx)
	if err != nil {
		return nil, false, err
	}
	defer unlock()

	named, digest := id != "", d.submission.Digest
	if !named {
		if id, err = repo.RunWithDigest(digest); err != nil {
			return nil, false, err
		}
		id = cmp.Or(id, d.usualID()) // which another machine would have given it
	}
	existing, match, err := c.compare(ctx, d.checkout, repo, id, digest)
	number := 1
	switch {
	case err != nil || match == sameRun:
		return existing, true, err
	case match == onlyPlanned, named && match == neverAuthorized, d.replaces:
		number = existing.execution.Number + 1
		err = repo.Run(id).CountLaunches(d.manifest.Plan, d.submission)
		if planner := &d.submission.Lanes[0]; match == onlyPlanned { // its draft is not paid for twice
			planner.Status, planner.Current = record.LaneSuccess, planner.Launches
		}
	case !named:
		id, err = c.freeID(ctx, d, repo)
	case match == otherPlan:
		err = BadInput(fmt.Errorf("the id %s is in use by a run of another plan or base; choose another, or amend that run with `lanes retry %[1]s --plan FILE`", id))
	default:
		err = checkRefsFree(ctx, d.checkout.Repo, repo.Run(id))
	}
	if err != nil {
		return nil, false, err
	}
	if err := repo.Run(id).PutManifest(d.encoded); err != nil {
		return nil, false, err
	}
	if d.routing != nil {
		if err := repo.Run(id).Execution(number).PutRouting(d.routing); err != nil {
			return nil, false, err
		}
	}
	run, err = c.submit(ctx, d.checkout, repo.Run(id).Execution(number), d.manifest, d.submission)
	return run, false, err
}

// register gives the store of the checkout's runs, and makes one if there is none.
func (c *Client) register(ctx context.Context, checkout git.Checkout) (store.Repo, error) {
	if err := c.connect(ctx); err != nil {
		return store.Repo{}, err
	} else if !c.OnCluster() {
		return store.Register(ctx, c.Home, checkout.Repo.Dir)
	}
	repo, err := c.openRemote(ctx, checkout)
	if err != nil {
		return store.Repo{}, err
	}
	return *repo, nil
}

// match is how a stored run relates to a submission.
type match int

const (
	noRun match = iota
	sameRun
	neverAuthorized // it has the same digest, and ended without an approval
	onlyPlanned     // it has the same task, and ended with a draft
	otherPlan
)

func (c *Client) compare(ctx context.Context, checkout git.Checkout, repo store.Repo, id, digest string) (*Run, match, error) {
	run, err := c.latest(ctx, checkout, repo.Run(id))
	if run == nil {
		return nil, noRun, err
	}
	ended, err := run.execution.Record()
	if err != nil {
		return nil, noRun, err
	}
	_, submission, err := run.Submitted()
	switch {
	case err != nil:
		return nil, noRun, err
	case submission.Task != digest && (ended == nil && submission.Digest != digest || ended != nil && ended.Digest != digest):
		return run, otherPlan, nil
	case ended != nil && ended.Status == record.RunNotDispatched:
		return run, onlyPlanned, nil
	case ended != nil && !ended.Approved():
		return run, neverAuthorized, nil
	}
	return run, sameRun, nil
}

var errIDTaken = errors.New("choose another id")

// checkRefsFree fails if git could not hold the run's refs, or has them from another home's run.
func checkRefsFree(ctx context.Context, repo git.Repo, run store.Run) error {
	const folder = git.BranchPrefix + "lanes"
	refs, err := repo.Refs(ctx, folder, run.Refs())
	for _, ref := range refs {
		if ref.Name == folder {
			return BadInput(errors.New("results go to branches named lanes/RUN, which git cannot have beside your branch `lanes`; rename that branch"))
		}
		if name := ref.Name + "/"; strings.HasPrefix(name, git.BranchPrefix+run.Branch()+"/") || strings.HasPrefix(name, run.Refs()+"/") {
			return BadInput(fmt.Errorf("the ref %s exists already; %w", ref.Name, errIDTaken))
		}
	}
	return err
}

// usualID is one such as rate-limit-3f2a.
func (d *candidate) usualID() string {
	return slug(d.manifest.Plan.Goal) + "-" + d.submission.Digest[:4]
}

// freeID numbers the usual id if that is taken.
func (c *Client) freeID(ctx context.Context, d *candidate, repo store.Repo) (string, error) {
	stem := d.usualID()
	for n, id := 2, stem; ; n, id = n+1, fmt.Sprintf("%s-%d", stem, n) {
		if used, err := c.latest(ctx, d.checkout, repo.Run(id)); err != nil {
			return "", err
		} else if used != nil {
			continue
		}
		if err := checkRefsFree(ctx, d.checkout.Repo, repo.Run(id)); !errors.Is(err, errIDTaken) {
			return id, err
		}
	}
}

var slugWord = regexp.MustCompile(`[a-z0-9]+`)

// slug gives the first words of a goal, in letters that any keyboard has.
func slug(goal string) string {
	const limit = 24
	words := slugWord.FindAllString(strings.ToLower(goal), 4)
	for len(words) > 1 && len(strings.Join(words, "-")) > limit {
		words = words[:len(words)-1]
	}
	if len(words) == 0 {
		return "run"
	}
	joined := strings.Join(words, "-")
	return joined[:min(len(joined), limit)]
}
