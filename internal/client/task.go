package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/record"
	"lanes/internal/routing"
	"lanes/internal/settings"
	"lanes/internal/store"
)

// TaskRequest asks for a run of a task that has no plan yet.
type TaskRequest struct {
	Text, ID string
	// Verify replaces the project's verification, and Backend that of the settings.
	Verify  []string
	Backend string
	Budget  plan.Budget
	// Roles have to be in the lineup.
	Roles []string
	Host  routing.Host
	// Solo opts out of delegation. ReadOnly forbids writers. PlanOnly ends with the draft.
	Solo, ReadOnly, PlanOnly bool
	// Yes approves the plan unseen, and Ask has a person asked whatever the settings say.
	Yes, Ask, Dirty, Land bool
}

func (t TaskRequest) run() RunRequest {
	return RunRequest{Plan: PlanRequest{Verify: t.Verify, Budget: t.Budget}, ID: t.ID, Yes: t.Yes, Ask: t.Ask, Dirty: t.Dirty, Land: t.Land}
}

// SubmitTask routes a task. It gives the routing where facts decide that, and a
// run unless they also leave nothing to start. AwaitPlan gives what a planner decides.
func (c *Client) SubmitTask(ctx context.Context, request TaskRequest) (*Submitted, *record.Routing, error) {
	root := c.root(ctx)
	task, err := c.describeTask(root, request)
	if err != nil {
		return nil, nil, BadInput(err)
	}
	planner := preflight.ResolveTask(task, root, c.env, c.Settings)
	var noBackend error
	if lack := planner.Manifest.MissingBackend(task.Defaults.Backend, c.env); lack != nil {
		noBackend = errors.Join(c.lacksHere([]error{fmt.Errorf("the task %w", lack)})...)
	}
	routed, err := task.Preflight(routing.Facts{
		InLane: c.notInLane() != nil, OptedOut: request.Solo || c.Settings.DelegationPolicy == settings.Never,
		NoBackend: noBackend,
	})
	if err != nil || routed != nil && (routed.Plan == "" || request.PlanOnly) {
		return nil, routed, BadInput(err)
	}
	run := request.run()
	if routed != nil {
		run.Plan.Text, run.routing = routed.Plan, routed
		submitted, err := c.Submit(ctx, run)
		return submitted, routed, err
	}
	d, err := c.candidate(ctx, run, func(string) (*preflight.Resolution, error) { return planner, errors.Join(planner.Lacks...) })
	if err != nil {
		return nil, nil, err
	}
	d.submission.Task = d.submission.Digest
	d.submission.Planning = &store.Planning{PlanOnly: request.PlanOnly, Dirty: request.Dirty, Settings: c.Settings, Stored: !request.Yes}
	if d.submission.Policies.Signing() == nil { // nobody can sign a plan that is yet to be made
		d.submission.Planning.Approval = c.approval("", c.consent(request.Yes, request.Ask, task.Defaults.Project))
	}
	return c.startPlanning(ctx, d, run)
}

func (c *Client) describeTask(root string, request TaskRequest) (*routing.Request, error) {
	text, err := routing.ParseText(request.Text)
	if err != nil {
		return nil, err
	}
	defaults, err := c.defaults(root, request.run().Plan)
	if err != nil {
		return nil, err
	}
	defaults.Backend = cmp.Or(request.Backend, defaults.Backend)
	if defaults.Backend == plan.CommandBackend {
		return nil, errors.New("a task needs an agent, and the command backend is none; choose another with --backend")
	}
	task := &routing.Request{Text: text, Host: request.Host, ReadOnly: request.ReadOnly, Required: request.Roles, Defaults: defaults, Purposes: map[string]string{}}
	for name, role := range defaults.Project.Roles {
		task.Purposes[name] = role.Description
	}
	return task, nil
}

func (c *Client) startPlanning(ctx context.Context, d *candidate, request RunRequest) (*Submitted, *record.Routing, error) {
	for {
		run, attached, err := c.admit(ctx, d, request.ID)
		if err != nil {
			return nil, nil, err
		} else if !attached {
			return &Submitted{Run: run}, nil, run.start(ctx, false, nil)
		}
		_, stored, err := run.Submitted()
		if err != nil {
			return nil, nil, err
		}
		if stored.Planning != nil && stored.Planning.PlanOnly && !d.submission.Planning.PlanOnly { // its draft will serve
			if _, err := run.AwaitPlan(ctx); err != nil {
				return nil, nil, err
			}
			continue
		}
		again := &record.Routing{Decision: record.Bypass, Reason: fmt.Sprintf("This task is the run %s already.", run.ID())}
		if d.submission.Planning.PlanOnly {
			return &Submitted{Run: run, Attached: true}, again, nil
		}
		if err := run.attach(ctx, d.submission); err != nil {
			return nil, nil, err
		}
		given := noConsent // the stored policy has had its say
		if request.Yes {
			given = consentByFlag
		}
		submitted, err := c.dispatch(ctx, run, true, given)
		return submitted, again, err
	}
}

// AwaitPlan gives the record once planning is over.
func (r *Run) AwaitPlan(ctx context.Context) (*record.Run, error) {
	return r.until(ctx, func(now *record.Run) bool { return now.Phase != record.PhasePlanning })
}

// Amend puts an edited plan in place of the drafted one, which waits for approval, and has that wait in turn.
func (r *Run) Amend(ctx context.Context, edited PlanRequest, dirty bool) (*Submitted, error) {
	c := r.client
	_, old, err := r.Submitted()
	if err != nil {
		return nil, err
	}
	d, err := c.candidate(ctx, RunRequest{Dirty: dirty, Land: old.Land}, func(root string) (*preflight.Resolution, error) { return c.resolveToRun(edited, root) })
	if err != nil {
		return nil, err
	} else if d.submission.Digest == old.Digest {
		return &Submitted{Run: r, Waiting: true}, nil
	}
	declined, err := r.Decide(ctx, record.Decline, old.Digest)
	if err != nil {
		return nil, err
	}
	written, err := d.manifest.Plan.Marshal()
	if err != nil {
		return nil, err
	}
	d.routing, d.submission.Task, d.replaces = declined.Routing, old.Task, true
	d.routing.Plan = string(written)
	run, attached, err := c.admit(ctx, d, r.ID())
	if err != nil {
		return nil, err
	}
	return c.dispatch(ctx, run, attached, noConsent)
}
