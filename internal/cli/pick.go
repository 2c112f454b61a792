package cli

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lanes/internal/client"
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
		if len(args) == 1 && !slices.Contains(c.KnownRuns(ctx), args[0]) {
			if latest, err := c.Latest(ctx); err == nil {
				if now, err := latest.Record(ctx); err == nil && (now.Lane(args[0]) != nil || slices.Contains(others, args[0])) {
					return body(ctx, latest, args)
				}
			}
		}
		run, err := pick(ctx, c, args)
		if err != nil {
			return err
		}
		return body(ctx, run, args[min(1, len(args)):])
	})
}

// addCompletion has each command complete the arguments that its usage line names.
func addCompletion(command *cobra.Command) {
	for _, sub := range command.Commands() {
		addCompletion(sub)
	}
	if command.HasSubCommands() {
		return
	}
	if command.Flags().Lookup("drop") != nil {
		_ = command.RegisterFlagCompletionFunc("drop", func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return complete(command, "RUN", nil, typed)
		}) // it fails only for a flag that is missing
	}
	kinds := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(command.Use))[1:]
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		switch {
		case len(args) < len(kinds):
			return complete(command, strings.TrimSuffix(kinds[len(args)], "..."), args, typed)
		case strings.HasSuffix(command.Use, "LANE...]"):
			return complete(command, "LANE", args, typed)
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

func complete(command *cobra.Command, kind string, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if kind == "PLAN" {
		return []string{"yml", "yaml"}, cobra.ShellCompDirectiveFilterFileExt
	}
	dir, _ := os.Getwd()
	c, err := client.New(os.Environ(), dir)
	switch {
	case err != nil:
	case kind == "RUN":
		names = c.KnownRuns(command.Context())
	case kind == "LANE":
		names = slices.DeleteFunc(c.KnownLanes(command.Context(), args[0]), func(id string) bool { return slices.Contains(args[1:], id) })
		if command.Name() == "logs" && names != nil && !slices.Contains(names, "verify") {
			names = append(names, "verify")
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
}
