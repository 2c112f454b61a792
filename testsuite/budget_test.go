package testsuite

import (
	"strings"
	"testing"

	"lanes/internal/record"
	"lanes/testsuite/mockmodel"
)

func TestASpentBudgetKeepsWhatSucceededAndARetryDoesNotResetIt(t *testing.T) {
	w := newWorld(t)
	w.withStandIn(`echo 1 > $LANES_LANE; report success`)
	run := w.run(1, agents("a", "b", "c", "d")+"concurrency: 1\nbudget: {tokens: 15}\n")
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "success", "b": "success", "c": "skipped budget", "d": "skipped budget"})
	equal(t, "the status and the result", []any{run.Status, run.Detail, w.files("lanes/r")},
		[]any{record.RunBudgetExhausted, "The budget of 15 tokens is spent: 20 so far.", []string{"README.md", "a", "b"}})
	equal(t, "a retry", []any{w.record(1, "retry", "r").Status, len(w.marked("launches"))}, []any{record.RunBudgetExhausted, 2})
	w.lanes("retry", "r", "--budget-tokens", "40").exits(3).says("The budget is 40 tokens")
	w.lanes("approve", "r").exits(0)
	equal(t, "a budget that is just enough", w.record(0, "wait", "r").Usage.InputTokens, 40)
}

func TestRunningLanesStopAsTheirUsageArrives(t *testing.T) {
	w := newWorld(t)
	w.withStandIn(`echo 1 > a; await running; echo '{"type":"assistant","message":{"id":"m","usage":{"input_tokens":2000}}}'; await never`)
	run := w.run(1, agents("a")+"  - {id: command, run: mark running; await never, files_in_scope: c, acceptance: 'true'}\n", "--budget-tokens", "1000")
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "cancelled budget", "command": "cancelled budget"})
	equal(t, "its tokens and work", []any{run.Usage.InputTokens, w.git("show", run.Lane("a").Ref+":a")}, []any{int64(2000), "1"})
	w.wantNoProcesses()
}

func TestABudgetOfTime(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, "goal: Wait\nbudget: {time: 1s}\ntasks:\n  - {id: a, role: code-mapper, run: await never}\n")
	equal(t, "the ending", []any{run.Status, run.Lanes[0].Reason, run.ElapsedSeconds >= 1}, []any{record.RunBudgetExhausted, record.Budget, true})
	equal(t, "a retry", outcomes(w.record(1, "retry", "r")), map[string]string{"a": "skipped budget"})
	w.wantNoProcesses()
}

func TestABudgetInDollarsNeedsACostOrPrices(t *testing.T) {
	w := newWorld(t)
	const backend = "backend: mine\nbackends:\n  mine:\n    command: |\n      echo 1 >> $LANES_LANE; echo '{\"usage\": {\"input_tokens\": 1000000, \"output_tokens\": 100000}}' > $LANES_REPORT\n"
	w.settings(backend)
	w.lanes("run", w.plan(agents("a")), "--budget-usd", "5").exits(2).says("reports no cost", "backends.mine.prices")
	w.lanes("run", w.plan(agents("a")), "--budget-usd", "-1").exits(2).says("above 0")
	w.settings(backend + "    prices: {input: 1, output: 10}\n")
	run := w.loop(1, agents("a"), "false", "--budget-usd", "5")
	equal(t, "rounds and dollars", []any{roundsOf(run), *run.Usage.USD}, []any{[]string{"success true", "success true", "success true", "budget_exhausted by budget"}, 6.0})
}

func TestClaudeCodeLanesShareABudgetInDollars(t *testing.T) {
	w := newWorld(t)
	model := w.withClaude(mockmodel.Script{"a": {mockmodel.Bash("echo 1 >> a")}, "b": {mockmodel.Bash("echo 1 >> b")}})
	const budget = 0.05
	run := w.run(1, agents("a", "b"), "--budget-usd", "0.05")
	calls := len(model.Requests("a")) + len(model.Requests("b"))
	if usd := *run.Usage.USD; run.Status != record.RunBudgetExhausted || usd > budget*(1+3/float64(calls)) || usd < budget/2 {
		t.Errorf("it ended as %s with $%f in %d calls", run.Status, usd, calls)
	}
	if statuses := launchStatuses(run.Lane("a")); statuses[0] != record.LaunchMetered || !strings.HasSuffix(outcomes(run)["a"], " budget") {
		t.Errorf("launches %v, outcomes %v", statuses, outcomes(run))
	}
}

func TestAParkedLaneDoesNotOutwaitASpentBudget(t *testing.T) {
	w := newWorld(t)
	w.settings("backends: {mine: {command: 'mark running; await go; touch b; echo ''{\"usage\": {\"input_tokens\": 500}}'' > $LANES_REPORT', prices: {input: 1, output: 1}}}")
	w.withStandIn(`await running; limit 7200`)
	w.run(0, agents("a")+"  - {id: b, backend: mine, description: Work., files_in_scope: b, acceptance: 'true'}\nbudget: {tokens: 100}\n", "--detach")
	w.eventually("a to be parked", func() bool { return !w.record(0, "status", "r").Lane("a").ResumeAt.IsZero() })
	w.release("go")
	run := w.record(1, "wait", "r")
	equal(t, "the ending", []any{run.Status, outcomes(run)}, []any{record.RunBudgetExhausted, map[string]string{"a": "cancelled budget", "b": "success"}})
}
