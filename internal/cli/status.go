package cli

import (
	"context"

	"github.com/spf13/cobra"

	"lanes/internal/client"
)

func (a *app) statusCommand() *cobra.Command {
	ofRun := a.withRun(func(ctx context.Context, run *client.Run, _ []string) error {
		now, err := run.Record(ctx)
		if err != nil {
			return err
		}
		return a.report(now, func() { a.show().Run(now) })
	})
	ofLatest := a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
		runs, err := c.List(ctx)
		if err != nil {
			return err
		} else if len(runs) == 0 {
			return a.report(nil, func() { a.show().Runs(nil) })
		}
		return a.report(runs[0], func() { a.show().Run(runs[0]) })
	})
	return &cobra.Command{
		Use: "status [RUN]", Short: "Show how a run stands (default: the latest)",
		Example: "  lanes status\n  lanes status rate-limit-3f2a --json", Args: arguments(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return ofLatest(command, args)
			}
			return ofRun(command, args)
		},
	}
}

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
