package admission

import (
	"fmt"
	"time"

	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/store"
	"lanes/internal/text"
)

// tally is the sum over all launches.
type tally struct {
	record.Spent
	// running have a process, or are about to. reserved is what they may still spend unseen.
	running  int64
	reserved float64
}

// isOver reports whether a launch's own process has ended.
func isOver(launch store.Launch) bool { return !launch.SavedAt.IsZero() || !launch.EndedAt.IsZero() }

func (w *Warden) tally(since time.Time) tally {
	t := tally{Spent: w.earlier}
	if !since.IsZero() {
		t.Time = max(0, time.Since(since))
	}
	for _, launch := range w.launches {
		usage, usd := launch.Usage, 0.0
		if usage.USD != nil {
			usd = *usage.USD
		} else if isOver(launch) && usage.Tokens() > 0 { // it was killed before it told its cost
			usd = launch.Allowance
		}
		t.USD, t.Tokens, t.ToolCalls, t.TranscriptBytes = t.USD+usd, t.Tokens+usage.Tokens(), t.ToolCalls+usage.ToolCalls, t.TranscriptBytes+launch.OutputBytes
		if !isOver(launch) {
			t.running, t.reserved = t.running+1, t.reserved+max(0, launch.Allowance-usd)
		}
	}
	return t
}

// overBudget gives nil while some of each part of the budget is left.
func overBudget(budget plan.Budget, spent record.Spent) *store.Halt {
	halt := &store.Halt{Reason: record.Budget, StopsLanes: true}
	switch {
	case budget.USD > 0 && spent.USD >= budget.USD:
		halt.Detail = fmt.Sprintf("The budget of $%.2f is spent: $%.2f so far.", budget.USD, spent.USD)
	case budget.Tokens > 0 && spent.Tokens >= int64(budget.Tokens):
		halt.Detail = fmt.Sprintf("The budget of %d tokens is spent: %d so far.", budget.Tokens, spent.Tokens)
	case budget.Time > 0 && spent.Time >= budget.Time:
		halt.Detail = fmt.Sprintf("The budget of %s is spent.", text.Duration(budget.Time))
	default:
		return nil
	}
	return halt
}

// unpriced halts a run whose cost can no longer be known.
func (w *Warden) unpriced(lane string, launch store.Launch) *store.Halt {
	if w.manifest.Plan.Budget.USD == 0 || !isOver(launch) || launch.Usage.USD != nil || launch.Usage.Tokens() == 0 || launch.Allowance > 0 {
		return nil
	}
	return &store.Halt{Reason: record.Budget, StopsLanes: true, Detail: fmt.Sprintf(
		"The agent of %s gave no cost for its model, so the budget in dollars cannot be held; give its prices in your settings.", lane)}
}

// allowance shares the dollars out among agents that tell their cost only when
// they end, so that together they stay within it. It is 0 while others hold all that is left.
func (w *Warden) allowance(now tally) float64 {
	const fewestShares, crumb = 4, 0.0001 // a share is what a killed launch is charged
	p := w.manifest.Plan
	free := p.Budget.USD - now.USD - now.reserved
	if free < crumb && now.running > 0 {
		return 0
	}
	return max(crumb, min(free, p.Budget.USD/float64(max(fewestShares, min(p.Concurrency, len(p.Tasks))))))
}
