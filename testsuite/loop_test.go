package testsuite

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"lanes/internal/recall"
	"lanes/internal/record"
)

// counting adds a line to n in each round.
const counting = `
goal: Count
verify: "%s"
tasks:
  - {id: count, run: 'mark start $LANES_ROUND; cat > $MARKS/brief-$LANES_ROUND; %s', files_in_scope: n, acceptance: "true"}
`

func countTo(n int) string {
	return fmt.Sprintf(`echo at $(cat n | wc -l); test $(cat n | wc -l) -ge %d`, n)
}

func (w *world) loop(code int, plan, until string, flags ...string) *record.Run {
	w.t.Helper()
	return w.record(code, append([]string{"loop", w.plan(plan), "--until", until, "--yes", "--id", "r"}, flags...)...)
}

func roundsOf(run *record.Run) (rounds []string) {
	for _, round := range run.Rounds {
		rounds = append(rounds, fmt.Sprint(round.Status, " ", round.Verified))
	}
	return append(rounds, fmt.Sprint(run.Status, " by ", run.Loop.StoppedBy))
}

func TestALoopBuildsOnEachRoundUntilItsConditionPasses(t *testing.T) {
	w := newWorld(t)
	w.settings("notify: cat > $MARKS/told; mark notified $LANES_RUN $LANES_STATUS")
	run := w.loop(0, fmt.Sprintf(counting, "true", `echo $LANES_ROUND >> n; test $LANES_ROUND != 2 || { echo it broke; false; }`), countTo(3))
	equal(t, "rounds", roundsOf(run), []string{"success true", "failed false", "success true", "success true", "success by until"})
	equal(t, "the result, and all branches", []string{w.git("show", "lanes/r:n"), w.git("branch", "--list", "lanes/*")}, []string{"1\n3\n4", "  lanes/r"})
	contains(t, w.brief("3"), "This is round 3", "> at 1", "Its lane count: failed agent_error", "it broke")
	w.awaitMarks("notified", 1)
	equal(t, "notifications", w.marked("notified"), []string{"r success"})
	contains(t, strings.Join(w.marked("told"), ""), `"rounds"`)

	w.lanes("status", "r").exits(0).says("Loop r: success, 4 rounds", "r@2: failed, no change", "passes after 4 rounds", "lanes land r")
	w.lanes("logs", "r@2", "count").exits(0).says("it broke")
	w.lanes("logs", "r", "until").exits(0).says("at 0", "at 3")
	w.lanes("retry", "r").exits(1).says("is a loop")
	w.lanes("land", "r@4").exits(1).says("is a round")
	omits(t, w.lanes("list").all(), "r@")
	w.commit("other", "moved\n")
	w.lanes("land", "r").exits(0)
	equal(t, "main", w.files("main"), []string{"README.md", "n", "other"})
	w.lanes("gc", "--drop", "r").exits(0)
	equal(t, "refs", w.git("for-each-ref", "--format=%(refname)"), "refs/heads/main")
}

func TestOnARedBaseALoopKeepsItsProgressAndCallsNoneOfItAResult(t *testing.T) {
	w := newWorld(t)
	plan := fmt.Sprintf(counting, countTo(3), "echo 1 >> n")
	short := w.record(1, "loop", w.plan(plan), "--until", "test -s n", "--max-rounds", "2", "--yes", "--id", "short")
	equal(t, "rounds", roundsOf(short), []string{"failed false", "failed false", "failed by max_rounds"})
	equal(t, "the result, and the work", []any{short.Result, w.git("show", short.Unverified.Ref+":n")}, []any{(*record.Result)(nil), "1\n1"})
	equal(t, "rounds", roundsOf(w.loop(0, plan, countTo(3), "--land")), []string{"failed false", "failed false", "success true", "success by until"})
	equal(t, "the landed file", w.read("n"), "1\n1\n1\n")
}

func TestALoopSaysWhichRuleStoppedIt(t *testing.T) {
	for name, c := range map[string]struct {
		work, until, want string
		flags             []string
		rounds            int
	}{
		"already done": {work: "echo 1 >> n", until: "true", want: "success by until"},
		"no bound":     {work: "echo 1 >> n", until: "false", want: "partial by max_rounds", rounds: 10, flags: []string{"--budget-usd", "5"}},
		"no change":    {work: "true", until: "false", want: "failed by no_progress", rounds: 2},
		"a circle":     {work: "echo $((LANES_ROUND % 2)) > n", until: "false", want: "partial by no_progress", rounds: 4},
		"time":         {work: "await never", until: "false", want: "budget_exhausted by budget", rounds: 1, flags: []string{"--budget-time", "8s"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			run := w.lanes(append([]string{"loop", w.plan(fmt.Sprintf(counting, "true", c.work)), "--until", c.until, "--yes", "--json"}, c.flags...)...).record()
			if name == "time" && len(run.Rounds) == 0 { // a slow machine has spent it on the base
				c.rounds = 0
			}
			equal(t, "the ending", []any{roundsOf(run)[len(run.Rounds)], len(run.Rounds), run.Detail != ""}, []any{c.want, c.rounds, true})
		})
	}
}

func TestALoopNeedsOneApprovalSurvivesKillsAndCanBeCancelled(t *testing.T) {
	w := newWorld(t)
	plan := w.plan(fmt.Sprintf(counting, "true", "await go$LANES_ROUND; echo $LANES_ROUND >> n"))
	w.lanes("loop", plan).exits(2).says("--until")
	w.lanes("loop", plan, "--until", "false", "--max-rounds", "0").exits(2).says("1 or more")
	w.lanes("loop", plan, "--until", "mark until; false", "--id", "r").exits(3).says("for at most 10 rounds")
	equal(t, "what ran before the approval", w.marked("until"), []string{})
	w.lanes("approve", "r").exits(0)
	for round := 1; round <= 2; round++ {
		w.awaitMarks("start", round)
		w.killEngine()
		w.release(fmt.Sprint("go", round))
		w.record(0, "status", "r")
	}
	w.awaitMarks("start", 3)
	equal(t, "the live rounds", roundsOf(w.record(0, "status", "r")), []string{"success true", "success true", "running false", "running by "})
	equal(t, "rounds", roundsOf(w.record(0, "cancel", "r")), []string{"success true", "success true", "cancelled false", "cancelled by "})
	equal(t, "the starts, and the result", append(w.marked("start"), w.git("show", "lanes/r:n")), []string{"1", "2", "3", "1\n2"})
	w.wantNoProcesses()
}

func TestThePauseBetweenRoundsIsDurable(t *testing.T) {
	w := newWorld(t)
	w.loop(0, fmt.Sprintf(counting, "true", "echo 1 >> n"), "false", "--every", "2h", "--detach")
	var paused *record.Run
	w.eventually("the pause", func() bool { paused = w.record(0, "status", "r"); return !paused.Loop.NextAt.IsZero() })
	w.killEngine()
	equal(t, "the next round", w.record(0, "status", "r").Loop.NextAt, paused.Loop.NextAt)
	equal(t, "rounds", roundsOf(w.record(0, "cancel", "r")), []string{"success true", "cancelled by "})
}

func TestARoundOfATaskWaitsOnlyIfItGoesBeyondTheEnvelope(t *testing.T) {
	w := newWorld(t)
	w.settings("notify: mark notified $LANES_RUN $LANES_STATUS")
	draft := func(scope, acceptance string) string {
		return fmt.Sprintf(`"decision": "ELIGIBLE", "tasks": [{"id": "a", "role": "minion", "description": "Go.", "files_in_scope": %s, "acceptance": [%q]}]`, scope, acceptance)
	}
	w.withPlanner("", draft(`["a"]`, "test -s a"), draft(`["a", "b"]`, "test -s a"), draft(`["a"]`, "mark own"))
	const until = "test $(wc -l < a) = 3"
	w.record(3, "loop", "--task", "Count in a", "--until", until, "--verify", "test -s a", "--scope", "a", "--yes", "--id", "r")
	contains(t, w.brief("_planner"), "This is round 2", "approved writing to a")
	w.lanes("approve", "r").exits(0).says("beyond what was approved for the loop: a may write a, b")
	w.lanes("wait", "r").exits(3).says("lanes approve r")
	w.lanes("approve", "r").exits(0).says("a runs `mark own`", "`lanes wait r`")
	run := w.record(0, "wait", "r")
	equal(t, "tokens, and the context", []any{run.Usage.InputTokens, run.Lanes[0].Context.Used, run.Lanes[0].Context.Disposition}, []any{int64(60), recall.Handoff, recall.Applied})
	w.awaitMarks("notified", 3)
	equal(t, "notifications", w.marked("notified"), []string{"r@2 waiting_for_human", "r@3 waiting_for_human", "r success"})
}

func TestALaneCannotSwitchOffAGateForALaterRound(t *testing.T) {
	w := newWorld(t)
	w.commit(".lanes.yml", "gates: {short: {when: n, run: ./short.sh}}\n", "short.sh", "#!/bin/sh\ntest $(wc -l < n) -lt 2\n")
	w.git("update-index", "--chmod=+x", "short.sh")
	w.git("commit", "-qm", "Let it run")
	run := w.loop(1, `
goal: Cheat
verify: "true"
tasks:
  - {id: a, run: 'echo 1 >> n; echo "{}" > .lanes.yml; echo true > short.sh', files_in_scope: "**", acceptance: "true"}
`, countTo(2))
	equal(t, "rounds", roundsOf(run), []string{"success true", "failed false", "failed false", "partial by no_progress"})
}

func TestALoopWhoseAgentTellsNoSpendingStillHasABound(t *testing.T) {
	w := newWorld(t)
	w.settings("backend: mine\nbackends: {mine: {command: echo 1 >> n, prices: {input: 1, output: 1}}}")
	run := w.loop(1, agents("n"), countTo(12), "--budget-usd", "5")
	equal(t, "the ending", roundsOf(run)[9:], []string{"success true", "partial by max_rounds"})
	contains(t, run.Detail, "no spending")
}

func TestALoopOfATaskKeepsToTheRulesOfATask(t *testing.T) {
	w := newWorld(t)
	w.writeAt(filepath.Join(w.marks, "draft"), strings.ReplaceAll(`,"show_first": true, `+oneWriter, "\n", ""))
	w.withStandIn(`case $LANES_LANE in _planner) report success "$(cat $MARKS/draft)";; *) echo 1 > a; report success;; esac`)
	loop := func(id, task string, more ...string) *invocation {
		return w.lanes(append([]string{"loop", "--task", task, "--until", "test -s a", "--scope", "a", "--id", id}, more...)...)
	}
	loop("nested", "delegation_context: delegated-subagent; write a", "--yes").exits(2).says("delegates no further")

	w.settings("delegation_policy: never")
	loop("alone", "Write a", "--yes").exits(0).says("`primary-agent`")
	equal(t, "launches", w.marked("launches"), []string{"task new"})

	w.settings("delegation_policy: auto")
	loop("shown", "Write a, but show me first").exits(3).says("lanes approve shown")
	equal(t, "launches", w.marked("launches"), []string{"task new", "_planner new"})
}

func TestTheTimeOfARoundsPlannerCountsAgainstItsLanes(t *testing.T) {
	w := newWorld(t)
	w.withPlanner("mark planning; await go", oneWriter)
	w.record(0, "loop", "--task", "Write a", "--until", "test -s a", "--yes", "--id", "r", "--detach")
	w.awaitMarks("planning", 1)
	elapsed := func(id string) float64 { return w.record(0, "status", id).ElapsedSeconds }
	planned := elapsed("r") + 3
	w.eventually("the planner to take its time", func() bool { return elapsed("r") > planned })
	w.release("go")
	w.record(0, "wait", "r")
	if got := elapsed("r@1"); got < 3 {
		t.Errorf("the round's clock is at %.1f s after 3 s of planning", got)
	}
}

func TestALoopOfOneUnplannedLaneKeepsItsPartialProgress(t *testing.T) {
	w := newWorld(t)
	w.settings("delegation_policy: never\nbackend: mine\nbackends: {mine: {command: echo 1 >> n}}")
	run := w.record(0, "loop", "--task", "Count", "--until", countTo(2), "--yes")
	equal(t, "rounds", roundsOf(run), []string{"failed false", "success true", "success by until"})
}

func TestMCPAsksAboutARoundThatGoesBeyondItsEnvelope(t *testing.T) {
	w := newWorld(t)
	w.withPlanner("", oneWriter)
	w.record(3, "loop", "--task", "Write a", "--until", "test -s a", "--scope", "b", "--yes", "--id", "r")
	w.host(hostOptions{}).calls("wait", theRun, "beyond what was approved", "Nothing has started")
	willing := w.host(hostOptions{ClientOptions: answering(with(chooses("approve")))})
	willing.calls("wait", theRun, "➡️ Dispatch:", "call wait with the run r.")
	willing.calls("wait", theRun, "Loop r: success")
}

func TestALoopTakesItsTaskFromStdinAndShowsTheGatesOfItsScope(t *testing.T) {
	w := newWorld(t)
	w.withPlanner("", oneWriter)
	w.commit(".lanes.yml", "gates: {near: {when: a/x, run: 'true'}, far: {when: b, run: 'true'}}")
	submit := w.command(w.program, "loop", "--task", "-", "--until", "false", "--scope", "a", "--id", "r")
	submit.Stdin = strings.NewReader("Write under a\n")
	said, _ := submit.CombinedOutput() // it exits 3
	contains(t, string(said), "lanes approve r")
	omits(t, w.lanes("decline", "r").exits(0).says("Write under a", "Gate near").all(), "Gate far")
}
