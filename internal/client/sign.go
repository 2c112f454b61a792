package client

import (
	"context"
	"errors"
	"time"

	"lanes/internal/policy"
	"lanes/internal/preflight"
	"lanes/internal/record"
)

// sign gives a signed approval with the keys of this shell, or nil if no policy pins any.
func (c *Client) sign(policies preflight.Policies, gate, digest, rationale string) (*policy.Signed, policy.Keys, error) {
	signing := policies.Signing()
	if len(signing) == 0 {
		return nil, nil, nil
	}
	keys, err := policy.ParseKeys(c.env.Get(policy.KeysVariable))
	if err != nil {
		return nil, nil, BadInput(err)
	}
	signed, err := signing[0].Policy.Sign(keys, gate, policy.Approve, digest, rationale, time.Now())
	if err != nil {
		return nil, nil, RefusedError{err}
	}
	return &signed, keys, nil
}

// seal signs an approval if a policy wants that. The engine can check it until done is called.
func (r *Run) seal(signal *record.Authorization) (done func(), err error) {
	done = func() {}
	_, submission, err := r.Submitted()
	if err != nil || signal.Choice != record.Approve || signal.Digest != submission.Digest {
		return done, err
	}
	var keys policy.Keys
	signal.Signed, keys, err = r.client.sign(submission.Policies, r.execution.Key().Gate(signal.Lane, signal.Launch), signal.Digest, "Approved by "+signal.Actor)
	if signal.Signed == nil {
		return done, err
	}
	return r.execution.LendKey(signal.Signed, keys)
}

// approveSigned leaves the run waiting unless the user has asked for it by a flag, and this shell has the key.
func (s *Submitted) approveSigned(ctx context.Context, approval *record.Authorization, given consent) error {
	done, err := s.seal(approval)
	defer done()
	if _, keyless := errors.AsType[RefusedError](err); keyless || given != consentByFlag {
		return s.start(ctx, false, nil)
	} else if err == nil {
		err = s.start(ctx, false, approval)
	}
	if err != nil {
		return err
	}
	now, err := s.awaitDecision(ctx, approval)
	s.Waiting = err == nil && now.AwaitsAuthorization()
	return err
}

// CanApprove is false if a policy wants a signature for which this client has no key.
func (r *Run) CanApprove() bool {
	_, submission, err := r.Submitted()
	if err == nil {
		_, _, err = r.client.sign(submission.Policies, r.execution.Key().Gate("", 0), submission.Digest, "Trial")
	}
	return err == nil
}
