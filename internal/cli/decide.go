package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/record"
	"lanes/internal/view"
)

func (a *app) decideCommand(choice record.Choice) *cobra.Command {
	var digest string
	var unasked bool
	verb := map[record.Choice]string{record.Approve: "Approve", record.Decline: "Decline"}[choice]
	command := &cobra.Command{
		Use: string(choice) + " RUN [LANE]", Short: verb + " a run that waits for authorization, or the work that a reviewer has left to you",
		Example: fmt.Sprintf("  lanes %s rate-limit-3f2a", choice), Args: arguments(1, 2),
		RunE: a.withRun(func(ctx context.Context, run *client.Run, args []string) error {
			run, now, err := run.Working(ctx)
			if err != nil {
				return err
			}
			confirmed := func(what string) bool {
				return !a.interactive() || unasked || a.ask(ctx, fmt.Sprintf("\n%s %s?", verb, what)) == yes
			}
			if len(args) > 0 || now.Status == record.RunWaiting && !now.AwaitsAuthorization() {
				return a.decideVerdict(ctx, run, now, optional(args), choice, digest, confirmed)
			}
			if now.AwaitsAuthorization() {
				r, err := view.ReceiptOf(run)
				if err != nil {
					return err
				}
				defer a.converse()()
				a.show().Terms(r)
				if !confirmed("the run " + run.ID()) {
					a.say("Nothing is decided: the run still waits.")
					return a.reportWith(now, exitWaiting)
				}
			}
			if now, err = run.Decide(ctx, choice, digest); err != nil {
				return err
			}
			return a.report(now, func() {
				if choice == record.Approve {
					a.say("Approved. Follow it with `lanes wait %s`.", run.WholeID())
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

func (a *app) decideVerdict(ctx context.Context, run *client.Run, now *record.Run, id string, choice record.Choice, digest string, confirmed func(string) bool) error {
	if id == "" {
		return client.BadInput(fmt.Errorf("the run is approved, and it is a reviewer that waits; name it, as in `%s`", view.NextCommands(now)[0]))
	}
	reviewer, err := client.LaneOf(now, id)
	if err != nil {
		return err
	}
	if reviewer.Status == record.LaneWaiting {
		defer a.converse()()
		a.say("%s leaves the verdict to you:\n%s\n`lanes diff %s LANE` shows the work.\nDigest: %s", id, view.Indent("  ", strings.Join(view.ReportOf(*reviewer, true), "\n")), run.ID(), now.Digest)
		if !confirmed("the work that " + id + " reviewed") {
			a.say("Nothing is decided: the lane still waits.")
			return a.reportWith(now, exitWaiting)
		}
	}
	if now, err = run.DecideVerdict(ctx, choice, digest, reviewer); err != nil {
		return err
	}
	return a.report(now, func() { a.say("Recorded. Follow the run with `lanes wait %s`.", run.WholeID()) })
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
			return a.report(now, func() { a.show().Run(now) })
		}),
	}
}
