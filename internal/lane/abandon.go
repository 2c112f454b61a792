package lane

import (
	"context"
	"errors"
	"time"

	"lanes/internal/execution"
	"lanes/internal/process"
	"lanes/internal/record"
)

// Abandon winds up a lane that the engine could not see through. It ends its
// processes, and keeps the whole workspace if its work cannot be put under a ref.
func Abandon(ctx context.Context, x *execution.Execution, lane int, fault string) error {
	id := x.Plan.Tasks[lane].ID
	_ = x.Stop(id) // a step that is still at work has to make way; that holds even if it cannot be noted on disk
	return x.Exclusively(ctx, id, func() error {
		number, err := x.Run().LastLaunch(id)
		if err != nil {
			return err
		} else if number == x.Submission.Lanes[lane].Launches { // none of this execution
			return x.Workspace(id).Release()
		}
		l, err := open(x, Request{Lane: lane, Number: number})
		if l == nil {
			return err
		}
		return l.abandon(ctx, fault)
	})
}

func (l *launch) abandon(ctx context.Context, fault string) error {
	err := process.StopAll(ctx, l.dir)
	if err != nil {
		return err
	}
	if l.state != nil && l.state.SavedAt.IsZero() && l.workspace.Exists() {
		if l.save(ctx, record.Failure(record.EngineError, fault)) != nil {
			l.state.SavedAt = time.Time{}
		}
	}
	if l.step().Started() && (l.state == nil || l.state.SavedAt.IsZero()) {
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
func AbandonAll(ctx context.Context, x *execution.Execution) (err error) {
	for lane := range x.Plan.Tasks {
		if x.Workspace(x.Plan.Tasks[lane].ID).Exists() {
			err = errors.Join(err, Abandon(ctx, x, lane, "the run ended without it"))
		}
	}
	return err
}
