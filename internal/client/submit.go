package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"lanes/internal/git"
	"lanes/internal/plan"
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

// draft is a run that has been resolved and not yet stored.
type draft struct {
	checkout   git.Checkout
	manifest   *preflight.Manifest
	encoded    []byte
	submission *store.Submission
	project    plan.Project
	routing    *record.Routing
	// replaces says that it takes the place of a plan that was declined.
	replaces bool
}

// Submit starts a run of a plan on the commit at hand, or finds the one that exists.
func (c *Client) Submit(ctx context.Context, request RunRequest) (*Submitted, error) {
	return c.submitResolved(ctx, request, func(root string) (*preflight.Resolution, error) { return c.resolveToRun(request.Plan, root) })
}

// resolver gives what is to run in the checkout at root.
type resolver func(root string) (*preflight.Resolution, error)

func (c *Client) submitResolved(ctx context.Context, request RunRequest, resolve resolver) (*Submitted, error) {
	if err := c.notInLane(); err != nil {
		return nil, err
	}
	d, err := c.draft(ctx, request, resolve)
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

// draft does all that can fail on bad input, before anything is started.
func (c *Client) draft(ctx context.Context, request RunRequest, resolve resolver) (*draft, error) {
	if _, err := plan.ParseID(request.ID); err != nil && request.ID != "" {
		return nil, BadInput(fmt.Errorf("--id: %w", err))
	}
	checkout, err := c.checkout(ctx)
	if err != nil {
		return nil, err
	}
	d := &draft{checkout: checkout}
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

// admit stores the draft as a new run, or gives the run that has its digest already.
func (c *Client) admit(ctx context.Context, d *draft, id string) (run *Run, attached bool, err error) {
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
func (d *draft) usualID() string { return slug(d.manifest.Plan.Goal) + "-" + d.submission.Digest[:4] }

// freeID numbers the usual id if that is taken.
func (c *Client) freeID(ctx context.Context, d *draft, repo store.Repo) (string, error) {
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
