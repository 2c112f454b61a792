package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"lanes/internal/admission"
	"lanes/internal/execution"
	"lanes/internal/merge"
	"lanes/internal/record"
	"lanes/internal/store"
	"lanes/internal/text"
)

// DefaultRounds bounds a loop that has no other bound.
const DefaultRounds = 10

// maxIdle rounds in a row that bring nothing new end a loop.
const maxIdle = 2

// End takes in a round that has ended, or with 0 the loop's base: it moves the result
// branch, runs the loop's condition unless the loop is cancelled, and applies the rules for stopping.
func End(ctx context.Context, x *execution.Execution, round int, cancelled bool) (store.LoopState, error) {
	state, err := x.Store.OnceLooped(round, func() (state store.LoopState, err error) {
		var ended *record.Run
		if state.Commit = x.Submission.Start; round > 0 {
			if state, ended, err = takeIn(ctx, x, round); err != nil {
				return state, err
			}
		}
		if err := noteProgress(ctx, x, &state); err != nil || cancelled {
			return state, err
		}
		passed, err := check(ctx, x, &state)
		if errors.Is(err, execution.ErrStopped) {
			return state, nil
		} else if err != nil {
			return state, err
		}
		state.Handoff = handoff(x, ended, &state)
		return state, applyRules(x, &state, ended, passed)
	})
	if err != nil {
		return state, err
	}
	return state, x.Workspace(execution.Verification).Release()
}

// takeIn gives the state with a round's work and spending.
func takeIn(ctx context.Context, x *execution.Execution, round int) (state store.LoopState, ended *record.Run, err error) {
	stored := x.Run().Round(round).Execution(1)
	last, lastErr := x.Store.LoopState(round - 1)
	if ended, err = stored.Record(); ended == nil || last == nil {
		return state, nil, errors.Join(err, lastErr, fmt.Errorf("the record of round %d is missing", round))
	}
	state = store.LoopState{
		Round:  record.Round{Number: round, ID: ended.ID, Status: ended.Status, Base: last.Commit, Commit: last.Commit, Usage: ended.Usage},
		Result: last.Result, ResultRound: last.ResultRound, Until: last.Until, Total: last.Total.Plus(ended.Usage),
	}
	if state.Spent, err = admission.SpentBy(stored); err != nil {
		return state, nil, err
	}
	state.Spent.Cycles = int64(round)
	if ended.Result != nil {
		state.Commit, state.Verified, state.ResultRound = ended.Result.Commit, true, round
		state.Result, err = merge.MoveBranch(ctx, x, *cmp.Or(last.Result, &record.Result{Branch: x.Run().Branch()}), state.Commit)
	} else if ended.Unverified != nil { // on a base that fails too, so partial progress counts
		state.Commit = ended.Unverified.Commit
	}
	return state, ended, err
}

func noteProgress(ctx context.Context, x *execution.Execution, state *store.LoopState) error {
	tree, err := x.Repo.TreeOf(ctx, state.Commit)
	if err != nil {
		return err
	}
	first, err := x.Store.FirstRoundWith(tree, state.Number)
	if state.Progress = first == state.Number; state.Progress {
		state.Spent.Idle = 0
	} else {
		state.Spent.Idle++
	}
	return err
}

// check runs the loop's condition on the commit that the next round would start from.
func check(ctx context.Context, x *execution.Execution, state *store.LoopState) (passed bool, err error) {
	model := execution.Command{Lane: execution.Verification, Attempt: 1, Timeout: x.Plan.CheckTimeout()}
	sequence, err := x.Check(ctx, execution.Suite{
		Name: execution.Verification, Dir: x.Store.UntilDir(state.Number), Commit: state.Commit,
		Setup: execution.Each(model, record.StepSetup, x.Plan.Setup), Checks: execution.Each(model, record.StepUntil, []string{x.Manifest.Loop.Until}),
	})
	if err != nil {
		return false, err
	}
	state.Until = &sequence.Checks[len(sequence.Checks)-1]
	return sequence.Passed(), nil
}

func applyRules(x *execution.Execution, state *store.LoopState, ended *record.Run, passed bool) error {
	stop := func(rule record.StopRule, format string, args ...any) {
		state.Stop, state.Detail = rule, fmt.Sprintf(format, args...)
	}
	until := "`" + text.Line(x.Manifest.Loop.Until, 100) + "`"
	switch {
	case passed && state.Commit == x.Submission.Start:
		stop(record.StopUntil, "%s passes on the base, so there is nothing to do.", until)
	case passed && state.Result != nil && state.Commit == state.Result.Commit:
		stop(record.StopUntil, "%s passes after %s.", until, text.Count(state.Number, "round"))
	case ended == nil:
	case ended.Status == record.RunBudgetExhausted:
		stop(record.StopBudget, "%s", ended.Detail)
	case ended.Routing != nil && ended.Routing.Question != "":
		stop(record.StopQuestion, "The planner needs an answer first: %s", ended.Routing.Question)
	default:
		halt, err := x.Run().Round(state.Number).Execution(1).Halt()
		switch {
		case err != nil:
			return err
		case halt != nil && halt.StopsLanes:
			stop(record.StopRule(halt.Reason), "%s", halt.Detail)
		case state.Spent.Idle >= maxIdle:
			stop(record.StopNoProgress, "Stopped for lack of progress: %d rounds in a row left the files unchanged, or as an earlier round had them.", maxIdle)
		case state.Number == x.Manifest.Loop.MaxRounds:
			stop(record.StopMaxRounds, "Stopped at the limit of %s.", text.Count(state.Number, "round"))
		case state.Number >= DefaultRounds && isUnbounded(x, state.Usage):
			stop(record.StopMaxRounds, "Stopped after %s: the last told of no spending, so the budget bounds nothing. --max-rounds allows more.", text.Count(state.Number, "round"))
		}
	}
	return nil
}

// isUnbounded reports whether only spending bounds the loop, and rounds with this usage would never get there.
func isUnbounded(x *execution.Execution, round record.Usage) bool {
	budget := x.Plan.Budget
	counts := budget.Tokens > 0 && round.Tokens() > 0 || budget.USD > 0 && (round.USD == nil && round.Tokens() > 0 || round.USD != nil && *round.USD > 0)
	return x.Manifest.Loop.MaxRounds == 0 && budget.Time == 0 && !counts
}
