package testsuite

import (
	"strings"
	"testing"

	"lanes/internal/record"
)

const flakyPlan = `
goal: Pass in the end
verify: mark verify
tasks:
  - {id: b, run: mark start; echo $LANES_ATTEMPT > b; test -n "$FIXED_B", files_in_scope: b, acceptance: "true"}
  - {id: a, run: mark start; echo 1 > a, files_in_scope: a, acceptance: "true"}
  - {id: c, run: mark start; echo 1 > c; test -n "$FIXED_C", files_in_scope: c, acceptance: "true"}
  - {id: on-b, run: mark start; cat a b > d, depends_on: [a, b], files_in_scope: d, acceptance: "true"}
`

func TestRetryRunsOnlyWhatIsNotASuccess(t *testing.T) {
	w := newWorld(t)
	first := w.run(1, flakyPlan)
	w.lanes("engine", "stop").exits(0)
	equal(t, "the result after a retry that mends nothing", w.record(1, "retry", "r").Result, first.Result)
	w.lanes("retry", "r", "a").exits(1).says("is a success")
	w.lanes("retry", "r", "z").exits(2).says(`no lane "z"`)

	w.setenv("FIXED_B=1", "FIXED_C=1") // a later shell
	third := w.record(1, "retry", "r", "b")
	equal(t, "outcomes", outcomes(third), map[string]string{"a": "success", "b": "success", "c": "failed agent_error", "on-b": "success"})
	last := w.record(0, "retry", "r")
	w.record(0, "retry", "r")

	equal(t, "starts", sorted(w.marked("start")), []string{"a", "b", "b", "b", "c", "c", "c", "on-b"})
	equal(t, "runs of verify", len(w.marked("verify")), 3)
	equal(t, "d", w.git("show", "lanes/r:d"), "1\n3")
	w.git("merge-base", "--is-ancestor", string(first.Result.Commit), "lanes/r")
	var history []string
	for _, launch := range last.Lane("b").Launches {
		history = append(history, string(launch.Status)+" "+w.git("show", launch.Ref+":b"))
	}
	equal(t, "the launches of b", history, []string{"failed 1", "failed 2", "success 3"})
	equal(t, "a is as it was", last.Lane("a"), first.Lane("a"))
}

func TestARetriedLaneBuildsOnWhatWasKeptAndCannotDisplaceIt(t *testing.T) {
	w := newWorld(t)
	w.run(1, `
goal: Keep the successes
verify: test ! -e clash || test ! -e log
tasks:
  - {id: clashes, run: echo 1 > clash; test $LANES_ATTEMPT = 2, files_in_scope: clash, acceptance: "true"}
  - {id: early, run: echo early >> log; test $LANES_ATTEMPT = 2, files_in_scope: log, acceptance: "true"}
  - {id: late, run: echo late >> log, files_in_scope: log, acceptance: "true"}
`)
	w.git("checkout", "-q", "lanes/r")
	checkedOut := w.git("rev-parse", "HEAD")
	run := w.record(1, "retry", "r")
	equal(t, "outcomes", outcomes(run), map[string]string{"clashes": "failed verify_failed", "early": "success", "late": "success"})
	equal(t, "log", w.git("show", run.Result.Branch+":log"), "late\nearly")
	equal(t, "a branch that the user has checked out", w.git("rev-parse", "HEAD"), checkedOut)
}

func TestAnAmendedPlanKeepsUnchangedLanesAndNeedsApproval(t *testing.T) {
	w := newWorld(t)
	w.setenv("FIXED_B=1")
	first := w.run(1, flakyPlan)
	w.commit("later", "The base of a run stays what it was.")
	amended := w.plan(strings.NewReplacer(`; test -n "$FIXED_C"`, "", "echo 1 > a", "echo 2 > a").Replace(flakyPlan))

	if waiting := w.record(3, "retry", "r", "--plan", amended); waiting.Digest == first.Digest {
		t.Error("the amended plan has the old digest")
	}
	w.lanes("approve", "r", "--digest", first.Digest).exits(1)
	w.lanes("retry", "r").exits(1).says("has not ended")
	declined := w.record(0, "decline", "r")
	equal(t, "after a decline", []any{declined.Status, declined.Result, declined.Digest}, []any{record.RunDeclined, first.Result, first.Digest})
	equal(t, "a plain retry runs the plan that was approved", outcomes(w.record(1, "retry", "r"))["c"], "failed agent_error")

	run := w.record(0, "retry", "r", "--plan", amended, "--yes")
	equal(t, "starts", sorted(w.marked("start")), []string{"a", "a", "b", "c", "c", "c", "on-b", "on-b"})
	equal(t, "result", w.files(run.Result.Branch), []string{"README.md", "a", "b", "c", "d"})
	equal(t, "d", w.git("show", "lanes/r:d"), "2\n1")
}

func TestASlipInAnAmendedPlanCostsNoWork(t *testing.T) {
	w := newWorld(t)
	plan := w.plan("goal: g\nverify: 'true'\ntasks: [{id: a, run: mark start; echo 1 > a, files_in_scope: a, acceptance: 'true'}]")
	first := w.record(0, "run", plan, "--yes", "--id", "r")
	w.lanes("retry", "r", "--verify", "false").exits(2).says("needs --plan")
	w.record(1, "retry", "r", "--plan", plan, "--verify", "tset", "--yes")
	equal(t, "result", w.record(0, "retry", "r", "--plan", plan, "--yes").Result, first.Result)
	w.record(3, "retry", "r", "--plan", plan, "--verify", "false")
	w.record(0, "decline", "r")
	equal(t, "result after a decline", w.record(0, "retry", "r").Result, first.Result)
	equal(t, "starts", len(w.marked("start")), 1)
}

func TestARetryThatIsUnderWayTakesNoOtherRequest(t *testing.T) {
	w := newWorld(t)
	w.run(1, "goal: g\ntasks: [&t {id: a, role: reviewer, run: test $LANES_ATTEMPT = 2 && await go}, {<<: *t, id: b}]")
	w.record(0, "retry", "r", "a", "--detach")
	w.record(0, "retry", "r", "a", "--detach")
	w.lanes("retry", "r", "b", "--detach").exits(1).says("has not ended")
}
