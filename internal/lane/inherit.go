package lane

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"lanes/internal/git"
	"lanes/internal/recall"
	"lanes/internal/record"
	"lanes/internal/store"
)

// Rejection is why a lane that had passed its own checks is run again.
type Rejection struct {
	Reason record.Reason `json:"reason"`
	// Reviewers are those that failed it.
	Reviewers []int `json:"reviewers,omitempty"`
}

// reject puts on the record of the launch before why it was not kept.
func (l *launch) reject(previous *store.Launch) error {
	rejection := l.request.Rejection
	if rejection == nil || previous == nil || previous.Status != record.LaneSuccess || l.task.Role.Reviews { // a verdict stays one on the commit that it was for
		return nil
	}
	previous.Outcome = record.Failure(rejection.Reason, "work that it builds on was redone")
	for _, reviewer := range rejection.Reviewers {
		review, err := l.x.WorkOf(reviewer)
		if err != nil {
			return err
		}
		id := l.x.Plan.Tasks[reviewer].ID
		previous.Detail = fmt.Sprintf("its reviewer %s did not pass it", id)
		previous.Objections = append(previous.Objections, id+": "+review.Work.Summary)
		if review.Work.Report != nil {
			previous.Objections = append(previous.Objections, review.Work.Report.Details()...)
		}
	}
	merge, err := l.x.Store.Merge()
	if err != nil {
		return err
	}
	if merge != nil && rejection.Reason != record.Dependency && merge.LeftOut[l.request.Lane].Reason == rejection.Reason {
		out := merge.LeftOut[l.request.Lane]
		if previous.Outcome = out.Outcome; out.Check != nil {
			previous.Work.Checks = append(slices.Clone(previous.Work.Checks), *out.Check)
		}
	}
	return errors.Join(l.x.Run().PutLaunch(l.task.ID, previous), l.x.Warden.Note(l.task.ID, *previous))
}

// followUp gives what the user has asked of the lane in this execution, or nil.
func (l *launch) followUp() *store.FollowUp {
	if asked := l.x.Submission.FollowUp; asked != nil && asked.Lane == l.request.Lane {
		return asked
	}
	return nil
}

// isOwn reports whether a launch is one of this execution.
func (l *launch) isOwn(other *store.Launch) bool {
	return other != nil && other.Number > l.x.Submission.Lanes[l.request.Lane].Launches
}

// inherit gives a new launch the files and the session that it goes on from. A
// command gets neither, since it cannot know what it had done, and a retry starts from the base.
func (l *launch) inherit(ctx context.Context, previous, state *store.Launch) error {
	switch {
	case l.task.IsCommand():
		return nil
	case previous == nil && l.x.Run().RoundNumber() > 1: // each round has workspaces of its own, and so no session to resume
		state.Context = new(recall.Decide(recall.Facts{Mode: l.x.Submission.ContextMode, Chosen: l.task.Context, Isolated: l.task.Role.Reviews}))
		return nil
	case previous == nil || !l.isOwn(previous) && l.followUp() == nil && l.request.Rejection == nil:
		return nil
	case previous.Attempt == state.Attempt:
		return l.resume(ctx, previous, state)
	}
	return l.tryAgain(ctx, previous, state)
}

func keepSession(previous, state *store.Launch) {
	state.Session, state.Earlier = previous.Session, previous.Earlier.Plus(previous.Usage)
}

// resume goes on with the attempt of the launch before, in its very workspace if that is still there.
func (l *launch) resume(ctx context.Context, previous, state *store.Launch) error {
	keepSession(previous, state)
	state.Context, state.Malformed = previous.Context, previous.Malformed
	if previous.Status == record.LaunchLimited {
		state.Limits = previous.Limits
	}
	if previous.SetUp && l.workspace.Holds(previous.Generation) {
		state.Resumes, state.SetUp, state.Generation, state.Baseline = true, true, previous.Generation, previous.Baseline
		return nil
	}
	return l.carryOver(ctx, previous, state)
}

func (l *launch) tryAgain(ctx context.Context, previous, state *store.Launch) error {
	facts, asked, first := previous.Facts(l.task, l.x.Submission.ContextMode), l.followUp(), !l.isOwn(previous)
	if asked != nil && first {
		facts = asked.Amend(facts)
	}
	if state.Context = new(recall.Decide(facts)); state.Context.Used == recall.Current {
		keepSession(previous, state)
	}
	switch {
	case !l.task.Writes(), state.Context.Used == recall.Clean && asked == nil: // a follow-up is more of the same work, whatever the agent remembers of it
		return nil
	case first && asked == nil: // it is redone for another lane's follow-up
		return l.carryOverKept(ctx, state)
	}
	if err := l.carryOver(ctx, previous, state); err != nil || state.Baseline.Commit != state.Start || !first || !asked.AllOrNothing {
		return err
	}
	return l.carryOverKept(ctx, state)
}

// carryOverKept has the launch go on from the lane's verified work, whatever failed follow-ups have left since.
func (l *launch) carryOverKept(ctx context.Context, state *store.Launch) error {
	before, err := l.x.Store.Previous()
	if before == nil {
		return err
	}
	kept, err := l.x.Run().Launch(l.task.ID, before.Lane(l.task.ID).Launch)
	if kept == nil {
		return err
	}
	return l.carryOver(ctx, kept, state)
}

// carryOver puts the changes of the launch before on the new one's start, unless they conflict with that.
func (l *launch) carryOver(ctx context.Context, previous, state *store.Launch) (err error) {
	if previous.Work.FileCount == 0 || previous.Withheld && previous.Worker != l.x.Worker {
		return nil
	} else if previous.Start == state.Start {
		state.Baseline.Commit = previous.Work.Commit
		return nil
	}
	repo := l.x.Repo
	var tree git.Hash
	if tree, _, err = repo.Pick(ctx, state.Start, previous.Start, previous.Work.Commit); tree == "" {
		return err
	}
	if state.Baseline.Commit, err = repo.Commit(ctx, tree, l.x.LaneStamp(l.request.Lane, previous.SavedAt), state.Start); err != nil {
		return err
	}
	return repo.SetRef(ctx, previous.Keep(l.x.Run().LaunchRef(l.task.ID, state.Number)), state.Baseline.Commit)
}

// earlierAttempt gives the last launch of the attempt before this one, or nil.
func (l *launch) earlierAttempt() (*store.Launch, error) {
	for number := l.state.Number - 1; ; number-- {
		earlier, err := l.x.Run().Launch(l.task.ID, number)
		if earlier == nil || earlier.Attempt < l.state.Attempt {
			return earlier, err
		}
	}
}
