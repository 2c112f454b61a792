package lane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"lanes/internal/backend"
	"lanes/internal/execution"
	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/report"
	"lanes/internal/statefile"
	"lanes/internal/store"
	"lanes/internal/text"
)

// spawn starts the launch's process, or attaches to it if it was started, and saves what it wrote.
func (l *launch) spawn(ctx context.Context) error {
	outcome, err := l.setUp(ctx)
	if err == nil && outcome == undecided {
		outcome, err = l.run(ctx)
	}
	if err != nil {
		return err
	}
	if outcome == interrupted && l.request.Final {
		outcome = record.Failure(record.AgentError, fmt.Sprintf("its process was killed from outside %d times", execution.MaxInterruptions))
	}
	return l.save(ctx, outcome)
}

func (l *launch) job() process.Job { return process.Job{Dir: l.path(runFolder)} }

// step is the backend's own process.
func (l *launch) step() process.Step { return l.job().Step(0) }

// run sees the backend's process to its end. It gives undecided if that did its part.
func (l *launch) run(ctx context.Context) (record.Outcome, error) {
	command := l.command()
	command.Kind, command.Text, command.Stdin, command.Invoke = record.StepRun, l.task.Run, l.path(execution.BriefFile), l.invoke
	place := l.place()
	if !l.task.IsCommand() {
		command.Text = l.task.Backend
	}
	if l.backend.Traits().Agent {
		command.IdleTimeout, command.SplitStderr = l.task.IdleTimeout, true
	}
	watching, done := context.WithCancel(ctx)
	defer done()
	place.Stop = l.watch(watching)
	exits, err := l.x.RunJob(ctx, place, l.job(), command)
	if errors.Is(err, execution.ErrWorkspaceGone) {
		return interrupted, nil
	} else if err != nil {
		return undecided, err
	}
	result, err := l.backend.Read(l.remains(exits[0]))
	if err != nil {
		return undecided, err
	}
	return l.takeResult(exits[0], result)
}

// takeResult notes what the process has left, and gives how the launch stands.
func (l *launch) takeResult(exit process.Exit, result backend.Result) (_ record.Outcome, err error) {
	if l.task.Role.Plans {
		err = l.judgeDraft(&result)
	}
	if err := cmp.Or(err, l.confirmContext(result.Session)); err != nil {
		return undecided, err
	}
	resumed := l.state.Session != ""
	if result.Session != "" || result.SessionGone {
		l.state.Session = result.Session
	}
	l.state.Usage, l.state.OutputBytes = l.priced(result.Usage), sizeOf(l.step().Output())
	if err := l.takeReport(result.Report); err != nil {
		return undecided, err
	}
	switch outcome := l.outcomeOf(exit, result); {
	case outcome.Status == record.LaneCancelled:
		return outcome, nil
	case result.Metered && l.state.Allowance > 0 && result.Usage.USD != nil:
		return record.Outcome{Status: record.LaunchMetered}, nil
	case resumed && result.SessionGone:
		return interrupted, nil // the next launch begins a new session
	case result.FalseStart && !l.request.Final:
		return interrupted, nil
	case result.Limit != nil && result.Failure != nil:
		return l.park(result.Limit, *result.Failure)
	case outcome.Reason == record.NoReport && result.Malformed != "" && l.state.Malformed == "" && !l.task.IsCommand():
		l.state.Malformed = result.Malformed
		return record.Outcome{Status: record.LaunchMisreported, Detail: outcome.Detail}, nil
	default:
		return outcome, nil
	}
}

func (l *launch) confirmContext(session string) error {
	earlier, err := l.earlierAttempt()
	if l.state.Context != nil {
		l.state.Context = new(l.state.Context.Confirm(cmp.Or(earlier, &store.Launch{}).Session, session))
	}
	return err
}

func (l *launch) remains(exit process.Exit) backend.Remains {
	return backend.Remains{Task: l.task, Step: l.step(), Exit: exit, Earlier: l.state.Earlier, ReportFile: func() ([]byte, error) {
		return l.workspace.ReadScratch(execution.ReportFile, report.MaxBytes)
	}}
}

func (l *launch) invoke() (backend.Invocation, error) {
	traits := l.backend.Traits()
	start := backend.Launch{
		Task: l.task, Model: l.x.Manifest.Models[l.task.ID], Env: l.x.Env,
		Confined: l.x.Submission.Sandbox.Active(), Scratch: l.workspace.Scratch(), Resume: l.state.Session, Allowance: l.state.Allowance,
	}
	if traits.Program != "" {
		if start.Program = l.x.Env.LookPath(traits.Program); start.Program == "" {
			return backend.Invocation{}, fmt.Errorf("%s is no longer on PATH; install it with `%s`", traits.Program, traits.Install)
		}
	}
	err := l.workspace.WriteScratch(execution.ReportFile, nil) // one from setup is not the lane's
	if err == nil && !l.task.IsCommand() {
		start.InstructionsFile, err = l.writeInstructions()
	}
	if err != nil {
		return backend.Invocation{}, err
	}
	return l.backend.Invoke(start)
}

func (l *launch) takeReport(full *report.Report) error {
	if full == nil {
		return nil
	}
	capped, cut := full.Capped(l.x.Submission.MaxWords())
	// A name that is no lane under review leaves it open who is meant, and so the verdict is about all.
	if slices.ContainsFunc(capped.AtFault, func(id string) bool { return !l.reviews(id) }) {
		capped.AtFault = nil
	}
	capped.AtFault = slices.Compact(slices.Sorted(slices.Values(capped.AtFault)))
	work := &l.state.Work
	work.Report, work.ReportCut, work.Summary = &capped, cut, capped.Summary
	if l.task.Role.Reviews {
		work.Verdict, l.state.Verdict = capped.Verdict, capped.Verdict
	}
	if cut {
		return statefile.Write(l.path(FullReportFile), full)
	}
	return nil
}

func (l *launch) reviews(id string) bool {
	return slices.Contains(l.x.Graph.IDs(l.x.Graph.InOrder(l.x.Graph.Nodes[l.request.Lane].Reviews)), id)
}

func (l *launch) outcomeOf(exit process.Exit, result backend.Result) record.Outcome {
	timedOut := func(format string, limit time.Duration) record.Outcome {
		return record.Outcome{Status: record.LaneTimedOut, Reason: record.Timeout, Detail: fmt.Sprintf(format, limit)}
	}
	switch {
	case exit.Cause == process.Stopped && (l.x.IsStopped(l.task.ID) || !result.Concluded && !result.Doomed):
		return l.stopped()
	case result.Concluded || result.Doomed: // its events have said how it went, and it only failed to exit
	case exit.Cause == process.Lost:
		return interrupted
	case exit.Cause == process.TimedOut:
		return timedOut("still running at its timeout of %s", l.task.Timeout)
	case exit.Cause == process.Idle:
		return timedOut("silent for its idle_timeout of %s", l.task.IdleTimeout)
	}
	switch {
	case result.Failure != nil:
		return *result.Failure
	case result.Report.Status != report.Success:
		return record.Failure(record.AgentError, fmt.Sprintf("it reported the status %s: %s", result.Report.Status, text.Line(result.Report.Summary, 300)))
	case l.task.Role.Reviews && result.Report.Verdict == "":
		return record.Failure(record.NoReport, "its report has no verdict")
	}
	return undecided
}
