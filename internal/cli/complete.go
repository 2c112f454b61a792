package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lanes/internal/backend"
	"lanes/internal/client"
	"lanes/internal/plan"
	"lanes/internal/settings"
)

// addCompletion has each command complete its flags, and the arguments that its usage line names.
func addCompletion(command *cobra.Command) {
	for _, sub := range command.Commands() {
		addCompletion(sub)
	}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if kind, _ := pflag.UnquoteUsage(flag); kind != "" && !strings.EqualFold(kind, "file") {
			_ = command.RegisterFlagCompletionFunc(flag.Name, func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
				return complete(command, "--"+flag.Name, nil, typed)
			}) // it fails only for a flag that is missing, or has one
		}
	})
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

// complete takes the name of a flag, or that of an argument in a usage line.
func complete(command *cobra.Command, kind string, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	var names []string
	switch kind {
	case "PLAN":
		return []string{"yml", "yaml"}, cobra.ShellCompDirectiveFilterFileExt
	case "REPOSITORY", "--scope", "--verify", "--until", "--check":
		return nil, cobra.ShellCompDirectiveDefault
	case "KEY":
		for _, entry := range settings.Defaults() {
			names = append(names, entry.Key.String())
		}
	case "--backend":
		names = backend.Names()
	case "--context":
		for _, mode := range plan.Contexts {
			names = append(names, string(mode))
		}
	default:
		dir, _ := os.Getwd()
		if c, err := client.New(os.Environ(), dir); err == nil {
			names = namesHere(command, c, kind, args)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
}

// namesHere gives the names that depend on the repository.
func namesHere(command *cobra.Command, c *client.Client, kind string, args []string) []string {
	ctx := command.Context()
	lanesOf := func(run string) []string {
		lanes := c.KnownLanes(ctx, run)
		if command.Name() == "logs" && lanes != nil && !slices.Contains(lanes, "verify") {
			lanes = append(lanes, "verify")
		}
		return lanes
	}
	switch kind {
	case "--role":
		project, _ := c.Project(ctx)
		return project.Roles.Names()
	case "RUN", "--drop":
		runs := c.KnownRuns(ctx)
		if runs != nil && strings.Contains(command.Use, "[RUN] ") { // a lane of the latest run may come first
			return append(runs, lanesOf(c.KnownLatest(ctx))...)
		}
		return runs
	case "LANE":
		return slices.DeleteFunc(lanesOf(args[0]), func(id string) bool { return slices.Contains(args[1:], id) })
	}
	return nil
}
