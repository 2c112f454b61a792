// Package activities is where workflows meet the world. Each activity is a thin
// front on a mechanism, and safe to repeat at any point: Temporal runs it again
// after every crash. What they return goes into history, so it is small and
// holds no output, diff or environment.
package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"lanes/internal/execution"
	"lanes/internal/home"
	"lanes/internal/station"
	"lanes/internal/store"
	"lanes/internal/text"
	"lanes/internal/workspace"
)

// HeartbeatTimeout is how long an activity may be silent before Temporal takes its worker for dead.
const HeartbeatTimeout = 15 * time.Second

// Activities holds what the activities share. Its exported methods are the activities.
type Activities struct {
	home home.Home
	pool *workspace.Pool
	// station is nil in the local engine.
	station *station.Station
	// used is when an activity last began, in Unix nanoseconds.
	used *atomic.Int64

	mu     sync.Mutex
	open   map[store.Key]*execution.Execution
	visits map[store.Key]int
}

// New gives the activities for a home, which note in used when they last began.
func New(h home.Home, s *station.Station, used *atomic.Int64) (*Activities, error) {
	pool, err := workspace.Open(h.Workspaces())
	return &Activities{home: h, pool: pool, station: s, used: used, open: map[store.Key]*execution.Execution{}, visits: map[store.Key]int{}}, err
}

// load gives the one Execution that all activities of a key share.
func (a *Activities) load(key store.Key) (*execution.Execution, error) {
	a.used.Store(time.Now().UnixNano())
	a.mu.Lock()
	defer a.mu.Unlock()
	if x := a.open[key]; x != nil {
		return x, nil
	}
	var here *execution.Locality
	if a.station != nil {
		repository, err := a.station.Serving(key)
		if err != nil {
			return nil, err
		}
		here = &repository.Locality
	}
	x, err := execution.Load(a.home, a.pool, key, here)
	if err == nil {
		a.open[key] = x
	}
	return x, err
}

// loaded gives nil unless an activity has loaded the execution.
func (a *Activities) loaded(key store.Key) *execution.Execution {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.open[key]
}

func (a *Activities) forget(key store.Key) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.open, key)
}

// with runs a step on an execution, with heartbeats and a few tries.
func (a *Activities) with(ctx context.Context, key store.Key, step func(*execution.Execution) error) error {
	defer heartbeat(ctx)()
	return a.shared(ctx, key, func() error {
		return persist(ctx, func() error {
			x, err := a.load(key)
			if err != nil {
				return err
			}
			return step(x)
		})
	})
}

// perform is with for a step that needs a lane, or the verification, to itself.
func (a *Activities) perform(ctx context.Context, key store.Key, name string, step func(*execution.Execution) error) error {
	return a.with(ctx, key, func(x *execution.Execution) error {
		if err := a.makeWay(ctx, key, name); err != nil {
			return err
		}
		return x.Exclusively(ctx, name, func() error { return step(x) })
	})
}

// verify is perform for a step that runs checks on merged work.
func (a *Activities) verify(ctx context.Context, key store.Key, step func(*execution.Execution) error) error {
	leave, err := a.occupy(station.Held{Key: key, Name: execution.Verification})
	if err == nil {
		err = a.perform(ctx, key, execution.Verification, step)
	}
	leave(err == nil, false)
	return err
}

// pauses lie between the tries of a step, for faults that pass.
var pauses = []time.Duration{100 * time.Millisecond, time.Second}

// persist tries a step a few times and then fails for good. Temporal's own
// retries are unbounded and kept for crashes, which must use up nothing.
func persist(ctx context.Context, step func() error) error {
	for try := 0; ; try++ {
		err := guarded(ctx, step)
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			activity.GetLogger(ctx).Warn("a step failed", "error", err.Error())
			if try == len(pauses) {
				return temporal.NewNonRetryableApplicationError(text.Line(err.Error(), 500), "EngineError", nil)
			}
		}
		select {
		case <-ctx.Done():
			return temporal.NewApplicationError("the worker is stopping", "Interrupted")
		case <-time.After(pauses[min(try, len(pauses)-1)]):
		}
	}
}

// guarded makes an error of a panic. Temporal would take it for a crash, and retry it for ever.
func guarded(ctx context.Context, step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			activity.GetLogger(ctx).Error("a step panicked", "stack", string(debug.Stack()))
			err = fmt.Errorf("a bug in Lanes, with details in the engine's log: %v", cause)
		}
	}()
	return step()
}

// heartbeat beats on a timer, whatever the step is waiting for, until stop is called.
func heartbeat(ctx context.Context) (stop func()) {
	return every(ctx, cmp.Or(activity.GetInfo(ctx).HeartbeatTimeout, HeartbeatTimeout)/5, func(ctx context.Context) { activity.RecordHeartbeat(ctx) })
}

// every calls tick at an interval, until stop is called.
func every(ctx context.Context, interval time.Duration, tick func(context.Context)) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				tick(ctx)
			case <-stopped:
				return
			}
		}
	}()
	return func() { close(stopped) }
}

// Fault gives the words of an activity's failure, without Temporal's around them.
func Fault(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	}
	return err.Error()
}
