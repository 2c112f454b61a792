package activities

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"lanes/internal/execution"
	"lanes/internal/lane"
	"lanes/internal/process"
	"lanes/internal/remote"
	"lanes/internal/station"
	"lanes/internal/store"
	"lanes/internal/text"
)

// RemoteTrouble is the type of a failure to reach the git remote. What was done is kept, and the activity can be called again.
const RemoteTrouble = "RemoteTrouble"

// syncInterval is how far the logs of a long step lag behind on other machines.
const syncInterval = 10 * time.Second

// HostQueue is the task queue of one worker on a cluster.
func HostQueue(name string) string { return "lanes-host/" + name }

// Host is a worker that has taken on a lane or a verification.
type Host struct {
	Queue     string        `json:"queue"`
	LoseAfter time.Duration `json:"lose_after"`
}

// Claim keeps a slot on this worker. It is only called on a cluster.
func (a *Activities) Claim(ctx context.Context, held station.Held) (Host, error) {
	if _, err := a.station.Serving(held.Key); err != nil {
		return Host{}, temporal.NewNonRetryableApplicationError(err.Error(), "EngineError", nil)
	}
	if !a.station.Slots.Promise(held) { // it had asked for work before its last slot went
		return Host{}, temporal.NewApplicationErrorWithOptions("the worker is full", "Full", temporal.ApplicationErrorOptions{
			NextRetryDelay: 10 * time.Millisecond, Category: temporal.ApplicationErrorCategoryBenign,
		})
	}
	if held.Name != execution.Verification {
		activity.GetMetricsHandler(ctx).Timer("lanes_queue_wait").Record(time.Since(activity.GetInfo(ctx).ScheduledTime))
	}
	return Host{Queue: HostQueue(a.station.Name), LoseAfter: a.station.LoseAfter}, nil
}

// GiveUp puts on record the lost launches of a lane that gets no further one. It is only called on a cluster.
func (a *Activities) GiveUp(ctx context.Context, input LaunchInput) error {
	return a.with(ctx, input.Key, func(x *execution.Execution) error { return lane.MarkLost(x, input.Launch) })
}

// shared runs a step between taking in what other machines have done and handing on what it has done itself.
func (a *Activities) shared(ctx context.Context, key store.Key, step func() error) error {
	if a.station == nil {
		return step()
	}
	repository, err := a.station.Serving(key)
	if err != nil {
		return temporal.NewNonRetryableApplicationError(err.Error(), "EngineError", nil)
	}
	defer a.visit(key)()
	sync := func(ctx context.Context) error {
		err := repository.Push(ctx, store.Open(a.home, key).Run)
		if x := a.loaded(key); x != nil && err == nil {
			err = x.Refresh()
		}
		return err
	}
	if err := sync(ctx); err != nil {
		return troubled(ctx, err)
	}
	stop := every(ctx, syncInterval, func(ctx context.Context) { _ = sync(ctx) }) // the last one says if it fails
	err = step()
	if stop(); ctx.Err() != nil { // it may have been given up, so what it has done waits for Sweep
		return err
	}
	if syncErr := sync(ctx); err == nil && syncErr != nil {
		return troubled(ctx, syncErr)
	}
	return err
}

func troubled(ctx context.Context, err error) error {
	if _, isRemote := errors.AsType[remote.Error](err); !isRemote || ctx.Err() != nil {
		return err
	}
	activity.GetLogger(ctx).Warn("the git remote failed", "error", err.Error())
	return temporal.NewNonRetryableApplicationError(text.Line(err.Error(), 500), RemoteTrouble, nil)
}

// visit keeps the execution loaded until leave is called. Another worker may change or end it at any other time.
func (a *Activities) visit(key store.Key) (leave func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.visits[key]++
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.visits[key]--; a.visits[key] == 0 {
			delete(a.visits, key)
			delete(a.open, key)
		}
	}
}

// occupy takes a slot for a step that starts processes. With more, leave keeps it for a moment.
func (a *Activities) occupy(held station.Held) (leave func(finished, more bool), err error) {
	if a.station == nil {
		return func(bool, bool) {}, nil
	}
	free := a.station.Slots.Take(held)
	return func(finished, more bool) {
		if finished {
			_ = a.station.Let(held) // else Sweep does
		}
		free(more)
	}, a.station.Hold(held)
}

// Sweep winds up what this worker still has of work that has gone on without it.
func Sweep(ctx context.Context, a *Activities) error {
	return a.sweepAll(ctx, func(held station.Held) bool { return !a.station.Slots.Has(held) })
}

// makeWay winds up what an earlier execution has left in the workspace that a step is about to use.
func (a *Activities) makeWay(ctx context.Context, key store.Key, name string) error {
	if a.station == nil {
		return nil
	}
	return a.sweepAll(ctx, func(held station.Held) bool {
		return held.Name == name && held.Key.Repo == key.Repo && held.Key.Run == key.Run && held.Key.Execution < key.Execution
	})
}

func (a *Activities) sweepAll(ctx context.Context, due func(station.Held) bool) error {
	holding, err := a.station.Holding()
	for _, held := range holding {
		if repository, unserved := a.station.Serving(held.Key); unserved == nil && due(held) {
			err = errors.Join(err, a.station.Sweep(held, func() (done bool, err error) {
				done, err = a.sweep(ctx, repository, held)
				return done && due(held), err
			}))
		}
	}
	return err
}

func (a *Activities) sweep(ctx context.Context, repository *station.Repository, held station.Held) (done bool, err error) {
	defer a.visit(held.Key)()
	stored := store.Open(a.home, held.Key)
	if err := repository.Pull(ctx, stored.Run); err != nil {
		return false, err
	}
	if _, err := stored.Submission(); errors.Is(err, fs.ErrNotExist) { // it was dropped, and the pull has ended its processes
		return true, execution.WorkspaceOf(a.pool, stored, held.Name).Release()
	}
	ended, err := stored.Record()
	if err != nil {
		return false, err
	}
	x, err := a.load(held.Key)
	if err != nil {
		return false, err
	}
	err = x.Exclusively(ctx, held.Name, func() (err error) {
		if at, known := x.Plan.Index()[held.Name]; known {
			done, err = lane.Salvage(ctx, x, at, ended != nil)
		} else if done = ended != nil; done {
			err = errors.Join(process.StopAll(ctx, stored.VerificationDir()), x.Workspace(held.Name).Release())
		}
		return err
	})
	if err != nil || !done {
		return false, err
	}
	return true, repository.Push(ctx, stored.Run)
}

// keepRuns is how long a worker keeps its copy of an ended run, which has the whole logs.
const keepRuns = 72 * time.Hour

// Tidy frees what the remotes have too, so that a worker's disk does not grow with every run.
func Tidy(ctx context.Context, a *Activities) (err error) {
	for _, repository := range a.station.Repositories {
		ids, listErr := repository.Store.RunIDs()
		for _, id := range ids {
			run := repository.Store.Run(id)
			if synced, statErr := os.Stat(run.SyncFile()); statErr == nil && time.Since(synced.ModTime()) > keepRuns {
				err = errors.Join(err, repository.Forget(ctx, run, func() bool { return a.isIdle(run) }))
			}
		}
		err = errors.Join(err, listErr, repository.Checkout.Repo.Tidy(ctx))
	}
	return err
}

// isIdle reports whether this worker has no step and no held work of a run or its rounds.
func (a *Activities) isIdle(run store.Run) bool {
	holding, err := a.station.Holding()
	a.mu.Lock()
	keys := slices.Collect(maps.Keys(a.visits))
	a.mu.Unlock()
	for _, held := range holding {
		keys = append(keys, held.Key)
	}
	return err == nil && !slices.ContainsFunc(keys, func(key store.Key) bool { return store.Open(a.home, key).Run.Whole().Dir() == run.Dir() })
}
