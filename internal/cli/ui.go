package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/process"
	"lanes/internal/ui"
)

func (a *app) uiCommand() *cobra.Command {
	var onlyPrint, serve bool
	command := &cobra.Command{
		Use: "ui [RUN]", Short: "Open Temporal's Web UI, read-only, on a run (default: the latest)",
		Example: "  lanes ui\n  lanes ui rate-limit --print", Args: arguments(0, 1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			if serve {
				return ui.Serve(ctx, c, a.in)
			}
			address, err := uiAddress(ctx, c, args)
			if err != nil {
				return err
			}
			if !onlyPrint && !process.Browse(os.Environ(), address) {
				a.tell("No browser could be started (BROWSER names one), so open this yourself:")
			}
			return a.report(struct {
				URL string `json:"url"`
			}{address}, func() { a.say("%s", address) })
		}),
	}
	command.Flags().BoolVar(&onlyPrint, "print", false, "only print the address")
	command.Flags().BoolVar(&serve, ui.ServeFlag, false, "")
	command.Flags().Lookup(ui.ServeFlag).Hidden = true
	return command
}

// uiAddress is that of the list of workflows where there is no run to show.
func uiAddress(ctx context.Context, c *client.Client, args []string) (string, error) {
	var workflow *client.Workflow
	run, err := pick(ctx, c, args)
	if err == nil {
		workflow, err = run.Workflow(ctx)
	}
	if err != nil && len(args) > 0 {
		return "", err
	}
	_, namespace, err := c.Temporal(ctx)
	if err != nil {
		return "", err
	}
	site, err := ui.Ensure(ctx, c.Home, os.Environ())
	if err != nil {
		return "", err
	}
	return site.URL(namespace, workflow), nil
}
