// Package process runs commands as jobs that survive the program that started
// them. A job is a folder, and one or more steps that run in turn until one
// fails. Running it means: start it, or attach if it was started, or read how it
// ended. So each step starts at most once, however often asked.
//
// The folder's lock, which the supervisor holds for life, is the only sign of
// a living job. No pid is stored, so none can be mistaken after a reboot.
package process

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"lanes/internal/process/supervisor"
)

// Spec says what a step runs.
type Spec = supervisor.Spec

// Exit is how a step ended.
type Exit = supervisor.Exit

// The causes of an Exit.
const (
	Exited   = supervisor.Exited
	TimedOut = supervisor.TimedOut
	Idle     = supervisor.Idle
	Stopped  = supervisor.Stopped
	Lost     = supervisor.Lost
)

// Job is the folder of a sequence of supervised commands.
type Job struct{ Dir string }

// Start is what it takes to start a job.
type Start struct {
	// Steps need no Folder.
	Steps []Spec
	Env   Env
}

// Run sees a job of so many steps to its end, and gives the exit of each up to
// the first that did not pass. It calls prepare only if steps have yet to start.
// Closing stop ends the job, or keeps it from starting. If ctx ends first, the
// job goes on and a later Run attaches to it.
func (j Job) Run(ctx context.Context, stop <-chan struct{}, steps int, prepare func() (Start, error)) ([]Exit, error) {
	if err := os.MkdirAll(j.Dir, 0o700); err != nil {
		return nil, err
	}
	var launched <-chan error
	for {
		lock, err := j.awaitLock(ctx, stop)
		if err != nil {
			return nil, err
		}
		exits, ended, err := j.outcome(stop, steps)
		if !ended && err == nil && launched != nil {
			err = <-launched // the supervisor went before it could start a step
		}
		if !ended && err == nil {
			launched, err = j.launch(lock, len(exits), prepare)
		}
		_ = lock.Close()
		if ended || err != nil {
			return exits, err
		}
	}
}

// StopAll ends every job under dir that still runs, and returns when their processes are gone.
func StopAll(ctx context.Context, dir string) error {
	jobs, err := Jobs(dir)
	stop := make(chan struct{})
	close(stop)
	for _, job := range jobs {
		_, stopErr := job.Run(ctx, stop, math.MaxInt, nil) // a stopped job is never prepared
		err = errors.Join(err, stopErr)
	}
	return err
}

// outcome reads how far a job has got that no supervisor holds.
func (j Job) outcome(stop <-chan struct{}, steps int) (exits []Exit, ended bool, err error) {
	for i := range steps {
		started, exit, err := supervisor.ReadState(j.Step(i).dir)
		if err != nil {
			return nil, false, err
		}
		if exit == nil {
			exit = &Exit{Cause: Lost, Code: -1}
			if started {
				supervisor.KillOrphans(j.marker())
			}
			select {
			case <-stop:
				exit.Cause = Stopped
			default:
				if !started {
					return exits, false, nil
				}
			}
		}
		if exits = append(exits, *exit); !exit.Passed() {
			break
		}
	}
	return exits, true, nil
}

// awaitLock waits until no supervisor holds the job, and passes a stop on meanwhile.
func (j Job) awaitLock(ctx context.Context, stop <-chan struct{}) (*os.File, error) {
	lock, err := os.Open(j.Dir)
	if err != nil {
		return nil, err
	}
	locked := make(chan error, 1)
	go func() {
		err := error(syscall.EINTR)
		for errors.Is(err, syscall.EINTR) {
			err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
		}
		locked <- err
	}()
	for {
		select {
		case err := <-locked:
			if err != nil {
				return nil, errors.Join(fmt.Errorf("lock %s: %w", j.Dir, err), lock.Close())
			}
			return lock, nil
		case <-stop:
			stop = nil
			j.requestStop()
		case <-ctx.Done():
			go func() { <-locked; _ = lock.Close() }()
			return nil, context.Cause(ctx)
		}
	}
}

// requestStop has no effect on a job whose supervisor is gone: nobody reads the FIFO.
func (j Job) requestStop() {
	if control, err := os.OpenFile(j.path(supervisor.ControlFile), os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
		_, _ = control.Write([]byte{0})
		_ = control.Close()
	}
}

// launch starts a supervisor for the steps from first on. It inherits the lock, so
// that the job is never unheld in between. The channel gives its failure, or nil if it was killed.
func (j Job) launch(lock *os.File, first int, prepare func() (Start, error)) (<-chan error, error) {
	start, err := prepare()
	if err != nil {
		return nil, err
	}
	// Programs disagree on which of two entries with one name holds.
	overridden := map[string]bool{supervisor.MarkerVariable: true}
	for i := range start.Steps {
		start.Steps[i].Folder = j.Step(i).dir
		for _, entry := range start.Steps[i].Env {
			name, _, _ := strings.Cut(entry, "=")
			overridden[name] = true
		}
	}
	if err := syscall.Mkfifo(j.path(supervisor.ControlFile), 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("make a FIFO in %s: %w", j.Dir, err)
	}
	control, err := os.OpenFile(j.path(supervisor.ControlFile), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer control.Close()
	self, err := executable()
	if err != nil {
		return nil, err
	}
	var stderr strings.Builder
	cmd := &exec.Cmd{
		Path: self, Args: []string{supervisor.Name, j.Dir}, Dir: "/", Env: append([]string{}, start.Env.Without(func(name string) bool { return overridden[name] })...),
		Stdin: bytes.NewReader(supervisor.Orders(j.marker(), start.Steps[first:])), Stderr: &stderr,
		ExtraFiles: []*os.File{lock, control}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start a supervisor: %w", err)
	}
	ended := make(chan error, 1)
	go func() {
		if cmd.Wait() != nil && !cmd.ProcessState.Exited() {
			ended <- nil
		} else {
			ended <- fmt.Errorf("the supervisor could not start the command: %s", strings.TrimSpace(stderr.String()))
		}
	}()
	return ended, nil
}

// executable gives this very program, on Linux even after an upgrade has replaced its file.
func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

func (j Job) path(name string) string { return filepath.Join(j.Dir, name) }

func (j Job) marker() string {
	sum := sha256.Sum256([]byte(j.Dir))
	return hex.EncodeToString(sum[:16])
}
