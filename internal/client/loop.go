package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"lanes/internal/loop"
	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/record"
	"lanes/internal/routing"
	"lanes/internal/scope"
	"lanes/internal/settings"
	"lanes/internal/store"
)

// LoopRequest asks for rounds of a plan, or of a task that is planned afresh for each.
type LoopRequest struct {
	RunRequest
	Until     string
	MaxRounds int
	Every     time.Duration
	// Task takes the place of a plan. Its rounds need no approval while they write only in Scope and run only Checks, the verification and Until.
	Task, Backend string
	Scope, Checks []string
}

// SubmitLoop starts a loop on the commit at hand, or finds the one that exists.
func (c *Client) SubmitLoop(ctx context.Context, request LoopRequest) (*Submitted, error) {
	until, err := plan.ParseCommand(request.Until)
	if err != nil {
		return nil, BadInput(fmt.Errorf("--until, which says when the loop is done: %w", err))
	}
	return c.submitResolved(ctx, request.RunRequest, func(root string) (resolution *preflight.Resolution, err error) {
		if request.Task == "" {
			resolution, err = c.resolveToRun(request.Plan, root)
		} else {
			resolution, err = c.resolveEnvelope(root, request, until)
		}
		if err != nil {
			return nil, err
		}
		p, terms := resolution.Manifest.Plan, &preflight.Loop{Until: until, MaxRounds: request.MaxRounds, Every: request.Every}
		spends := slices.ContainsFunc(p.Tasks, func(t plan.Task) bool { return !t.IsCommand() })
		if p.Budget.Time == 0 && (!spends || p.Budget == plan.Budget{}) {
			terms.MaxRounds = cmp.Or(terms.MaxRounds, loop.DefaultRounds)
		}
		resolution.Manifest.Loop = terms
		return resolution, nil
	})
}

// resolveEnvelope gives a manifest whose one lane is the planner, with the setup and verification of the project.
func (c *Client) resolveEnvelope(root string, request LoopRequest, until string) (*preflight.Resolution, error) {
	task, err := c.describeTask(root, TaskRequest{Text: request.Task, Backend: request.Backend, Verify: request.Plan.Verify, Budget: request.Plan.Budget})
	if err != nil {
		return nil, err
	}
	if task.Verify() == nil {
		task.Defaults.Verify = []string{until}
	}
	task.Envelope = &routing.Envelope{}
	if request.Scope == nil {
		request.Scope = []string{"**"}
	}
	for _, written := range request.Scope {
		pattern, err := scope.Parse(written)
		if err != nil {
			return nil, fmt.Errorf("--scope: %w", err)
		}
		task.Envelope.Scope = append(task.Envelope.Scope, pattern)
	}
	for _, written := range slices.Concat(task.Verify(), []string{until}, request.Checks) {
		if command, err := plan.ParseCommand(written); err != nil {
			return nil, fmt.Errorf("--check: %w", err)
		} else if !slices.Contains(task.Envelope.Checks, command) {
			task.Envelope.Checks = append(task.Envelope.Checks, command)
		}
	}
	routed, err := task.Preflight(routing.Facts{OptedOut: c.Settings.DelegationPolicy == settings.Never})
	switch {
	case err != nil:
		return nil, err
	case routed != nil && routed.Plan == "":
		return nil, errors.New(routed.Reason)
	case routed != nil: // one lane does it all, so there is nothing to plan
		return c.resolveToRun(PlanRequest{Text: routed.Plan, Budget: request.Plan.Budget}, root)
	}
	resolution := preflight.ResolveTask(task, root, c.env, c.Settings)
	p, project := resolution.Manifest.Plan, task.Defaults.Project
	p.Verify, p.Setup, p.Copy, p.Cache, resolution.Manifest.WorkMode = task.Verify(), project.Setup, project.Copy, project.Cache, plan.WriteCapable
	return resolution, errors.Join(append(c.lacksHere(resolution.MissingBackends), resolution.Lacks...)...)
}

// round gives a handle on a round of the loop that has begun.
func (r *Run) round(number int) *Run {
	return &Run{client: r.client, checkout: r.checkout, execution: r.execution.Run.Round(number).Execution(1)}
}

// WholeID is the run's id, or for a round that of its loop.
func (r *Run) WholeID() string {
	id, _ := store.SplitID(r.ID())
	return id
}

// addOpenRound shows the round that is under way as part of the loop.
func (r *Run) addOpenRound(ctx context.Context, whole *record.Run, number int) error {
	if r.openRound == nil || r.openRound.execution.Run.RoundNumber() != number {
		r.openRound = r.round(number)
	}
	now, err := r.openRound.Record(ctx)
	if err != nil || len(whole.Rounds) >= number {
		return err
	}
	whole.Rounds = append(whole.Rounds, record.Round{Number: number, ID: now.ID, Status: now.Status, Base: now.Base, Usage: now.Usage})
	whole.Lanes, whole.Unverified, whole.Usage = now.Lanes, nil, whole.Usage.Plus(now.Usage)
	if now.Status == record.RunWaiting {
		whole.Status = now.Status
	}
	return nil
}

// Working gives the run whose lanes are at work: for a loop the round that is under way, and else the run itself.
func (r *Run) Working(ctx context.Context) (*Run, *record.Run, error) {
	now, err := r.Record(ctx)
	if err != nil || r.openRound == nil {
		return r, now, err
	}
	round := r.openRound
	now, err = round.Record(ctx)
	return round, now, err
}

// notALoop refuses what only a run by itself can do.
func (r *Run) notALoop(before past) error {
	if before.manifest.Loop != nil {
		return refuse("%s is a loop, and has had its rounds; to go on, land it and start a loop on what it has made, or start another with --id", r.ID())
	}
	return nil
}
