package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/process"
	"lanes/internal/record"
)

func taskFlags(command *cobra.Command, request *client.TaskRequest) {
	flags := command.Flags()
	flags.StringArrayVar(&request.Verify, "verify", nil, "`command` to run on the merged result, in place of the project's (repeatable)")
	flags.StringVar(&request.Backend, "backend", "", "`name` of the agent that plans and works (default: that of your settings)")
	flags.StringArrayVar(&request.Roles, "role", nil, "`role` that the lineup has to have (repeatable)")
	flags.BoolVar(&request.ReadOnly, "read-only", false, "let no lane change a file")
	flags.BoolVar(&request.Solo, "solo", false, "give the whole task to one lane, without a planner")
	flags.StringVar(&request.ID, "id", "", "`name` of the run; a new one plans the task afresh")
	budgetFlags(command, &request.Budget)
	command.MarkFlagsMutuallyExclusive("solo", "role")
}

// taskText takes the task from stdin if the argument is "-".
func (a *app) taskText(argument string) (string, error) {
	if argument != "-" {
		return argument, nil
	}
	text, err := io.ReadAll(io.LimitReader(a.in, 1<<20)) // more than a task may have
	return string(text), client.BadInput(err)
}

func (a *app) doCommand() *cobra.Command {
	var request client.TaskRequest
	var flags dispatchFlags
	command := &cobra.Command{
		Use: "do TASK", Short: "Plan a task that is given as a sentence, run it, and end with the answer",
		Example: `  lanes do "review this branch for security and missing tests"`, Args: arguments(1, 1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) (err error) {
			if request.Text, err = a.taskText(args[0]); err != nil {
				return err
			}
			request.Yes, request.Ask, request.Land = flags.yes, flags.ask, flags.land
			submitted, routed, err := c.SubmitTask(ctx, request)
			switch {
			case err != nil:
				return err
			case submitted == nil:
				return a.reportRouting(routed, "", exitOther)
			case submitted.Attached:
				a.tell("The run %s has this task on this base already, so nothing starts again; --id NAME makes another.", submitted.ID())
			}
			if !flags.detach {
				now, err := a.awaitPlan(ctx, submitted.Run)
				if err != nil {
					return err
				} else if now.Ended() && !now.Approved() {
					return a.conclude(submitted.Run, now)
				}
				if submitted.Waiting = now.AwaitsAuthorization(); submitted.Waiting && flags.yes {
					if submitted, err = submitted.Approve(ctx); err != nil {
						return err
					}
				}
			}
			flags.edit = func(ctx context.Context, run *client.Run) (*client.Submitted, error) {
				return a.editPlan(ctx, run, request)
			}
			return a.seeThrough(ctx, submitted, flags)
		}),
	}
	flags.addTo(command)
	taskFlags(command, &request)
	command.Flags().BoolVar(&request.Dirty, "dirty", false, "take uncommitted changes in for lanes that write")
	return command
}

func (a *app) awaitPlan(ctx context.Context, run *client.Run) (*record.Run, error) {
	changed, end := a.watch(run)
	if isTerminal(a.err) { // elsewhere the receipt is the first output
		a.tell("Planning; `lanes logs %s planner -f` follows that.", run.ID())
		if now, err := run.Record(ctx); err == nil && now.Phase == record.PhasePlanning {
			changed(now)
		}
	}
	now, err := run.AwaitPlan(ctx)
	end()
	if ctx.Err() != nil {
		return nil, a.detach(ctx, run)
	}
	return now, err
}

// editPlan has the user edit the drafted plan until it is valid, or they give up and the draft stands.
func (a *app) editPlan(ctx context.Context, run *client.Run, request client.TaskRequest) (*client.Submitted, error) {
	now, err := run.Record(ctx)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "lanes-plan-*.yml")
	if err != nil {
		return nil, err
	}
	_, err = file.WriteString(now.Routing.Plan)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	for {
		var amended *client.Submitted
		if err = client.BadInput(process.Edit(os.Environ(), file.Name(), a.in, a.prose())); err == nil {
			amended, err = run.Amend(ctx, client.PlanRequest{File: file.Name()}, request.Dirty)
		}
		if err == nil {
			return amended, os.Remove(file.Name())
		} else if _, mendable := errors.AsType[client.InputError](err); !mendable {
			return nil, fmt.Errorf("%w; your edits are in %s", err, file.Name())
		}
		if a.say("%v", err); a.ask(ctx, "Edit it again?") != yes {
			a.say("The draft stands. Your edits are in %s.", file.Name())
			return &client.Submitted{Run: run, Waiting: true}, nil
		}
	}
}

func (a *app) planCommand() *cobra.Command {
	request := client.TaskRequest{PlanOnly: true}
	var output string
	var asHarness bool
	command := &cobra.Command{
		Use: "plan TASK", Short: "Turn a sentence into a plan that you can edit, and launch nothing",
		Example: `  lanes plan "add rate limiting to the API" -o plan.yml`, Args: arguments(1, 1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) (err error) {
			if request.Text, err = a.taskText(args[0]); err != nil {
				return err
			}
			submitted, routed, err := c.SubmitTask(ctx, request)
			if err != nil {
				return err
			}
			if submitted != nil {
				now, err := a.awaitPlan(ctx, submitted.Run)
				if err != nil {
					return err
				} else if now.Routing == nil {
					return a.conclude(submitted.Run, now)
				}
				routed = now.Routing
			}
			if asHarness && routed.Plan != "" {
				return a.writeHarness(ctx, c, routed)
			}
			return a.reportRouting(routed, output, exitSuccess)
		}),
	}
	taskFlags(command, &request)
	command.Flags().StringVarP(&output, "output", "o", "", "`file` to write the plan to")
	command.Flags().BoolVar(&asHarness, "harness", false, "write .coord/plan.yml and a packet for each task under .ai, kept out of git")
	command.MarkFlagsMutuallyExclusive("output", "harness")
	return command
}

// reportRouting prints the plan, or writes it to a file, and tells of the route on stderr.
func (a *app) reportRouting(routed *record.Routing, output string, code exitCode) error {
	if routed.Question != "" {
		code = exitWaiting
	}
	if output != "" && routed.Plan != "" {
		if err := os.WriteFile(output, []byte(routed.Plan), 0o666); err != nil {
			return client.BadInput(fmt.Errorf("%w; the plan is kept, and the same command gives it again at no cost", err))
		}
	}
	route := *routed
	route.Plan = ""
	err := a.report(struct {
		Routing record.Routing `json:"routing"`
		Plan    string         `json:"plan,omitempty"`
	}{route, routed.Plan}, func() {
		if routed.Plan == "" {
			a.show().Route(routed)
			return
		}
		if printerFor(a.err).Route(routed); output == "" {
			_, _ = io.WriteString(a.out, routed.Plan) // YAML spells out control characters by itself
		} else {
			a.say("The plan is in %s. `lanes run %[1]s` runs it.", output)
		}
	})
	if err != nil {
		return err
	}
	return code
}
