package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/record"
	"lanes/internal/text"
)

// Assemble makes the run's record from what its workflow has decided and what
// its launches, merge and landing have stored.
func (e Execution) Assemble(submission *Submission, manifest *preflight.Manifest, progress record.Progress) (*record.Run, error) {
	if len(progress.Lanes) == 0 && manifest.Loop == nil {
		progress.Lanes = statesBeforePreflight(submission, progress)
	}
	previous, err := e.Previous()
	if err != nil {
		return nil, err
	}
	var run *record.Run
	if neverBegan := progress.Phase == record.PhaseEnded && !progress.Authorized; previous != nil && (submission.LandOnly || neverBegan && previous.Approved()) {
		run = new(*previous)
		if !submission.LandOnly || progress.Phase != record.PhaseEnded {
			run.Status = progress.Status()
		}
	} else if run, err = e.assembleWork(submission, manifest, progress, deref(previous)); err != nil {
		return nil, err
	}
	if submission.FollowUp != nil {
		run = withFollowUp(run, deref(previous), submission.FollowUp, e.Number, progress)
	}
	run.Phase, run.Execution = progress.Phase, e.Number
	run.Decisions = slices.Concat(deref(previous).Decisions, progress.Decisions)
	run.Detail = cmp.Or(progress.Fault, run.Detail)
	if submission.Policies.Signing() != nil {
		run.Gate = e.Key().Gate("", 0)
	}
	if run.ElapsedSeconds = submission.Earlier.Time.Seconds(); !progress.Since.IsZero() && !submission.LandOnly {
		run.ElapsedSeconds = time.Since(progress.Since).Round(time.Millisecond).Seconds()
	}
	run.Trouble = progress.Trouble
	if progress.Halt != "" {
		halt, err := e.Halt()
		if err != nil {
			return nil, err
		} else if halt == nil || halt.Reason != progress.Halt { // the workflow's own timer
			halt = &Halt{Detail: fmt.Sprintf("The budget of %s is spent.", text.Duration(manifest.Plan.Budget.Time))}
		}
		run.Detail = strings.TrimSpace(halt.Detail + " " + run.Detail)
	}
	landing, err := e.Landing()
	if landing != nil {
		run.Landing = landing
	}
	return run, err
}

// withFollowUp puts a follow-up on the record. One that is all or nothing, and has failed, leaves only its launches there.
func withFollowUp(run *record.Run, previous record.Run, asked *FollowUp, execution int, progress record.Progress) *record.Run {
	ended, lane := progress.Phase == record.PhaseEnded, run.Lanes[asked.Lane]
	entry := record.FollowUp{Lane: lane.ID, Text: asked.Text, Execution: execution, Kept: ended && lane.Status == record.LaneSuccess}
	if ended && asked.AllOrNothing && !progress.Withdrawn && !progress.AllNewSucceeded() {
		entry.Kept, previous.Usage, previous.Lanes = false, run.Usage, slices.Clone(previous.Lanes)
		for i, now := range slices.Backward(run.Lanes) {
			kept := &previous.Lanes[i]
			kept.Launches, kept.Attempts, kept.Usage = now.Launches, now.Attempts, now.Usage
			if !progress.Lanes[i].Settled && now.Status != record.LaneSuccess && (i == asked.Lane || lane.Status == record.LaneSuccess) {
				previous.Detail = fmt.Sprintf("The follow-up was not kept, and the run is as before: %s ended as %s %s: %s", now.ID, now.Status, now.Reason, now.Detail)
			}
		}
		run = &previous
	}
	run.FollowUps = append(slices.Clone(previous.FollowUps), entry)
	return run
}

func statesBeforePreflight(submission *Submission, progress record.Progress) []record.LaneState {
	states := slices.Clone(submission.Lanes)
	for i, state := range states {
		if progress.Phase == record.PhaseEnded && !state.Settled { // preflight failed
			states[i].Outcome = record.Outcome{Status: record.LaneSkipped, Reason: record.EngineError, Detail: "the run could not begin"}
			states[i].AwaitsMerge = state.Succeeded()
		}
	}
	return states
}

func (e Execution) assembleWork(submission *Submission, manifest *preflight.Manifest, progress record.Progress, previous record.Run) (*record.Run, error) {
	run := &record.Run{
		ID: e.Run.ID, Goal: manifest.Plan.Goal, Status: progress.Status(), WorkMode: manifest.WorkMode,
		Digest: submission.Digest, Base: manifest.Base, Confined: submission.Sandbox.Active() || submission.Cluster,
		FollowUps: previous.FollowUps, Result: submission.Standing, Landing: previous.Landing, CreatedAt: cmp.Or(previous.CreatedAt, submission.CreatedAt),
	}
	if submission.Start != manifest.Base {
		run.Uncommitted = submission.Start
	}
	if manifest.Loop != nil {
		return run, e.assembleLoop(run, manifest.Loop, progress)
	}
	for _, lane := range plan.MergeOrder(submission.Order, progress.Late) {
		run.Order = append(run.Order, manifest.Plan.Tasks[lane].ID)
	}
	stored, err := e.Merge()
	if err != nil {
		return nil, err
	}
	merge := deref(stored)
	if err := e.addResult(run, merge, progress, previous); err != nil {
		return nil, err
	}
	if err := e.addLanes(run, submission, manifest, merge, progress, previous); err != nil {
		return nil, err
	}
	return run, e.addRouting(run, submission, manifest.Plan, previous)
}

func (e Execution) addResult(run *record.Run, merge Merge, progress record.Progress, previous record.Run) (err error) {
	run.Unverified, run.Detail, run.Checks = merge.Unverified, merge.Detail, merge.Checks
	if merge.Result != nil || merge.Withdrawn {
		run.Result = merge.Result
	} else if run.Result != nil {
		run.Checks = previous.Checks
	}
	if progress.Withdrawn && progress.Fault != "" { // it is not known what the last merge has in it
		run.Result = nil
	}
	run.Warnings, err = e.Warnings()
	if landing := run.Landing; progress.Withdrawn && landing != nil && landing.Landed {
		run.Warnings = append(run.Warnings, fmt.Sprintf(
			"A reviewer has failed work that was in a result, and this run was landed on %s as %s. Lanes takes nothing back from there.", landing.Branch, landing.Commit.Short()))
	}
	return err
}

func (e Execution) addLanes(run *record.Run, submission *Submission, manifest *preflight.Manifest, merge Merge, progress record.Progress, previous record.Run) error {
	before := make(map[string]record.Lane, len(previous.Lanes))
	for _, lane := range previous.Lanes {
		before[lane.ID] = lane
	}
	run.Usage = previous.Usage.Plus(submission.PlanningUsage) // lanes that an amended plan dropped have been paid for too
	for i := range manifest.Plan.Tasks {
		task := &manifest.Plan.Tasks[i]
		launches, err := e.Run.LaunchesAfter(task.ID, submission.Lanes[i].Launches)
		if err != nil {
			return err
		}
		for _, launch := range launches {
			run.Usage, run.Confined = run.Usage.Plus(launch.Usage), run.Confined && !launch.Unconfined
		}
		lane := assembleLane(task, before[task.ID], progress.Lanes[i], launches, merge.LeftOut[i])
		if lane.Status == record.LaneRunning {
			if lane.ResumeAt, err = e.parkedUntil(task.ID); err != nil {
				return err
			} else if !lane.ResumeAt.IsZero() {
				lane.Detail = fmt.Sprintf("waits until %s: %s is at its rate or usage limit", lane.ResumeAt.Local().Format(time.DateTime), task.Backend)
			}
		}
		run.Lanes = append(run.Lanes, lane)
	}
	return nil
}

// addRouting adds what a run that was given as a task has beside.
func (e Execution) addRouting(run *record.Run, submission *Submission, p *plan.Plan, previous record.Run) (err error) {
	if run.Routing, err = e.Routing(); run.Routing == nil && submission.Planning == nil {
		run.Routing = previous.Routing
	}
	if run.Status == record.RunNotDispatched {
		run.Lanes, run.Order = []record.Lane{}, nil
	} else if last := p.Conclusions(); run.Routing != nil && submission.Planning == nil && run.Ended() && len(last) == 1 {
		if lane := run.Lane(last[0]); lane.Status == record.LaneSuccess && lane.Report != nil {
			run.Answer = &record.Answer{Lane: lane.ID, Report: *lane.Report}
		}
	}
	return err
}

func assembleLane(task *plan.Task, lane record.Lane, state record.LaneState, launches []*Launch, leftOut LeftOut) record.Lane {
	if state.Settled {
		return lane
	}
	lane.ID, lane.Role, lane.Backend = task.ID, task.Role.Name, task.Backend
	lane.Outcome, lane.AwaitsMerge = state.Outcome, state.AwaitsMerge
	lane.Launches = slices.Clone(lane.Launches)
	for _, launch := range launches {
		lane.Launches = append(lane.Launches, launch.Launch)
		lane.Work, lane.Attempts, lane.Context, lane.Usage = launch.Work, launch.Attempt, launch.Context, lane.Usage.Plus(launch.Usage)
	}
	lane.Verdict = cmp.Or(state.Verdict, lane.Verdict) // a person may have given it
	if leftOut.Status == state.Status && leftOut.Reason == state.Reason {
		lane.Outcome = leftOut.Outcome
		if leftOut.Check != nil {
			lane.Checks = append(slices.Clone(lane.Checks), *leftOut.Check)
		}
	}
	if len(launches) > 0 && state.Status.Ended() && state.Launches == lane.Launches[len(lane.Launches)-1].Number {
		last := &lane.Launches[len(lane.Launches)-1]
		if last.Status == lane.Status && last.Reason == lane.Reason {
			lane.Detail = cmp.Or(last.Detail, lane.Detail)
		} else if !last.Status.GoesOn() && !lane.AwaitsMerge {
			last.Outcome = lane.Outcome // so that a retry does not hide why this one was left out
		}
	}
	// Readers of the JSON get empty lists, not null.
	lane.Files, lane.Checks = append([]string{}, lane.Files...), append([]record.Check{}, lane.Checks...)
	return lane
}
