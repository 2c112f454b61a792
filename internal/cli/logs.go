package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/text"
)

const (
	// maxJSONOutput bounds the output of one step under --json, which is built in memory.
	maxJSONOutput = 1 << 20
	followPause   = 200 * time.Millisecond
)

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	command := &cobra.Command{
		Use: "logs RUN LANE", Short: "Show the output of a lane's commands, or with `verify` that of the verification",
		Example: "  lanes logs rate-limit-3f2a docs -f\n  lanes logs rate-limit-3f2a verify", Args: arguments(2, 2),
		RunE: a.withRun(func(ctx context.Context, run *client.Run, args []string) error {
			printer := logPrinter{app: a, printed: map[string]int64{}}
			for {
				now, err := run.Record(ctx)
				if err != nil {
					return err
				}
				steps, open, err := run.Steps(now, args[0])
				if err == nil && !a.json {
					err = printer.print(steps)
				}
				if err != nil {
					return err
				} else if !follow || !open {
					return a.reportLogs(now, args[0], steps)
				}
				select {
				case <-time.After(followPause):
				case <-ctx.Done():
					return context.Cause(ctx)
				}
			}
		}),
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the lane ends")
	return command
}

// logPrinter prints what is new in the steps each time that it is given them.
type logPrinter struct {
	*app
	printed map[string]int64 // bytes, by file
	midLine bool
}

func (p *logPrinter) print(steps []client.Step) error {
	for _, step := range steps {
		if _, begun := p.printed[step.Files[0]]; !begun {
			p.endLine()
			p.say("==> [%d] %s: %s", step.Launch, step.Kind, text.Line(step.Command, 200))
			p.printed[step.Files[0]] = 0
		}
		for _, path := range step.Files {
			if err := p.printRest(path); err != nil {
				return err
			}
		}
		if step.Exit != nil {
			p.endLine()
		}
	}
	return nil
}

func (p *logPrinter) endLine() {
	if p.midLine {
		p.say("")
		p.midLine = false
	}
}

func (p *logPrinter) printRest(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil || size <= p.printed[path] { // a very long log shrinks when its middle is dropped
		p.printed[path] = size
		return err
	}
	if err := text.Copy(p.out, io.NewSectionReader(file, p.printed[path], size-p.printed[path])); err != nil {
		return err
	}
	last := make([]byte, 1)
	_, err = file.ReadAt(last, size-1)
	p.printed[path], p.midLine = size, last[0] != '\n'
	return err
}

type stepView struct {
	client.Step
	// ExitCode is null while the command runs, and if a crash cut it short.
	ExitCode *int   `json:"exit_code"`
	Output   string `json:"output"`
	// Cut says that Output is only the end of it.
	Cut bool `json:"cut,omitempty"`
}

func (a *app) reportLogs(now *record.Run, lane string, steps []client.Step) error {
	if len(steps) == 0 {
		a.tell("There are no logs for %s: nothing has run for it, or `lanes gc` has freed them.", lane)
	}
	if !a.json {
		return nil
	}
	views := make([]stepView, len(steps))
	for i, step := range steps {
		views[i].Step = step
		if step.Exit != nil {
			views[i].ExitCode = &step.Exit.Code
		}
		for _, path := range step.Files {
			output, cut, err := process.Tail(path, maxJSONOutput)
			if err != nil {
				return err
			}
			views[i].Output, views[i].Cut = views[i].Output+output, views[i].Cut || cut
		}
	}
	return a.report(struct {
		Run   string     `json:"run"`
		Lane  string     `json:"lane"`
		Steps []stepView `json:"steps"`
	}{now.ID, lane, views}, nil)
}
