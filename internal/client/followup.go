package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/recall"
	"lanes/internal/record"
	"lanes/internal/store"
)

// maxFollowUp bounds the text of a follow-up, in bytes.
const maxFollowUp = 100 << 10

// FollowUpRequest gives a finished lane's agent more to do.
type FollowUpRequest struct {
	Lane, Text string
	// Context is what the agent is to remember. With plan.ContextAuto that is decided from the facts.
	Context plan.Context
	// Yes approves it, if the run's approval does not hold for it.
	Yes, Land bool
}

func (f FollowUpRequest) validate() error {
	if text := strings.TrimSpace(f.Text); text == "" || len(text) > maxFollowUp {
		return BadInput(errors.New("a follow-up needs a text, of at most 100 KiB"))
	}
	if !slices.Contains(plan.Contexts, f.Context) {
		return BadInput(fmt.Errorf("the context is %q; use one of %v", f.Context, plan.Contexts))
	}
	return nil
}

// Advise says what a follow-up would remember, or gives nil if the lane has had no launch.
func (r *Run) Advise(ctx context.Context, request FollowUpRequest) (*recall.Decision, error) {
	if err := request.validate(); err != nil {
		return nil, err
	}
	now, err := r.Record(ctx)
	if err != nil {
		return nil, err
	}
	lane, err := LaneOf(now, request.Lane)
	if err != nil || len(lane.Launches) == 0 || now.Loop != nil {
		return nil, err
	}
	manifest, err := r.execution.Run.Manifest(now.Digest)
	if err != nil {
		return nil, err
	}
	last, err := r.execution.Run.Launch(lane.ID, lane.Launches[len(lane.Launches)-1].Number)
	if last == nil {
		return nil, err
	}
	facts := last.Facts(&manifest.Plan.Tasks[manifest.Plan.Index()[lane.ID]], r.client.Settings.ContextMode)
	return new(recall.Decide((&store.FollowUp{Context: request.Context}).Amend(facts))), nil
}

// FollowUp runs a lane's agent again with more to do, under the same scope and
// checks. If the lane was a success and the follow-up is not, the run stays as it was.
func (r *Run) FollowUp(ctx context.Context, request FollowUpRequest) (*Submitted, error) {
	if err := request.validate(); err != nil {
		return nil, err
	}
	request.Text = strings.TrimSpace(request.Text)
	return r.again(ctx, asking{yes: request.Yes}, func(before past, next *store.Submission) (*preflight.Manifest, error) {
		if err := r.notALoop(before); err != nil {
			return nil, err
		}
		manifest := before.manifest
		lane, err := LaneOf(before.record, request.Lane)
		if err != nil {
			return nil, err
		}
		at := manifest.Plan.Index()[lane.ID]
		switch {
		case manifest.Plan.Tasks[at].IsCommand():
			return nil, refuse("the lane %s is a command, and has no agent to tell; amend it with `lanes retry %s --plan FILE`", lane.ID, r.ID())
		case len(lane.Launches) == 0:
			return nil, refuse("the lane %s has never run; `lanes retry %s %[1]s` starts it", lane.ID, r.ID())
		}
		if err := r.client.canLand(request.Land, next.Target); err != nil {
			return nil, err
		}
		next.Land = request.Land
		next.FollowUp = &store.FollowUp{Lane: at, Text: request.Text, Context: request.Context, AllOrNothing: lane.Status == record.LaneSuccess}
		if next.FollowUp.AllOrNothing {
			planFollowUp(before, at, next)
		} else if err := planRetry(before, manifest, []string{lane.ID}, next); err != nil {
			return nil, err
		}
		return manifest, r.client.canRun(manifest, next)
	})
}

// planFollowUp runs a successful lane again with those that judge or sum up its
// work. The writers that built on it keep their own changes.
func planFollowUp(before past, at int, next *store.Submission) {
	p := before.manifest.Plan
	followed := &p.Tasks[at]
	if followed.Writes() {
		next.Standing = nil
	}
	for lane := range p.Tasks {
		task, state := &p.Tasks[lane], settled(&before.record.Lanes[lane])
		usesIt := slices.Contains(task.DependsOn, followed.ID) && (task.Role.Gathers || task.Role.Reviews && followed.Writes())
		if lane == at || usesIt {
			state = record.LaneState{Outcome: record.Outcome{Status: record.LanePending}, Attempts: state.Attempts}
		} else if task.Writes() && state.Succeeded() && next.Standing == nil {
			state.Settled = false // to be merged and verified again
		}
		next.Lanes = append(next.Lanes, state)
	}
	next.Order = before.order(p, func(int) bool { return true })
}
