package merge

import (
	"context"
	"errors"
	"fmt"

	"lanes/internal/execution"
	"lanes/internal/git"
	"lanes/internal/record"
)

// publish gives the result, and takes a verdict for that very commit.
func (m *merger) publish(ctx context.Context, verified tried) (*record.Result, error) {
	if verified.commit == "" || !verified.verdict.Passed() {
		return nil, errors.New("the lanes to keep have no passing verdict")
	}
	if err := m.x.Repo.CheckComplete(ctx, m.x.Manifest.Base, verified.commit); err != nil {
		return nil, fmt.Errorf("the merged commit has lost objects, as after a `git gc --prune=now`: %w", err)
	}
	last, err := m.lastResult()
	if err != nil || m.x.Run().RoundNumber() > 0 { // a round leaves the branch to its loop
		return &record.Result{Branch: last.Branch, Commit: verified.commit}, err
	}
	return MoveBranch(ctx, m.x, last, verified.commit)
}

// withdraw deletes the result branch, unless that is the user's by now. Its commit stays under the merge's ref.
func (m *merger) withdraw(ctx context.Context) error {
	last, err := m.lastResult()
	if err != nil || last.Commit == "" || m.x.Run().RoundNumber() > 0 {
		return err
	}
	tip, ours, err := inspectBranch(ctx, m.x, last)
	if !ours || tip == "" {
		return err
	}
	return m.x.Repo.DeleteRefs(ctx, git.BranchPrefix+last.Branch)
}

// lastResult has no commit if the run has never had a result.
func (m *merger) lastResult() (record.Result, error) {
	if merged, err := m.x.Store.Merge(); err != nil {
		return record.Result{}, err
	} else if merged != nil && merged.Result != nil {
		return *merged.Result, nil
	}
	earlier, err := m.x.Run().Results()
	if len(earlier) == 0 {
		return record.Result{Branch: m.x.Run().Branch()}, err
	}
	return earlier[len(earlier)-1], err
}

// MoveBranch takes the result branch from the last result to a verified commit.
// If the branch is the user's by now, the result takes another name.
func MoveBranch(ctx context.Context, x *execution.Execution, last record.Result, commit git.Hash) (*record.Result, error) {
	for _, last.Branch = range []string{last.Branch, fmt.Sprintf("%s+%d", x.Run().Branch(), x.Store.Number)} {
		tip, ours, err := inspectBranch(ctx, x, last)
		if ours && tip != commit {
			tip, err = commit, x.Repo.SwapRef(ctx, git.BranchPrefix+last.Branch, tip, commit)
		}
		if tip == commit || err != nil {
			return &record.Result{Branch: last.Branch, Commit: commit}, err
		}
	}
	return nil, fmt.Errorf("the branch %s exists already, with other work on it", last.Branch)
}

// inspectBranch gives the tip of a result's branch. One that the user has moved or checked out is no longer ours.
func inspectBranch(ctx context.Context, x *execution.Execution, result record.Result) (tip git.Hash, ours bool, err error) {
	if tip, err = x.Repo.Resolve(ctx, git.BranchPrefix+result.Branch); err != nil || tip == "" || tip != result.Commit {
		return tip, err == nil && tip == "", err
	}
	checkout, err := x.Repo.CheckoutOf(ctx, result.Branch, x.Checkout)
	if _, rebasing := errors.AsType[*git.BlockedError](err); rebasing {
		return tip, false, nil
	}
	return tip, checkout == nil && err == nil, err
}
