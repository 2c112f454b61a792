package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"lanes/activities"
	"lanes/internal/record"
)

// LoopInput starts a loop, or takes it on after a round.
type LoopInput struct {
	RunInput
	// Receipt is for the Temporal UI, which forgets a workflow's details when it continues as new.
	Receipt string `json:"receipt,omitempty"`
	// Carried is nil at the start.
	Carried *Carried `json:"carried,omitempty"`
}

// Carried is all that a loop keeps from one round to the next.
type Carried struct {
	Progress record.Progress            `json:"progress"`
	Plan     activities.PreflightResult `json:"plan"`
}

// Loop runs rounds, each a Run of its own, until a rule stops it. It continues
// as new after each, so its history has the same size at any round.
func Loop(ctx workflow.Context, input LoopInput) error {
	r, ctx, err := newRun(ctx, input.RunInput)
	if err != nil {
		return err
	}
	r.progress.Loop = &record.LoopProgress{}
	if carried := input.Carried; carried != nil {
		r.progress, r.receipt = carried.Progress, input.Receipt
		r.takePlan(carried.Plan)
		r.showLanes(ctx)
	}
	goesOn, err := r.takeTurn(ctx, input.Carried == nil)
	if goesOn {
		// A signal that has come is acted on, or it would be lost with this history.
		cancels, decisions := workflow.GetSignalChannel(ctx, CancelSignal), workflow.GetSignalChannel(ctx, AuthorizeSignal)
		err = workflow.Await(ctx, func() bool { return cancels.Len() == 0 && decisions.Len() == 0 && !r.progress.Checking })
	}
	if goesOn && err == nil && r.progress.CutShort == "" {
		return workflow.NewContinueAsNewError(ctx, Loop, LoopInput{RunInput: r.input, Receipt: input.Receipt, Carried: &Carried{Progress: r.progress, Plan: r.plan}})
	}
	if err == nil && r.progress.Authorized {
		err = r.land(ctx)
	}
	return r.finish(ctx, err)
}

// takeTurn runs one round, and reports whether another is to follow.
func (r *run) takeTurn(ctx workflow.Context, first bool) (goesOn bool, err error) {
	if first {
		if err := r.preflight(ctx); err != nil {
			return false, err
		}
		if authorized, err := r.awaitAuthorization(ctx); !authorized {
			return false, err
		}
		r.startClock(ctx)
		if goesOn, err := r.endRound(ctx); !goesOn {
			return false, err
		}
	} else if err := r.pause(ctx); err != nil || r.progress.CutShort != "" {
		return false, err
	}
	if ran, err := r.runRound(ctx); !ran {
		return false, err
	}
	return r.endRound(ctx)
}

func (r *run) pause(ctx workflow.Context) error {
	wait := r.plan.Every
	if r.plan.TimeBudget > 0 {
		wait = min(wait, r.timeLeft(ctx))
	}
	if wait <= 0 {
		return nil
	}
	looping := r.progress.Loop
	looping.NextAt = workflow.Now(ctx).Add(wait).UTC()
	options := workflow.AwaitOptions{Timeout: wait, TimerOptions: workflow.TimerOptions{Summary: "pause before the next round"}}
	_, err := workflow.AwaitWithOptions(ctx, options, func() bool { return r.progress.CutShort != "" })
	*looping = record.LoopProgress{Round: looping.Round, HasResult: looping.HasResult}
	return err
}

func (r *run) runRound(ctx workflow.Context) (ran bool, err error) {
	looping := r.progress.Loop
	r.progress.Phase = record.PhaseLanes
	input := activities.RoundInput{Key: r.input.Key, Round: looping.Round + 1, Since: r.progress.Since}
	var round activities.Round
	if err := r.anywhere.call(ctx, fmt.Sprint("begin round ", input.Round), act.BeginRound, input, &round); err != nil {
		return false, err
	}
	if round.Halt != "" {
		r.halt(ctx, round.Halt)
		looping.StoppedBy = record.StopRule(round.Halt)
		return false, nil
	}
	if looping.Round++; round.Ended {
		return true, nil
	}
	options := workflow.ChildWorkflowOptions{
		WorkflowID: RunID(round.Key), StaticSummary: fmt.Sprint("Round ", looping.Round), WorkflowTaskTimeout: workflow.GetInfo(ctx).WorkflowTaskTimeout,
		TypedSearchAttributes: r.input.Attributes(round.Key, ""),
	}
	r.round = workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), Run, RunInput{
		Key: round.Key, Digest: round.Digest, Approved: round.Approved, Plans: round.Plans, Signed: r.input.Signed,
		Cluster: r.input.Cluster, Repository: r.input.Repository, Cancelled: r.progress.CutShort != "",
	})
	looping.Open = r.round.GetChildWorkflowExecution().Get(ctx, nil) == nil
	r.showLanes(ctx)
	err = r.round.Get(ctx, nil)
	if looping.Open, r.round = false, nil; err != nil && !activities.IsOutcome(err) {
		lost := record.Progress{Phase: record.PhaseEnded, Authorized: true, Fault: "Its workflow was ended from outside."}
		return true, r.anywhere.call(ctx, "wind up the round", act.Finish, activities.FinishInput{Key: round.Key, Progress: lost}, nil)
	}
	return true, nil
}

func (r *run) endRound(ctx workflow.Context) (goesOn bool, err error) {
	looping := r.progress.Loop
	r.progress.Phase = record.PhaseVerification
	input := activities.RoundInput{Key: r.input.Key, Round: looping.Round, Cancelled: r.progress.CutShort != ""}
	var result activities.RoundResult
	if err := r.verify(ctx, "check the condition", act.EndRound, input, &result); err != nil {
		return false, err
	}
	r.progress.Phase, looping.HasResult, looping.StoppedBy = record.PhaseLanes, result.HasResult, result.Stop
	switch status := result.Status; {
	case result.Stop == record.StopUntil || r.progress.CutShort != "":
	case result.Stop == record.StopBudget:
		r.progress.CutShort = record.RunBudgetExhausted
	case result.Stop == record.StopPolicy:
		r.progress.CutShort = record.RunFailed
	case status == record.RunCancelled || status == record.RunDeclined || status == record.RunTimedOut: // what a person does to a round holds for the loop
		r.progress.CutShort, looping.StoppedBy = status, ""
	}
	return looping.StoppedBy == "" && r.progress.CutShort == "", nil
}
