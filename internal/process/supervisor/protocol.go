package supervisor

import (
	"encoding/json"
	"os"
	"time"
)

// Name is the argv[0] under which the program is a supervisor.
const Name = "lanes-supervisor"

// The files in a job's folder. A newer engine attaches to the supervisors of an
// older one, so these and the types below may only grow.
const (
	SpecFile    = "spec.json"
	ControlFile = "control" // a FIFO: any byte asks the supervisor to stop the job
	StateFile   = "state"   // absent before the start, blank while the job runs, then its Exit
	OutputFile  = "output"
	StderrFile  = "stderr" // only with Spec.SplitStderr
)

// The files that a supervisor inherits.
const (
	lockFD    = 3 // the job's folder, locked for as long as the supervisor lives
	controlFD = 4
)

// markerVariable carries Spec.Marker to every process of a job.
const markerVariable = "LANES_JOB"

// Spec says what to run. The environment is not in it: that is the supervisor's
// own, so that it never rests on disk here.
type Spec struct {
	// Kind and Command say what the job is to someone who reads its log.
	Kind    string `json:"kind"`
	Command string `json:"command"`

	Argv []string `json:"argv"` // Argv[0] is an absolute path
	Dir  string   `json:"dir"`
	// Stdin is a file to read, or empty for no input.
	Stdin       string `json:"stdin,omitempty"`
	SplitStderr bool   `json:"split_stderr,omitempty"`
	// Wrapped says that Argv[0] is a sandbox, which would kill its content at once if sent TERM.
	Wrapped     bool          `json:"wrapped,omitempty"`
	Timeout     time.Duration `json:"timeout"`
	IdleTimeout time.Duration `json:"idle_timeout,omitempty"` // zero: none
	// Marker identifies the job's processes once their supervisor is gone.
	Marker string `json:"marker"`
}

// Cause is why a job ended.
type Cause string

// The causes.
const (
	Exited   Cause = "exited"
	TimedOut Cause = "timed_out"
	Idle     Cause = "idle"
	Stopped  Cause = "stopped"
	// Lost means that the supervisor died before the job ended, as in a reboot.
	Lost Cause = "lost"
)

// Exit is how a job ended. None of its processes is left by then.
type Exit struct {
	Cause Cause `json:"cause"`
	// Code is the exit code, 128 plus the number of a fatal signal, or -1 if the job never reported one.
	Code    int           `json:"code"`
	Elapsed time.Duration `json:"elapsed"`
}

// Passed reports whether the job ended by itself with exit code 0.
func (e Exit) Passed() bool { return e.Cause == Exited && e.Code == 0 }

// ReadState tells whether the job in dir was started, and gives its exit once there is one.
func ReadState(dir string) (started bool, exit *Exit, err error) {
	data, err := os.ReadFile(dir + "/" + StateFile)
	if os.IsNotExist(err) {
		return false, nil, nil
	} else if err != nil {
		return false, nil, err
	}
	if json.Unmarshal(data, &exit) != nil {
		exit = nil
	}
	return true, exit, nil
}
