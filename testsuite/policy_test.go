package testsuite

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lanes/internal/home"
	"lanes/internal/policy"
	"lanes/internal/record"
	"lanes/internal/store"
	"lanes/workflows"
)

const secret = "a-secret-that-only-the-person-has"

// withPolicy has every run go under a policy with wide limits, but for those that narrow sets. It gives its path.
func (w *world) withPolicy(signed bool, narrow func(*policy.Limits)) string {
	limits := policy.Limits{
		MaxCycles: 99, MaxToolCalls: 99, MaxElapsedSeconds: 999, CheckpointTranscriptBytes: 9999, MaxTranscriptBytes: 99999, MaxSameFailureRetries: 99,
		MaxNoEvidenceCycles: 99, MaxChildrenPerParent: 99, MaxConcurrency: 2, MaxTaskPacketTokens: 999, MaxParentSummaryTokens: 999,
		MaxMemoryDigestTokens: 999, MaxChildResultWords: 250,
	}
	narrow(&limits)
	pins := "{}"
	if signed {
		pins = fmt.Sprintf(`{"me": "%x"}`, sha256.Sum256([]byte(secret)))
	}
	path := filepath.Join(w.root, "policy.json")
	w.writeAt(path, fmt.Sprintf(`{"schema_version": 1, "policy_id": "p", "limits": %s, "human_authorization": {"key_hashes": %s}}`, must(json.Marshal(limits)), pins))
	w.setenv("AGENT_COLLAB_POLICY=../policy.json")
	return path
}

func TestAPolicyBoundsConcurrencyAndChildrenAndKeepsACheckpoint(t *testing.T) {
	w := newWorld(t)
	w.commit(".gitignore", ".coord/\n.env\n")
	path := w.withPolicy(false, func(l *policy.Limits) {
		l.MaxConcurrency, l.MaxChildrenPerParent, l.CheckpointTranscriptBytes, l.MaxChildResultWords = 1, 3, 10, 4
	})
	plan := "goal: Count\nverify: 'true'\ncheckpoint_ref: .coord/c.json\ntasks:\n"
	for _, id := range []string{"a", "b", "c", "d"} {
		plan += "  - {id: " + id + ", run: 'mkdir $MARKS/alone && echo one two three four five | cat > " + id + " && cat " + id + " && rm -r $MARKS/alone', files_in_scope: " + id + ", acceptance: 'true'}\n"
	}
	run := w.run(1, plan+"  - {id: e, role: code-mapper, run: 'true', depends_on: c}\n")
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "success", "b": "success", "c": "success", "d": "skipped policy", "e": "skipped policy"})
	equal(t, "the status, and a report under the cap", []any{run.Status, run.Lanes[0].Summary}, []any{record.RunPartial, "one two three…"})
	checkpoint := must(policy.ReadCheckpoint(filepath.Join(w.repo, ".coord/c.json")))
	equal(t, "the measurements", []int64{checkpoint.ChildrenSpawned, checkpoint.TranscriptBytes, checkpoint.LastCheckpointTranscriptBytes}, []int64{3, 72, 72})
	w.lanes("policy", "evaluate", "--policy", path, "--checkpoint", ".coord/c.json").exits(4).says("task_status:blocked")
	equal(t, "a retry", outcomes(w.record(1, "retry", "r"))["d"], "skipped policy")

	w.write(".env", "KEY=1\n")
	w.lanes("run", w.plan(writers(1, "verify: 'true'\ncheckpoint_ref: .env")), "--yes").exits(0)
	w.lanes("run", w.plan(writers(1, "verify: 'true'\ncheckpoint_ref: README.md")), "--yes").exits(0).says("not an ignored path")
	equal(t, "the user's files", w.read(".env")+w.read("README.md"), "KEY=1\nhello\n")
}

func TestAPolicyStopsRetriesAndRounds(t *testing.T) {
	w := newWorld(t)
	w.withPolicy(false, func(l *policy.Limits) { l.MaxSameFailureRetries, l.MaxCycles = 2, 3 })
	run := w.run(1, `
goal: Fail
verify: "true"
tasks:
  - {id: a, attempts: 9, run: await running; mark start; echo $LANES_ATTEMPT > a, files_in_scope: a, acceptance: "false"}
  - {id: b, role: code-mapper, run: mark running; await never}
`)
	equal(t, "outcomes and starts", []any{outcomes(run), len(w.marked("start"))}, []any{map[string]string{"a": "failed acceptance_failed", "b": "cancelled policy"}, 2})
	contains(t, run.Detail, "limit_reached:same_failure_retries=2")
	loop := w.record(1, "loop", w.plan(fmt.Sprintf(counting, "true", "echo 1 >> n")), "--until", "false", "--yes")
	equal(t, "rounds", roundsOf(loop), []string{"success true", "success true", "success true", "partial by policy"})
	contains(t, loop.Detail, "limit_reached:cycle=3:max_cycles=3")
}

func TestAPolicyThatCannotBeReadStopsEverything(t *testing.T) {
	w := newWorld(t)
	path := w.withPolicy(false, func(*policy.Limits) {})
	w.record(3, "run", w.plan(guardedPlan), "--id", "r")
	w.writeAt(path, "{")
	w.lanes("approve", "r").exits(0)
	w.lanes("wait", "r").exits(1).says("skipped (policy)", "cannot be read")
	w.lanes("retry", "r").exits(2).says("cannot be read")
	w.lanes("run", w.plan(guardedPlan), "--yes", "--id", "s").exits(2).says("cannot be read")
	equal(t, "processes", w.marked("process"), []string{})
}

func TestUnderPinnedKeysOnlyAFreshSignatureApproves(t *testing.T) {
	w := newWorld(t)
	w.settings("delegation_policy: auto")
	p := must(policy.Read(w.withPolicy(true, func(*policy.Limits) {})))
	plan := w.plan("goal: Sign\nverify: 'true'\ntasks:\n  - {id: a, run: env > a; mark process, files_in_scope: a, acceptance: 'true'}\n")
	keyless := w.env
	w.lanes("run", plan, "--yes", "--id", "r").exits(3).says("signed with a key")
	w.lanes("approve", "r").exits(1).says("has none of its keys")
	w.setenv(policy.KeysVariable + `={"me": "a guess"}`)
	w.lanes("approve", "r").exits(1).says("does not match")
	w.setenv(policy.KeysVariable + `={"me": "` + secret + `"}`)
	first := w.record(0, "run", plan, "--yes", "--id", "first")
	equal(t, "who approved", first.Decisions[0].Actor, "human:me")

	// An engine that has the key itself can tell each kind of bad record.
	w.lanes("engine", "stop")
	engine := w.start("engine", "serve")
	w.eventually("the engine", func() bool { return engine.all() != "" })
	waiting := w.record(0, "status", "r")
	sign := func(gate, decision, digest string, at time.Time) *policy.Signed {
		return new(must(p.Sign(policy.Keys{"me": secret}, gate, decision, digest, "Why.", at)))
	}
	altered := sign(waiting.Gate, policy.Decline, waiting.Digest, time.Now())
	altered.Decision = policy.Approve
	for want, signed := range map[string]*policy.Signed{
		"only a signed approval": nil, "was altered": altered, "another gate": first.Decisions[0].Signed,
		"another digest": sign(waiting.Gate, policy.Approve, p.Hash, time.Now()),
		"not approve":    sign(waiting.Gate, policy.Decline, waiting.Digest, time.Now()),
		"signed before":  sign(waiting.Gate, policy.Approve, waiting.Digest, time.Now().Add(-time.Hour)),
	} {
		signal := record.Authorization{Digest: waiting.Digest, Choice: record.Approve, Signed: signed, ID: want}
		check(t, w.temporal().SignalWorkflow(t.Context(), w.workflowID("r", 1), "", workflows.AuthorizeSignal, signal))
		var last record.Decision
		w.eventually("the decision", func() bool {
			if all := w.record(0, "status", "r").Decisions; len(all) > 0 {
				last = all[len(all)-1]
			}
			return last.ID == want
		})
		contains(t, string(last.Effect)+last.Detail, "bad_signature", want)
	}
	equal(t, "processes", len(w.marked("process")), 1)
	w.lanes("approve", "r").exits(0)
	w.record(0, "wait", "r")
	w.record(0, "loop", plan, "--until", "test -e a", "--yes")
	omits(t, w.git("show", "lanes/r:a"), secret)
	check(t, filepath.WalkDir(w.state, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path) // one that is gone has no secret
			omits(t, string(content), secret)
		}
		return nil
	}))
	w.env = keyless
	w.lanes("land", "r").exits(1).says("has none of its keys")
}

func TestAPolicyCanForbidTheRetryOfAnyFailure(t *testing.T) {
	for name, tasks := range map[string]string{
		"verification": `[{id: a, run: mark start; touch bad, files_in_scope: bad, acceptance: "true"}]`,
		"review":       `[{id: a, run: mark start; touch a, files_in_scope: a, acceptance: "true"}, {id: b, role: reviewer, run: "false", depends_on: a}]`,
		"timeout":      `[{id: a, run: mark start; await never, timeout: 2s, files_in_scope: a, acceptance: "true"}]`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.withPolicy(false, func(l *policy.Limits) { l.MaxSameFailureRetries = 1 })
			w.run(1, "goal: Fail\nverify: test ! -e bad\ntasks: "+tasks)
			contains(t, w.record(1, "retry", "r").Detail, "limit_reached:same_failure_retries=1")
			equal(t, "starts", len(w.marked("start")), 1)
		})
	}
}

func TestALaneMayStillCorrectItsReportOnceTheChildrenAreSpent(t *testing.T) {
	w := newWorld(t)
	w.withPolicy(false, func(l *policy.Limits) { l.MaxChildrenPerParent = 2 })
	w.withStandIn(`echo 1 > a; mark running; await go; if test $launch = 2; then report success; else report finished; fi`)
	w.run(0, agents("a")+spendsTheChildren, "--detach")
	w.awaitLane("r", "third", record.LaneSkipped)
	w.release("go")
	equal(t, "outcomes", outcomes(w.record(1, "wait", "r")), map[string]string{"a": "success", "second": "success", "third": "skipped policy"})
}

const spendsTheChildren = `
  - {id: second, role: code-mapper, run: await running}
  - {id: third, role: code-mapper, run: "true", depends_on: second}
`

func TestAParkedLaneGoesOnThoughTheChildrenAreSpent(t *testing.T) {
	w := newWorld(t)
	w.withPolicy(false, func(l *policy.Limits) { l.MaxChildrenPerParent = 2 })
	w.withStandIn(`echo 1 > a; test $launch = 2 || limit 6; report success`)
	w.run(0, agents("a")+spendsTheChildren, "--detach")
	w.eventually("a's limit", func() bool {
		return slices.Contains(launchStatuses(w.record(0, "status", "r").Lane("a")), record.LaunchLimited)
	})
	w.release("running")
	equal(t, "outcomes", outcomes(w.record(1, "wait", "r")), map[string]string{"a": "success", "second": "success", "third": "skipped policy"})
}

func TestMCPAsksNoQuestionWhoseAnswerItCouldNotSign(t *testing.T) {
	w := newWorld(t)
	w.withPolicy(true, func(*policy.Limits) {})
	willing := hostOptions{ClientOptions: answering(with(chooses("approve")))}
	w.host(willing).calls("submit_plan", arguments{"plan": markingPlan, "id": "r"}, "signed with a key", "`lanes approve r`")
	w.setenv(policy.KeysVariable + `={"me": "` + secret + `"}`)
	w.host(willing).calls("wait", theRun, "➡️ Dispatch:")
	w.release("go")
	equal(t, "who approved", w.record(0, "wait", "r").Decisions[0].Actor, "human:me")
}

func TestTheKeyOfAnApprovalThatWasKilledIsNotLeftOnDisk(t *testing.T) {
	w := newWorld(t)
	p, keys := must(policy.Read(w.withPolicy(true, func(*policy.Limits) {}))), policy.Keys{"me": secret}
	run := w.record(3, "run", w.plan(markingPlan), "--id", "r")
	// This is what `lanes approve` does before it waits for the decision.
	signed := new(must(p.Sign(keys, run.Gate, policy.Approve, run.Digest, "Why.", time.Now())))
	stored := store.Open(home.Home{Dir: w.state}, store.Key{Repo: strings.TrimSpace(w.read(".git/lanes-id")), Run: "r", Execution: 1})
	must(stored.LendKey(signed, keys))
	send := func(want record.Effect) {
		signal := record.Authorization{Digest: run.Digest, Choice: record.Approve, Signed: signed}
		check(t, w.temporal().SignalWorkflow(t.Context(), w.workflowID("r", 1), "", workflows.AuthorizeSignal, signal))
		before := len(run.Decisions)
		w.eventually("the decision", func() bool { run = w.record(0, "status", "r"); return len(run.Decisions) > before })
		equal(t, "its effect, and the keys on disk", []any{run.Decisions[before].Effect, len(must(stored.LentKeys(signed)))}, []any{want, 0})
	}
	send(record.Accepted)
	send(record.Repeated) // as when a crash has the check repeated
	w.release("go")
	w.record(0, "wait", "r")
}
