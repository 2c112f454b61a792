package execution

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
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
	// Stop, if set, ends its commands in place of the execution's own stop for Name.
	Stop <-chan struct{}
}

// ErrWorkspaceGone says that a workspace was deleted or reset under the commands that needed it.
var ErrWorkspaceGone = errors.New("the workspace was deleted")

// Command is a process to run in a Place.
type Command struct {
	Kind record.StepKind
	// Name is that of a gate.
	Name string
	// Text is the shell command, or for an agent the name of its backend.
	Text string
	// Lane and Attempt are whose command it is.
	Lane    string
	Attempt int
	// Files goes before the names of its brief and report, where lanes share a workspace.
	Files       string
	Timeout     time.Duration
	IdleTimeout time.Duration
	// Stdin is a file to read, if any.
	Stdin       string
	SplitStderr bool
	// Invoke is called just before the start. Without it, Text runs in the shell.
	Invoke func() (backend.Invocation, error)
}

// RunJob sees commands to their end as the steps of one job: it starts that, or
// attaches if it was started. It gives each exit up to the first that did not pass.
func (x *Execution) RunJob(ctx context.Context, place Place, job process.Job, commands ...Command) ([]process.Exit, error) {
	return job.Run(ctx, cmp.Or(place.Stop, x.Stopping(place.Name)), len(commands), func() (process.Start, error) {
		w, sandbox, start := place.Workspace, x.Submission.Sandbox, process.Start{Env: x.Env}
		if !w.Holds(place.Generation) {
			return start, ErrWorkspaceGone
		}
		var rules []confine.Rule
		nests := false
		for _, command := range commands {
			invocation := backend.Invocation{Argv: backend.Shell(command.Text)}
			if command.Invoke != nil {
				var err error
				if invocation, err = command.Invoke(); err != nil {
					return start, err
				}
			}
			rules, nests = append(rules, invocation.Rules...), nests || invocation.Nests
			start.Steps = append(start.Steps, process.Spec{
				Label: string(command.Kind) + " " + command.Text,
				Argv:  invocation.Argv, Dir: w.Dir(), Env: append(x.variables(w, command), invocation.Env...),
				Stdin: command.Stdin, SplitStderr: command.SplitStderr, Timeout: command.Timeout, IdleTimeout: command.IdleTimeout,
				Durable: command.Kind == record.StepRun,
			})
		}
		sandbox.Prepare(rules...)
		wrapper := sandbox.Wrapper(w.Dir(), nests, append(rules, confine.Rules(confine.Writable, w.Dir(), w.Scratch())...)...)
		for i := range start.Steps {
			start.Steps[i].Argv = slices.Concat(wrapper, start.Steps[i].Argv)
		}
		return start, nil
	})
}

// Describe gives what a step of RunJob was.
func Describe(step process.Step) (kind record.StepKind, command string) {
	word, command, _ := strings.Cut(step.Label(), " ")
	return record.StepKind(word), command
}

func (x *Execution) variables(w *workspace.Workspace, command Command) []string {
	return []string{
		"LANES_RUN=" + x.Run().ID,
		"LANES_ROUND=" + strconv.Itoa(max(1, x.Run().RoundNumber())),
		"LANES_LANE=" + command.Lane,
		"LANES_ATTEMPT=" + strconv.Itoa(command.Attempt),
		"LANES_BRIEF=" + filepath.Join(w.Scratch(), command.Files+BriefFile),
		"LANES_REPORT=" + filepath.Join(w.Scratch(), command.Files+ReportFile),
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
	// Altered says that the commands changed tracked files, where that was watched for.
	Altered bool `json:"altered,omitempty"`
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
	return fmt.Sprintf("%s `%s` %s", check.Title(), text.Line(check.Command, 100), how)
}

// RunSequence runs commands in turn, as the job in dir, until one does not pass.
func (x *Execution) RunSequence(ctx context.Context, place Place, dir string, commands []Command) (Sequence, error) {
	const tailBytes, tailLines = 2000, 20
	sequence, job := Sequence{Failed: -1}, process.Job{Dir: dir}
	if len(commands) == 0 {
		return sequence, nil
	}
	exits, err := x.RunJob(ctx, place, job, commands...)
	if err != nil {
		return sequence, err
	}
	for i, exit := range exits {
		tail, _, err := process.Tail(job.Step(i).Output(), tailBytes)
		if err != nil {
			return sequence, err
		}
		sequence.Checks = append(sequence.Checks, record.Check{
			Kind: commands[i].Kind, Name: commands[i].Name, Command: commands[i].Text, ExitCode: exit.Code,
			TimedOut: exit.Cause == process.TimedOut, Tail: text.LastLines(tail, tailLines),
		})
		if !exit.Passed() {
			sequence.Failed, sequence.Exit = i, exit
		}
	}
	// What ran without its files has shown nothing, whether it passed or not.
	if sequence.Exit.Cause != process.Stopped && !place.Workspace.Holds(place.Generation) {
		return sequence, ErrWorkspaceGone
	}
	return sequence, nil
}
