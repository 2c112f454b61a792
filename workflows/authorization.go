package workflows

import (
	"cmp"
	"encoding/json"
	"time"

	"go.temporal.io/sdk/workflow"

	"lanes/activities"
	"lanes/internal/record"
	"lanes/internal/report"
	"lanes/internal/text"
)

// DefaultPatience is how long a run waits for a person.
const DefaultPatience = 7 * 24 * time.Hour

// maxSignal bounds a decision, in bytes.
const maxSignal = 16 << 10

// maxIgnored bounds the decisions without effect that the record keeps. History has them all.
const maxIgnored = 100

// receiveAuthorizations records every signal, and acts on the first that names the run's digest.
func (r *run) receiveAuthorizations(ctx workflow.Context) {
	for signals := workflow.GetSignalChannel(ctx, AuthorizeSignal); ; {
		var raw json.RawMessage // so that a malformed signal is recorded, not dropped
		signals.Receive(ctx, &raw)
		var signal record.Authorization
		decision := record.Decision{Effect: record.Malformed}
		//workflowcheck:ignore decoding is deterministic
		if len(raw) <= maxSignal && json.Unmarshal(raw, &signal) == nil {
			if decision.Detail = r.checkSignature(ctx, signal); decision.Detail != "" {
				decision.Effect = record.BadSignature
			} else {
				decision.Effect = r.decide(signal)
			}
		}
		r.record(ctx, signal, decision)
	}
}

// checkSignature gives why an approval does not count under a policy that pins keys, or "".
func (r *run) checkSignature(ctx workflow.Context, signal record.Authorization) (fault string) {
	if !r.input.Signed || signal.Choice != record.Approve || signal.Digest != r.input.Digest {
		return ""
	}
	r.progress.Checking = true
	defer func() { r.progress.Checking = false }()
	input := activities.SignatureInput{Key: r.input.Key, Approval: signal}
	if err := r.anywhere.call(ctx, "check the signature", act.CheckSignature, input, &fault); err != nil {
		return activities.Fault(err)
	}
	return text.Line(fault, 300)
}

func (r *run) record(ctx workflow.Context, signal record.Authorization, decision record.Decision) {
	decision.Authorization, decision.At = bounded(signal), workflow.Now(ctx).UTC()
	if decision.Effect == record.Accepted && r.input.Signed && signal.Choice == record.Approve && signal.Signed != nil {
		decision.Signed, decision.Actor = signal.Signed, signal.Signed.Actor
	}
	if decision.Effect == record.Accepted || len(r.progress.Decisions) < maxIgnored {
		r.progress.Decisions = append(r.progress.Decisions, decision)
	}
}

// notify tells the user that the run needs them, and does not wait for that.
func (r *run) notify(ctx workflow.Context) {
	if r.plan.Notifies {
		r.notifications++
		workflow.ExecuteActivity(step(ctx, "notify"), act.Notify, activities.NotifyInput{Key: r.input.Key, Progress: r.progress, Number: r.notifications})
	}
}

func (r *run) decide(signal record.Authorization) record.Effect {
	p := &r.progress
	switch {
	case signal.Choice != record.Approve && signal.Choice != record.Decline:
		return record.Malformed
	case signal.Digest != r.input.Digest || p.Phase == record.PhasePlanning: // there is no plan to decide on yet
		return record.WrongDigest
	case signal.Lane != "":
		return r.decideVerdict(signal)
	case signal.Choice == record.Approve && p.Authorized, signal.Choice == record.Decline && p.CutShort == record.RunDeclined:
		return record.Repeated
	case p.Authorized || p.CutShort != "":
		return record.Late
	case signal.Choice == record.Approve:
		p.Authorized = true
	default:
		p.CutShort = record.RunDeclined
	}
	return record.Accepted
}

// decideVerdict takes a person's verdict in place of a reviewer's. It holds for one launch, and so for one commit.
func (r *run) decideVerdict(signal record.Authorization) record.Effect {
	lane := r.laneNamed(signal.Lane)
	if lane < 0 || r.progress.Lanes[lane].Status != record.LaneWaiting || r.progress.Lanes[lane].Launches != signal.Launch {
		return record.Late
	}
	if signal.Choice == record.Decline {
		r.progress.Lanes[lane].Verdict = report.Fail
		r.schedule.decide(lane, record.Outcome{Status: record.LaneDeclined})
	} else {
		r.progress.Lanes[lane].Verdict = report.Pass
		r.schedule.decide(lane, record.Outcome{Status: record.LaneSuccess})
	}
	return record.Accepted
}

// awaitVerdict bounds the wait of a reviewer that has left its verdict to a person.
func (r *run) awaitVerdict(ctx workflow.Context, lane int) {
	decided := func() bool { return r.progress.Lanes[lane].Status != record.LaneWaiting }
	if decided() {
		return
	}
	outcome := record.Outcome{Status: record.LaneCancelled}
	if r.progress.CutShort == "" {
		r.notify(ctx)
		outcome = record.Outcome{Status: record.LaneTimedOut, Reason: record.Timeout, Detail: "nobody gave the verdict in time"}
		_, _ = workflow.AwaitWithOptions(ctx, r.patience("wait for a person's verdict"), decided) // nothing cancels ctx
	}
	if !decided() {
		r.schedule.decide(lane, outcome)
	}
}

func (r *run) patience(summary string) workflow.AwaitOptions {
	return workflow.AwaitOptions{Timeout: cmp.Or(r.input.Patience, DefaultPatience), TimerOptions: workflow.TimerOptions{Summary: summary}}
}

func bounded(signal record.Authorization) record.Authorization {
	const limit = 100
	return record.Authorization{
		Digest: text.Head(signal.Digest, limit), Choice: record.Choice(text.Head(string(signal.Choice), limit)),
		Actor: text.Head(signal.Actor, limit), ID: text.Head(signal.ID, limit), Lane: text.Head(signal.Lane, limit), Launch: signal.Launch,
	}
}

// awaitAuthorization reports whether lanes may start. Silence is never a yes.
func (r *run) awaitAuthorization(ctx workflow.Context) (bool, error) {
	p := &r.progress
	if err := workflow.Await(ctx, func() bool { return !p.Checking }); err != nil {
		return false, err
	}
	if decided := func() bool { return p.Authorized || p.CutShort != "" }; !decided() {
		r.notify(ctx)
		r.showLanes(ctx)
		if _, err := workflow.AwaitWithOptions(ctx, r.patience("wait for authorization"), decided); err != nil {
			return false, err
		}
		if !decided() {
			p.CutShort = record.RunTimedOut
		}
	}
	if p.Authorized {
		return true, nil
	}
	outcome := record.Outcome{Status: record.LaneCancelled}
	switch p.CutShort { //nolint:exhaustive // only these, and a cancel, cut a run short
	case record.RunDeclined:
		outcome.Status = record.LaneDeclined
	case record.RunTimedOut:
		outcome = record.Outcome{Status: record.LaneTimedOut, Reason: record.Timeout, Detail: "nobody approved the run in time"}
	}
	r.schedule.endPending(outcome)
	return false, nil
}
