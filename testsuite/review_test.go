package testsuite

import (
	"testing"

	"lanes/internal/record"
)

func TestARepairDoesNotBringBackAWriterThatAnEarlierExecutionFailed(t *testing.T) {
	w := newWorld(t)
	w.run(1, `
goal: Stay out
verify: "true"
tasks:
  - {id: x, attempts: 2, run: echo $LANES_ATTEMPT > x, files_in_scope: x, acceptance: test $(cat x) -gt 2}
  - {id: on-x, role: reviewer, depends_on: x, run: grep -q 4 x}
  - {id: a, depends_on: x, run: echo 1 > a, files_in_scope: a, acceptance: "true"}
  - {id: b, run: echo 1 > b, files_in_scope: b, acceptance: "true"}
  - {id: on-b, role: reviewer, depends_on: b, run: "false"}
  - {id: on-both, role: reviewer, depends_on: [a, b], run: "true"}
`)
	w.lanes("retry", "r", "x").exits(1)
	equal(t, "the result", w.files("lanes/r"), []string{"README.md", "a", "x"})
}

func TestAnObjectionToMergedWorkTakesItOutOfTheResult(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, `
goal: Think again
verify: test ! -e b || grep -q 2 b
tasks:
  - {id: a, run: echo 1 > a, files_in_scope: a, acceptance: "true"}
  - {id: on-a, depends_on: a, run: cp a c, files_in_scope: c, acceptance: "true"}
  - {id: b, attempts: 2, run: echo $LANES_ATTEMPT > b, files_in_scope: b, acceptance: "true"}
  - id: review
    role: reviewer
    depends_on: [a, b]
    run: |
      grep -q 1 b || echo '{"verdict": "FAIL", "at_fault": ["a"]}' > $LANES_REPORT
`, "--land")
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "failed review_failed", "on-a": "skipped dependency", "b": "success", "review": "success"})
	equal(t, "main", w.files("main"), []string{"README.md", "b"})
}

func TestAFailInAFollowUpWithdrawsTheResult(t *testing.T) {
	w := newWorld(t)
	w.withStandIn(`case $LANES_LANE$launch in a*) echo 1 > a; report success;;
  review2) exit 1;; review3) report success ',"verdict":"FAIL"';; *) report success ',"verdict":"PASS"';; esac`)
	first := w.run(0, agents("a")+"  - {id: review, role: reviewer, description: Judge., depends_on: a}\n")
	equal(t, "the result after a crash", w.record(1, "followup", "r", "review", "Look again.").Result, first.Result)

	run := w.record(1, "followup", "r", "review", "Look again.")
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "failed review_failed", "review": "success"})
	equal(t, "the result and its branch", []any{run.Result, w.git("branch", "--list", "lanes/*")}, []any{(*record.Result)(nil), ""})
	w.lanes("land", "r").exits(1).says("no verified result")
	w.record(0, "retry", "r")
	equal(t, "the result", w.files("lanes/r"), []string{"README.md", "a"})
}

func TestAUsersOwnReadOnlyRoleReviewsTheWritersThatItDependsOn(t *testing.T) {
	w := newWorld(t)
	w.commit(".claude/agents/critic.md", "---\ndescription: Finds fault\n---\nJudge.\n")
	w.withStandIn(`case $LANES_LANE in a) echo 1 > a; report success;; *) report success ',"verdict":"FAIL"';; esac`)
	run := w.run(1, agents("a")+"  - {id: c, role: critic, edits: forbidden, description: Judge., depends_on: a}\n")
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "failed review_failed", "c": "success"})
}

func TestASynthesisIsRedoneWithoutWorkThatWasLeftOut(t *testing.T) {
	w := newWorld(t)
	w.run(1, `
goal: Sum up
verify: test ! -e b
tasks:
  - {id: a, run: echo 1 > a, files_in_scope: a, acceptance: "true"}
  - {id: b, run: echo 1 > b, files_in_scope: b, acceptance: "true"}
  - {id: sum, role: synthesizer, depends_on: [a, b], run: mark sum $(ls); cat > $MARKS/brief-sum}
`)
	equal(t, "what it saw", w.marked("sum"), []string{"README.md a b", "README.md a"})
	contains(t, w.brief("sum"), "no report of theirs: b.")
}

func TestAWriterThatIsCancelledDuringItsReviewIsNotRepaired(t *testing.T) {
	w := newWorld(t)
	w.run(0, `
goal: Stop
verify: "true"
tasks:
  - {id: a, attempts: 2, run: mark start; echo $LANES_ATTEMPT > a, files_in_scope: a, acceptance: "true"}
  - {id: review, role: reviewer, depends_on: a, run: await go; false}
`, "--detach")
	w.awaitLane("r", "review", record.LaneRunning)
	w.lanes("cancel", "r", "a").exits(0)
	w.release("go")
	w.record(1, "wait", "r")
	equal(t, "starts", w.marked("start"), []string{"a"})
}

func TestAWriterThatIsRedoneForAFollowUpKeepsItsFiles(t *testing.T) {
	w := newWorld(t)
	w.withStandIn(`echo $launch >> $LANES_LANE; report success`)
	w.run(0, `
goal: Build on
verify: "true"
tasks:
  - {id: a, attempts: 2, description: Work., files_in_scope: a, acceptance: "true"}
  - {id: b, depends_on: a, description: Work., files_in_scope: b, acceptance: "true"}
  - {id: review, role: reviewer, depends_on: a, run: test $(wc -l < a) != 2}
`)
	w.record(0, "followup", "r", "a", "More.")
	equal(t, "the result", w.git("show", "lanes/r:a", "lanes/r:b"), "1\n2\n3\n1\n2")
}

func TestALaneSkippedForAFailedReviewRunsOnceThatIsWithdrawn(t *testing.T) {
	w := newWorld(t)
	w.run(0, `
goal: Resume
verify: "true"
tasks:
  - {id: a, attempts: 2, run: echo $LANES_ATTEMPT > a, files_in_scope: a, acceptance: "true"}
  - {id: b, run: echo 1 > b, files_in_scope: b, acceptance: "true"}
  - {id: c, depends_on: b, run: cp b c, files_in_scope: c, acceptance: "true"}
  - {id: review, role: reviewer, depends_on: [a, b], run: grep -q 2 a}
`)
	equal(t, "the result", w.files("lanes/r"), []string{"README.md", "a", "b", "c"})
}

const askOnTheFirstAttempt = `
goal: Ask once
verify: "true"
tasks:
  - {id: a, attempts: 2, run: echo $LANES_ATTEMPT > a, files_in_scope: a, acceptance: "true"}
  - id: ask
    role: reviewer
    depends_on: a
    run: |
      grep -q 2 a || echo '{"verdict": "NEEDS_HUMAN"}' > $LANES_REPORT
`

func TestAPersonsDeclineStartsARepair(t *testing.T) {
	w := newWorld(t)
	w.run(3, askOnTheFirstAttempt)
	w.lanes("decline", "r", "ask")
	w.lanes("wait", "r").exits(0)
	equal(t, "the result", w.git("show", "lanes/r:a"), "2")
}

func TestNobodyIsAskedAboutAWriterThatIsOutAlready(t *testing.T) {
	w := newWorld(t)
	w.run(3, askOnTheFirstAttempt+"  - {id: late, role: reviewer, depends_on: a, run: await object; grep -q 2 a}\n")
	w.release("object")
	w.awaitLane("r", "late", record.LaneSuccess)
	w.lanes("wait", "r").exits(0)
	equal(t, "the result", w.git("show", "lanes/r:a"), "2")
}

func TestAReviewerThatSaidFailIsNotAskedAgain(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, `
goal: Insist
verify: "true"
tasks:
  - {id: a, run: echo 1 > a, files_in_scope: a, acceptance: "true"}
  - id: review
    role: reviewer
    attempts: 2
    depends_on: a
    run: |
      test $LANES_ATTEMPT = 2 || echo '{"status": "failed", "verdict": "FAIL"}' > $LANES_REPORT
`)
	equal(t, "the writer", run.Lane("a").Reason, record.ReviewFailed)
}

func TestASharedReviewerJudgesTheWritersThatAreLeft(t *testing.T) {
	w := newWorld(t)
	w.run(1, `
goal: Keep the good one
verify: "true"
tasks:
  - {id: a, run: mark start; echo 1 > a, files_in_scope: a, acceptance: "true"}
  - {id: b, run: echo $LANES_ATTEMPT > b, files_in_scope: b, acceptance: grep -q 2 b}
  - {id: review, role: reviewer, depends_on: [a, b], run: mark review $(ls)}
`)
	equal(t, "the first result", w.files("lanes/r"), []string{"README.md", "a"})
	w.lanes("retry", "r").exits(0)
	equal(t, "what was reviewed, and the starts of a", [][]string{w.marked("review"), w.marked("start")}, [][]string{{"README.md a", "README.md a b"}, {"a"}})
}

func TestABriefKeepsTheUsersWordsAndHidesSecretsInOutput(t *testing.T) {
	w := newWorld(t)
	w.setenv("SORT_KEY=created_at")
	w.run(0, `
goal: Sort
decided: Sort by created_at
verify: "true"
tasks:
  - {id: a, attempts: 2, run: cat > $MARKS/brief-a; echo $LANES_ATTEMPT > a, files_in_scope: a, acceptance: echo saw $SORT_KEY now; grep -q 2 a}
`)
	contains(t, w.brief("a"), "- Sort by created_at", "> saw $SORT_KEY now")
}

func TestAFailOnWorkThatIsLandedSaysSo(t *testing.T) {
	w := newWorld(t)
	w.withStandIn(`case $LANES_LANE$launch in a*) echo 1 > a; report success;; review1) report success ',"verdict":"PASS"';; *) report success ',"verdict":"FAIL"';; esac`)
	w.run(0, agents("a")+"  - {id: review, role: reviewer, description: Judge., depends_on: a}\n", "--land")
	w.lanes("followup", "r", "review", "Look again.").exits(1).says("was landed on main", "takes nothing back")
	equal(t, "main", w.files("main"), []string{"README.md", "a"})
}
