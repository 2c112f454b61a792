package testsuite

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const landPlan = `
goal: Change two files
verify: test ! -e veto && mark verified $(git rev-parse HEAD)
tasks:
  - {id: a, run: echo more >> README.md; mkdir new; echo 1 > new/file, files_in_scope: [README.md, new], acceptance: "true"}
`

func TestLandFastForwardsOnceAndKeepsUncommittedWork(t *testing.T) {
	w := newWorld(t)
	w.makeMess()
	status, stash := w.git("status", "--porcelain"), w.git("stash", "list")
	run := w.run(0, landPlan)
	racers := []*invocation{w.start("land", "r"), w.start("land", "r")}
	for _, racer := range racers {
		racer.exits(0).says("Landed: main")
	}
	equal(t, "main", w.git("rev-parse", "main"), string(run.Result.Commit))
	equal(t, "files", w.read("README.md")+w.read("new/file"), "hello\nmore\n1\n")
	equal(t, "uncommitted work", w.git("status", "--porcelain")+w.git("stash", "list"), status+stash)
	w.git("commit", "-qm", "Go on")
	w.lanes("land", "r").exits(0)
	equal(t, "landings", strings.Count(w.git("reflog", "main"), "lanes land r"), 1)
	equal(t, "runs of verify", len(w.marked("verified")), 1)
}

func TestLandRefusesRatherThanOverwrite(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		arrange func(*world)
		message string
	}{
		"an edit": {func(w *world) { w.write("README.md", "mine\n") }, "uncommitted changes to README.md"},
		"a staged edit": {func(w *world) {
			w.write("README.md", "mine\n")
			w.git("add", "README.md")
			w.write("README.md", "hello\n")
		}, "README.md"},
		"a deletion":                   {func(w *world) { w.git("rm", "-q", "README.md") }, "README.md"},
		"an untracked file":            {func(w *world) { w.write("new/file", "mine\n") }, "new/file"},
		"an ignored file":              {func(w *world) { w.write(".git/info/exclude", "new\n"); w.write("new/file", "mine\n") }, "new/file"},
		"a file in the way":            {func(w *world) { w.write("new", "mine\n") }, "new"},
		"an ignored file in the way":   {func(w *world) { w.write(".git/info/exclude", "new\n"); w.write("new", "mine\n") }, "new"},
		"an ignored folder in the way": {func(w *world) { w.write(".git/info/exclude", "new\n"); w.write("new/file/x", "mine\n") }, "new/file"},
		"a conflict":                   {func(w *world) { w.commit("README.md", "theirs\n") }, "conflicts with it in README.md"},
		"a failing merge":              {func(w *world) { w.commit("veto", "") }, "merged with it the result fails"},
		"another git":                  {func(w *world) { w.write(".git/index.lock", "") }, "index.lock"},
		"a locked branch":              {func(w *world) { w.write(".git/refs/heads/main.lock", "") }, "main.lock"},
		"a deleted branch":             {func(w *world) { w.git("branch", "-m", "renamed") }, "no longer exists"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.run(0, landPlan)
			c.arrange(w)
			before := w.userState()
			w.lanes("land", "r").exits(1).says("Not landed", c.message)
			equal(t, "the user's checkout", w.userState(), before)
			w.lanes("status", "r").exits(0).says("success")
		})
	}
}

func TestLandVerifiesAgainAsOftenAsTheBranchMoves(t *testing.T) {
	w := newWorld(t)
	w.run(0, strings.Replace(landPlan, "verify: ", "verify: if test -e one; then mark again; await go; fi; ", 1))
	w.commit("one", "1")
	landing := w.start("land", "r", "--json")
	w.awaitMarks("again", 1)
	w.commit("two", "2")
	w.release("go")
	tip := string(landing.exits(0).record().Landing.Commit)
	equal(t, "main", w.git("rev-parse", "main"), tip)
	equal(t, "the last commit that passed", w.marked("verified")[2], tip)
	equal(t, "files", w.files("main"), []string{"README.md", "new/file", "one", "two"})
	w.lanes("land", "r").exits(0)
	equal(t, "after landing again", w.git("rev-parse", "main")+w.git("status", "--porcelain"), tip)
}

func TestLandDoesNotBringBackWhatTheUserTookOut(t *testing.T) {
	w := newWorld(t)
	w.commit("mistake", "1")
	w.run(0, landPlan)
	w.git("reset", "-q", "--hard", "HEAD^")
	w.lanes("land", "r").exits(0)
	w.lanes("land", "r").exits(0)
	equal(t, "files", w.files("main"), []string{"README.md", "new/file"})
	equal(t, "commits", w.git("rev-list", "--count", "main"), "2")
}

func TestLandFindsTheBranchWhereverItIs(t *testing.T) {
	w := newWorld(t)
	w.run(0, landPlan)
	w.record(0, "run", w.plan(writers(1, "verify: 'true'")), "--yes", "--id", "second")
	w.git("checkout", "-qb", "elsewhere")
	w.lanes("land", "r").exits(0)
	equal(t, "a checkout of another branch", w.read("README.md")+w.git("status", "--porcelain"), "hello\n")

	linked := filepath.Join(w.root, "linked")
	w.git("worktree", "add", "-q", linked, "main")
	w.lanes("land", "second").exits(0)
	equal(t, "the worktree that has it", string(must(os.ReadFile(filepath.Join(linked, "f1"))))+w.git("-C", linked, "status", "--porcelain"), "1\n")
}

func TestLandReplacesOnlyFilesThatStillEqualWhatWasTakenIn(t *testing.T) {
	w := newWorld(t)
	w.makeMess()
	w.write("README.md", "draft\n")
	w.run(0, landPlan, "--dirty")
	w.write("README.md", "second draft\n")
	w.lanes("land", "r").exits(1).says("README.md")
	w.write("README.md", "draft\n")
	w.lanes("land", "r").exits(0)
	equal(t, "files", w.read("README.md")+w.read("untracked.txt")+w.git("status", "--porcelain"), "draft\nmore\nmine\n")
}

func TestARunLandsWithNobodyAttachedAndARetryLandsTheRest(t *testing.T) {
	w := newWorld(t)
	w.record(3, "run", w.plan(flakyPlan), "--id", "r", "--land")
	w.lanes("approve", "r").exits(0).says("landed on main")
	w.eventually("the landing", func() bool { return w.git("rev-list", "--count", "main") == "2" })
	w.lanes("wait", "r").exits(1).says("Landed")
	w.setenv("FIXED_B=1", "FIXED_C=1")
	w.lanes("retry", "r", "--land").exits(0)
	equal(t, "files", w.files("main"), []string{"README.md", "a", "b", "c", "d"})
	equal(t, "commits", w.git("rev-list", "--count", "main"), "5")
}

func TestLandingAgainBringsOnlyWhatHasChangedSince(t *testing.T) {
	w := newWorld(t)
	const plan = "goal: g\ncommit: single\nverify: 'true'\ntasks: [{id: a, run: echo 1 > first, files_in_scope: '*', acceptance: 'true'}]"
	w.run(0, plan, "--land")
	w.record(0, "retry", "r", "--yes", "--land", "--plan", w.plan(strings.Replace(plan, "first", "second", 1)))
	equal(t, "files", w.files("main"), []string{"README.md", "second"})
}

func TestAttachingNeverLandsOtherwiseThanAsked(t *testing.T) {
	w := newWorld(t)
	plan, base := w.plan(landPlan), w.git("rev-parse", "main")
	w.record(3, "run", plan, "--land", "--id", "r")
	w.lanes("run", plan, "--yes").exits(2).says("is to land on main")
	w.record(3, "run", plan, "--id", "plain")
	w.lanes("run", plan, "--yes", "--land", "--detach").exits(2).says("without --land")
	result := w.record(0, "run", plan, "--yes").Result
	w.git("checkout", "-qb", "other")
	w.lanes("run", plan, "--yes", "--land").exits(2).says("lands on main and not on other")
	equal(t, "main", w.git("rev-parse", "main"), base)

	w.git("checkout", "-q", "main")
	for range 2 { // neither a deleted branch nor an undone landing is reported as if it were there
		w.git("branch", "-D", result.Branch)
		w.git("reset", "-q", "--hard", base)
		w.git("reflog", "expire", "--expire=now", "--all")
		w.git("gc", "-q", "--prune=now")
		w.record(0, "run", plan, "--yes", "--land")
		equal(t, "branches", w.git("rev-parse", "main", result.Branch), string(result.Commit+"\n"+result.Commit))
	}
}

func TestALandingThatRanOutOfSpaceIsCompletedByTheNext(t *testing.T) {
	w := emptyWorld(t)
	fill := w.smallDisk(w.repo)
	w.git("init", "-q", "-b", "main")
	w.commit("README.md", "hello\n")
	w.run(0, "goal: g\nverify: 'true'\ntasks: [{id: a, run: head -c 4000000 /dev/urandom > big; echo 1 > a; echo 1 > z, files_in_scope: '*', acceptance: 'true'}]")
	w.write("room", strings.Repeat("x", 1<<20))
	free := fill()
	check(t, os.Remove(filepath.Join(w.repo, "room")))
	w.lanes("land", "r").exits(1).says("only partly updated")
	free()
	w.lanes("land", "r").exits(0)
	equal(t, "after the second", []any{len(w.read("big")), w.git("status", "--porcelain")}, []any{4000000, ""})
}
