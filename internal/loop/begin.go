// Package loop is what happens between the rounds of a loop: setting up the
// next run, and judging the last. Each step may be repeated.
package loop

import (
	"errors"
	"time"

	"lanes/internal/execution"
	"lanes/internal/store"
)

// Begin stores the run of a round, and gives its submission. It gives a halt in
// its place if the budget or a policy allows no further round.
func Begin(x *execution.Execution, round int, since time.Time) (*store.Submission, *store.Halt, error) {
	run := x.Run().Round(round)
	if begun, err := run.Latest(); err != nil {
		return nil, nil, err
	} else if begun != nil {
		submission, err := begun.Submission()
		return submission, nil, err
	}
	last, err := x.Store.LoopState(round - 1)
	if last == nil {
		return nil, nil, errors.Join(err, errors.New("the state of the round before is missing"))
	}
	last.Spent.Time = time.Since(since)
	if halt, err := x.Warden.AdmitRound(last.Spent); halt != nil || err != nil {
		return nil, halt, err
	}

	manifest, next := *x.Manifest, *x.Submission
	manifest.Loop, manifest.Base, manifest.Uncommitted = nil, last.Commit, ""
	next.CreatedAt, next.Start, next.Land, next.Notes = time.Now().UTC(), last.Commit, false, nil
	next.Earlier, next.Handoff, next.LoopStart = last.Spent, last.Handoff, x.Submission.Start
	next.Planning, next.RoundPlanning = next.RoundPlanning, nil
	if next.Approved = next.Planning == nil; !next.Approved {
		manifest.Plan, next.Task = manifest.Task.PlannerPlan(), x.Submission.Digest
		manifest.WorkMode = manifest.Plan.WorkMode()
	}
	if err = run.Prepare(&next, &manifest); err == nil && next.Approved && next.Policies.Signing() != nil {
		err = run.MarkSigned(next.Digest) // the loop's signature covers it, and has just been checked for
	}
	if err != nil {
		return nil, nil, err
	}
	return &next, nil, run.Execution(1).Submit(&next, x.Env)
}
