package backend

import (
	"bytes"
	"fmt"

	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/report"
	"lanes/internal/text"
)

// command runs a task's `run` in the shell.
type command struct{}

func (command) Traits() Traits { return Traits{} }

func (command) Invoke(launch Launch) (Invocation, error) {
	return Invocation{Argv: Shell(launch.Task.Run)}, nil
}

func (command) Read(remains Remains) (Result, error) {
	tail, _, err := process.Tail(remains.Step.Output(), 1000)
	if err != nil {
		return Result{}, err
	}
	result := Result{Report: &report.Report{Status: report.Success, Summary: text.LastLines(tail, 10)}}
	written, err := remains.ReportFile()
	result.Answer = written
	if err == nil && len(bytes.TrimSpace(written)) > 0 {
		var own *report.Report
		if own, err = report.Parse(written); err == nil {
			result.Report = own
		}
	}
	switch {
	case !remains.Exit.Passed():
		result.Failure = failure(record.AgentError, withLastLine(fmt.Sprintf("the command exited with code %d", remains.Exit.Code), tail))
		result.Report.Status = report.Failed
	case err != nil:
		result.Failure = failure(record.NoReport, "LANES_REPORT cannot be read: "+text.Line(err.Error(), 300))
		result.Report, result.Malformed = nil, result.Failure.Detail
	case remains.Task.Role.Reviews && result.Report.Verdict == "":
		result.Report.Verdict = report.Pass
	}
	return result, nil
}

func withLastLine(message, output string) string {
	if last := text.Line(text.LastLines(output, 1), 300); last != "" {
		return message + ": " + last
	}
	return message
}
