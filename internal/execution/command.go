package execution

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"lanes/internal/backend"
	"lanes/internal/confine"
	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/text"
	"lanes/internal/workspace"
)

// The files of a workspace's scratch folder that commands are told about.
const (
	BriefFile  = "brief.md"
	ReportFile = "report.json"
)

// Place is a workspace in which commands run on behalf of a lane or of Verification.
type Place struct {
	Name       string
	Workspace  *workspace.Workspace
	Generation workspace.Generation
}

// ErrWorkspaceGone says that a workspace was deleted or reset under the commands that needed it.
var ErrWorkspaceGone = errors.New("the workspace was deleted")

// Command is a process to run in a Place.
type Command struct {
	Kind record.StepKind
	// Text is the shell command, or for an agent the name of its backend.
	Text string
	// Lane and Attempt are whose command it is.
	Lane        string
	Attempt     int
	Timeout     time.Duration
	IdleTimeout time.Duration
	// Stdin is a file to read, if any.
	Stdin       string
	SplitStderr bool
	// Invoke is called just before the start. Without it, Text runs in the shell.
	Invoke func() (backend.Invocation, error)
}

// RunJob sees a command to its end as the job in dir: it starts it, or attaches if it was started.
func (x *Execution) RunJob(ctx context.Context, place Place, dir string, command Command) (process.Exit, error) {
	return process.Job{Dir: dir}.Run(ctx, x.Stopping(place.Name), func() (process.Start, error) {
		w, sandbox := place.Workspace, x.Submission.Sandbox
		if !w.Holds(place.Generation) {
			return process.Start{}, ErrWorkspaceGone
		}
		invocation := backend.Invocation{Argv: backend.Shell(command.Text)}
		if command.Invoke != nil {
			var err error
			if invocation, err = command.Invoke(); err != nil {
				return process.Start{}, err
			}
		}
		sandbox.Prepare(invocation.Rules...)
		rules := append(confine.Rules(confine.Writable, w.Dir(), w.Scratch()), invocation.Rules...)
		return process.Start{
			Label: process.Label{Kind: string(command.Kind), Command: command.Text},
			Spec: process.Spec{
				Argv: sandbox.Wrap(invocation.Argv, w.Dir(), rules...), Wrapped: sandbox.Active(), Dir: w.Dir(),
				Stdin: command.Stdin, SplitStderr: command.SplitStderr, Timeout: command.Timeout, IdleTimeout: command.IdleTimeout,
			},
			Env: slices.Concat(x.Env, invocation.Env, x.variables(w, command)),
		}, nil
	})
}

func (x *Execution) variables(w *workspace.Workspace, command Command) []string {
	return []string{
		"LANES_RUN=" + x.Run().ID,
		"LANES_LANE=" + command.Lane,
		"LANES_ATTEMPT=" + strconv.Itoa(command.Attempt),
		"LANES_BRIEF=" + filepath.Join(w.Scratch(), BriefFile),
		"LANES_REPORT=" + filepath.Join(w.Scratch(), ReportFile),
		"LANES_PORT=" + strconv.Itoa(w.Port),
		"TMPDIR=" + w.TempDir(),
		"PWD=" + w.Dir(),
	}
}

// Each gives a command for each text, otherwise like the model.
func Each(model Command, kind record.StepKind, texts []string) []Command {
	commands := make([]Command, len(texts))
	for i, command := range texts {
		commands[i] = model
		commands[i].Kind, commands[i].Text = kind, command
	}
	return commands
}

// Sequence is how a list of commands went.
type Sequence struct {
	Checks []record.Check `json:"checks"`
	// Failed is the command that did not pass, by its position, and Exit how it ended. Failed is -1 if all passed.
	Failed int          `json:"failed"`
	Exit   process.Exit `json:"exit"`
}

// Passed reports whether every command exited 0.
func (s Sequence) Passed() bool { return s.Failed < 0 }

// Failure is the check that failed.
func (s Sequence) Failure() *record.Check { return &s.Checks[len(s.Checks)-1] }

// Describe says in a line which command failed, and how.
func (s Sequence) Describe() string {
	check := s.Failure()
	how := fmt.Sprintf("exited with code %d", check.ExitCode)
	if check.TimedOut {
		how = fmt.Sprintf("was still running after %s", s.Exit.Elapsed.Round(time.Second))
	}
	return fmt.Sprintf("%s `%s` %s", check.Kind, text.Line(check.Command, 100), how)
}

// RunSequence runs commands in turn, as jobs under dir, until one does not pass.
func (x *Execution) RunSequence(ctx context.Context, place Place, dir string, commands []Command) (Sequence, error) {
	const tailBytes, tailLines = 2000, 20
	sequence := Sequence{Failed: -1}
	for i, command := range commands {
		job := process.Job{Dir: filepath.Join(dir, fmt.Sprintf("%05d", i+1))}
		exit, err := x.RunJob(ctx, place, job.Dir, command)
		if err != nil {
			return sequence, err
		}
		tail, _, err := process.Tail(job.Output(), tailBytes)
		if err != nil {
			return sequence, err
		}
		sequence.Checks = append(sequence.Checks, record.Check{
			Kind: command.Kind, Command: command.Text, ExitCode: exit.Code,
			TimedOut: exit.Cause == process.TimedOut, Tail: text.LastLines(tail, tailLines),
		})
		if !exit.Passed() {
			sequence.Failed, sequence.Exit = i, exit
			break
		}
	}
	// What ran without its files has shown nothing, whether it passed or not.
	if sequence.Exit.Cause != process.Stopped && !place.Workspace.Holds(place.Generation) {
		return sequence, ErrWorkspaceGone
	}
	return sequence, nil
}
