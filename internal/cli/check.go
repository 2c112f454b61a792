package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/plan"
	"lanes/internal/view"
)

func planFlags(command *cobra.Command, request *client.PlanRequest) {
	budgetFlags(command, &request.Budget)
	command.Flags().StringArrayVar(&request.Verify, "verify", nil, "`command` to run on the merged result, in place of the plan's (repeatable)")
}

// planArgument keeps an unset shell variable from standing for the default plan.
func planArgument(command *cobra.Command, args []string) error {
	if len(args) == 1 && args[0] == "" {
		return errors.New("the name of the plan is empty")
	}
	return arguments(0, 1)(command, args)
}

func (a *app) checkCommand() *cobra.Command {
	var request client.PlanRequest
	var graph bool
	command := &cobra.Command{
		Use: "check [PLAN]", Short: "Validate a plan and show its lanes, launch order and merge step",
		Example: "  lanes check plan.yml\n  lanes check plan.yml --graph > plan.mmd", Args: planArgument,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			request.File = optional(args)
			resolution, err := c.Check(ctx, request)
			if err != nil {
				return err
			}
			shown := view.OfResolution(resolution)
			if graph {
				drawn := view.Mermaid(shown)
				return a.report(struct {
					view.Plan
					Graph string `json:"graph"`
				}{shown, drawn}, func() { a.show().Print("%s", drawn); printerFor(a.err).Notes(shown.Notes) })
			}
			return a.report(shown, func() { a.show().Plan(shown) })
		}),
	}
	planFlags(command, &request)
	command.Flags().BoolVar(&graph, "graph", false, "draw the plan as a Mermaid flowchart")
	return command
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of a plan, for an editor",
		Example: "  lanes schema > plan.schema.json", Args: arguments(0, 0),
		RunE: a.action(func(context.Context, []string) error {
			a.json = true
			return a.report(plan.Schema(), nil)
		}),
	}
}
