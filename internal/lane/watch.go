package lane

import (
	"context"
	"os"
	"time"

	"lanes/internal/process"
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

// watchAgent gives a channel that closes when the lane is stopped, or when its
// agent's events show that waiting for it is no use.
func (l *launch) watchAgent(ctx context.Context) <-chan struct{} {
	stop, stopping := make(chan struct{}), l.x.Stopping(l.task.ID)
	if l.x.IsStopped(l.task.ID) {
		return stopping
	}
	remains := l.remains(process.Exit{})
	go func() {
		var seen int64
		var overdue <-chan time.Time
		for pause := watchInterval; ; {
			select {
			case <-ctx.Done():
				return
			case <-stopping:
			case <-overdue:
			case <-time.After(pause):
				size := sizeOf(remains.Step.Output()) + sizeOf(remains.Step.Stderr()) // some tell of a limit only in their log
				if size == seen || overdue != nil {
					continue
				}
				began := time.Now()
				result, err := l.backend.Read(remains)
				// Each look reads the whole stream, so the longer that gets, the rarer they are.
				seen, pause = size, max(watchInterval, 50*time.Since(began))
				if err == nil && result.Concluded {
					overdue = time.After(exitGrace)
				}
				if err != nil || !result.Doomed {
					continue
				}
			}
			close(stop)
			return
		}
	}()
	return stop
}
