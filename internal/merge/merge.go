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
	request Request
	stacker *execution.Stacker
	trials  map[string]tried // by their trialKey
}

type tried struct {
	commit  git.Hash
	verdict Verdict
}

// Request is one merge of an execution.
type Request struct {
	// Number counts from 1. There is a further merge after lanes were repaired.
	Number int `json:"number"`
	// Writers are those that are a success so far, and Kept those of them that are in a verified result.
	Writers *bitset.BitSet `json:"writers"`
	Kept    *bitset.BitSet `json:"kept"`
	// Late are merged after all others.
	Late []int `json:"late,omitempty"`
	// Withdraw says that the last result has work which a reviewer has failed since.
	Withdraw bool `json:"withdraw,omitempty"`
	// AllOrNothing asks for no result unless every writer is in it.
	AllOrNothing bool `json:"all_or_nothing,omitempty"`
}

// Run merges and verifies the writers, and points the result branch at what passed.
func Run(ctx context.Context, x *execution.Execution, request Request) (store.Merge, error) {
	outcome, err := x.Store.OnceMerged(request.Number, func() (store.Merge, error) {
		m := &merger{x: x, request: request, stacker: x.Stacker(), trials: map[string]tried{}}
		if request.Withdraw {
			if err := m.withdraw(ctx); err != nil {
				return store.Merge{}, err
			}
		}
		// What is kept comes first, and nothing that is new can put it out.
		kept := x.Graph.InMergeOrder(request.Kept, request.Late)
		outcome, err := m.run(ctx, append(kept, x.Graph.InMergeOrder(request.Writers.Difference(request.Kept), request.Late)...), len(kept))
		if errors.Is(err, execution.ErrStopped) {
			outcome, err = store.Merge{Stopped: true, Detail: "The run was cancelled before its merged work was verified."}, nil
		}
		outcome.Withdrawn = request.Withdraw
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
	if len(s.kept) == s.trusted || m.request.AllOrNothing && len(s.culprits) > 0 {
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
			Dir: m.x.Store.TrialDir(record.PhaseVerification, m.request.Number, len(m.trials)+1, t.commit), Ref: m.x.Store.MergeRef(),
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
