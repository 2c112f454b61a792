package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/record"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status [RUN]", Short: "Show how a run stands (default: the latest)",
		Example: "  lanes status\n  lanes status rate-limit-3f2a --json", Args: arguments(0, 1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			run, err := pick(ctx, c, args)
			if errors.Is(err, client.ErrNoRuns) {
				return a.report(nil, func() { a.show().Runs(nil) })
			} else if err != nil {
				return err
			}
			now, err := run.Record(ctx)
			if err != nil {
				return err
			}
			return a.report(now, func() { a.showRun(run, now) })
		}),
	}
}

func (a *app) showRun(run *client.Run, now *record.Run) { a.show().RunUntil(now, run.DecideBy(now)) }

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the runs of this repository, the newest first", Example: "  lanes list", Args: arguments(0, 0),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			runs, err := c.List(ctx)
			if err != nil {
				return err
			}
			return a.report(runs, func() { a.show().Runs(runs) })
		}),
	}
}
