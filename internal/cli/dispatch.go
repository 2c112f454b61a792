package cli

import (
	"context"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/record"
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
	f.addToApproved(command)
}

// addToApproved adds the flags of work that needs no new approval.
func (f *dispatchFlags) addToApproved(command *cobra.Command) {
	command.Flags().BoolVar(&f.detach, "detach", false, "return once the run is submitted")
	command.Flags().BoolVar(&f.land, "land", false, "move the branch that the run started from to the verified result")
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
