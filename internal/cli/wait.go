package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/record"
	"lanes/internal/text"
	"lanes/internal/view"
)

func (a *app) waitCommand() *cobra.Command {
	return &cobra.Command{
		Use: "wait [RUN]", Short: "Follow a run (default: the latest) until it ends or needs a person",
		Example: "  lanes wait\n  lanes wait rate-limit-3f2a", Args: arguments(0, 1),
		RunE: a.withRun(func(ctx context.Context, run *client.Run, _ []string) error {
			now, err := a.follow(ctx, run)
			if err != nil {
				return err
			}
			return a.conclude(run, now)
		}),
	}
}

// follow shows the run until the run ends or needs a person.
func (a *app) follow(ctx context.Context, run *client.Run) (*record.Run, error) {
	changed, end := a.watch(run)
	now, err := run.Follow(ctx, changed)
	end()
	if ctx.Err() != nil {
		return nil, a.detach(ctx, run)
	}
	return now, err
}

// progress gives a function that tells what has changed since its last call.
func (a *app) progress() func(*record.Run) {
	told, phase, round, trouble := map[string]record.Outcome{}, record.PhaseLanes, 0, ""
	return func(now *record.Run) {
		if now.Ended() || now.Phase == record.PhasePlanning {
			return // the ending says it all
		}
		if now.Trouble != trouble && now.Trouble != "" {
			a.tell("%s", view.Trouble(now.Trouble))
		}
		if trouble = now.Trouble; len(now.Rounds) > round {
			if round = len(now.Rounds); round > 1 {
				a.tell("Round %d: %s", round-1, view.RoundLine(now.Rounds[round-2]))
			}
			a.tell("Round %d begins.", round)
			clear(told)
		}
		for _, lane := range now.Lanes {
			outcome := record.Outcome{Status: lane.Status, Reason: lane.Reason}
			if lane.Status != record.LanePending && told[lane.ID] != outcome {
				told[lane.ID] = outcome
				a.tell("%s: %s", lane.ID, text.Line(view.StatusOf(lane.Outcome)+" "+lane.Detail, 200))
			}
		}
		if now.Phase != phase && now.Phase == record.PhaseVerification && now.Loop == nil {
			a.tell("Merging and verifying.")
		} else if now.Phase != phase && now.Phase == record.PhaseLanding {
			a.tell("Landing.")
		}
		phase = now.Phase
	}
}

// detach is the answer to Ctrl-C.
func (a *app) detach(ctx context.Context, run *client.Run) error {
	a.tell("\nDetached: the run goes on. Follow it with `lanes wait %s`, or stop it with `lanes cancel %[1]s`.", run.ID())
	if a.json {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		now, err := run.Record(ctx)
		if err != nil {
			return err
		}
		return a.finish(run, now, exitDetached)
	}
	return exitDetached
}

// conclude prints the record, and gives the exit code that goes with it.
func (a *app) conclude(run *client.Run, now *record.Run) error {
	_, submission, err := run.Submitted()
	if err != nil {
		return err
	}
	code := exitFor(now)
	if submission.Land && now.Ended() && now.Result != nil && !now.Landed() || followUpFailed(now) {
		code = exitOther
	}
	return a.finish(run, now, code)
}

func (a *app) finish(run *client.Run, now *record.Run, code exitCode) error {
	if err := a.report(now, func() { a.say(""); a.showRun(run, now) }); err != nil {
		return err
	}
	return code
}
