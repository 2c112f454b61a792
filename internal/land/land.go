// Package land moves the branch that a run started from to its result. It is
// the only code that changes the user's branches, index or files.
package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/bits-and-blooms/bitset"

	"lanes/internal/execution"
	"lanes/internal/git"
	"lanes/internal/merge"
	"lanes/internal/record"
	"lanes/internal/text"
)

// maxTries bounds how often the branch may move away under a landing.
const maxTries = 5

type lander struct {
	x       *execution.Execution
	lanes   []int
	ref     string
	landing record.Landing
	// earlier are the run's landings, done or begun, the latest first.
	earlier []record.Landing
}

// refusal is a reason not to land. Nothing has changed.
func refusal(format string, args ...any) error {
	return &git.BlockedError{Reason: fmt.Sprintf(format, args...)}
}

// Run lands the execution's result, in which the writers are, and stores how that went.
func Run(ctx context.Context, x *execution.Execution, writers *bitset.BitSet) error {
	l, err := newLander(x, writers)
	if l == nil {
		return err
	}
	err = git.ErrMoved
	for tries := 1; errors.Is(err, git.ErrMoved); tries++ {
		if err = l.try(ctx); tries == maxTries && errors.Is(err, git.ErrMoved) {
			err = refusal("%s moved %d times while it was being verified; land again when it is quiet", l.landing.Branch, maxTries)
		}
	}
	if errors.Is(err, execution.ErrStopped) {
		err = refusal("the landing was cancelled")
	}
	if blocked, ok := errors.AsType[*git.BlockedError](err); ok {
		l.landing.Commit, l.landing.Detail = "", blocked.Reason
	} else if err != nil {
		return err
	}
	l.landing.Landed = err == nil
	if err := x.Store.PutLanding(&l.landing); err != nil {
		return err
	}
	return x.Workspace(execution.Verification).Release()
}

// GiveUp stores that a landing could not be seen through.
func GiveUp(x *execution.Execution, fault string) error {
	landing, err := x.Store.Landing()
	if err != nil {
		return err
	} else if landing == nil {
		landing = &record.Landing{Branch: x.Submission.Target}
	}
	landing.Detail = fault
	return x.Store.PutLanding(landing)
}

// newLander gives nil if there is no result to land.
func newLander(x *execution.Execution, writers *bitset.BitSet) (*lander, error) {
	result, err := x.Store.Result(x.Submission)
	if result == nil || err != nil {
		return nil, err
	}
	l := &lander{
		x: x, lanes: x.Graph.InOrder(writers), ref: git.BranchPrefix + x.Submission.Target,
		landing: record.Landing{Branch: x.Submission.Target, Result: result.Commit},
	}
	for number := x.Store.Number; number > 0; number-- {
		landing, err := x.Run().Execution(number).Landing()
		if err != nil {
			return nil, err
		}
		if landing != nil && landing.Commit != "" {
			l.earlier = append(l.earlier, *landing)
		}
	}
	return l, nil
}

func (l *lander) try(ctx context.Context) error {
	repo := l.x.Repo
	tip, err := repo.Resolve(ctx, l.ref)
	if err != nil {
		return err
	} else if tip == "" {
		return refusal("the branch %s no longer exists", l.landing.Branch)
	}
	landed := l.landed(ctx, tip)
	if landed.Result == l.landing.Result {
		l.landing.Commit = landed.Commit
		return nil
	}
	if l.landing.Commit, err = l.candidate(ctx, tip, landed); err != nil {
		return err
	}
	// Stored first, so that after a crash the commit is looked for on the branch and not made anew.
	if err := l.x.Store.PutLanding(&l.landing); err != nil {
		return err
	}
	return repo.Advance(ctx, l.ref, tip, l.landing.Commit, "lanes land "+l.x.Run().ID, func() error { return l.updateCheckout(ctx, tip) })
}

// landed gives the last result of the run that tip has, if any, and the commit by which it came.
func (l *lander) landed(ctx context.Context, tip git.Hash) record.Landing {
	byHand := record.Landing{Commit: l.landing.Result, Result: l.landing.Result}
	for _, landing := range append([]record.Landing{byHand}, l.earlier...) {
		// A commit that cannot be found any more is on no branch.
		if has, _ := l.x.Repo.Contains(ctx, tip, landing.Commit); has {
			return landing
		}
	}
	return record.Landing{}
}

// candidate gives a verified commit that has both tip and the result in it.
func (l *lander) candidate(ctx context.Context, tip git.Hash, landed record.Landing) (git.Hash, error) {
	repo, base, result := l.x.Repo, l.x.Manifest.Base, l.landing.Result
	hasBase, err := repo.Contains(ctx, tip, base)
	if err != nil {
		return "", err
	}
	if behind, err := repo.Contains(ctx, result, tip); err != nil || behind && hasBase {
		return result, err
	}
	// What the branch lacks is the change since the base, or since the result that it has. A plain
	// merge could bring back what the user took out, or keep both versions of a lane that was redone.
	since, parents := cmp.Or(landed.Result, base), []git.Hash{tip}
	if hasBase {
		parents = append(parents, result)
	}
	tree, conflicts, err := repo.Pick(ctx, tip, since, result)
	if err != nil {
		return "", err
	} else if conflicts != nil {
		return "", refusal("%s has moved, and the result conflicts with it in %s; merge by hand, or run the plan again", l.landing.Branch, text.List(conflicts, 5))
	}
	stamp := l.x.Stamp("Land: "+l.x.Plan.Goal, l.x.Submission.CreatedAt, l.x.Graph.IDs(l.lanes)...)
	commit, err := repo.Commit(ctx, tree, stamp, parents...)
	if err != nil {
		return "", err
	}
	verdict, err := merge.Verify(ctx, l.x, merge.Trial{
		Dir: l.x.Store.TrialDir(record.PhaseLanding, 1, 1, commit), Ref: l.x.Store.LandingRef(), Commit: commit, Lanes: l.lanes,
	})
	if err != nil {
		return "", err
	}
	if l.landing.Checks = verdict.Checks; !verdict.Passed() {
		return "", refusal("%s has moved, and merged with it the result fails: %s", l.landing.Branch, verdict.Describe())
	}
	return commit, repo.CheckComplete(ctx, tip, commit)
}

// updateCheckout brings the files along if the branch is checked out anywhere.
func (l *lander) updateCheckout(ctx context.Context, tip git.Hash) error {
	repo := l.x.Repo
	takenIn, err := repo.Changes(ctx, l.x.Manifest.Base, l.x.Submission.Start)
	if err != nil {
		return err
	}
	checkout, err := repo.CheckoutOf(ctx, l.landing.Branch, l.x.Checkout)
	if checkout == nil {
		return err
	}
	return checkout.FastForward(ctx, git.FastForward{From: tip, To: l.landing.Commit, TakenIn: takenIn})
}
