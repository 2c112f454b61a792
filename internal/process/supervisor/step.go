package supervisor

import (
	"bytes"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// stopGrace is the time between TERM and KILL for a step that has to stop.
	stopGrace = 4 * time.Second
	// leftoverGrace is the same for what a step left running when it ended.
	leftoverGrace = 500 * time.Millisecond
	// shutdownDoubt is how long a step that was killed from outside stays unrecorded.
	shutdownDoubt = time.Second
	tick          = 250 * time.Millisecond
	stateSize     = 64
)

// step is one command of a job while it runs.
type step struct {
	spec    Spec
	marker  string
	stop    <-chan struct{}
	pid     int
	status  chan int      // the exit code of the step's first process
	reaped  chan struct{} // closed when the supervisor has no child left
	spoke   atomic.Bool   // whether there was output since the last tick
	outputs []*output
}

func (s *step) supervise() (Exit, error) {
	if err := os.MkdirAll(s.spec.Folder, 0o700); err != nil {
		return Exit{}, err
	}
	if err := os.WriteFile(s.spec.Folder+"/"+LabelFile, []byte(s.spec.Label), 0o600); err != nil {
		return Exit{}, err
	}
	files, err := s.openFiles()
	if err != nil {
		return Exit{}, err
	}
	state, err := s.markStarted()
	if err != nil {
		return Exit{}, err
	}
	defer state.Close()
	exit := s.run(files)
	for _, o := range s.outputs {
		o.finish()
	}
	if _, err := state.WriteAt([]byte(exit.encode()), 0); err != nil {
		return Exit{}, err
	}
	return exit, s.sync(state)
}

func (s *step) sync(file *os.File) error {
	if !s.spec.Durable {
		return nil
	}
	return file.Sync()
}

// markStarted makes sure that the step never starts twice. It also takes the
// space for the exit status now, since the step may fill the disk.
func (s *step) markStarted() (*os.File, error) {
	path := s.spec.Folder + "/" + StateFile
	state, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	if _, err = state.Write(append(bytes.Repeat([]byte(" "), stateSize), '\n')); err == nil {
		err = s.sync(state)
	}
	if err != nil {
		_ = os.Remove(path) // nothing has run, so a later try may
		return nil, err
	}
	return state, nil
}

func (s *step) openFiles() ([]*os.File, error) {
	input := s.spec.Stdin
	if input == "" {
		input = os.DevNull
	}
	stdin, err := os.Open(input)
	if err != nil {
		return nil, err
	}
	stdout, err := s.capture(s.spec.Folder + "/" + OutputFile)
	stderr := stdout
	if err == nil && s.spec.SplitStderr {
		stderr, err = s.capture(s.spec.Folder + "/" + StderrFile)
	}
	return []*os.File{stdin, stdout, stderr}, err
}

func (s *step) run(files []*os.File) Exit {
	attributes := becomeReaper()
	attributes.Setpgid = true
	process, err := os.StartProcess(s.spec.Argv[0], s.spec.Argv, &os.ProcAttr{
		Dir: s.spec.Dir, Env: append(append(os.Environ(), s.spec.Env...), MarkerVariable+"="+s.marker), Files: files, Sys: attributes,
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
	s.pid = process.Pid
	go s.reap()

	exit := s.watch()
	if exit.Cause == Exited {
		s.endAll(leftoverGrace)
		if killedFromOutside(exit.Code) {
			// A shutdown kills processes one by one. If this is one, the supervisor
			// dies too before it can blame the step, and the step counts as lost.
			time.Sleep(shutdownDoubt)
		}
	} else {
		s.endAll(stopGrace)
	}
	return exit
}

func killedFromOutside(code int) bool {
	signal := syscall.Signal(code - 128)
	return signal == syscall.SIGKILL || signal == syscall.SIGTERM || signal == syscall.SIGHUP
}

// reap waits for every child, adopted ones included.
func (s *step) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case err == syscall.EINTR:
		case err != nil:
			close(s.reaped)
			return
		case pid == s.pid && status.Signaled():
			s.status <- 128 + int(status.Signal())
		case pid == s.pid:
			s.status <- status.ExitStatus()
		}
	}
}

// watch waits until the step's first process exits or has to be stopped. It
// waits on the process and not on its output, which a child may hold open.
func (s *step) watch() Exit {
	var elapsed, silent time.Duration
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for last := time.Now(); ; last = time.Now() {
		exit := Exit{Code: -1}
		select {
		case exit.Code = <-s.status:
			exit.Cause = Exited
		case <-s.stop:
			exit.Cause = Stopped
		case <-ticker.C:
		}
		// Time in which the machine slept or was frozen is not the step's.
		step := min(time.Since(last), 4*tick)
		elapsed, silent = elapsed+step, silent+step
		if s.spoke.Swap(false) {
			silent = 0
		}
		switch {
		case exit.Cause != "":
		case elapsed >= s.spec.Timeout:
			exit.Cause = TimedOut
		case s.spec.IdleTimeout > 0 && silent >= s.spec.IdleTimeout:
			exit.Cause = Idle
		default:
			continue
		}
		exit.Elapsed = elapsed
		return exit
	}
}
