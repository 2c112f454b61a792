package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"lanes/internal/backend"
	"lanes/internal/client"
	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/text"
	"lanes/internal/view"
)

const (
	// maxJSONOutput bounds the output of one step under --json, which is built in memory.
	maxJSONOutput = 1 << 20
	followPause   = 200 * time.Millisecond
)

func (a *app) logsCommand() *cobra.Command {
	var follow, raw bool
	command := &cobra.Command{
		Use: "logs [RUN] LANE", Short: "Show what a lane did, or with `verify` the verification (default: of the latest run)",
		Example: "  lanes logs docs -f\n  lanes logs rate-limit-3f2a limiter --raw\n  lanes logs rate-limit-3f2a verify", Args: arguments(0, 2),
		RunE: a.withRunOrLane(func(ctx context.Context, run *client.Run, args []string) error {
			printer := logPrinter{app: a, run: run, raw: raw, printed: map[string]int64{}, stories: map[string]*backend.Story{}, ended: map[string]bool{}}
			pause := followPause
			if run.OnCluster() { // each look is a fetch
				pause *= 10
			}
			for {
				now, err := run.Record(ctx)
				if err == nil && len(args) == 0 {
					args, err = onlyLane(now)
				}
				if err != nil {
					return err
				}
				steps, open, err := run.Steps(now, args[0])
				if err == nil && !a.json {
					err = printer.printLane(now, args[0], steps, !open)
				}
				if err != nil {
					return err
				} else if !follow || !open {
					return a.reportLogs(now, args[0], steps)
				}
				select {
				case <-time.After(pause):
				case <-ctx.Done():
					return context.Cause(ctx)
				}
			}
		}, "verify", "planner", "until"),
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the lane ends")
	command.Flags().BoolVar(&raw, "raw", false, "print an agent's events as they came, and not as steps")
	return command
}

// onlyLane names the lane of a run that has no other.
func onlyLane(run *record.Run) (ids []string, err error) {
	for _, lane := range run.Lanes {
		ids = append(ids, lane.ID)
	}
	if len(ids) != 1 {
		err = client.BadInput(fmt.Errorf("name a lane, as in `lanes logs %s LANE`: %s", run.ID, text.List(append(ids, "verify"), 20)))
	}
	return ids, err
}

// logPrinter prints what is new in the steps each time that it is given them.
type logPrinter struct {
	*app
	run *client.Run
	raw bool
	// These are by file.
	printed map[string]int64
	stories map[string]*backend.Story
	ended   map[string]bool
	// round is the last of a loop's that has been named.
	round   int
	midLine bool
}

// printLane is print that says which round of a loop the steps are of, and first finishes those that have passed since.
func (p *logPrinter) printLane(now *record.Run, lane string, steps []client.Step, final bool) error {
	if now.Loop == nil || lane == "until" {
		return p.print(steps, final)
	}
	for p.round < len(now.Rounds) {
		if p.round == 0 {
			p.round = len(now.Rounds) - 1
		} else {
			earlier := *now
			earlier.Rounds = now.Rounds[:p.round]
			rest, _, err := p.run.Steps(&earlier, lane)
			if err == nil {
				err = p.print(rest, true)
			}
			if err != nil {
				return err
			}
		}
		p.endLine()
		p.say("==> round %d, which is %s", p.round+1, now.Rounds[p.round].ID)
		p.round++
	}
	return p.print(steps, final)
}

// print takes all steps so far. With final, none of them will print more.
func (p *logPrinter) print(steps []client.Step, final bool) error {
	for i, step := range steps {
		output := step.Files[0]
		if _, begun := p.printed[output]; !begun {
			p.endLine()
			p.show().Verbatim("==> [%d] %s: %s", step.Launch, step.Kind, text.Line(step.Command, 200))
			if p.printed[output] = 0; !p.raw {
				p.stories[output] = p.run.Story(step, func(deed backend.Deed) { p.endLine(); p.show().Deed(deed) })
			}
		}
		for _, path := range step.Files {
			if err := p.printRest(path); err != nil {
				return err
			}
			if story := p.stories[path]; story != nil && (step.Exit != nil || final || i < len(steps)-1) {
				story.End()
			}
		}
		if step.Exit != nil && !p.ended[output] {
			p.endLine()
			p.ended[output] = true
			if !step.Exit.Passed() && !p.raw {
				p.say("==> %s", view.EndOf(*step.Exit))
			}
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
	from := p.printed[path]
	if p.printed[path] = size; err != nil || size <= from { // a very long log shrinks when its middle is dropped
		return err
	}
	rest := io.NewSectionReader(file, from, size-from)
	if story := p.stories[path]; story != nil {
		_, err := io.Copy(story, rest)
		return err
	}
	if err := text.Copy(p.out, rest); err != nil {
		return err
	}
	last := make([]byte, 1)
	_, err = file.ReadAt(last, size-1)
	p.midLine = last[0] != '\n'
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
