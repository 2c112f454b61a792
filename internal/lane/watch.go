package lane

import (
	"context"
	"os"
	"time"

	"lanes/internal/backend"
	"lanes/internal/process"
	"lanes/internal/store"
)

const (
	watchInterval = 500 * time.Millisecond
	// exitGrace is how long an agent that has given its result gets to exit by itself.
	exitGrace = 5 * time.Second
)

func sizeOf(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}

// watch gives a channel that closes when the lane is stopped or halted, or when
// its agent's events show that waiting for it is no use.
func (l *launch) watch(ctx context.Context) <-chan struct{} {
	stop, stopping, halting := make(chan struct{}), l.x.Stopping(l.task.ID), l.x.Warden.Halting()
	if l.x.IsStopped(l.task.ID) || l.x.Warden.Halted() != nil {
		close(stop)
		return stop
	}
	useless := make(chan struct{})
	if l.backend.Traits().Agent {
		go l.followAgent(ctx, l.remains(process.Exit{}), *l.state, useless)
	}
	go func() {
		select {
		case <-ctx.Done():
			return
		case <-stopping:
		case <-halting:
		case <-useless:
		}
		close(stop)
	}()
	return stop
}

// followAgent counts the agent's usage as it arrives, and closes useless once its events have said all.
func (l *launch) followAgent(ctx context.Context, remains backend.Remains, state store.Launch, useless chan<- struct{}) {
	var seen int64
	for pause, concluded := watchInterval, false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if concluded {
			break
		}
		state.OutputBytes = sizeOf(remains.Step.Output())
		size := state.OutputBytes + sizeOf(remains.Step.Stderr()) // some tell of a limit only in their log
		if size == seen {
			continue
		}
		began := time.Now()
		result, err := l.backend.Read(remains)
		// Each look reads the whole stream, so the longer that gets, the rarer they are.
		if seen, pause = size, max(watchInterval, 50*time.Since(began)); err != nil {
			continue
		}
		state.Usage = l.priced(result.Usage)
		_ = l.x.Warden.Note(l.task.ID, state) // a halt holds even if it cannot be stored
		if result.Doomed {
			break
		} else if concluded = result.Concluded; concluded {
			pause = exitGrace
		}
	}
	close(useless)
}
