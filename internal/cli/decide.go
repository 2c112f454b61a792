package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/record"
)

func (a *app) decideCommand(choice record.Choice) *cobra.Command {
	var digest string
	var unasked bool
	verb := map[record.Choice]string{record.Approve: "Approve", record.Decline: "Decline"}[choice]
	command := &cobra.Command{
		Use: string(choice) + " RUN", Short: verb + " a run that waits for authorization",
		Example: fmt.Sprintf("  lanes %s rate-limit-3f2a", choice), Args: arguments(1, 1),
		RunE: a.withRun(func(ctx context.Context, run *client.Run, _ []string) error {
			now, err := run.Record(ctx)
			if err != nil {
				return err
			}
			if now.Status == record.RunWaiting {
				r := receipt{run: run.ID()}
				if r.manifest, r.submission, err = run.Submitted(); err != nil {
					return err
				}
				defer a.converse()()
				a.showTerms(r)
				if a.interactive() && !unasked && a.ask(ctx, fmt.Sprintf("\n%s the run %s?", verb, run.ID())) != yes {
					a.say("Nothing is decided: the run still waits.")
					return a.reportWith(now, exitWaiting)
				}
			}
			if now, err = run.Decide(ctx, choice, digest); err != nil {
				return err
			}
			return a.report(now, func() {
				if choice == record.Approve {
					a.say("Approved. Follow it with `lanes wait %s`.", run.ID())
				} else {
					a.say("Declined. None of this has run, or will.")
				}
			})
		}),
	}
	command.Flags().StringVar(&digest, "digest", "", "decide only if the run has this `digest` (12 characters or more)")
	command.Flags().BoolVarP(&unasked, "yes", "y", false, "do not ask for confirmation on a terminal")
	return command
}

// reportWith prints the record under --json only.
func (a *app) reportWith(now *record.Run, code exitCode) error {
	if err := a.report(now, func() {}); err != nil {
		return err
	}
	return code
}

func (a *app) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use: "cancel RUN [LANE]", Short: "Stop a run or one lane; lanes that had succeeded are still merged and verified",
		Example: "  lanes cancel rate-limit-3f2a\n  lanes cancel rate-limit-3f2a docs", Args: arguments(1, 2),
		RunE: a.withRun(func(ctx context.Context, run *client.Run, args []string) error {
			now, err := run.Cancel(ctx, optional(args), a.progress())
			if err != nil {
				return err
			}
			return a.report(now, func() { a.showRun(now) })
		}),
	}
}
