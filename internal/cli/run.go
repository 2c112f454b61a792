package cli

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/record"
	"lanes/internal/text"
	"lanes/internal/view"
)

// dispatchFlags are those that the commands which start work share.
type dispatchFlags struct {
	yes, ask, detach, land bool
	// edit is set if the plan can be edited at the question.
	edit func(context.Context, *client.Run) (*client.Submitted, error)
}

func (f *dispatchFlags) addTo(command *cobra.Command) {
	command.Flags().BoolVarP(&f.yes, "yes", "y", false, "approve without asking")
	command.Flags().BoolVar(&f.ask, "ask", false, "wait for approval whatever your settings say")
	command.MarkFlagsMutuallyExclusive("yes", "ask")
	command.Flags().BoolVar(&f.detach, "detach", false, "return once the run is submitted")
	command.Flags().BoolVar(&f.land, "land", false, "move the branch that the run started from to the verified result")
}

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

// seeThrough takes a submitted run from its receipt to its end.
func (a *app) seeThrough(ctx context.Context, submitted *client.Submitted, flags dispatchFlags) error {
	waiting, err := a.authorize(ctx, submitted, flags)
	if err != nil {
		return err
	}
	run := submitted.Run
	var now *record.Run
	if waiting || flags.detach {
		now, err = run.Record(context.WithoutCancel(ctx)) // Ctrl-C at the question leaves the run waiting
	} else {
		now, err = a.follow(ctx, run)
	}
	if err != nil {
		return err
	}
	// For a run that had ended before, only git can tell whether it is still on the branch.
	if flags.land && submitted.Attached && now.Ended() && now.Result != nil {
		if now, err = a.land(ctx, run); err != nil {
			return err
		}
		if !now.Landed() {
			return a.finish(run, now, exitOther)
		}
	}
	return a.conclude(run, now)
}

// authorize prints the receipt and, on a terminal, asks. It reports whether the
// run still waits, and leaves in submitted the execution to go on with.
func (a *app) authorize(ctx context.Context, submitted *client.Submitted, flags dispatchFlags) (waiting bool, err error) {
	if submitted.Attached && !submitted.Waiting {
		return false, nil
	}
	r, err := view.ReceiptOf(submitted.Run)
	if err != nil || r.Submission.Planning != nil {
		return false, err
	}
	if submitted.Waiting {
		defer a.converse()()
	}
	a.show().Routing(r)
	if !submitted.Waiting || !a.interactive() {
		last := r.Statement()
		if submitted.Waiting {
			last = r.Question()
		}
		a.say("%s", last)
		a.show().Notes(r.Notes())
		return submitted.Waiting, nil
	}
	a.say("")
	a.show().Terms(r)
	choice := record.Decline
	choices := []answer{yes, no}
	if flags.edit != nil {
		choices = append(choices, edit)
	}
	switch a.choose(ctx, "\n"+r.Question(), choices...) {
	case edit:
		amended, err := flags.edit(ctx, submitted.Run)
		if err != nil {
			return false, err
		}
		*submitted = *amended
		return a.authorize(ctx, submitted, flags)
	case noAnswer:
		return true, nil
	case yes:
		choice = record.Approve
	case no:
	}
	_, err = submitted.Decide(ctx, choice, r.Submission.Digest)
	return false, err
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
			a.tell("The workers wait, and lose nothing: %s", text.Line(now.Trouble, 1000))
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
