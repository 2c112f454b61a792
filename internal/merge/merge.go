// Package merge turns the writers that passed their own checks into a result:
// it merges their work, verifies that very commit, and leaves out by bisection
// the lanes that break it.
package merge

import (
	"context"
	"errors"
	"fmt"

	"github.com/bits-and-blooms/bitset"

	"lanes/internal/execution"
	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/store"
	"lanes/internal/text"
)

// merger is one pass over the merge. A pass that is repeated after a crash makes
// the same commits and trials in the same order, and so finds their stored verdicts.
type merger struct {
	x       *execution.Execution
	round   int
	stacker *execution.Stacker
	trials  map[string]tried // by their trialKey
}

type tried struct {
	commit  git.Hash
	verdict Verdict
}

// Request is one round of the merge.
type Request struct {
	// Round counts from 1. There is a further one after lanes were repaired.
	Round int `json:"round"`
	// Writers are those that are a success so far, and Kept those of them that are in a verified result.
	Writers *bitset.BitSet `json:"writers"`
	Kept    *bitset.BitSet `json:"kept"`
	// Late are merged after all others.
	Late []int `json:"late,omitempty"`
}

// Run merges and verifies the writers, and points the result branch at what passed.
func Run(ctx context.Context, x *execution.Execution, request Request) (store.Merge, error) {
	outcome, err := x.Store.OnceMerged(request.Round, func() (store.Merge, error) {
		m := &merger{x: x, round: request.Round, stacker: x.Stacker(), trials: map[string]tried{}}
		// What is kept comes first, and nothing that is new can put it out.
		kept := x.Graph.InMergeOrder(request.Kept, request.Late)
		outcome, err := m.run(ctx, append(kept, x.Graph.InMergeOrder(request.Writers.Difference(request.Kept), request.Late)...), len(kept))
		if errors.Is(err, execution.ErrStopped) {
			return store.Merge{Stopped: true, Detail: "The run was cancelled before its merged work was verified."}, nil
		}
		return outcome, err
	})
	if err != nil {
		return outcome, err
	}
	return outcome, x.Workspace(execution.Verification).Release()
}

func (m *merger) run(ctx context.Context, writers []int, trusted int) (store.Merge, error) {
	s := &selection{
		order: writers, trusted: trusted,
		try:    func(lanes []int) (*fault, error) { return m.try(ctx, lanes, false) },
		accept: func(lanes []int) (*fault, error) { return m.try(ctx, lanes, true) },
		needs:  func(lane, other int) bool { return m.x.Graph.Nodes[lane].Needs.Test(uint(other)) },
	}
	if err := s.run(); err != nil {
		return store.Merge{}, err
	}
	outcome := store.Merge{LeftOut: m.explain(s.culprits)}
	if len(s.kept) == s.trusted || m.x.Submission.AllOrNothing() && len(s.culprits) > 0 {
		return outcome, nil
	}
	final := m.trials[trialKey(s.kept, false)]
	outcome.Checks = final.verdict.Checks
	var err error
	if s.redBase == nil {
		// The user may delete the branch. Unless there was but one trial, the ref is on another commit.
		if len(m.trials) > 1 {
			if err := m.x.Repo.SetRef(ctx, m.x.Store.MergeRef(), final.commit); err != nil {
				return outcome, err
			}
		}
		outcome.Result, err = m.publish(ctx, final)
		return outcome, err
	}
	outcome.Unverified = &record.Unverified{Ref: m.x.Store.UnverifiedRef(), Commit: final.commit}
	outcome.Detail = fmt.Sprintf("The verification fails on the base as well as on the merged work, so no lane can be singled out: %s.", s.redBase.detail)
	for _, lane := range s.kept {
		outcome.LeftOut[lane] = store.LeftOut{Outcome: record.Failure(record.VerifyFailed, s.redBase.detail+" on the merged work, and the base fails too")}
	}
	return outcome, m.x.Repo.SetRef(ctx, outcome.Unverified.Ref, final.commit)
}

func trialKey(lanes []int, acceptanceOnly bool) string { return fmt.Sprint(lanes, acceptanceOnly) }

func (m *merger) try(ctx context.Context, lanes []int, acceptanceOnly bool) (*fault, error) {
	key := trialKey(lanes, acceptanceOnly)
	t, known := m.trials[key]
	if !known {
		var err error
		t.commit, err = m.build(ctx, lanes)
		if conflict, ok := errors.AsType[*execution.ConflictError](err); ok {
			detail := fmt.Sprintf("its changes to %s do not apply to the work that was kept", text.List(conflict.Paths, 5))
			return &fault{conflict: true, lane: conflict.Lane, detail: detail}, nil
		} else if err != nil {
			return nil, err
		}
		t.verdict, err = Verify(ctx, m.x, Trial{
			Dir: m.x.Store.TrialDir(record.PhaseVerification, m.round, len(m.trials)+1, t.commit), Ref: m.x.Store.MergeRef(),
			Commit: t.commit, Lanes: lanes, AcceptanceOnly: acceptanceOnly,
		})
		if err != nil {
			return nil, err
		}
		m.trials[key] = t
	}
	if t.verdict.Passed() {
		return nil, nil
	}
	return &fault{lane: t.verdict.Owner, detail: t.verdict.Describe(), check: t.verdict.Failure()}, nil
}

// build gives the commit that would be the result if these lanes were kept.
func (m *merger) build(ctx context.Context, lanes []int) (git.Hash, error) {
	start := m.x.Submission.Start
	commit, err := m.stacker.Stack(ctx, start, lanes)
	if err != nil || m.x.Plan.Commit != plan.CommitSingle || commit == start {
		return commit, err
	}
	last, err := m.stacker.Launch(lanes[len(lanes)-1])
	if err != nil {
		return "", err
	}
	return m.x.Repo.Commit(ctx, commit, m.x.Stamp(m.x.Plan.Goal, last.SavedAt, m.x.Graph.IDs(lanes)...), start)
}

func (m *merger) explain(culprits []culprit) map[int]store.LeftOut {
	leftOut := map[int]store.LeftOut{}
	for _, out := range culprits {
		outcome := record.Failure(record.VerifyFailed, "once it was merged, "+out.fault.detail)
		if out.fault.conflict {
			outcome = record.Failure(record.MergeConflict, out.fault.detail)
		}
		leftOut[out.lane] = store.LeftOut{Outcome: outcome, Check: out.fault.check}
		for _, dependent := range out.dependents {
			leftOut[dependent] = store.LeftOut{Outcome: record.Skipped(m.x.Plan.Tasks[out.lane].ID)}
		}
	}
	return leftOut
}

// publish is the only way to a result branch, and it takes a verdict for that very commit.
func (m *merger) publish(ctx context.Context, verified tried) (*record.Result, error) {
	if verified.commit == "" || !verified.verdict.Passed() {
		return nil, errors.New("the lanes to keep have no passing verdict")
	}
	repo, result := m.x.Repo, &record.Result{Branch: m.x.Run().Branch(), Commit: verified.commit}
	if err := repo.CheckComplete(ctx, m.x.Manifest.Base, result.Commit); err != nil {
		return nil, fmt.Errorf("the merged commit has lost objects, as after a `git gc --prune=now`: %w", err)
	}
	earlier, err := m.x.Run().Results()
	if err != nil {
		return nil, err
	}
	if merged, err := m.x.Store.Merge(); err != nil {
		return nil, err
	} else if merged != nil && merged.Result != nil {
		earlier = append(earlier, *merged.Result)
	}
	var ours git.Hash
	if len(earlier) > 0 {
		last := earlier[len(earlier)-1]
		result.Branch, ours = last.Branch, last.Commit
	}
	// A branch that the user has checked out or moved is theirs now, and the result takes another name.
	for _, name := range []string{result.Branch, fmt.Sprintf("%s+%d", m.x.Run().Branch(), m.x.Store.Number)} {
		result.Branch = name
		if taken, err := m.takeBranch(ctx, name, ours, result.Commit); taken || err != nil {
			return result, err
		}
	}
	return nil, fmt.Errorf("the branch %s exists already, with other work on it", result.Branch)
}

func (m *merger) takeBranch(ctx context.Context, branch string, ours, commit git.Hash) (bool, error) {
	repo, ref := m.x.Repo, git.BranchPrefix+branch
	tip, err := repo.Resolve(ctx, ref)
	if err != nil || tip == commit || tip != "" && tip != ours {
		return tip == commit, err
	}
	if tip != "" {
		checkout, err := repo.CheckoutOf(ctx, branch, m.x.Checkout)
		if _, rebasing := errors.AsType[*git.BlockedError](err); rebasing || checkout != nil {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, repo.SwapRef(ctx, ref, tip, commit)
}
