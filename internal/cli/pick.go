package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/record"
)

// pick gives the run that the first argument names, or without one the latest.
func pick(ctx context.Context, c *client.Client, args []string) (*client.Run, error) {
	if len(args) == 0 {
		return c.Latest(ctx)
	}
	return c.Pick(ctx, args[0])
}

// withRun is for a command whose first argument is a run. The body gets the others.
func (a *app) withRun(body func(context.Context, *client.Run, []string) error) func(*cobra.Command, []string) error {
	return a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
		run, err := pick(ctx, c, args)
		if err != nil {
			return err
		}
		return body(ctx, run, args[min(1, len(args)):])
	})
}

// withRunOrLane is withRun for which a lone argument may also be a lane of the latest run, or one of the other names.
func (a *app) withRunOrLane(body func(context.Context, *client.Run, []string) error, others ...string) func(*cobra.Command, []string) error {
	return a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
		var latest *record.Run
		if len(args) == 1 && !slices.Contains(c.KnownRuns(ctx), args[0]) {
			if run, err := c.Latest(ctx); err == nil {
				if latest, err = run.Record(ctx); err == nil && (latest.Lane(args[0]) != nil || slices.Contains(others, args[0])) {
					return body(ctx, run, args)
				}
			}
		}
		run, err := pick(ctx, c, args)
		if _, unknown := errors.AsType[client.InputError](err); unknown && latest != nil && len(latest.Lanes) > 0 {
			_, noLane := client.LaneOf(latest, args[0])
			return fmt.Errorf("%w. And %w", err, noLane)
		} else if err != nil {
			return err
		}
		return body(ctx, run, args[min(1, len(args)):])
	})
}
