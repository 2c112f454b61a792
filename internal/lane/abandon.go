package lane

import (
	"context"
	"errors"

	"lanes/internal/execution"
	"lanes/internal/process"
	"lanes/internal/record"
)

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
	unsaved := l.step().Started() && (l.state == nil || l.state.SavedAt.IsZero())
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
