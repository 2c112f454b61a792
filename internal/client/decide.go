package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"lanes/internal/plan"
	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/text"
	"lanes/workflows"
)

// minDigestPrefix is the shortest start of a digest that stands for the whole.
const minDigestPrefix = 12

func (c *Client) authorization(digest string, choice record.Choice, how string) *record.Authorization {
	actor := cmp.Or(c.env.Get("USER"), c.env.Get("LOGNAME"), "user")
	return &record.Authorization{Digest: digest, Choice: choice, Actor: fmt.Sprintf("%s (%s)", actor, how), ID: uuid.NewString()}
}

// Decide approves or declines the run and returns once that is recorded. With a
// digest, the decision holds only if the run has that one. The record is
// returned with a refusal too.
func (r *Run) Decide(ctx context.Context, choice record.Choice, digest string) (*record.Run, error) {
	signal, err := r.signalFor(choice, digest)
	if err != nil {
		return nil, err
	}
	done, err := r.seal(signal)
	defer done()
	if err == nil {
		err = r.start(ctx, false, signal)
	}
	if err != nil {
		return nil, err
	}
	now, err := r.awaitDecision(ctx, signal)
	if err != nil {
		return nil, err
	}
	decision := decisionOn(now, signal)
	if decision.Effect == record.Accepted && choice == record.Decline {
		return r.until(ctx, (*record.Run).Ended)
	}
	switch {
	case decision.Effect == record.Accepted:
		return now, nil
	case decision.Effect == record.BadSignature:
		return now, refuse("the approval does not count: %s", decision.Detail)
	case signal.Digest != r.submission.Digest:
		return now, refuse("the run %s has the digest %s, not %s; nothing has changed", r.ID(), r.submission.Digest, text.Head(digest, 70))
	case decision.Effect == record.Repeated, choice == record.Decline && now.Status == record.RunDeclined:
		return now, nil
	case now.Ended():
		return now, refuse("the run %s has ended as %s, so there is nothing to %s", r.ID(), now.Status, choice)
	case choice == record.Decline:
		return now, refuse("the run %s is no longer waiting; `lanes cancel %[1]s` stops it", r.ID())
	}
	return now, refuse("the run %s is no longer waiting", r.ID())
}

// DecideVerdict gives a person's verdict on the launch of a reviewer that waits for one.
func (r *Run) DecideVerdict(ctx context.Context, choice record.Choice, digest string, reviewer *record.Lane) (*record.Run, error) {
	signal, err := r.signalFor(choice, digest)
	if err != nil {
		return nil, err
	}
	if reviewer.Status == record.LaneWaiting && len(reviewer.Launches) > 0 {
		signal.Launch = reviewer.Launches[len(reviewer.Launches)-1].Number
	}
	signal.Lane = reviewer.ID
	done, err := r.seal(signal)
	defer done()
	if err == nil {
		err = r.signal(ctx, workflows.AuthorizeSignal, signal)
	}
	if err != nil {
		return nil, err
	}
	now, err := r.awaitDecision(ctx, signal)
	if err != nil {
		return nil, err
	}
	switch decision := decisionOn(now, signal); decision.Effect { //nolint:exhaustive // all others come too late
	case record.Accepted:
		return now, nil
	case record.BadSignature:
		return now, refuse("the approval does not count: %s", decision.Detail)
	case record.WrongDigest:
		return now, refuse("the run %s has the digest %s, not %s; nothing has changed", r.ID(), now.Digest, text.Head(digest, 70))
	}
	return now, refuse("the lane %s is not waiting for a verdict", reviewer.ID)
}

func (r *Run) signalFor(choice record.Choice, digest string) (*record.Authorization, error) {
	if err := r.client.notInLane(); err != nil {
		return nil, err
	}
	_, submission, err := r.Submitted()
	if err != nil {
		return nil, err
	}
	if submission.Planning != nil {
		return nil, refuse("the run %s has no plan to %s yet; `lanes wait %[1]s` waits for one", r.ID(), choice)
	}
	if digest == "" || len(digest) >= minDigestPrefix && strings.HasPrefix(submission.Digest, digest) {
		digest = submission.Digest
	}
	return r.client.authorization(digest, choice, cmp.Or(r.client.Channel, "lanes "+string(choice))), nil
}

// awaitDecision gives the record once the workflow has dealt with a signal that was sent. Only a signature takes time.
func (r *Run) awaitDecision(ctx context.Context, signal *record.Authorization) (*record.Run, error) {
	return r.until(ctx, func(now *record.Run) bool {
		return signal.Signed == nil || decisionOn(now, signal).Effect != "" || now.Status == record.RunWaiting
	})
}

// decisionOn takes the first with the signal's id: one that was sent again after a crash counts as repeated.
func decisionOn(now *record.Run, signal *record.Authorization) record.Decision {
	if i := slices.IndexFunc(now.Decisions, func(d record.Decision) bool { return d.ID == signal.ID }); i >= 0 {
		return now.Decisions[i]
	}
	return record.Decision{}
}

// Cancel stops a lane, or with an empty id the run, and returns once the
// processes are gone. Lanes that had succeeded are still merged and verified.
func (r *Run) Cancel(ctx context.Context, lane string, changed func(*record.Run)) (*record.Run, error) {
	if err := r.client.notInLane(); err != nil {
		return nil, err
	}
	if full := r.client.Home.CheckSpace(); full != nil {
		return nil, r.stopDirectly(ctx, lane, full)
	}
	working, now, err := r.Working(ctx)
	if errors.Is(err, errNoWorker) {
		return nil, r.cancelUnattended(ctx, lane)
	} else if lane == "" && working != r {
		now, err = r.Record(ctx)
	} else if r = working; err == nil && lane != "" {
		_, err = LaneOf(now, lane)
	}
	if err != nil || now.Ended() {
		return now, err
	}
	if err := r.signal(ctx, workflows.CancelSignal, workflows.Cancel{Lane: lane, ID: uuid.NewString()}); err != nil {
		return nil, err
	}
	r.patient = true
	return r.until(ctx, func(now *record.Run) bool {
		changed(now)
		return lane != "" && (now.Lane(lane) == nil || now.Lane(lane).Status.Ended())
	})
}

// stopDirectly ends processes without the engine, which cannot work on a full disk: one of them may be what fills it.
func (r *Run) stopDirectly(ctx context.Context, lane string, full error) error {
	dir := r.execution.Run.Dir()
	if _, invalid := plan.ParseID(lane); invalid == nil {
		dir = r.execution.Run.LaneDir(lane)
	} else if lane != "" {
		return BadInput(invalid)
	}
	if err := process.StopAll(ctx, dir); err != nil {
		return errors.Join(full, err)
	}
	return fmt.Errorf("the processes are stopped, but the cancel is not recorded, so repeat it later: %w", full)
}

// LaneOf gives a lane of a record, or an error for the user who named it.
func LaneOf(run *record.Run, id string) (*record.Lane, error) {
	if lane := run.Lane(id); lane != nil {
		return lane, nil
	}
	ids := make([]string, len(run.Lanes))
	for i := range run.Lanes {
		ids[i] = run.Lanes[i].ID
	}
	return nil, BadInput(fmt.Errorf("the run %s has no lane %q; %s", run.ID, id, text.Suggest(id, ids)))
}
