package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/plan"
	"lanes/internal/recall"
	"lanes/internal/record"
)

func (a *app) followUpCommand() *cobra.Command {
	var request client.FollowUpRequest
	var flags dispatchFlags
	command := &cobra.Command{
		Use: "followup RUN LANE TEXT", Short: "Give a finished lane's agent more to do, under the same scope and checks",
		Example: `  lanes followup rate-limit-3f2a limiter "Make the burst size configurable."`, Args: arguments(3, 3),
		RunE: a.withRun(func(ctx context.Context, run *client.Run, args []string) error {
			request.Lane, request.Text, request.Land, request.Yes = args[0], args[1], flags.land, flags.yes
			advice, err := run.Advise(ctx, request)
			if err != nil {
				return err
			}
			if advice != nil && advice.Disposition == recall.KeptCurrent && a.interactive() {
				switch a.ask(ctx, fmt.Sprintf("Hand %s over to a new session, since %s?", request.Lane, advice.Reason)) {
				case yes:
					request.Context = plan.ContextHandoff
				case noAnswer:
					return exitOther
				case no, edit:
				}
			}
			submitted, err := run.FollowUp(ctx, request)
			if err != nil {
				return err
			}
			return a.seeThrough(ctx, submitted, flags)
		}),
	}
	flags.addToApproved(command)
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "approve without asking, if a policy wants a new approval")
	command.Flags().StringVar((*string)(&request.Context), "context", string(plan.ContextAuto), "what the agent remembers: `auto`, current, handoff or clean")
	return command
}

// followUpFailed reports whether the run's last execution was a follow-up that was not kept.
func followUpFailed(run *record.Run) bool {
	return run.Ended() && slices.ContainsFunc(run.FollowUps, func(f record.FollowUp) bool { return f.Execution == run.Execution && !f.Kept })
}
