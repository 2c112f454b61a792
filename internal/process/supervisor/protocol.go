package supervisor

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"time"
)

// Name is the argv[0] under which the program is a supervisor.
const Name = "lanes-supervisor"

// The files in a job's folder. A newer engine attaches to the supervisors of an
// older one, so the meaning of these must stay.
const (
	ControlFile = "control" // a FIFO: any byte asks the supervisor to stop the job
	StateFile   = "state"   // absent before the start, blank while the job runs, then its Exit
	OutputFile  = "output"
	StderrFile  = "stderr" // only with Spec.SplitStderr
)

// The files that a supervisor inherits, beside its Spec on stdin.
const (
	lockFD    = 3 // the job's folder, locked for as long as the supervisor lives
	controlFD = 4
)

// markerVariable carries Spec.Marker to every process of a job.
const markerVariable = "LANES_JOB"

// Spec says what to run. The environment is the supervisor's own.
type Spec struct {
	Argv []string // Argv[0] is an absolute path
	Dir  string
	// Stdin is a file to read, or empty for no input.
	Stdin       string
	SplitStderr bool
	// Wrapped says that Argv[0] is a sandbox, which would kill its content at once if sent TERM.
	Wrapped     bool
	Timeout     time.Duration
	IdleTimeout time.Duration // zero: none
	// Marker identifies the job's processes once their supervisor is gone.
	Marker string
}

// specEnd closes an encoded Spec, so that one whose writer died halfway is not run.
const specEnd = "\x00end"

// Encode gives the Spec as fields between NULs. The package's doc says why it is not JSON.
func (s Spec) Encode() (encoded []byte) {
	for _, field := range append([]string{
		s.Dir, s.Stdin, s.Marker, strconv.FormatBool(s.SplitStderr), strconv.FormatBool(s.Wrapped), s.Timeout.String(), s.IdleTimeout.String(),
	}, s.Argv...) {
		encoded = append(append(encoded, field...), 0)
	}
	return append(encoded, specEnd...)
}

func decodeSpec(encoded []byte) (Spec, error) {
	encoded, whole := bytes.CutSuffix(encoded, []byte("\x00"+specEnd))
	var f []string
	for field := range bytes.SplitSeq(encoded, []byte{0}) {
		f = append(f, string(field))
	}
	if !whole || len(f) < 8 {
		return Spec{}, errors.New("the job's description is incomplete")
	}
	timeout, timeoutErr := time.ParseDuration(f[5])
	idle, idleErr := time.ParseDuration(f[6])
	return Spec{
		Dir: f[0], Stdin: f[1], Marker: f[2], SplitStderr: f[3] == "true", Wrapped: f[4] == "true", Timeout: timeout, IdleTimeout: idle, Argv: f[7:],
	}, errors.Join(timeoutErr, idleErr)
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

func (e Exit) encode() string {
	return string(e.Cause) + " " + strconv.Itoa(e.Code) + " " + e.Elapsed.String()
}

// ReadState tells whether the job in dir was started, and gives its exit once there is one.
func ReadState(dir string) (started bool, exit *Exit, err error) {
	data, err := os.ReadFile(dir + "/" + StateFile)
	if os.IsNotExist(err) {
		return false, nil, nil
	} else if err != nil {
		return false, nil, err
	}
	if f := bytes.Fields(data); len(f) >= 3 {
		code, codeErr := strconv.Atoi(string(f[1]))
		elapsed, elapsedErr := time.ParseDuration(string(f[2]))
		if codeErr == nil && elapsedErr == nil {
			exit = &Exit{Cause: Cause(f[0]), Code: code, Elapsed: elapsed}
		}
	}
	return true, exit, nil
}
