package policy

import (
	"fmt"
	"slices"
	"time"
)

// Evaluate says whether work may go on at a checkpoint. It does no I/O and reads no clock.
// A checkpoint that is invalid, or has a record that cannot be verified, gives Stop.
func (p *Policy) Evaluate(c Checkpoint, keys Keys) Result {
	result, err := p.evaluate(&c, keys)
	if err != nil {
		return Failed(p.ID, err)
	}
	return result
}

func (p *Policy) evaluate(c *Checkpoint, keys Keys) (Result, error) {
	// A checkpoint that was filled in directly is held to the rules of a file.
	if _, err := c.Encode(); err != nil {
		return Result{}, err
	}
	for _, r := range c.records() {
		if err := p.verify(r.signedRecord, keys); err != nil {
			return Result{}, fmt.Errorf("%s: %w", r.label, err)
		}
	}
	result := Result{PolicyID: p.ID, PolicyHash: p.Hash, Limits: p.Limits, Metrics: c.Metrics}
	all := rules(&result.Limits, c)
	for _, override := range c.Overrides {
		if err := override.apply(all[slices.IndexFunc(all, override.raises)]); err != nil {
			return Result{}, err
		}
	}
	if c.Status != Running {
		result.because("task_status:%s", c.Status)
	}
	newest, err := newestPerGate(c.Decisions)
	if err != nil {
		return Result{}, err
	}
	for _, s := range newest {
		if s.Decision != Approve {
			result.because("human_gate:%s:%s", s.Gate, s.Decision)
		}
	}
	result.decide(all)
	return result, nil
}

func (r *Result) because(format string, args ...any) {
	r.Reasons = append(r.Reasons, fmt.Sprintf(format, args...))
}

func (r *Result) decide(all []rule) {
	hasRoom := true
	for _, rule := range all {
		switch metric, limit := toFloat(rule.metric), float64(*rule.limit); {
		case rule.effect == stopsWork && metric >= limit:
			r.because("limit_reached:%s=%s:%s=%d", rule.metricName, rule.metric, rule.limitName, *rule.limit)
		case rule.effect == stopsSpawning && metric > limit:
			r.because("limit_exceeded:%s=%s:%s=%d", rule.metricName, rule.metric, rule.limitName, *rule.limit)
		case rule.effect == stopsSpawning && metric == limit:
			hasRoom = false
		}
	}
	switch growth := r.Metrics.TranscriptBytes - r.Metrics.LastCheckpointTranscriptBytes; {
	case len(r.Reasons) > 0:
		r.Decision = Stop
	case growth >= r.Limits.CheckpointTranscriptBytes:
		r.Decision = SaveCheckpoint
		r.because("checkpoint_required:transcript_growth=%d:checkpoint_transcript_bytes=%d", growth, r.Limits.CheckpointTranscriptBytes)
	default:
		r.Decision, r.SpawnAllowed = Continue, hasRoom
	}
}

func (o Override) apply(r rule) error {
	switch observed := toFloat(o.Observed); {
	case observed >= float64(*r.limit):
		return fmt.Errorf("the override of %s was not authorized before exhaustion: it observed %s, and the limit is %d", o.Limit, o.Observed, *r.limit)
	case observed > toFloat(r.metric):
		return fmt.Errorf("the override of %s observed %s, which exceeds current %s of %s", o.Limit, o.Observed, r.metricName, r.metric)
	case o.Value < *r.limit:
		return fmt.Errorf("an override cannot lower %s from %d to %d", o.Limit, *r.limit, o.Value)
	}
	*r.limit = o.Value
	return nil
}

// newestPerGate gives the decision that rules each gate, in the order that the gates first appear.
func newestPerGate(decisions []Signed) ([]Signed, error) {
	type ruling struct {
		index int
		at    time.Time
	}
	var newest []Signed
	gates := map[string]ruling{}
	for _, s := range decisions {
		at, err := parseTime("a decision's timestamp", s.Timestamp)
		switch known, seen := gates[s.Gate]; {
		case err != nil:
			return nil, err
		case !seen:
			gates[s.Gate], newest = ruling{len(newest), at}, append(newest, s)
		case at.Equal(known.at):
			return nil, fmt.Errorf("ambiguous human decisions: the gate %s has two at %s", s.Gate, s.Timestamp)
		case at.After(known.at):
			gates[s.Gate], newest[known.index] = ruling{known.index, at}, s
		}
	}
	return newest, nil
}
