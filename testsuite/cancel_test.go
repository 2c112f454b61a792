package testsuite

import (
	"testing"

	"lanes/internal/record"
)

// stubborn starts processes that detach, shed their environment and ignore TERM.
const stubborn = `(setsid env -i HOME=$HOME PATH=$PATH sh -c 'trap "" TERM; while sleep 1; do :; done' &)`

func TestCancelLeavesNoProcessAndKeepsWhatSucceeded(t *testing.T) {
	eachConfinement(t, func(t *testing.T, w *world) {
		w.need("setsid")
		attached := w.start("run", "--yes", "--id", "r", w.plan(`
goal: Be cancelled
verify: mark verify
tasks:
  - {id: done, run: echo 1 > done, files_in_scope: done, acceptance: "true"}
  - id: deaf
    files_in_scope: deaf
    acceptance: "true"
    run: |
      `+stubborn+`
      trap "" TERM; echo partial > deaf; mark start; await never
  - {id: polite, run: "(trap 'sleep 0.3; echo tidied > polite; exit' TERM; mark start; await never & wait); true", files_in_scope: polite, acceptance: "true"}
  - {id: checking, run: echo 1 > checking, files_in_scope: checking, acceptance: mark start; await never}
  - {id: pending, run: mark unreached, depends_on: deaf, files_in_scope: pending, acceptance: "true"}
`))
		w.awaitMarks("start", 3)
		w.awaitLane("r", "done", record.LaneSuccess)

		run := w.record(0, "cancel", "r")
		attached.exits(1)
		w.wantNoProcesses()
		equal(t, "status", run.Status, record.RunCancelled)
		equal(t, "outcomes", outcomes(run), map[string]string{"done": "success", "deaf": "cancelled", "polite": "cancelled", "checking": "cancelled", "pending": "cancelled"})
		equal(t, "result", w.files("lanes/r"), []string{"README.md", "done"})
		equal(t, "partial work", w.git("show", run.Lane("deaf").Ref+":deaf", run.Lane("polite").Ref+":polite"), "partial\ntidied")
		equal(t, "runs of verify and of the pending lane", []int{len(w.marked("verify")), len(w.marked("unreached"))}, []int{1, 0})
		w.lanes("cancel", "r").exits(0)
	})
}

func TestALaneEndsWithItsProcessAndTakesItsChildrenAlong(t *testing.T) {
	eachConfinement(t, func(t *testing.T, w *world) {
		w.need("setsid")
		run := w.run(0, "goal: Leave children\ntasks:\n  - id: a\n    role: reviewer\n    run: |\n      "+stubborn+"\n      echo one; echo two > /dev/stderr; trap : TERM; kill 0; await never &\n")
		equal(t, "output", run.Lanes[0].Summary, "one\ntwo")
		w.wantNoProcesses()
	})
}

func TestCancellingOneLaneLetsTheOthersGoOn(t *testing.T) {
	w := newWorld(t)
	w.settings("max_lanes: 2")
	w.run(0, gatedPlan+`
  - {id: queued, run: mark unreached, depends_on: quick, files_in_scope: q, acceptance: "true"}
  - {id: on-a, run: mark unreached, depends_on: a, files_in_scope: o, acceptance: "true"}
  - {id: quick, run: echo 1 > c, depends_on: b, files_in_scope: c, acceptance: "true"}
`, "--detach")
	w.awaitMarks("start", 2)
	w.record(0, "run", w.plan("goal: Wait for a slot\ntasks: [{id: a, role: reviewer, run: mark unreached}]"), "--yes", "--detach", "--id", "slotless")
	w.awaitLane("slotless", "a", record.LaneRunning)
	equal(t, "attempts of a lane that never had a slot", w.record(0, "cancel", "slotless").Lanes[0].Attempts, 0)

	w.lanes("cancel", "r", "z").exits(2).says(`no lane "z"`)
	w.killEngine()
	equal(t, "a", outcomes(w.record(0, "cancel", "r", "a"))["a"], "cancelled")
	w.lanes("cancel", "r", "queued").exits(0)
	w.release("go")
	run := w.record(1, "wait", "r")
	equal(t, "status", run.Status, record.RunPartial)
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "cancelled", "b": "success", "queued": "cancelled", "on-a": "skipped dependency", "quick": "success"})
	equal(t, "lanes that must not start", w.marked("unreached"), []string{})
}

func TestCancellingTheVerificationGivesNoResultAndARetryRunsNoLaneAgain(t *testing.T) {
	w := newWorld(t)
	w.run(0, "goal: Slow\nverify: mark verify; await go\ntasks: [{id: a, run: mark start; echo 1 > a, files_in_scope: a, acceptance: 'true'}]", "--detach", "--land")
	w.awaitMarks("verify", 1)
	run := w.record(0, "cancel", "r")
	w.wantNoProcesses()
	equal(t, "outcome", string(run.Status)+" "+outcomes(run)["a"], "cancelled cancelled")
	equal(t, "result", run.Result, nil)
	w.release("go")
	equal(t, "status after a retry", w.record(0, "retry", "r").Status, record.RunSuccess)
	equal(t, "starts", len(w.marked("start")), 1)
}

func TestTemporalsOwnCancelAndTerminateLoseNothing(t *testing.T) {
	w := newWorld(t)
	w.run(0, gatedPlan, "--detach")
	w.awaitMarks("start", 2)
	check(t, w.temporal().TerminateWorkflow(t.Context(), w.workflowID("r", 1)+"/b", "", "a test"))
	w.awaitLane("r", "b", record.LaneFailed)
	check(t, w.temporal().CancelWorkflow(t.Context(), w.workflowID("r", 1), ""))
	run := w.record(1, "wait", "r")
	w.wantNoProcesses()
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "cancelled", "b": "failed engine_error"})
	equal(t, "partial work", w.git("show", run.Lane("a").Ref+":a", run.Lane("b").Ref+":b"), "first\nfirst")

	w.record(0, "retry", "r", "--detach")
	w.awaitMarks("start", 4)
	check(t, w.temporal().TerminateWorkflow(t.Context(), w.workflowID("r", 2), "", "a test"))
	w.lanes("wait", "r").exits(3)
	w.lanes("approve", "r").exits(0)
	w.release("go")
	w.lanes("wait", "r").exits(0)
	equal(t, "starts", len(w.marked("start")), 4)
	w.wantGatedResult()
}
