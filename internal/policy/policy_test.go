package policy

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The hashes and signatures in these tests come from Python's json, hashlib and hmac.
const (
	secret     = "correct horse"
	secretHash = "4104d36f8da2c254349f85836793ebe029e0c957063a34c91c2e9203187b5631"
	policyHash = "b3577062dae94216bddf6201370f948280e496eda9436a49eba965c3b27301dc"

	policyText = `{
  "schema_version": 1, "policy_id": "nights & <weekends> \u00e9",
  "human_authorization": {"key_hashes": {"owner": "` + secretHash + `"}},
  "limits": {"max_cycles": 11, "max_tool_calls": 12, "max_elapsed_seconds": 13, "max_transcript_bytes": 140,
    "max_same_failure_retries": 15, "max_no_evidence_cycles": 16, "max_task_packet_tokens": 17,
    "max_parent_summary_tokens": 18, "max_memory_digest_tokens": 19, "max_child_result_words": 20,
    "max_children_per_parent": 6, "max_concurrency": 3, "checkpoint_transcript_bytes": 70}
}
`
	portableText = `{"version": 1, "terminal_states": ["completed", "blocked", "budget_exhausted", "error", "cancelled"],
  "limits": {"max_plan_act_reflect_cycles": 11, "max_tool_calls": 12, "max_wall_time_seconds": 13, "max_transcript_bytes": 140,
    "max_same_failure_retries": 15, "max_no_evidence_cycles": 16, "max_children_per_parent": 6, "max_concurrency": 3,
    "checkpoint_transcript_bytes": 70},
  "context": {"task_packet_tokens": 17, "parent_summary_tokens": 18, "memory_digest_tokens": 19, "child_result_words": 20}}`
	checkpointText = `{"schema_version": 1, "task_id": "t", "parent_id": null, "status": "running", "cycle": 0, "tool_calls": 0,
  "elapsed_seconds": 0, "transcript_bytes": 0, "same_failure_retries": 0, "no_evidence_cycles": 0, "active_children": 0,
  "evidence_refs": [], "decisions": [], "overrides": [], "stop_reason": null, "updated_at": "2026-03-04T05:06:07Z"}`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func file(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func testPolicy(t *testing.T) *Policy { return must(Read(file(t, policyText))) }

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Checkpoint{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func refused(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v, want an error with %q and without the secret", err, cause)
	}
}

func TestBothFormsGiveTheSameLimits(t *testing.T) {
	standard, portable := testPolicy(t), must(Read(file(t, portableText)))
	equal(t, "hash", standard.Hash, policyHash)
	equal(t, "keys", standard.KeyHashes, map[string]string{"owner": secretHash})
	equal(t, "portable", portable, &Policy{ID: portableID, Hash: portable.Hash, Limits: standard.Limits})
	equal(t, "with a BOM and CRLF", must(Read(file(t, "\ufeff"+strings.ReplaceAll(policyText, "\n", "\r\n")))), standard)
	for _, p := range []*Policy{standard, portable} {
		var back *Policy
		equal(t, "error", json.Unmarshal(must(json.Marshal(p)), &back), nil)
		equal(t, "after a round trip", back, p)
	}
}

func TestBadPoliciesNameTheCause(t *testing.T) {
	for _, c := range []struct{ text, old, new, cause string }{
		{policyText, `"schema_version": 1`, `"schema_version": 2, "goal_limits": {}`, "version 2 policy"},
		{policyText, `"schema_version": 1`, `"schema_version": true`, "schema_version must be 1"},
		{policyText, `"max_cycles": 11`, `"max_cycles": true`, "limits.max_cycles must be a non-negative integer"},
		{policyText, `"max_cycles": 11`, `"max_cycles": 11.0`, "max_cycles must be"},
		{policyText, `"max_cycles": 11`, `"max_cycles": -1`, "max_cycles must be"},
		{policyText, `"max_cycles": 11`, `"max_cycles": null`, "max_cycles must be"},
		{policyText, `"max_cycles": 11`, `"max_cycles": 11, "max_cycles": 99`, "duplicate JSON key: max_cycles"},
		{policyText, `"max_cycles"`, `"MAX_CYCLES"`, "missing policy.limits fields: max_cycles; unexpected policy.limits fields: MAX_CYCLES"},
		{policyText, `"max_concurrency": 3`, `"max_concurrency": 7`, "max_concurrency must be at most"},
		{policyText, `140`, `69`, "max_transcript_bytes must be at least"},
		{policyText, secretHash, secret, "key_hashes.owner must be a SHA-256"},
		{policyText, `"owner"`, `"ow ner"`, "whitespace"},
		{policyText, `"limits":`, `limits:`, "not valid JSON on line 4"},
		{policyText, "nights", "\xff", "not UTF-8"},
		{policyText, "nights", strings.Repeat("n", maxFileSize), "1 MiB"},
		{portableText, `"completed", "blocked"`, `"blocked", "completed"`, "terminal_states"},
		{portableText, `"version": 1`, `"version": 2`, "version 2 policy"},
		{policyText + "{}", "", "", "not valid JSON"},
		{strings.Repeat("[", 100_000), "", "", "not valid JSON"},
		{"[]", "", "", "expected a JSON object"},
		{"", "", "", "not valid JSON on line 1"},
	} {
		_, err := Read(file(t, strings.Replace(c.text, c.old, c.new, 1)))
		refused(t, err, c.cause)
	}
}

func TestBadCheckpointsNameTheCause(t *testing.T) {
	for _, c := range []struct{ old, new, cause string }{
		{`"schema_version": 1`, `"schema_version": 2`, "version 2 checkpoint"},
		{`"cycle": 0,`, ``, "missing checkpoint fields: cycle"},
		{`"cycle": 0`, `"cycle": 0, "mood": 1`, "unexpected checkpoint fields: mood"},
		{`"running"`, `"resting"`, "status must be one of"},
		{`"parent_id": null`, `"parent_id": " "`, "parent_id must be a non-empty string"},
		{`"elapsed_seconds": 0`, `"elapsed_seconds": 1e999`, "finite"},
		{`"elapsed_seconds": 0`, `"elapsed_seconds": "1"`, "finite"},
		{`"evidence_refs": []`, `"evidence_refs": ["a", "a"]`, "evidence_refs[1] duplicates"},
		{`"decisions": []`, `"decisions": null`, "decisions must be an array"},
		{`"decisions": []`, `"decisions": [1]`, "decisions[0] must be an object"},
		{`07Z`, `07`, "timezone"},
	} {
		_, err := ReadCheckpoint(file(t, strings.Replace(checkpointText, c.old, c.new, 1)))
		refused(t, err, c.cause)
	}
}

func TestCanonicalNumbersArePythons(t *testing.T) {
	document := must(parseObject([]byte(`{"n": [5.0, 5, 1E2, 1e16, 1e15, 0.0001, 0.00001, 1.50, -0, -0.0, 123456789012345678901234567890]}`)))
	equal(t, "canonical", string(canonical(document)), `{"n":[5.0,5,100.0,1e+16,1000000000000000.0,0.0001,1e-05,1.5,0,-0.0,123456789012345678901234567890]}`)
}
