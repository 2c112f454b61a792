package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"lanes/internal/backend"
	"lanes/internal/process"
	"lanes/internal/text"
)

// Deed prints a step of an agent. Of what a tool gave it shows only the end, where a command says how it went.
func (p Printer) Deed(deed backend.Deed) {
	switch deed.Kind { //nolint:exhaustive // the rest is what the agent said
	case backend.Called:
		p.Verbatim("• %s", strings.ReplaceAll(strings.TrimSpace(deed.Tool+" "+text.Head(deed.Text, 2000)), "\n", "\n    "))
	case backend.Returned:
		p.Verbatim("%s", Indent("  │ ", ending(deed.Text, 3)))
	case backend.Failed:
		p.Verbatim("%s", Indent("  ! ", ending(cmp.Or(deed.Text, "failed"), 10)))
	default:
		p.Say("%s", Indent("  ", deed.Text))
	}
}

// EndOf says how a command ended that did not pass.
func EndOf(exit process.Exit) string {
	took := exit.Elapsed.Round(100 * time.Millisecond)
	switch exit.Cause {
	case process.TimedOut:
		return fmt.Sprintf("timed out after %s", took)
	case process.Idle:
		return fmt.Sprintf("stopped after %s, for having gone silent", took)
	case process.Stopped, process.Lost:
		return fmt.Sprintf("stopped after %s", took)
	case process.Exited:
	}
	return fmt.Sprintf("exit code %d after %s", exit.Code, took)
}

func ending(output string, limit int) string {
	lines := strings.Split(text.LastLines(output, limit), "\n")
	for i := range lines {
		lines[i] = text.Head(lines[i], 300)
	}
	if more := strings.Count(output, "\n") + 1 - len(lines); more > 0 {
		return fmt.Sprintf("… %s before\n%s", text.Count(more, "line"), strings.Join(lines, "\n"))
	}
	return strings.Join(lines, "\n")
}
