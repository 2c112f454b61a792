package testsuite

import (
	"fmt"
	"strings"
	"testing"

	"lanes/internal/record"
)

func (w *world) brief(lane string) string { return strings.Join(w.marked("brief-"+lane), "\n") }

func TestALaneThatAReviewerFailsRepairsItselfAndIsJudgedAgain(t *testing.T) {
	w := newWorld(t)
	run := w.run(0, `
goal: Repair
verify: mark verify; test -s a && test -s b
tasks:
  - {id: a, attempts: 2, run: mark start; cat > $MARKS/brief-a; echo $LANES_ATTEMPT > a, files_in_scope: a, acceptance: "true"}
  - {id: b, attempts: 2, run: mark start; echo 1 > b, files_in_scope: b, acceptance: "true"}
  - {id: on-a, run: mark start; cp a c; mark built, depends_on: a, files_in_scope: c, acceptance: "true"}
  - id: review
    role: reviewer
    depends_on: [a, b]
    run: |
      await built; mark start
      grep -q 2 a || echo '{"verdict": "FAIL", "at_fault": ["a"], "summary": "Too low.", "findings": ["a is 1"]}' > $LANES_REPORT
`)
	equal(t, "starts", sorted(w.marked("start")), []string{"a", "a", "b", "on-a", "on-a", "review", "review"})
	equal(t, "the result, and runs of verify", []any{w.git("show", "lanes/r:a", "lanes/r:c"), len(w.marked("verify"))}, []any{"2\n2", 1})
	contains(t, w.brief("a"), "review_failed", "> review: Too low.", "> Finding: a is 1")
	equal(t, "the history", fmt.Sprint(run.Lane("a").Launches[0].Reason, " ", run.Lane("review").Launches[0].Verdict, " ", run.Lane("review").Verdict), "review_failed FAIL PASS")
}

func TestAFailNamesWhoIsAtFaultOrIsAboutAll(t *testing.T) {
	w := newWorld(t)
	plan := "goal: Blame\nverify: 'true'\ntasks:\n"
	for group, names := range []string{`["a0"]`, `[]`, `["nobody"]`} {
		plan += fmt.Sprintf(`  - {id: a%[1]d, run: echo 1 > a%[1]d, files_in_scope: a%[1]d, acceptance: "true"}
  - {id: b%[1]d, run: echo 1 > b%[1]d, files_in_scope: b%[1]d, acceptance: "true"}
  - id: r%[1]d
    role: reviewer
    depends_on: [a%[1]d, b%[1]d]
    run: |
      echo '{"verdict": "FAIL", "at_fault": %s}' > $LANES_REPORT
`, group, names)
	}
	w.run(1, plan)
	equal(t, "result", w.files("lanes/r"), []string{"README.md", "b0"})
}

func TestALaneThatFailsTheMergeTriesAgainOnTopOfWhatWasKept(t *testing.T) {
	w := newWorld(t)
	w.withStandIn(`if test -e kept; then test -s mine/old && echo 1 > mine/adapted; else mkdir mine; echo 1 > mine/old; fi; report success`)
	run := w.run(0, `
goal: Adapt
verify: if test -e kept && test -e mine && test ! -e mine/adapted; then echo needs adapting; false; fi
tasks:
  - {id: kept, run: echo 1 > kept, files_in_scope: kept, acceptance: "true"}
  - {id: mine, description: Work., attempts: 2, files_in_scope: mine, acceptance: "true"}
  - {id: review, role: reviewer, run: mark review $(ls), depends_on: mine}
  - {id: last, run: echo 1 > last, files_in_scope: last, acceptance: "true"}
`)
	equal(t, "commits", w.git("log", "--reverse", "--format=%(trailers:key=Lanes-Lane,valueonly,separator=%x20)", "main..lanes/r"), "kept\nlast\nmine")
	equal(t, "its files", run.Lane("mine").Files, []string{"mine/adapted", "mine/old"})
	equal(t, "what was reviewed", w.marked("review"), []string{"README.md mine", "README.md kept last mine"})
	equal(t, "launches", w.marked("launches"), []string{"mine new", "mine resumed"})
	contains(t, w.brief("mine"), "verify_failed", "> needs adapting")
}

func TestOnARedBaseALaneTriesUntilTheVerificationPasses(t *testing.T) {
	w := newWorld(t)
	w.run(0, `
goal: Get to green
verify: grep -q 3 a && test -s b
tasks:
  - {id: a, attempts: 5, run: mark start; echo $LANES_ATTEMPT > a, files_in_scope: a, acceptance: "true"}
  - {id: b, run: mark start; echo 1 > b, files_in_scope: b, acceptance: "true"}
`)
	equal(t, "starts", sorted(w.marked("start")), []string{"a", "a", "a", "b"})
}

func TestTheSameFailureTwiceOnTheSameFilesStopsALane(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, `
goal: Go round in circles
verify: test ! -e merge
tasks:
  - &task {id: acceptance, attempts: 9, run: echo 1 > $LANES_LANE, files_in_scope: acceptance, acceptance: test $LANES_LANE != acceptance}
  - {<<: *task, id: review, files_in_scope: review}
  - {<<: *task, id: merge, files_in_scope: merge}
  - {<<: *task, id: differs, files_in_scope: differs, attempts: 3, run: echo $LANES_ATTEMPT > differs, acceptance: "false"}
  - {id: reviewer, role: reviewer, run: "false", depends_on: review}
`)
	attempts := map[string]string{}
	for _, lane := range run.Lanes[:4] {
		attempts[lane.ID] = fmt.Sprint(lane.Attempts, " ", lane.Reason)
	}
	equal(t, "attempts", attempts, map[string]string{
		"acceptance": "2 acceptance_failed", "review": "2 review_failed", "merge": "2 verify_failed", "differs": "3 acceptance_failed",
	})
}

func contextOf(lane *record.Lane) string {
	if lane.Context == nil {
		return "none"
	}
	return fmt.Sprint(lane.Context.Recommendation, " ", lane.Context.Disposition)
}

func TestWhatAFurtherAttemptRemembers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ mode, chosen, tokens, want, second, work string }{
		"a session with room": {"ask", "auto", "10", "CURRENT applied", "resumed", "1\n2"},
		"a full one":          {"auto", "auto", "150000", "HANDOFF applied", "new", "1\n2"},
		"with nobody to ask":  {"ask", "auto", "150000", "HANDOFF kept_current", "resumed", "1\n2"},
		"routing off":         {"off", "auto", "150000", "CURRENT skipped", "resumed", "1\n2"},
		"clean by the plan":   {"ask", "clean", "10", "CLEAN applied", "new", "2"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.settings("context_mode: " + c.mode)
			w.setenv("TOKENS="+c.tokens, "DEPLOY_TOKEN=hunter2-hunter2")
			w.withStandIn(`echo $launch >> a; report success ',"gaps":["Is 1 enough?"]'`)
			run := w.run(0, "goal: g\nverify: 'true'\ntasks: [{id: a, description: Work., attempts: 2, context: "+c.chosen+", files_in_scope: a, acceptance: echo saw $DEPLOY_TOKEN; grep -q 2 a}]")
			equal(t, "context, launch and work", []string{contextOf(run.Lane("a")), w.marked("launches")[1], w.git("show", "lanes/r:a")}, []string{c.want, "a " + c.second, c.work})
			switch brief := w.brief("a"); c.want {
			case "HANDOFF applied":
				contains(t, brief, "objective: ", "confirmed_requirements: ", "decisions_and_rationale: ", "relevant_artifacts: a", "current_state: ", "> Done in launch 1.",
					"unresolved_questions: Is 1 enough?", "next_action: ", "> saw $DEPLOY_TOKEN")
				omits(t, brief, "hunter2")
			case "CLEAN applied":
				omits(t, brief, "acceptance_failed", "Handoff")
			default:
				contains(t, brief, "acceptance_failed")
			}
		})
	}
}

func TestAFollowUpGoesOnWithTheAgentAndIsKeptOnlyIfAllPasses(t *testing.T) {
	w := newWorld(t)
	w.withStandIn(`
if grep -q "^tidy" "$MARKS/brief-a"; then git checkout -q main README.md; grep -v veto a > $TMPDIR/a; cp $TMPDIR/a a; fi
if grep -q "^stray" "$MARKS/brief-a"; then echo 1 > README.md; fi
if grep -q "^veto" "$MARKS/brief-a"; then echo veto >> a; fi
echo $launch >> a; report success`)
	w.run(0, `
goal: Go on
verify: "! grep -q veto a && mark verify"
tasks:
  - {id: a, description: Work., files_in_scope: a, acceptance: "true"}
  - {id: review, role: reviewer, run: cat > $MARKS/brief-review; mark review, depends_on: a}
  - {id: on-a, run: mark start; echo 1 > b, depends_on: a, files_in_scope: b, acceptance: "true"}
`)
	w.lanes("followup", "r", "on-a", "More.").exits(1).says("is a command")
	w.lanes("followup", "r", "a", " ").exits(2)
	w.lanes("followup", "r", "a", "More.", "--context", "fresh").exits(2)

	second := w.record(0, "followup", "r", "a", "Add a $(second) line.")
	equal(t, "work", w.git("show", "lanes/r:a", "lanes/r:b"), "1\n2\n1")
	equal(t, "reviews, runs of verify, starts of the dependent", []int{len(w.marked("review")), len(w.marked("verify")), len(w.marked("start"))}, []int{2, 2, 1})
	equal(t, "context", contextOf(second.Lane("a"))+" "+w.marked("launches")[1], "CURRENT applied a resumed")
	contains(t, w.brief("a"), "Add a $(second) line.")
	contains(t, w.brief("review"), "Add a $(second) line.")

	for text, reason := range map[string]string{"stray": "out_of_scope", "veto": "verify_failed"} {
		failed := w.record(1, "followup", "r", "a", "tidy\n"+text)
		equal(t, "after a follow-up that failed", []any{failed.Status, failed.Result, failed.Lane("a").Work}, []any{record.RunSuccess, second.Result, second.Lane("a").Work})
		contains(t, failed.Detail, "not kept", reason)
	}
	w.lanes("land", "r").exits(0)
	equal(t, "landed", w.read("a"), "1\n2\n")

	last := w.record(0, "followup", "r", "a", "tidy", "--context", "handoff", "--land")
	equal(t, "context and follow-ups", fmt.Sprint(contextOf(last.Lane("a")), " ", len(last.FollowUps), " ", last.FollowUps[3].Kept), "HANDOFF applied 4 true")
	equal(t, "landed", w.read("a")+w.read("README.md"), "1\n2\n3\n4\n5\nhello\n")
}

func TestAFollowUpKnowsTheKeptWorkAndTheFollowUpsBehindIt(t *testing.T) {
	w := newWorld(t)
	w.withStandIn(`if test $launch = 3; then rm a; else echo $launch >> a; fi; report success`)
	w.run(0, agents("a"))
	w.record(0, "followup", "r", "a", "Add two.")
	w.record(1, "followup", "r", "a", "Wreck it.")
	w.record(0, "followup", "r", "a", "Add four.", "--context", "clean")
	equal(t, "work", w.git("show", "lanes/r:a"), "1\n2\n4")
	omits(t, w.brief("a"), "Wreck it.")
	contains(t, w.brief("a"), "### Added earlier to the task of a\nAdd two.")
}

func TestOnATerminalAFollowUpAsksBeforeLeavingAFullSession(t *testing.T) {
	w := newWorld(t)
	w.setenv("TOKENS=150000")
	w.withStandIn(`test $launch = 1 || echo $launch >> a; report success`)
	w.run(1, agents("a"))
	w.onTerminal("followup", "r", "a", "Write it.").shows("since the session is full? [y/n]").press("y\n").exits(0)
	equal(t, "context", contextOf(w.record(0, "status", "r").Lane("a")), "HANDOFF applied")
}
