package cli

import (
	"context"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/view"
)

func planFlags(command *cobra.Command, request *client.PlanRequest) {
	budgetFlags(command, &request.Budget)
	command.Flags().StringArrayVar(&request.Verify, "verify", nil, "`command` to run on the merged result, in place of the plan's (repeatable)")
}

func (a *app) checkCommand() *cobra.Command {
	var request client.PlanRequest
	command := &cobra.Command{
		Use: "check PLAN", Short: "Validate a plan and show its lanes, launch order and merge step",
		Example: "  lanes check plan.yml", Args: arguments(1, 1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			request.File = args[0]
			resolution, err := c.Check(ctx, request)
			if err != nil {
				return err
			}
			shown := view.OfPlan(&resolution.Manifest, nil)
			shown.Notes = append(shown.Notes, resolution.Notes...)
			for _, lack := range resolution.Lacks {
				shown.Notes = append(shown.Notes, "It cannot run here: "+lack.Error())
			}
			return a.report(shown, func() { a.show().Plan(shown) })
		}),
	}
	planFlags(command, &request)
	return command
}
