package lane

import (
	"context"
	"errors"
	"fmt"
	"os"

	"lanes/internal/execution"
	"lanes/internal/process"
	"lanes/internal/record"
)

// Judge runs the acceptance on a launch that has got that far, gives back the
// workspace and gives the lane's state.
func Judge(ctx context.Context, x *execution.Execution, request Request) (record.LaneState, error) {
	l, err := open(x, request)
	if err != nil {
		return record.LaneState{}, err
	}
	switch {
	case l.state == nil: // stopped before it began
		return record.LaneState{Outcome: cancelled, Launches: request.Number - 1, Attempts: request.Attempt - 1}, l.workspace.Release()
	case l.state.Outcome == interrupted:
		err = l.end(record.Failure(record.AgentError, fmt.Sprintf("its process was killed from outside %d times", execution.MaxInterruptions)))
	case l.state.Outcome == undecided:
		var outcome record.Outcome
		if outcome, err = l.accept(ctx); err == nil {
			err = l.end(outcome)
		}
	}
	if err != nil {
		return record.LaneState{}, err
	}
	return l.laneState(), l.workspace.Release()
}

// laneState leaves out the detail, which may quote output and so stays out of history.
func (l *launch) laneState() record.LaneState {
	return record.LaneState{
		Outcome: record.Outcome{Status: l.state.Status, Reason: l.state.Reason},
		Verdict: l.state.Work.Verdict, Launches: l.state.Number, Attempts: l.state.Attempt,
	}
}

func (l *launch) accept(ctx context.Context) (record.Outcome, error) {
	success := record.Outcome{Status: record.LaneSuccess}
	if len(l.task.Acceptance) == 0 {
		return success, nil
	}
	content, err := os.ReadFile(l.path(briefFile))
	if err != nil {
		return undecided, err
	}
	sequence, err := l.x.Check(ctx, execution.Suite{
		Name: l.task.ID, Dir: l.path(acceptanceFolder), Commit: l.state.Work.Commit, Brief: content, Ready: l.state.Generation,
		Setup: l.setup(), Checks: execution.Each(l.command(), record.StepAcceptance, l.task.Acceptance),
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

// Abandon winds up a launch that the engine could not see through. It ends its
// processes, and keeps the whole workspace if its work is under no ref.
func Abandon(ctx context.Context, x *execution.Execution, request Request, fault string) error {
	l, err := open(x, request)
	if l == nil {
		return err
	}
	if err := process.StopAll(ctx, l.dir); err != nil {
		return err
	}
	unsaved := l.job().Started() && (l.state == nil || l.state.SavedAt.IsZero())
	if unsaved {
		fault += "; its files are kept in " + l.path(UnsavedFolder)
		err = l.workspace.MoveTo(l.path(UnsavedFolder))
	} else {
		err = l.workspace.Release()
	}
	if err != nil || l.state == nil {
		return err
	}
	return l.end(record.Failure(record.EngineError, fault))
}

// AbandonAll does that for each lane that still holds a workspace.
func AbandonAll(ctx context.Context, x *execution.Execution) error {
	var errs []error
	for i := range x.Plan.Tasks {
		if id := x.Plan.Tasks[i].ID; x.Workspace(id).Exists() {
			number, err := x.Run().LastLaunch(id)
			errs = append(errs, err, Abandon(ctx, x, Request{Lane: i, Number: number}, "the run ended without it"))
		}
	}
	return errors.Join(errs...)
}
