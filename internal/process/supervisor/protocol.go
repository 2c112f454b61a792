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

// The files of a job. A newer engine attaches to the supervisors of an older
// one, so the meaning of these must stay.
const (
	// ControlFile is a FIFO in the job's folder: any byte asks the supervisor to stop.
	ControlFile = "control"

	// These are in the folder of each step.
	StateFile  = "state" // absent before the start, blank while the step runs, then its Exit
	LabelFile  = "label"
	OutputFile = "output"
	StderrFile = "stderr" // only with Spec.SplitStderr
)

// The files that a supervisor inherits, beside its Orders on stdin.
const (
	lockFD    = 3 // the job's folder, locked for as long as the supervisor lives
	controlFD = 4
)

// MarkerVariable carries a job's marker to all its processes. It identifies them once their supervisor is gone.
const MarkerVariable = "LANES_JOB"

// Spec says what one step runs.
type Spec struct {
	// Folder is where the step's files go, and Label says to a reader what it is.
	Folder, Label string

	Argv []string // Argv[0] is an absolute path
	Dir  string
	// Env is added to the supervisor's own environment.
	Env []string
	// Stdin is a file to read, or empty for no input.
	Stdin       string
	SplitStderr bool
	// Durable makes the step's start, output and exit outlast a power cut. One that may simply run again needs none of that.
	Durable     bool
	Timeout     time.Duration
	IdleTimeout time.Duration // zero: none
}

// ordersEnd closes the orders, so that none are followed whose writer died halfway.
const ordersEnd = "end"

// Orders encodes a job as fields that each end in NUL. The package's doc says why it is not JSON.
func Orders(marker string, steps []Spec) (encoded []byte) {
	put := func(fields ...string) {
		for _, field := range fields {
			encoded = append(append(encoded, field...), 0)
		}
	}
	put(marker, strconv.Itoa(len(steps)))
	for _, s := range steps {
		put(s.Folder, s.Label, s.Dir, s.Stdin, strconv.FormatBool(s.SplitStderr), strconv.FormatBool(s.Durable))
		put(strconv.FormatInt(int64(s.Timeout), 10), strconv.FormatInt(int64(s.IdleTimeout), 10), strconv.Itoa(len(s.Argv)))
		put(s.Argv...)
		put(strconv.Itoa(len(s.Env)))
		put(s.Env...)
	}
	put(ordersEnd)
	return encoded
}

func decodeOrders(encoded []byte) (marker string, steps []Spec, err error) {
	text := func() string {
		var field []byte
		field, encoded, _ = bytes.Cut(encoded, []byte{0})
		return string(field)
	}
	number := func() int64 {
		n, _ := strconv.ParseInt(text(), 10, 64) // orders that are cut short lack their end too
		return n
	}
	list := func() (items []string) {
		for range number() {
			items = append(items, text())
		}
		return items
	}
	marker = text()
	for range number() {
		steps = append(steps, Spec{ // Go calls these from left to right
			Folder: text(), Label: text(), Dir: text(), Stdin: text(), SplitStderr: text() == "true", Durable: text() == "true",
			Timeout: time.Duration(number()), IdleTimeout: time.Duration(number()), Argv: list(), Env: list(),
		})
	}
	if text() != ordersEnd {
		return "", nil, errors.New("the job's description is incomplete")
	}
	return marker, steps, nil
}

// Cause is why a step ended.
type Cause string

// The causes.
const (
	Exited   Cause = "exited"
	TimedOut Cause = "timed_out"
	Idle     Cause = "idle"
	Stopped  Cause = "stopped"
	// Lost means that the supervisor died before the step ended, as in a reboot.
	Lost Cause = "lost"
)

// Exit is how a step ended. None of its processes is left by then.
type Exit struct {
	Cause Cause `json:"cause"`
	// Code is the exit code, 128 plus the number of a fatal signal, or -1 if the step never reported one.
	Code    int           `json:"code"`
	Elapsed time.Duration `json:"elapsed"`
}

// Passed reports whether the step ended by itself with exit code 0.
func (e Exit) Passed() bool { return e.Cause == Exited && e.Code == 0 }

func (e Exit) encode() string {
	return string(e.Cause) + " " + strconv.Itoa(e.Code) + " " + e.Elapsed.String()
}

// ReadState tells whether the step in dir was started, and gives its exit once there is one.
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
