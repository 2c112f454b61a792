package testsuite

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"lanes/internal/policy"
)

func TestPolicyEvaluateStandsAlone(t *testing.T) {
	w := emptyWorld(t) // no repository
	w.settings("not: [valid")
	const secret = "correct horse"
	limits := policy.Limits{
		MaxCycles: 3, MaxToolCalls: 9, MaxElapsedSeconds: 9, MaxTranscriptBytes: 90, CheckpointTranscriptBytes: 50, MaxSameFailureRetries: 9,
		MaxNoEvidenceCycles: 9, MaxTaskPacketTokens: 9, MaxParentSummaryTokens: 9, MaxMemoryDigestTokens: 9, MaxChildResultWords: 9,
		MaxChildrenPerParent: 4, MaxConcurrency: 2,
	}
	w.write("team.v1.json", fmt.Sprintf("\ufeff"+`{"schema_version": 1, "policy_id": "night", "limits": %s,`+"\r\n"+
		`"human_authorization": {"key_hashes": {"owner": "%x"}}}`, must(json.Marshal(limits)), sha256.Sum256([]byte(secret))))
	p := must(policy.Read(filepath.Join(w.repo, "team.v1.json")))
	evaluate := func(m policy.Metrics, decisions ...policy.Signed) *invocation {
		c := policy.Checkpoint{TaskID: "t", Status: policy.Running, Metrics: m, Decisions: decisions, PendingActionHash: &p.Hash}
		w.write("c.json", string(must(c.Encode())))
		i := w.lanes("policy", "evaluate", "--policy", "team.v1.json", "--checkpoint", "c.json")
		omits(t, i.all(), secret)
		return i
	}

	var result policy.Result
	evaluate(policy.Metrics{Cycle: 2}).exits(0).decode(&result)
	equal(t, "result", result, policy.Result{
		PolicyID: "night", PolicyHash: p.Hash, Decision: policy.Continue, SpawnAllowed: true, Reasons: []string{}, Limits: limits, Metrics: policy.Metrics{Cycle: 2},
	})
	evaluate(policy.Metrics{ActiveChildren: 2}).exits(0).says(`"spawn_allowed": false`)
	evaluate(policy.Metrics{TranscriptBytes: 50}).exits(3).says(`"checkpoint_required": true`)
	evaluate(policy.Metrics{Cycle: 3}).exits(4).says("limit_reached:cycle=3:max_cycles=3")

	declined := must(p.Sign(policy.Keys{"owner": secret}, "ship", policy.Decline, p.Hash, "no", time.Now()))
	evaluate(policy.Metrics{}, declined).exits(4).says("no configured human authorization key")
	w.setenv(policy.KeysVariable + `={"owner": "` + secret + `"}`)
	evaluate(policy.Metrics{}, declined).exits(4).says("human_gate:ship:decline")
	w.setenv(policy.KeysVariable + `={"owner": ` + secret)
	evaluate(policy.Metrics{}).exits(4).says(policy.KeysVariable + " must be a JSON object")

	equal(t, "a failed result", w.lanes("policy", "evaluate", "--policy", "team.v1.json", "--checkpoint", "gone.json", "--json").exits(4).stdout.String(), `{
  "checkpoint_required": false,
  "decision": "stop",
  "effective_limits": {},
  "observed_metrics": {},
  "policy_hash": null,
  "policy_id": "team.v1",
  "reasons": [
    "evaluation_error:open gone.json: no such file or directory"
  ],
  "schema_version": 1,
  "spawn_allowed": false
}
`)
	w.lanes("policy", "evaluate", "--policy", "team.v1.json").exits(2).says("checkpoint")
	equal(t, "the state folder", must(filepath.Glob(filepath.Join(w.state, "*"))), []string{filepath.Join(w.state, "config.yml")})
}
