package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

var (
	keys   = Keys{"owner": secret}
	action = strings.Repeat("c", 64)
	moment = time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
)

func running(m Metrics) Checkpoint {
	return Checkpoint{TaskID: "t", Status: Running, Metrics: m, PendingActionHash: &action, UpdatedAt: moment}
}

func outcome(r Result) string {
	return strings.TrimSpace(fmt.Sprintf("%s %t %s", r.Decision, r.SpawnAllowed, strings.Join(r.Reasons, " ")))
}

func failed(t *testing.T, r Result, cause string) {
	t.Helper()
	refused(t, errors.New(outcome(r)), cause)
	equal(t, "failed closed", strings.HasPrefix(outcome(r), "stop false evaluation_error:"), true)
}

func TestEachLimitAtItsEdge(t *testing.T) {
	p := testPolicy(t)
	for _, c := range []struct {
		metrics Metrics
		want    string
	}{
		{Metrics{10, 11, 12.9, 139, 14, 15, 2, 5, 70, 16, 17, 18, 19}, "continue true"},
		{Metrics{ChildrenSpawned: 6}, "continue false"},
		{Metrics{ActiveChildren: 3}, "continue false"},
		{Metrics{TranscriptBytes: 75, LastCheckpointTranscriptBytes: 5}, "checkpoint false checkpoint_required:transcript_growth=70:checkpoint_transcript_bytes=70"},
		{Metrics{ElapsedSeconds: 13.25}, "stop false limit_reached:elapsed_seconds=13.25:max_elapsed_seconds=13"},
		{Metrics{11, 12, 13, 140, 15, 16, 4, 7, 0, 17, 18, 19, 20}, "stop false limit_reached:cycle=11:max_cycles=11" +
			" limit_reached:tool_calls=12:max_tool_calls=12 limit_reached:elapsed_seconds=13:max_elapsed_seconds=13" +
			" limit_reached:transcript_bytes=140:max_transcript_bytes=140 limit_reached:same_failure_retries=15:max_same_failure_retries=15" +
			" limit_reached:no_evidence_cycles=16:max_no_evidence_cycles=16 limit_reached:task_packet_tokens=17:max_task_packet_tokens=17" +
			" limit_reached:parent_summary_tokens=18:max_parent_summary_tokens=18 limit_reached:memory_digest_tokens=19:max_memory_digest_tokens=19" +
			" limit_reached:child_result_words=20:max_child_result_words=20 limit_exceeded:children_spawned=7:max_children_per_parent=6" +
			" limit_exceeded:active_children=4:max_concurrency=3"},
	} {
		equal(t, fmt.Sprint(c.metrics), outcome(p.Evaluate(running(c.metrics), nil)), c.want)
	}
	waiting := running(Metrics{})
	waiting.Status = WaitingForHuman
	equal(t, "waiting", outcome(p.Evaluate(waiting, nil)), "stop false task_status:waiting_for_human")
	written := must(ReadCheckpoint(file(t, strings.Replace(checkpointText, `"elapsed_seconds": 0`, `"elapsed_seconds": 13.0`, 1))))
	equal(t, "a float", outcome(p.Evaluate(written, nil)), "stop false limit_reached:elapsed_seconds=13.0:max_elapsed_seconds=13")
	failed(t, p.Evaluate(running(Metrics{ElapsedSeconds: math.NaN()}), nil), "finite")
	failed(t, p.Evaluate(running(Metrics{Cycle: -1}), nil), "checkpoint.cycle")
	failed(t, p.Evaluate(Checkpoint{}, nil), "checkpoint.status")
}

func TestSignaturesMatchPythons(t *testing.T) {
	p := testPolicy(t)
	signed := must(p.Sign(Keys{"aaa": "unpinned", "owner": secret}, "ship", Approve, action, "a<b> & \"c\"\\ é 日本 \u2028\x7f\x01\b\f\n😀", moment))
	equal(t, "authorization", signed.Authorization, Authorization{"hmac-sha256", "owner", "cbf6a39ec9cc95fd7f3e7581f555c3a852a00e8f17e57f6fc26b381b36ea9f67"})

	c := running(Metrics{ElapsedSeconds: 20})
	c.EvidenceRefs, c.Decisions = []string{"log"}, []Signed{signed}
	c.Overrides = []Override{{
		Limit: "max_elapsed_seconds", Value: 900, Observed: "5.0", Reason: "slow disk", Actor: "human:owner", Timestamp: signed.Timestamp,
		ActionHash: action, Authorization: Authorization{scheme, "owner", "f712854a37815c6061da0b43defee2175176273550a2e3d05807068263fe982c"},
	}}
	equal(t, "read back", must(ReadCheckpoint(file(t, string(must(c.Encode()))))), c)
	result := p.Evaluate(c, keys)
	equal(t, "outcome", outcome(result), "continue true")
	equal(t, "effective and own limit", []int64{result.Limits.MaxElapsedSeconds, p.Limits.MaxElapsedSeconds}, []int64{900, 13})
	var back Result
	equal(t, "error", json.Unmarshal(must(json.Marshal(result)), &back), nil)
	result.Reasons = []string{}
	equal(t, "result after a round trip", back, result)

	c.Overrides[0].Observed = "5"
	failed(t, p.Evaluate(c, keys), "checkpoint.overrides[0]: invalid human authorization signature")
}

func TestForgedAlteredAndReplayedDecisions(t *testing.T) {
	p := testPolicy(t)
	genuine := must(p.Sign(keys, "ship", Decline, action, "not yet", moment))
	equal(t, "genuine", p.Verify(genuine, keys), nil)
	refused(t, p.Verify(genuine, nil), "no configured human authorization key")
	refused(t, p.Verify(genuine, Keys{"owner": secret + "!"}), "does not match the hash")
	for cause, alter := range map[string]func(*Signed){
		"invalid human authorization signature": func(s *Signed) { s.Decision = Approve },
		"not authorized by the canonical":       func(s *Signed) { s.Actor, s.Authorization.KeyID = "human:other", "other" },
		"actor must match":                      func(s *Signed) { s.Actor = "human:other" },
		"human: namespace":                      func(s *Signed) { s.Actor = "agent" },
		"scheme must be":                        func(s *Signed) { s.Authorization.Scheme = "none" },
		"decision must be one of":               func(s *Signed) { *s = Signed{} },
	} {
		altered := genuine
		alter(&altered)
		refused(t, p.Verify(altered, Keys{"owner": secret, "other": "another"}), cause)
	}
	c := running(Metrics{})
	c.Decisions, c.PendingActionHash = []Signed{genuine}, new(strings.Repeat("d", 64))
	failed(t, p.Evaluate(c, keys), "must match checkpoint.pending_action_hash")
	c.PendingActionHash = nil
	failed(t, p.Evaluate(c, keys), "pending_action_hash is required")

	_, err := p.Sign(Keys{"other": secret}, "ship", Approve, action, "why", moment)
	refused(t, err, KeysVariable+" has none of its keys (owner)")
	_, err = p.Sign(Keys{"owner": secret + "!"}, "ship", Approve, action, "why", moment)
	refused(t, err, "does not match the hash")
	_, err = p.Sign(keys, "ship", Approve, action, " ", moment)
	refused(t, err, "rationale")
}

func TestTheNewestDecisionRulesItsGate(t *testing.T) {
	p := testPolicy(t)
	decide := func(gate, decision, timestamp string) Signed {
		s := must(p.Sign(keys, gate, decision, action, "why", moment))
		s.Timestamp = timestamp
		s.Authorization.Signature = must(sign(s, secret))
		return s
	}
	c := running(Metrics{})
	c.Decisions = []Signed{
		decide("z", Revise, "2026-03-04T09:00:00Z"), decide("z", Approve, "2026-03-04T10:00:00+02:00"),
		decide("m", Decline, "2026-03-04 09:00Z"), decide("m", Approve, "20260304T090000.5+0000"),
		decide("a", Decline, "2026-03-04T09:00:00Z"),
	}
	equal(t, "outcome", outcome(p.Evaluate(c, keys)), "stop false human_gate:z:revise human_gate:a:decline")
	c.Decisions = append(c.Decisions, decide("a", Approve, "2026-03-04T10:00:00+01:00"))
	failed(t, p.Evaluate(c, keys), "ambiguous")
}

func TestBadOverrides(t *testing.T) {
	p := testPolicy(t)
	raise := func(limit string, value int64, observed json.Number) Override {
		o := Override{Limit: limit, Value: value, Observed: observed, Reason: "why", Actor: "human:owner", Timestamp: formatTime(moment), ActionHash: action}
		o.Authorization = Authorization{scheme, "owner", must(sign(o, secret))}
		return o
	}
	for cause, overrides := range map[string][]Override{
		"cannot lower max_cycles":          {raise("max_cycles", 10, "1")},
		"not authorized before exhaustion": {raise("max_cycles", 30, "11")},
		"exceeds current cycle":            {raise("max_cycles", 30, "6")},
		"not the name of a limit":          {raise("max_fun", 30, "1")},
		"duplicate checkpoint override":    {raise("max_cycles", 30, "1"), raise("max_cycles", 40, "1")},
	} {
		c := running(Metrics{Cycle: 5})
		c.Overrides = overrides
		failed(t, p.Evaluate(c, keys), cause)
	}
}

func TestKeysAreNeverShown(t *testing.T) {
	equal(t, "keys", must(ParseKeys(`{"owner": "`+secret+`"}`)), keys)
	equal(t, "unset", must(ParseKeys("")), Keys{})
	equal(t, "printed", fmt.Sprintf("%v %#v %s", keys, keys, keys), "[owner] [owner] [owner]")
	for _, value := range []string{`S`, `"S"`, `{"owner": S}`, `{"S": "owner"}`, `{"S": 1, "S": 2}`, `{"owner": ["S"]}`, `{"owner": ""}`} {
		_, err := ParseKeys(strings.ReplaceAll(value, "S", secret))
		refused(t, err, KeysVariable)
	}
}
