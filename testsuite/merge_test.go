package testsuite

import (
	"fmt"
	"strings"
	"testing"

	"lanes/internal/record"
)

func TestOfTwoLanesThatFailTogetherTheEarlierIsKept(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, `
goal: Clash
verify: if test -e a && test -e b; then echo both; exit 1; fi; mark verified $(git rev-parse HEAD)
tasks:
  - {id: a, run: await b; echo 1 > a, files_in_scope: a, acceptance: "true"}
  - {id: b, run: echo 1 > b; mark b, files_in_scope: b, acceptance: "true"}
  - {id: on-b, run: echo 1 > c, depends_on: b, files_in_scope: c, acceptance: "true"}
  - {id: d, run: echo 1 > d, files_in_scope: d, acceptance: "true"}
`)
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "success", "b": "failed verify_failed", "on-b": "skipped dependency", "d": "success"})
	equal(t, "result", w.files("lanes/r"), []string{"README.md", "a", "d"})
	verified := w.marked("verified")
	equal(t, "the last commit that passed", verified[len(verified)-1], string(run.Result.Commit))
	equal(t, "evidence", run.Lane("b").Checks[1].Tail, "both")
}

func TestOneBadLaneAmong32IsFoundByBisection(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, writers(32, "verify: mark verify; test ! -e f21"))
	for id, outcome := range outcomes(run) {
		if want := map[bool]string{true: "failed verify_failed", false: "success"}[id == "l21"]; outcome != want {
			t.Errorf("%s is %s, want %s", id, outcome, want)
		}
	}
	equal(t, "files in the result", len(w.files("lanes/r")), 32)
	if runs := len(w.marked("verify")); runs > 12 {
		t.Errorf("verify ran %d times", runs)
	}
}

func TestALaneThatBreaksAnothersAcceptanceIsLeftOut(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, `
goal: Acceptance on the merged tree
verify: "true"
tasks:
  - {id: a, run: echo 1 > a, files_in_scope: a, acceptance: test ! -e b}
  - {id: b, run: echo 1 > b, files_in_scope: b, acceptance: "true"}
`)
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "success", "b": "failed verify_failed"})
}

func TestARedBaseThatTheLanesMendIsASuccess(t *testing.T) {
	w := newWorld(t)
	equal(t, "status", w.run(0, writers(2, "verify: test -s f1 && test -s f2")).Status, record.RunSuccess)
}

func TestARedBaseThatStaysRedGivesNoResult(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, writers(4, "verify: mark verify; echo still red; false"))
	equal(t, "status", run.Status, record.RunFailed)
	equal(t, "result", run.Result, nil)
	equal(t, "branches", w.git("branch", "--list", "lanes/*"), "")
	equal(t, "the unverified merge", w.files(run.Unverified.Ref), []string{"README.md", "f1", "f2", "f3", "f4"})
	equal(t, "runs of verify", len(w.marked("verify")), 2)
	w.lanes("status", "r").exits(0).says("fails on the base", "still red", "unverified")
	w.lanes("land", "r").exits(1).says("no verified result")
}

func TestWhenAnEarlierWriterIsLeftOutOnlyTheLatersOwnDiffIsMerged(t *testing.T) {
	w := newWorld(t)
	w.commit("text", "1\n2\n3\n4\n5\n6\n7\n8\n")
	run := w.run(1, `
goal: Overlap
verify: "! grep -q bad text"
tasks:
  - {id: bad, run: tr 1 b < text > $TMPDIR/t; cp $TMPDIR/t text; echo bad >> text, files_in_scope: text, acceptance: "true"}
  - {id: apart, run: tr 4 x < text > $TMPDIR/t; cp $TMPDIR/t text, files_in_scope: text, acceptance: "true"}
  - {id: near, run: echo near >> text, files_in_scope: text, acceptance: "true"}
`)
	equal(t, "outcomes", outcomes(run), map[string]string{"bad": "failed verify_failed", "apart": "success", "near": "failed merge_conflict"})
	equal(t, "text", w.git("show", "lanes/r:text"), "1\n2\n3\nx\n5\n6\n7\n8")
}

func TestEachDistinctCommandRunsOnceOnTheMergedTree(t *testing.T) {
	w := newWorld(t)
	w.run(0, `
goal: One commit for all
commit: single
verify: [mark shared $(git rev-parse HEAD)]
tasks:
  - &task {id: a, run: echo 1 > $LANES_LANE, files_in_scope: a, acceptance: [mark shared $(git rev-parse HEAD), test -s $LANES_LANE && mark own]}
  - {<<: *task, id: b, files_in_scope: b}
`)
	equal(t, "the shared command after its two runs in lanes", w.marked("shared")[2:], []string{w.git("rev-parse", "lanes/r")})
	equal(t, "the command that differs by lane", sorted(w.marked("own")), []string{"a", "a", "b", "b"})
	equal(t, "commits", w.git("log", "--format=%s: %(trailers:valueonly,separator=%x20)", "main..lanes/r"), "One commit for all: r a b")
}

func TestOptionalEditsMayChangeNothing(t *testing.T) {
	w := newWorld(t)
	run := w.run(0, "goal: Nothing to do\nverify: mark verify\ntasks: [{id: a, run: 'true', edits: optional, files_in_scope: a, acceptance: 'true'}]")
	equal(t, "result", run.Result.Commit, run.Base)
	equal(t, "runs of verify", len(w.marked("verify")), 1)
}

func TestWhatOnlyPassesInItsOwnWorkspaceIsNotKept(t *testing.T) {
	w := newWorld(t)
	w.commit(".gitignore", "build/\n", ".lanes.yml", "cache: build\nverify: 'true'\n")
	run := w.run(1, `
goal: Lean on an ignored file
tasks: [{id: a, run: mkdir -p build; echo 1 > build/ok; echo 1 > a, files_in_scope: a, acceptance: test -s build/ok}]
`)
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "failed verify_failed"})
	equal(t, "result", run.Result, nil)
}

func TestOnARedBaseTheEarlierOfTwoLanesStillStays(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, `
goal: Mend the base
verify: test -s fix
tasks:
  - {id: a, run: echo 1 > a, files_in_scope: a, acceptance: test ! -e b}
  - {id: b, run: echo 1 > b, files_in_scope: b, acceptance: "true"}
  - {id: fix, run: echo 1 > fix, files_in_scope: fix, acceptance: "true"}
`)
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "success", "b": "failed verify_failed", "fix": "success"})
}

func TestNoCheckSwaysAnother(t *testing.T) {
	t.Parallel()
	t.Run("by changing tracked files", func(t *testing.T) {
		w := newWorld(t)
		w.commit("config", "ok\n")
		run := w.run(1, `
goal: Hide a fault
verify: echo ok > config
tasks:
  - {id: a, run: echo 1 > a, files_in_scope: a, acceptance: grep -q ok config}
  - {id: b, run: echo bad > config, files_in_scope: config, acceptance: "true"}
`)
		equal(t, "outcomes", outcomes(run), map[string]string{"a": "success", "b": "failed verify_failed"})
	})
	t.Run("by its litter", func(t *testing.T) {
		newWorld(t).run(0, `
goal: Build twice
verify: mkdir build
tasks:
  - {id: a, run: echo 1 > a, files_in_scope: a, acceptance: mkdir build && test -s a}
  - {id: b, run: "echo 1 > b; echo {} > $LANES_REPORT", files_in_scope: b, acceptance: [mkdir build, test -s $LANES_REPORT, grep -q "Lane b" $LANES_BRIEF]}
`)
	})
}

func TestAChangeDoesNotFollowARenameThatWasLeftOut(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, `
goal: Rename
verify: test -s README.md
tasks:
  - {id: renames, run: mv README.md new, files_in_scope: [README.md, new], acceptance: "true"}
  - {id: appends, run: echo more >> new, files_in_scope: new, acceptance: "true"}
`)
	equal(t, "outcomes", outcomes(run), map[string]string{"renames": "failed verify_failed", "appends": "failed merge_conflict"})
}

func TestLanesThatKeepApartMergeAsGitWouldHaveThem(t *testing.T) {
	w := newWorld(t)
	w.commit("dir/old", "1\n", "file", "1\n", "gone", "1\n", "moved", "1\n")
	steps := []string{
		`rm -r dir; echo 1 > dir`, `rm file; mkdir file; echo 1 > file/in`, `rm gone`, `mv moved elsewhere`,
		`printf 1 > "odd \"name\\ é"; ln -s nowhere link; echo 1 > run.sh; chmod +x run.sh`,
	}
	plan := "goal: Keep apart\nverify: 'true'\ntasks:\n"
	for i, scope := range []string{"dir", "file", "gone", "moved, elsewhere", `"odd*", link, run.sh`} {
		plan += fmt.Sprintf("  - {id: l%d, run: '%s', files_in_scope: [%s], acceptance: 'true'}\n", i, steps[i], scope)
	}
	w.run(0, plan)
	check(t, w.command("sh", "-ec", strings.Join(steps, "\n")+"\ngit add -A").Run())
	equal(t, "the files", w.git("rev-parse", "lanes/r^{tree}"), w.git("write-tree"))
	equal(t, "the commits", w.git("log", "--format=%an %(trailers:key=Lanes-Lane,valueonly,separator=%x20)", "main..lanes/r"), "Tester l4\nTester l3\nTester l2\nTester l1\nTester l0")
	omits(t, w.git("for-each-ref"), "_series")
	w.git("fsck", "--strict")
}

func TestLayersOfLanesSeeAllBeforeThemAndKeepApartFromOtherWork(t *testing.T) {
	w := newWorld(t)
	w.commit("list", "1\n2\n3\n4\n5\n6\n7\n")
	run := w.run(1, `
goal: Build in layers
verify: test ! -e bad
tasks:
  - {id: a1, run: echo 1 > a1, files_in_scope: a1, acceptance: "true"}
  - {id: a2, run: echo 1 > a2, files_in_scope: a2, acceptance: "true"}
  - {id: a3, run: echo 1 > a3, files_in_scope: a3, acceptance: "true"}
  - {id: top, run: sed -i s/1/top/ list, files_in_scope: list, acceptance: "true"}
  - {id: bad, run: sed -i s/4/bad/ list; echo 1 > bad, files_in_scope: [list, bad], acceptance: "true"}
  - {id: b1, depends_on: &a [a1, a2, a3], run: cat a1 a2 a3 > b1, files_in_scope: b1, acceptance: "true"}
  - {id: idle, depends_on: *a, run: "true", edits: optional, files_in_scope: idle, acceptance: "true"}
  - {id: b2, depends_on: *a, run: mv a2 b2, files_in_scope: [a2, b2], acceptance: "true"}
  - {id: b3, depends_on: *a, run: cat a3 > b3, files_in_scope: b3, acceptance: "true"}
  - {id: c1, depends_on: &b [b1, idle, b2, b3], run: cat b1 b2 b3 > c1; sed -i s/7/end/ list, files_in_scope: [c1, list], acceptance: "true"}
  - {id: c2, depends_on: *b, run: test ! -e a2 && cat b2 b3 > c2, files_in_scope: c2, acceptance: "true"}
`)
	equal(t, "the lane at fault", outcomes(run)["bad"], "failed verify_failed")
	equal(t, "the files", w.files("lanes/r"), strings.Fields("README.md a1 a3 b1 b2 b3 c1 c2 list"))
	equal(t, "the list", strings.Fields(w.git("show", "lanes/r:list")), strings.Fields("top 2 3 4 5 6 end"))
	equal(t, "what the last layer saw", w.git("show", "lanes/r:c1", "lanes/r:c2"), "1\n1\n1\n1\n1\n1\n1")
}

func TestSiblingsDoNotBringBackWhatWasLeftOutBeneathThem(t *testing.T) {
	w := newWorld(t)
	w.commit("list", "1\n2\n3\n4\n5\n6\n7\n", "notes", "1\n")
	w.run(1, `
goal: Follow a lane that is left out
verify: test ! -e bad
tasks:
  - {id: bad, run: sed -i s/1/bad/ list; echo 1 > bad, files_in_scope: [list, notes, bad], acceptance: "true"}
  - {id: a, run: sed -i s/7/end/ list, files_in_scope: list, acceptance: "true"}
  - {id: b, run: echo 2 > notes, files_in_scope: notes, acceptance: "true"}
`)
	equal(t, "the list and the notes", strings.Fields(w.git("show", "lanes/r:list", "lanes/r:notes")), strings.Fields("1 2 3 4 5 6 end 2"))
}

func TestALaneThatIsLeftOutLaterEndsAsAFailureInTemporal(t *testing.T) {
	w := newWorld(t)
	w.run(1, writers(2, "verify: test ! -e f2"))
	status := func(lane string) string {
		return must(w.temporal().DescribeWorkflowExecution(t.Context(), w.workflowID("r", 1)+"/"+lane, "")).GetWorkflowExecutionInfo().GetStatus().String()
	}
	equal(t, "their workflows", []string{status("l1"), status("l2")}, []string{"Completed", "Failed"})
}
