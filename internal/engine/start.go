package engine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"lanes/internal/home"
	"lanes/internal/process"
	"lanes/internal/statefile"
	"lanes/internal/text"
)

// Launcher starts the engine of a home on demand.
type Launcher struct {
	Home home.Home
	Env  process.Env
	// IdleExit is how long the engine stays once it has nothing to do.
	IdleExit time.Duration
}

// Ensure gives the endpoint of the home's engine. It starts one if none runs,
// and replaces one that is older than this program.
func (l Launcher) Ensure(ctx context.Context) (*Endpoint, error) {
	if err := l.Home.CheckFormat(); err != nil {
		return nil, err
	}
	if endpoint, err := l.current(ctx); err != nil || endpoint != nil && !ThisBuild().NewerThan(endpoint.Build) {
		return endpoint, err
	}
	if err := os.MkdirAll(l.Home.Engine(), 0o700); err != nil {
		return nil, err
	}
	// Of many commands that come at once, one starts it and the others find it.
	lock := flock.New(path(l.Home, startLockFile))
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return nil, fmt.Errorf("wait for another command to start the engine: %w", err)
	}
	defer lock.Close()
	// A start can lose the race for a port, or be killed.
	const tries = 4
	var failure error
	for try := 0; ; try++ {
		endpoint, err := l.current(ctx)
		switch {
		case err != nil || endpoint != nil && (try > 0 || !ThisBuild().NewerThan(endpoint.Build)):
			return endpoint, err
		case try == tries:
			return nil, errors.Join(failure, fmt.Errorf("its log is %s", path(l.Home, logFile)))
		case endpoint != nil:
			if _, err := Stop(ctx, l.Home); err != nil {
				return nil, err
			}
		}
		failure = l.spawn(ctx)
	}
}

// current gives the endpoint of the running engine once it is ready, or nil if none runs.
func (l Launcher) current(ctx context.Context) (*Endpoint, error) {
	for {
		pid, running, err := holder(l.Home)
		if !running {
			return nil, err
		}
		if endpoint, err := published(l.Home, pid); endpoint != nil || err != nil {
			return endpoint, err
		}
		if err := pause(ctx); err != nil {
			return nil, fmt.Errorf("the engine (pid %d) does not become ready; `lanes engine stop` ends it: %w", pid, err)
		}
	}
}

// spawn starts an engine in a session of its own and waits for its first line, which says that it is ready.
func (l Launcher) spawn(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	stderr, err := os.OpenFile(path(l.Home, stderrFile), os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer stderr.Close()
	cmd := &exec.Cmd{
		Path: self, Args: []string{self, "engine", "serve", "--idle-exit", l.IdleExit.String()}, Dir: "/", Stderr: stderr,
		// It serves every later shell too, so it gets nothing of this one's: each run brings its own environment.
		Env:         []string{home.Variable + "=" + l.Home.Dir, "PATH=" + l.Env.Get("PATH"), "HOME=" + l.Env.Get("HOME")},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	keepInheritedFiles()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("the engine did not start: %w", err)
	}
	outcome := make(chan error, 2)
	go func() {
		if _, err := bufio.NewReader(stdout).ReadString('\n'); err == nil {
			outcome <- nil
		}
		ended := cmd.Wait()
		said, _, _ := process.Tail(stderr.Name(), 2000)
		outcome <- fmt.Errorf("the engine did not start (%w): %s", ended, text.LastLines(said, 5))
	}()
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// keepInheritedFiles keeps the engine from holding on to a pipe or a lock that this command was given.
func keepInheritedFiles() {
	open, _ := statefile.Names("/dev/fd")
	for _, name := range open {
		if fd, err := strconv.Atoi(name); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
