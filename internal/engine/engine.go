// Package engine finds, starts, stops and connects to the engine of a home: the
// background process with the Temporal server and the worker. The server itself
// is in the package below, so that linking this one stays cheap.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"lanes/internal/home"
	"lanes/internal/statefile"
)

// Namespace is the Temporal namespace of all runs.
const Namespace = "default"

// The files in a home's engine folder.
const (
	lockFile      = "lock"
	startLockFile = "start.lock"
	endpointFile  = "endpoint.json"
	keyFile       = "tls.pem"
	databaseFile  = "temporal.db"
	logFile       = "engine.log"
	stderrFile    = "stderr.log"
	tempFolder    = "tmp"
)

// pollInterval paces the waits for what the system gives no event for. They last moments.
const pollInterval = 5 * time.Millisecond

// Endpoint is how to reach a running engine.
type Endpoint struct {
	PID     int    `json:"pid"`
	Address string `json:"address"`
	Build   Build  `json:"build"`
}

// Status is what can be known of an engine without starting or calling it.
type Status struct {
	Running bool   `json:"running"`
	PID     int    `json:"pid,omitempty"`
	Address string `json:"address,omitempty"`
	Log     string `json:"log"`
}

func path(h home.Home, name string) string { return filepath.Join(h.Engine(), name) }

// Inspect tells whether the home's engine runs.
func Inspect(h home.Home) (Status, error) {
	pid, running, err := holder(h)
	status := Status{Running: running, PID: pid, Log: path(h, logFile)}
	if endpoint, _ := published(h, pid); running && endpoint != nil {
		status.Address = endpoint.Address
	}
	return status, err
}

// holder asks the kernel who has the engine's lock. Unlike a pid in a file, that answer is never stale.
func holder(h home.Home) (pid int, held bool, err error) {
	file, err := os.Open(path(h, lockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, err
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_RDLCK}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock); err != nil {
		return 0, false, fmt.Errorf("test the lock %s: %w", file.Name(), err)
	}
	return int(lock.Pid), lock.Type != syscall.F_UNLCK, nil
}

// published gives the endpoint of the engine with that pid, or nil while it is not ready.
func published(h home.Home, pid int) (*Endpoint, error) {
	endpoint, err := statefile.Read[Endpoint](path(h, endpointFile))
	if endpoint == nil || endpoint.PID != pid {
		return nil, err
	}
	return endpoint, nil
}

// Stop ends the home's engine and reports whether one ran. Lanes go on without it.
func Stop(ctx context.Context, h home.Home) (bool, error) {
	const patience = 10 * time.Second
	first, running, err := holder(h)
	if !running {
		return false, err
	}
	if first <= 0 {
		return true, errors.New("the engine runs in another container or on another machine; stop it there")
	}
	_ = syscall.Kill(first, syscall.SIGTERM) // the lock tells whether it worked
	for began := time.Now(); ; {
		if pid, running, err := holder(h); !running || pid != first {
			return true, err
		}
		if time.Since(began) > patience {
			if err := syscall.Kill(first, syscall.SIGKILL); errors.Is(err, syscall.EPERM) {
				return true, fmt.Errorf("stop the engine (pid %d): %w", first, err)
			}
		}
		if err := pause(ctx); err != nil {
			return true, err
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(pollInterval):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
