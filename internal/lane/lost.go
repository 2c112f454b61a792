package lane

import (
	"context"
	"errors"

	"lanes/internal/execution"
	"lanes/internal/process"
)

// Salvage winds up the launches of a lane that this machine had when the run gave it up for lost, or
// ended without it. What they wrote goes under their refs, and into nothing else. It reports
// whether the lane has nothing left here.
func Salvage(ctx context.Context, x *execution.Execution, lane int, ended bool) (done bool, err error) {
	id := x.Plan.Tasks[lane].ID
	last, err := x.Run().LastLaunch(id)
	for number := x.Submission.Lanes[lane].Launches + 1; number <= last && err == nil; number++ {
		if ended || x.Run().IsLost(id, number) {
			err = salvage(ctx, x, Request{Lane: lane, Number: number})
		}
	}
	if ended && err == nil {
		err = x.Workspace(id).Release()
	}
	return err == nil && !x.Workspace(id).Exists(), err
}

func salvage(ctx context.Context, x *execution.Execution, request Request) error {
	l, err := open(x, request)
	if err != nil {
		return err
	}
	if err := process.StopAll(ctx, l.dir); err != nil {
		return err
	}
	if l.state, err = x.Run().LaunchAsStored(l.task.ID, request.Number); l.state == nil || !l.workspace.Holds(l.state.Generation) {
		return err
	}
	if l.state.SavedAt.IsZero() {
		err = l.save(ctx, interrupted)
	}
	if err != nil {
		return err
	}
	return l.workspace.Release()
}

// MarkLost puts on record the launches whose worker was lost.
func MarkLost(x *execution.Execution, request Request) (err error) {
	for _, number := range request.Lost {
		err = errors.Join(err, x.Run().MarkLost(x.Plan.Tasks[request.Lane].ID, number, request.Attempt))
	}
	return err
}

// giveUp is MarkLost, and clears those launches away if this is their worker, come back.
func giveUp(ctx context.Context, x *execution.Execution, request Request) error {
	err := MarkLost(x, request)
	if err == nil && request.Lost != nil {
		_, err = Salvage(ctx, x, request.Lane, false)
	}
	return err
}
