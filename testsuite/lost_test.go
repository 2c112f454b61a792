package testsuite

import (
	"strings"
	"syscall"
	"testing"

	"lanes/internal/record"
)

func (w *working) signal(signal syscall.Signal) { check(w.t, w.cmd.Process.Signal(signal)) }

func TestALaneIsCancelledThoughItsWorkerIsLost(t *testing.T) {
	f := newFleet(t)
	host := f.machine("lost")
	lost := host.work("--lose-after", "4s")
	f.run(0, `
goal: Freeze
verify: "true"
tasks:
  - {id: a, run: echo $MACHINE >> a; mark start $MACHINE; await go; echo end >> a, files_in_scope: a, acceptance: "true"}
`, "--detach")
	f.awaitMarks("start", 1)
	steady := f.machine("steady").work()
	lost.kill() // and its lane lives on
	// So that the launch is given up before the stop is.
	f.eventually("the launch to time out", func() bool { return f.isRetrying("r", "a") })
	lane := f.record(0, "cancel", "r").Lane("a")
	equal(t, "the lane, and its starts", []any{lane.Status, len(lane.Launches), f.marked("start")}, []any{record.LaneCancelled, 1, []string{"lost"}})

	// The retry is the first thing that the worker finds when it comes back.
	steady.signal(syscall.SIGTERM)
	steady.exits(0)
	retry := f.start("retry", "r")
	f.eventually("the retry", func() bool { return strings.Contains(retry.all(), "Dispatch") })
	host.work()
	f.awaitMarks("start", 2)
	f.release("go")
	retry.exits(0)
	equal(t, "the result, and the late work", []string{f.git("show", "lanes/r:a"), f.git("show", "refs/lanes/r/a/1:a")}, []string{"lost\nend", "lost"})
}

func TestAVerificationGoesOnElsewhereAndCanBeCancelledThere(t *testing.T) {
	f := newFleet(t)
	doomed := f.machine("doomed")
	doomed.work("--lose-after", "4s")
	f.run(0, writers(1, "verify: mark verify $MACHINE; await go"), "--detach")
	f.awaitMarks("verify", 1)
	second := f.machine("second")
	second.work("--lose-after", "4s")
	doomed.killAll()
	f.awaitMarks("verify", 2)
	f.machine("third").work()
	second.killAll()
	run := f.record(0, "cancel", "r")
	equal(t, "the run", []any{run.Status, run.Result}, []any{record.RunCancelled, (*record.Result)(nil)})
}

func TestARunWithNoWorkerLeftCanBeListedAndCancelled(t *testing.T) {
	f := newFleet(t)
	host := f.machine("host")
	worker := host.work("--lose-after", "6s")
	f.run(0, "goal: Wait\nverify: 'true'\ntasks:\n  - {id: a, run: mark start; await never, files_in_scope: a, acceptance: 'true'}\n", "--detach")
	f.awaitMarks("start", 1)
	second := f.machine("second").work()
	worker.signal(syscall.SIGSTOP) // so that it takes queries and answers none
	equal(t, "the status from another worker", f.record(0, "status", "r").Status, record.RunRunning)
	worker.kill()
	second.kill()
	status, list, cancel := f.start("status", "r"), f.start("list", "--json"), f.start("cancel", "r")
	status.exits(4).says("no worker")
	list.exits(0).says(`"r"`, "no worker")
	cancel.exits(4).says("no worker", "the cancel is sent")
	host.work()
	equal(t, "the status", f.record(1, "wait", "r").Status, record.RunCancelled)
}

func TestAWorkerThatComesBackEndsItsOldCheckBeforeTheNext(t *testing.T) {
	f := newFleet(t)
	host := f.machine("lost")
	lost := host.work("--lose-after", "4s")
	// The first check never ends, and keeps making the condition true in its workspace.
	until := `if mkdir $MARKS/once; then here=$PWD; mark until; while :; do touch $here/done; sleep 0.02; done; fi; sleep 0.5; test -e done`
	f.record(0, "loop", f.plan(`
goal: Count
verify: "true"
tasks:
  - {id: a, run: mark lane; await go; echo 1 >> n, files_in_scope: n, acceptance: "true"}
`), "--until", until, "--max-rounds", "1", "--yes", "--id", "r", "--detach")
	f.awaitMarks("until", 1)
	steady := f.machine("steady").work()
	lost.kill()
	f.awaitMarks("lane", 1)
	host.work()
	steady.signal(syscall.SIGTERM)
	f.eventually("the drain", func() bool { return strings.Contains(steady.all(), "draining") })
	f.release("go")
	equal(t, "why the loop stopped", f.lanes("wait", "r", "--json").record().Loop.StoppedBy, record.StopMaxRounds)
}
