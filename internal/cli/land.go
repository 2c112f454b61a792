package cli

import (
	"context"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/record"
)

func (a *app) landCommand() *cobra.Command {
	var propose bool
	command := &cobra.Command{
		Use: "land RUN", Short: "Move the branch that the run started from to its verified result",
		Example: "  lanes land rate-limit-3f2a\n  lanes land rate-limit-3f2a --pr", Args: arguments(1, 1),
		RunE: a.withRun(func(ctx context.Context, run *client.Run, _ []string) error {
			if propose {
				return a.propose(ctx, run)
			}
			now, err := a.land(ctx, run)
			if err != nil {
				return err
			}
			if err := a.report(now, func() { a.show().Landing(now) }); err != nil || now.Landed() {
				return err
			}
			return exitOther
		}),
	}
	command.Flags().BoolVar(&propose, "pr", false, "push the result and open a pull request through gh instead, with the run's report as its body")
	return command
}

func (a *app) propose(ctx context.Context, run *client.Run) error {
	ended, pr, err := run.Propose(ctx)
	if err != nil {
		return err
	}
	verb := "Opened a"
	if pr.Updated {
		verb = "Updated the"
	}
	return a.report(struct {
		*record.Run
		PullRequest *client.PullRequest `json:"pull_request"`
	}{ended, pr}, func() {
		a.say("Pushed %s to %s. %s pull request into %s:\n%s", pr.Head, pr.Remote, verb, pr.Base, pr.URL)
	})
}

func (a *app) land(ctx context.Context, run *client.Run) (*record.Run, error) {
	submitted, err := run.Land(ctx)
	if err != nil {
		return nil, err
	}
	return a.follow(ctx, submitted.Run)
}
