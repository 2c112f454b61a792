package lane

import (
	"context"
	"errors"
	"os"

	"lanes/internal/execution"
	"lanes/internal/record"
)

// accept runs the acceptance on the work that was saved.
func (l *launch) accept(ctx context.Context) (record.Outcome, error) {
	success := record.Outcome{Status: record.LaneSuccess}
	if len(l.task.Acceptance) == 0 {
		return success, nil
	}
	content, err := os.ReadFile(l.path(execution.BriefFile))
	if err != nil {
		return undecided, err
	}
	sequence, err := l.x.Check(ctx, execution.Suite{
		Name: l.task.ID, Dir: l.path(acceptanceFolder), Commit: l.state.Work.Commit, Ready: l.state.Generation,
		Scratch: map[string][]byte{execution.BriefFile: content},
		Setup:   l.setup(), Checks: execution.Each(l.command(), record.StepAcceptance, l.task.Acceptance),
	})
	if errors.Is(err, execution.ErrStopped) {
		return cancelled, nil
	} else if err != nil {
		return undecided, err
	}
	if l.state.Work.Checks = sequence.Checks; !sequence.Passed() {
		return failedCheck(sequence), nil
	}
	return success, nil
}
