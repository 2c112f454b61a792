package testsuite

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func writing(content string) string {
	return fmt.Sprintf(`
goal: Write
verify: "true"
tasks:
  - {id: a, run: echo %s > a, files_in_scope: a, acceptance: "true"}
  - {id: b, run: test -e $MARKS/mended && echo 1 > b, files_in_scope: b, acceptance: "true"}
`, content)
}

func TestNoMachineTakesADroppedRunForTheNextOfItsID(t *testing.T) {
	f := newFleet(t)
	f.machine("host").work()
	other, third := f.machine("other"), f.machine("third")
	f.run(1, writing("old"))
	other.record(0, "status", "r")
	third.record(0, "status", "r")
	f.git("branch", "-D", "lanes/r")
	f.lanes("gc", "--drop", "r").exits(0)
	omits(t, f.git("-C", f.remote, "for-each-ref"), "lanes/r/", "heads/lanes/r")
	third.lanes("list").exits(0).says("no runs yet")

	f.release("mended")
	f.run(0, writing("new"))
	equal(t, "outcomes", outcomes(other.record(0, "status", "r")), map[string]string{"a": "success", "b": "success"})
	equal(t, "the result", other.git("show", "lanes/r:a"), "new")
}

func TestEveryCloneGetsTheRefsOfARun(t *testing.T) {
	f := newFleet(t)
	host := f.machine("host")
	worker := host.work()
	first := f.run(1, writing("1"))

	second := *f.world // with the same state folder
	second.repo = filepath.Join(f.root, "second")
	f.git("clone", "-q", "--depth=1", "--branch", "main", "file://"+f.remote, second.repo)
	second.record(0, "status", "r")
	equal(t, "the branch in a second clone", second.git("rev-parse", "lanes/r"), string(first.Result.Commit))

	worker.kill()
	check(t, os.RemoveAll(filepath.Join(host.state, "worker", "clones")))
	host.work()
	f.git("checkout", "-q", "lanes/r")
	f.release("mended")
	retried := second.record(0, "retry", "r")
	contains(t, f.git("-C", f.remote, "for-each-ref"), "refs/lanes/r/a/1", "refs/lanes/r/b/1")

	f.lanes("status", "r").exits(0).says("Your branch lanes/r is not at the result")
	equal(t, "a branch that is checked out", f.git("rev-parse", "lanes/r"), string(first.Result.Commit))
	f.git("checkout", "-q", "main")
	f.record(0, "status", "r")
	equal(t, "that branch afterwards", f.git("rev-parse", "lanes/r"), string(retried.Result.Commit))
}

func TestAWorkerFreesOldRunsAndCanStillRetryThem(t *testing.T) {
	f := newFleet(t)
	host := f.machine("host")
	worker := host.work()
	f.run(1, writing("1"))
	host.lanes("gc", "--spares", "0").exits(0).says("spare workspace")
	worker.kill()
	repo, longAgo := must(filepath.Glob(host.state + "/worker/*/*/runs"))[0]+"/..", time.Now().AddDate(0, 0, -4)
	check(t, os.Chtimes(filepath.Join(repo, "sync", "r.json"), longAgo, longAgo))
	host.work()
	f.eventually("the run to be freed", func() bool { return len(must(os.ReadDir(filepath.Join(repo, "runs")))) == 0 })
	omits(t, f.git("-C", must(filepath.Glob(host.state + "/worker/clones/*"))[0], "for-each-ref"), "lanes/r", "lanes-remote/r/")
	f.release("mended")
	f.record(0, "retry", "r")
	equal(t, "the result", f.files("lanes/r"), []string{"README.md", "a", "b"})
	contains(t, f.git("-C", f.remote, "for-each-ref"), "refs/lanes/r/a/1", "refs/lanes/r/b/1")
}
