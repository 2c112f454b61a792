// Package process runs commands as jobs that survive the program that started
// them. A job is a folder. Running it means: start it, or attach if it was
// started, or read how it ended. So it starts at most once, however often asked.
//
// The folder's lock, which the supervisor holds for life, is the only sign of
// a living job. No pid is stored, so none can be mistaken after a reboot.
package process

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"lanes/internal/process/supervisor"
)

// Spec says what a job runs.
type Spec = supervisor.Spec

// Exit is how a job ended.
type Exit = supervisor.Exit

// The causes of an Exit.
const (
	Exited   = supervisor.Exited
	TimedOut = supervisor.TimedOut
	Idle     = supervisor.Idle
	Stopped  = supervisor.Stopped
	Lost     = supervisor.Lost
)

// Job is the folder of one supervised command.
type Job struct{ Dir string }

// Start is what it takes to start a job.
type Start struct {
	Label Label
	Spec  Spec
	Env   []string
}

// Run sees the job to its end, and calls prepare only if it has yet to start.
// Closing stop ends the job, or keeps it from starting. If ctx ends first, the
// job goes on and a later Run attaches to it.
func (j Job) Run(ctx context.Context, stop <-chan struct{}, prepare func() (Start, error)) (Exit, error) {
	if err := os.MkdirAll(j.Dir, 0o700); err != nil {
		return Exit{}, err
	}
	var launched <-chan error
	for {
		lock, err := j.awaitLock(ctx, stop)
		if err != nil {
			return Exit{}, err
		}
		exit, err := j.outcome(stop)
		if exit == nil && err == nil && launched != nil {
			err = <-launched // the supervisor went before it started the job
		}
		if exit == nil && err == nil {
			launched, err = j.launch(lock, prepare)
		}
		_ = lock.Close()
		if err != nil {
			return Exit{}, err
		} else if exit != nil {
			return *exit, nil
		}
	}
}

// StopAll ends every job under dir that still runs, and returns when their processes are gone.
func StopAll(ctx context.Context, dir string) error {
	jobs, err := Jobs(dir)
	stop := make(chan struct{})
	close(stop)
	for _, job := range jobs {
		_, stopErr := job.Run(ctx, stop, nil) // a stopped job is never prepared
		err = errors.Join(err, stopErr)
	}
	return err
}

// outcome gives the end of a job that no supervisor holds, or nil if it is to be started.
func (j Job) outcome(stop <-chan struct{}) (*Exit, error) {
	started, exit, err := supervisor.ReadState(j.Dir)
	if exit != nil || err != nil {
		return exit, err
	}
	if started {
		supervisor.KillOrphans(j.marker())
	}
	select {
	case <-stop:
		return &Exit{Cause: Stopped, Code: -1}, nil
	default:
	}
	if started {
		return &Exit{Cause: Lost, Code: -1}, nil
	}
	return nil, nil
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

// launch starts a supervisor, which inherits the lock so that the job is never
// unheld in between. The channel gives its failure, or nil if it was killed.
func (j Job) launch(lock *os.File, prepare func() (Start, error)) (<-chan error, error) {
	start, err := prepare()
	if err != nil {
		return nil, err
	}
	start.Spec.Marker = j.marker()
	label, err := json.Marshal(start.Label)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(j.path(labelFile), label, 0o600); err != nil {
		return nil, err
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
		Path: self, Args: []string{supervisor.Name, j.Dir}, Dir: "/", Env: start.Env,
		Stdin: bytes.NewReader(start.Spec.Encode()), Stderr: &stderr,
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
