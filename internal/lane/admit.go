package lane

import (
	"context"

	"lanes/internal/admission"
	"lanes/internal/record"
	"lanes/internal/store"
)

// haltError says that a budget or a policy has kept a launch from beginning.
type haltError struct{ *store.Halt }

func (h haltError) Error() string { return h.Detail }

// admit gives what the launch may spend.
func (l *launch) admit(ctx context.Context) (allowance float64, err error) {
	grant, err := l.x.Warden.Admit(ctx, l.x.Stopping(l.task.ID), admission.Ask{
		Task: l.task, Launch: l.request.Number, Attempt: l.request.Attempt, Since: l.request.Since, Metered: l.backend.Traits().Metered,
	})
	if grant.Halt != nil {
		return 0, haltError{grant.Halt}
	}
	return grant.Allowance, err
}

// priced gives a usage with its cost, where the settings have the prices that the agent lacks.
func (l *launch) priced(usage record.Usage) record.Usage {
	if prices, known := l.x.Manifest.Prices[l.task.Backend]; known && usage.USD == nil && usage.Tokens() > 0 {
		usage.USD = new((float64(usage.InputTokens)*prices.Input + float64(usage.OutputTokens)*prices.Output) / 1e6)
	}
	return usage
}

// stopped is the outcome of a launch whose process was told to end.
func (l *launch) stopped() record.Outcome {
	outcome := cancelled
	if halt := l.x.Warden.Halted(); halt != nil && !l.x.IsStopped(l.task.ID) {
		outcome.Reason = halt.Reason
	}
	return outcome
}

// stopsAll gives the reason if a budget or a policy has stopped all lanes.
func (l *launch) stopsAll() record.Reason {
	if halt := l.x.Warden.Halted(); halt != nil {
		return halt.Reason
	}
	return ""
}
