package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/yamlfile"
)

func (a *app) loopCommand() *cobra.Command {
	var request client.LoopRequest
	var flags dispatchFlags
	command := &cobra.Command{
		Use: "loop [PLAN] --until COMMAND", Short: "Run rounds, each building on the one before, until a command passes",
		Example: `  lanes loop plan.yml --until "go test ./..." --max-rounds 50 --yes` + "\n" +
			`  lanes loop --task "fix the lint warnings" --until "make lint" --scope src --budget-usd 20`,
		Args: arguments(0, 1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			request.Plan.File, request.Yes, request.Ask, request.Land = optional(args), flags.yes, flags.ask, flags.land
			switch {
			case (request.Task == "") == (request.Plan.File == ""):
				return client.BadInput(errors.New("a loop takes either a plan or --task"))
			case request.Task == "" && (request.Scope != nil || request.Checks != nil || request.Backend != ""):
				return client.BadInput(errors.New("--scope, --check and --backend go with --task; a plan has its own"))
			}
			var err error
			if request.Task, err = a.taskText(request.Task); err != nil {
				return err
			} else if request.Task == "" && request.Plan.File == "" {
				return client.BadInput(errors.New("the task on stdin is empty; say what is to be done"))
			}
			submitted, err := c.SubmitLoop(ctx, request)
			if err != nil {
				return err
			}
			if submitted.Attached {
				a.tell("The loop %s is this one on this base already, so nothing starts again; --id NAME makes another.", submitted.ID())
			}
			return a.seeThrough(ctx, submitted, flags)
		}),
	}
	flags.addTo(command)
	planFlags(command, &request.Plan)
	set := command.Flags()
	set.StringVar(&request.Until, "until", "", "`command` that ends the loop by passing on a verified result")
	set.Var(&asInAPlan{read: yamlfile.Count(&request.MaxRounds)}, "max-rounds", "stop after so many `rounds` (default: 10, unless there is a budget)")
	set.Var(&asInAPlan{read: yamlfile.Duration(&request.Every)}, "every", "`duration` to pause between rounds, such as 30m")
	set.StringVar(&request.Task, "task", "", "`text` of a task to plan afresh for each round")
	set.StringArrayVar(&request.Scope, "scope", nil, "`glob` that the rounds of --task may write without asking (repeatable; default: all files)")
	set.StringArrayVar(&request.Checks, "check", nil, "further `command` that they may run as an acceptance without asking (repeatable)")
	set.StringVar(&request.Backend, "backend", "", "`name` of the agent for --task (default: that of your settings)")
	set.StringVar(&request.ID, "id", "", "`name` of the loop (default: from the goal and the digest)")
	set.BoolVar(&request.Dirty, "dirty", false, "take uncommitted changes in")
	return command
}
