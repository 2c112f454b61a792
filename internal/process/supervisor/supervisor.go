// Package supervisor is the small process that runs one job and outlives the
// engine. It holds the job's deadline, keeps its output and exit status in
// files, and ends every process that the job started.
//
// Any program that imports this package is a supervisor when started as Name.
// It takes over during package initialization, before the hundreds of packages
// of the Temporal server have run theirs, which is most of what the program
// costs to start. Go initializes a package as soon as its imports are ready, so
// keep these few: fmt, encoding/json and even strings would each put it behind two hundred others.
package supervisor

import (
	"bytes"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// stopGrace is the time between TERM and KILL for a job that has to stop.
	stopGrace = 4 * time.Second
	// leftoverGrace is the same for what a job left running when it ended.
	leftoverGrace = 500 * time.Millisecond
	// shutdownDoubt is how long a job that was killed from outside stays unrecorded.
	shutdownDoubt = time.Second
	tick          = 250 * time.Millisecond
	stateSize     = 64
)

func init() {
	if len(os.Args) != 2 || os.Args[0] != Name {
		return
	}
	if err := supervise(os.Args[1]); err != nil {
		_, _ = os.Stderr.WriteString(err.Error() + "\n")
		os.Exit(1)
	}
	os.Exit(0)
}

type job struct {
	spec    Spec
	pid     int
	status  chan int      // the exit code of the job's first process
	reaped  chan struct{} // closed when the supervisor has no child left
	spoke   atomic.Bool   // whether there was output since the last tick
	outputs []*output
}

func supervise(dir string) error {
	syscall.CloseOnExec(lockFD)
	syscall.CloseOnExec(controlFD)
	j := &job{status: make(chan int, 1), reaped: make(chan struct{})}
	data, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	if j.spec, err = decodeSpec(data); err != nil {
		return err
	}
	files, err := j.openFiles(dir)
	if err != nil {
		return err
	}
	state, err := markStarted(dir)
	if err != nil {
		return err
	}
	exit := j.run(files)
	for _, o := range j.outputs {
		o.finish()
	}
	if _, err := state.WriteAt([]byte(exit.encode()), 0); err != nil {
		return err
	}
	if err := state.Sync(); err != nil {
		return err
	}
	return syscall.Close(lockFD) // now, since it takes a while for a process of this size to go
}

// markStarted makes sure that the job never starts twice. It also takes the
// space for the exit status now, since the job may fill the disk.
func markStarted(dir string) (*os.File, error) {
	path := dir + "/" + StateFile
	state, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	if _, err = state.Write(append(bytes.Repeat([]byte(" "), stateSize), '\n')); err == nil {
		err = syscall.Fsync(lockFD)
	}
	if err != nil {
		_ = os.Remove(path) // nothing has run, so a later try may
		return nil, err
	}
	return state, nil
}

func (j *job) openFiles(dir string) ([]*os.File, error) {
	input := j.spec.Stdin
	if input == "" {
		input = os.DevNull
	}
	stdin, err := os.Open(input)
	if err != nil {
		return nil, err
	}
	stdout, err := j.capture(dir + "/" + OutputFile)
	stderr := stdout
	if err == nil && j.spec.SplitStderr {
		stderr, err = j.capture(dir + "/" + StderrFile)
	}
	return []*os.File{stdin, stdout, stderr}, err
}

func (j *job) run(files []*os.File) Exit {
	attributes := becomeReaper()
	attributes.Setpgid = true
	process, err := os.StartProcess(j.spec.Argv[0], j.spec.Argv, &os.ProcAttr{
		Dir: j.spec.Dir, Env: append(os.Environ(), markerVariable+"="+j.spec.Marker), Files: files, Sys: attributes,
	})
	if err != nil {
		_, _ = files[2].WriteString(err.Error() + "\n")
	}
	for _, file := range files {
		_ = file.Close()
	}
	if err != nil {
		return Exit{Cause: Exited, Code: 127}
	}
	j.pid = process.Pid
	go j.reap()

	exit := j.watch()
	if exit.Cause == Exited {
		j.endAll(leftoverGrace)
		if killedFromOutside(exit.Code) {
			// A shutdown kills processes one by one. If this is one, the supervisor
			// dies too before it can blame the job, and the job counts as lost.
			time.Sleep(shutdownDoubt)
		}
	} else {
		j.endAll(stopGrace)
	}
	return exit
}

func killedFromOutside(code int) bool {
	signal := syscall.Signal(code - 128)
	return signal == syscall.SIGKILL || signal == syscall.SIGTERM || signal == syscall.SIGHUP
}

// reap waits for every child, adopted ones included.
func (j *job) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case err == syscall.EINTR:
		case err != nil:
			close(j.reaped)
			return
		case pid == j.pid && status.Signaled():
			j.status <- 128 + int(status.Signal())
		case pid == j.pid:
			j.status <- status.ExitStatus()
		}
	}
}

// watch waits until the job's first process exits or has to be stopped. It
// waits on the process and not on its output, which a child may hold open.
func (j *job) watch() Exit {
	stop := make(chan struct{})
	go func() {
		if n, _ := os.NewFile(controlFD, ControlFile).Read(make([]byte, 1)); n > 0 {
			close(stop)
		}
	}()
	var elapsed, silent time.Duration
	ticker := time.NewTicker(tick)
	for last := time.Now(); ; last = time.Now() {
		exit := Exit{Code: -1}
		select {
		case exit.Code = <-j.status:
			exit.Cause = Exited
		case <-stop:
			exit.Cause = Stopped
		case <-ticker.C:
		}
		// Time in which the machine slept or was frozen is not the job's.
		step := min(time.Since(last), 4*tick)
		elapsed, silent = elapsed+step, silent+step
		if j.spoke.Swap(false) {
			silent = 0
		}
		switch {
		case exit.Cause != "":
		case elapsed >= j.spec.Timeout:
			exit.Cause = TimedOut
		case j.spec.IdleTimeout > 0 && silent >= j.spec.IdleTimeout:
			exit.Cause = Idle
		default:
			continue
		}
		exit.Elapsed = elapsed
		return exit
	}
}
