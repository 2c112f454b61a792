package testsuite

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"lanes/activities"
	"lanes/internal/engine"
	"lanes/internal/record"
	"lanes/internal/workspace"
)

// gatedPlan has two lanes that write half of their work, and the rest once "go" is released.
const gatedPlan = `
goal: Take a while
verify: "true"
tasks:
  - &task {id: a, run: echo first >> $LANES_LANE; mark start; await go; echo second >> $LANES_LANE; mark end, files_in_scope: a, acceptance: "true"}
  - {<<: *task, id: b, files_in_scope: b}
`

func (w *world) wantGatedResult() {
	w.t.Helper()
	for _, lane := range []string{"a", "b"} {
		equal(w.t, "the work of "+lane, w.git("show", "lanes/r:"+lane), "first\nsecond")
	}
	w.wantNoProcesses()
}

func TestAnAttachedCommandBringsAKilledEngineBack(t *testing.T) {
	w := newWorld(t)
	attached := w.start("run", w.plan(gatedPlan), "--yes", "--id", "r")
	w.awaitMarks("start", 2)
	w.killEngine()
	w.release("go")
	attached.exits(0)
	equal(t, "starts", sorted(w.marked("start")), []string{"a", "b"})
	w.wantGatedResult()
}

func TestLanesThatEndWithNoEngineAreCollected(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*world){
		"killed":  (*world).killEngine,
		"stopped": func(w *world) { w.lanes("engine", "stop").exits(0) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			attached := w.start("run", w.plan(gatedPlan), "--yes", "--id", "r")
			w.awaitMarks("start", 2)
			attached.kill()
			end(w)
			w.release("go")
			w.awaitMarks("end", 2)
			equal(t, "an engine runs", w.engine().Running, false)
			equal(t, "launches", len(w.record(0, "wait", "r").Lanes[0].Launches), 1)
			equal(t, "starts", sorted(w.marked("start")), []string{"a", "b"})
			w.wantGatedResult()
		})
	}
}

func TestLongChecksAreAttachedToAndNotRepeated(t *testing.T) {
	w := newWorld(t)
	attached := w.start("run", "--yes", w.plan(`
goal: Slow checks
setup: mark setup; await setup-ends
verify: mark verify; await verify-ends
tasks: [{id: a, run: mark run; echo 1 > a, files_in_scope: a, acceptance: mark acceptance; await acceptance-ends}]
`))
	for _, step := range []string{"setup", "acceptance", "verify"} {
		w.awaitMarks(step, 1)
		w.killEngine()
		w.eventually("the next engine", func() bool { return w.engine().Address != "" })
		w.release(step + "-ends")
	}
	attached.exits(0)
	count := func(name string) int { return len(w.marked(name)) }
	equal(t, "setup, run, acceptance, verify", []int{count("setup"), count("run"), count("acceptance"), count("verify")}, []int{2, 1, 2, 1})
}

func TestAfterARebootFinishedLanesStayFinishedAndOthersStartOverClean(t *testing.T) {
	eachConfinement(t, func(t *testing.T, w *world) {
		w.needProcessList()
		w.start("run", "--yes", "--id", "r", w.plan(gatedPlan+`
  - {id: quick, run: mark quick; echo 1 > quick, files_in_scope: quick, acceptance: "true"}
  - {id: checked, run: mark checked; echo 1 > checked, files_in_scope: checked, acceptance: test ! -e $LANES_LANE.litter && touch $LANES_LANE.litter && mark checking && await go}
`))
		w.awaitMarks("start", 2)
		w.awaitMarks("checking", 1)
		w.awaitLane("r", "quick", record.LaneSuccess)
		w.killAll()
		w.release("go")

		run := w.record(0, "wait", "r")
		a := run.Lane("a")
		equal(t, "attempts and launches", []int{a.Attempts, len(a.Launches)}, []int{1, 2})
		equal(t, "the interrupted launch", string(a.Launches[0].Status)+" "+w.git("show", a.Launches[0].Ref+":a"), "interrupted first")
		equal(t, "starts of finished lanes", []int{len(w.marked("quick")), len(w.marked("checked"))}, []int{1, 1})
		w.wantGatedResult()
	})
}

func TestALaneWhoseSupervisorDiesIsNeverDoubled(t *testing.T) {
	eachConfinement(t, func(t *testing.T, w *world) {
		w.need("flock", "setsid")
		attached := w.start("run", "--yes", w.plan(`
goal: Lose the supervisor
tasks:
  - id: a
    role: reviewer
    run: |
      exec 9> $MARKS/lock; flock -n 9 || mark doubled
      setsid await never &
      mark start; await go
`))
		w.awaitMarks("start", 1)
		w.signalAll(syscall.SIGKILL, proc.isSupervisor)
		w.awaitMarks("start", 2)
		w.release("go")
		attached.exits(0)
		equal(t, "doubled", w.marked("doubled"), []string{})
		w.wantNoProcesses()
	})
}

func TestTheSupervisorHoldsTheDeadlineWithNoEngine(t *testing.T) {
	w := newWorld(t)
	w.needProcessList()
	w.run(0, "goal: Hang\nverify: 'true'\ntasks: [{id: a, run: echo 1 > a; mark start; await never, timeout: 3s, files_in_scope: a, acceptance: 'true'}]", "--detach")
	w.awaitMarks("start", 1)
	w.killEngine()
	w.eventually("every process to end", func() bool { return len(w.processes()) == 0 })
	run := w.record(1, "wait", "r")
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "timed_out timeout"})
	equal(t, "work", w.git("show", run.Lanes[0].Ref+":a"), "1")
}

func TestALaptopsSleepFailsNoLane(t *testing.T) {
	w := newWorld(t)
	w.needProcessList()
	// Long enough for both the lane's timeout and Temporal's wait for a heartbeat.
	const nap = activities.HeartbeatTimeout + 2*time.Second
	attached := w.start("run", "--yes", "--id", "r", w.plan("goal: Nap\ntasks: [{id: a, role: reviewer, timeout: 15s, run: mark start; await go}]"))
	w.awaitMarks("start", 1)
	everything := func(proc) bool { return true }
	w.signalAll(syscall.SIGSTOP, everything)
	time.Sleep(nap)
	w.signalAll(syscall.SIGCONT, everything)
	// Whether a heartbeat or its timeout comes first now is chance. Make sure of a repeat beside the activity that still runs.
	connection, id := w.temporal(), w.workflowID("r", 1)+"/a"
	w.eventually("Temporal to repeat the activity", func() bool {
		pending := must(connection.DescribeWorkflowExecution(t.Context(), id, "")).GetPendingActivities()
		if len(pending) == 1 && pending[0].GetAttempt() == 1 {
			_ = connection.CompleteActivityByID(t.Context(), engine.Namespace, id, "", pending[0].GetActivityId(), nil, errors.New("too late"))
			return false
		}
		return true
	})
	w.release("go")
	attached.exits(0)
	equal(t, "starts", len(w.marked("start")), 1)
}

func TestStaleGitLocksAndAPruneDoNotStopARun(t *testing.T) {
	w := newWorld(t)
	w.write("README.md", "uncommitted\n")
	w.run(0, "setup: echo made > made"+gatedPlan+`
  - {id: c, run: echo 1 > c, files_in_scope: c, acceptance: "true"}
  - {id: d, run: echo 1 > d, files_in_scope: d, acceptance: "true"}
  - {<<: *task, id: e, files_in_scope: e, depends_on: [c, d]}
`, "--detach", "--dirty")
	w.awaitMarks("start", 3)
	w.git("gc", "-q", "--prune=now")
	for _, lock := range []string{"refs/lanes/r/a/1", "refs/heads/lanes/r", "index"} {
		w.write(".git/"+lock+".lock", "")
	}
	for _, index := range must(filepath.Glob(w.state + "/work/*/index/root*")) {
		w.writeAt(index+".lock", "")
	}
	w.release("go")
	w.lanes("wait", "r").exits(0)
	equal(t, "files", w.files("lanes/r"), []string{"README.md", "a", "b", "c", "d", "e"})
	w.git("fsck", "--no-dangling")
	w.wantGatedResult()
}

func TestAPruneDuringTheVerificationTakesNothing(t *testing.T) {
	w := newWorld(t)
	w.run(0, writers(3, "verify: mark verify; await go"), "--detach")
	w.awaitMarks("verify", 1)
	w.git("gc", "-q", "--prune=now")
	w.release("go")
	w.lanes("wait", "r").exits(0)
	w.git("fsck", "--no-dangling")
	equal(t, "files", w.files("lanes/r"), []string{"README.md", "f1", "f2", "f3"})
}

func TestADeletedWorkspaceIsNeverASuccess(t *testing.T) {
	w := newWorld(t)
	w.run(0, `
goal: Lose the floor
verify: mark verify; await verify-ends; test ! -e bad
tasks:
  - {id: a, run: mark start; await go, edits: optional, files_in_scope: "a/**", acceptance: "true"}
  - {id: bad, run: echo 1 > bad, files_in_scope: bad, acceptance: "true"}
  - {id: good, run: echo 1 > good, files_in_scope: good, acceptance: "true"}
`, "--detach")
	w.awaitMarks("start", 1)
	w.awaitLane("r", "bad", record.LaneSuccess)
	w.awaitLane("r", "good", record.LaneSuccess)
	check(t, workspace.RemoveAll(filepath.Join(w.state, "work")))
	w.release("go")
	w.awaitMarks("verify", 1)
	check(t, workspace.RemoveAll(filepath.Join(w.state, "work")))
	w.release("verify-ends")

	run := w.record(1, "wait", "r")
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "failed engine_error", "bad": "failed verify_failed", "good": "success"})
	contains(t, run.Lane("a").Detail, "workspace was deleted")
	equal(t, "after a retry", outcomes(w.record(1, "retry", "r", "a"))["a"], "success")
}

// smallDisk mounts a file system of its own at dir, and gives a function that fills it.
func (w *world) smallDisk(dir string) (fill func() (free func())) {
	w.t.Helper()
	check(w.t, os.MkdirAll(dir, 0o755))
	if w.command("mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", dir).Run() != nil {
		lacks(w.t, "the right to mount a tmpfs")
	}
	w.t.Cleanup(func() {
		w.killAll()
		check(w.t, w.command("umount", "--lazy", dir).Run())
	})
	return func() func() {
		ballast := filepath.Join(dir, "ballast")
		if os.WriteFile(ballast, make([]byte, 32<<20), 0o600) == nil {
			w.t.Fatal("the disk is not full")
		}
		return func() { check(w.t, os.Remove(ballast)) }
	}
}

func TestAFullDiskUnderTheRepositoryFailsClearlyAndLosesNothing(t *testing.T) {
	w := emptyWorld(t)
	fill := w.smallDisk(w.repo)
	w.git("init", "-q")
	w.commit("README.md", "hello\n")
	w.run(0, gatedPlan, "--detach")
	w.awaitMarks("start", 2)
	free := fill()
	w.release("go")

	run := w.record(1, "wait", "r")
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "failed engine_error", "b": "failed engine_error"})
	kept := must(filepath.Glob(w.state + "/repos/*/runs/r/lanes/a/1/_workspace"))[0]
	contains(t, run.Lanes[0].Detail, "No space left on device", kept)
	equal(t, "the files that were kept", string(must(os.ReadFile(kept+"/tree/a"))), "first\nsecond\n")
	free()
	w.record(0, "retry", "r")
	w.wantGatedResult()
}

func TestARunGoesOnOnceTheStateFolderHasRoomAgain(t *testing.T) {
	w := newWorld(t)
	fill := w.smallDisk(w.state)
	w.run(0, gatedPlan, "--detach")
	w.awaitMarks("start", 2)
	free := fill()
	w.release("go")
	w.awaitMarks("end", 2)
	w.awaitNoSupervisor()
	w.lanes("status", "r").exits(4).says("is full", "lanes gc")
	w.killEngine()
	w.lanes("gc", "--dry-run").exits(0)
	free()
	if w.lanes("wait", "r").code() != 0 {
		w.record(0, "retry", "r")
	}
	w.wantGatedResult()
}

func TestALaneCanBeCancelledOnAFullDisk(t *testing.T) {
	w := newWorld(t)
	fill := w.smallDisk(w.state)
	w.run(0, gatedPlan, "--detach")
	w.awaitMarks("start", 2)
	free := fill()
	w.lanes("cancel", "r").exits(4).says("processes are stopped", "is full")
	w.awaitNoSupervisor()
	free()
	equal(t, "result", w.record(0, "cancel", "r").Result, nil)
	w.wantNoProcesses()
}

func TestALogKeepsItsStartAndEndAndStaysBounded(t *testing.T) {
	w := newWorld(t)
	run := w.run(0, "goal: Flood\ntasks: [{id: a, role: reviewer, run: echo first; head -c 150000000 /dev/zero | tr '\\0' x; echo; echo last}]")
	log := string(must(os.ReadFile(must(filepath.Glob(w.state + "/repos/*/runs/r/lanes/a/1/*/1/output"))[0])))
	if len(log) > 65<<20 || !strings.HasPrefix(log, "first\n") || !strings.HasSuffix(run.Lanes[0].Summary, "\nlast") || !strings.Contains(log, "is left out here") {
		t.Errorf("the log has %d bytes, from %q to %q", len(log), log[:10], log[len(log)-10:])
	}
}
