package cli

import (
	"context"
	"errors"
	"math"

	"github.com/spf13/cobra"

	"lanes/internal/client"
)

func (a *app) runCommand() *cobra.Command {
	var request client.RunRequest
	var flags dispatchFlags
	var command *cobra.Command
	command = &cobra.Command{
		Use: "run [PLAN]", Short: "Run a plan: authorization, lanes, merge and verify",
		Example: "  lanes run plan.yml\n  lanes run plan.yml --yes --land", Args: planArgument,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			request.Plan.File, request.Yes, request.Ask, request.Land = optional(args), flags.yes, flags.ask, flags.land
			if request.ID == "" && command.Flags().Changed("id") {
				return client.BadInput(errors.New("--id is empty"))
			}
			submitted, err := c.Submit(ctx, request)
			if err != nil {
				return err
			}
			if submitted.Attached {
				a.tell("The run %s has this plan on this base already, so nothing starts again; --id NAME makes another.", submitted.ID())
			}
			return a.seeThrough(ctx, submitted, flags)
		}),
	}
	flags.addTo(command)
	planFlags(command, &request.Plan)
	command.Flags().StringVar(&request.ID, "id", "", "`name` of the run (default: from the goal and the digest)")
	command.Flags().BoolVar(&request.Dirty, "dirty", false, "take uncommitted changes in")
	return command
}

func (a *app) retryCommand() *cobra.Command {
	var request client.RetryRequest
	var flags dispatchFlags
	command := &cobra.Command{
		Use: "retry RUN [LANE...]", Short: "Run the lanes that are not a success again, with their dependents",
		Example: "  lanes retry rate-limit-3f2a\n  lanes retry rate-limit-3f2a --plan mended.yml", Args: arguments(1, math.MaxInt),
		RunE: a.withRun(func(ctx context.Context, run *client.Run, lanes []string) error {
			request.Lanes, request.Yes, request.Ask, request.Land = lanes, flags.yes, flags.ask, flags.land
			submitted, err := run.Retry(ctx, request)
			if err != nil {
				return err
			}
			if submitted.Attached {
				a.tell("The run %s has nothing more to start.", submitted.ID())
			}
			return a.seeThrough(ctx, submitted, flags)
		}),
	}
	flags.addTo(command)
	planFlags(command, &request.Plan)
	command.Flags().StringVar(&request.Plan.File, "plan", "", "`file` with an amended plan; its unchanged lanes are kept, and it needs approval")
	return command
}
