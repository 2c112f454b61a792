package client

import (
	"context"
	"time"

	"go.temporal.io/api/enums/v1"

	"lanes/internal/engine"
	"lanes/internal/record"
)

// Each look at a run takes time from the engine.
const (
	// firstLook is the wait after a dispatch. A quick run is over before then.
	firstLook  = 600 * time.Millisecond
	minRefresh = 200 * time.Millisecond
)

// Follow calls changed with the record whenever the run has moved, until it has
// ended or needs a person.
func (r *Run) Follow(ctx context.Context, changed func(*record.Run)) (*record.Run, error) {
	enough := func(now *record.Run) bool {
		changed(now)
		return now.Status == record.RunWaiting
	}
	r.patient = true
	if r.dispatched && r.client.remote == nil {
		return r.watch(ctx, firstLook, enough)
	}
	return r.until(ctx, enough)
}

// until is watch that looks at once.
func (r *Run) until(ctx context.Context, enough func(*record.Run) bool) (*record.Run, error) {
	now, err := r.Record(ctx)
	if err != nil || enough(now) || now.Ended() {
		return now, err
	}
	return r.watch(ctx, minRefresh, enough)
}

// watch gives the first record that enough accepts, or the final one. It waits
// on the workflow's history, and so costs nothing while nothing happens.
func (r *Run) watch(ctx context.Context, delay time.Duration, enough func(*record.Run) bool) (*record.Run, error) {
	for {
		now, err := r.execution.Record()
		if now != nil {
			enough(now)
		}
		if now != nil || err != nil {
			return now, err
		}
		err = r.client.call(ctx, func(conn *engine.Connection) (err error) {
			now, err = r.watchOn(ctx, conn, delay, enough)
			return err
		})
		if now != nil || err != nil {
			return now, err
		}
	}
}

// watchOn gives nil once the connection or the workflow is another.
func (r *Run) watchOn(ctx context.Context, conn *engine.Connection, delay time.Duration, enough func(*record.Run) bool) (*record.Run, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	closed, moved := make(chan error, 1), make(chan struct{}, 1)
	go func() { closed <- r.history(ctx, conn, enums.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT, func() {}) }()
	listenTo := func(run *Run) {
		// Whatever ends this ends the wait for the close too.
		_ = run.history(ctx, conn, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT, func() {
			select {
			case moved <- struct{}{}:
			default:
			}
		})
	}
	later := time.AfterFunc(delay, func() { listenTo(r) })
	defer later.Stop()
	var round *Run

	var rested <-chan time.Time
	for listen, over := moved, false; !over; {
		select {
		case <-rested:
			listen = moved
			continue
		case <-listen:
		case err := <-closed:
			if over = true; unlessNotFound(err) != nil {
				return nil, err
			}
		}
		began := time.Now()
		now, err := r.Record(ctx)
		if err != nil || enough(now) || now.Ended() {
			return now, err
		}
		if r.openRound != nil && r.openRound != round {
			round = r.openRound
			go listenTo(round)
		}
		// The larger the run, the longer a look takes and the rarer they get.
		listen, rested = nil, time.After(min(max(minRefresh, 10*time.Since(began)), 2*time.Second))
		over = over || conn.Lost()
	}
	return nil, nil
}

// history calls each for the events that pass the filter, as they come, until the workflow closes.
func (r *Run) history(ctx context.Context, conn *engine.Connection, filter enums.HistoryEventFilterType, each func()) error {
	for events := conn.GetWorkflowHistory(ctx, r.workflowID(), "", true, filter); events.HasNext(); {
		if _, err := events.Next(); err != nil {
			return err
		}
		each()
	}
	return nil
}
