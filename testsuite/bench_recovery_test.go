package testsuite

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"
)

// BenchmarkResume kills the engine at moments spread over a run of eight trivial
// lanes, and times from the kill to the end of the run, the rest of its work included.
func BenchmarkResume(b *testing.B) {
	w := newWorld(b)
	plan := w.plan(writers(8, "verify: 'true'"))
	w.lanes("list").exits(0)
	var times []time.Duration
	for b.Loop() {
		victim := proc{pid: w.engine().PID}
		attached := w.start("run", plan, "--yes", "--id", fmt.Sprint("r", len(times)))
		time.Sleep(time.Duration(50+len(times)*37%350) * time.Millisecond)
		victim.signal(syscall.SIGKILL)
		times = append(times, timed(func() { attached.exits(0) }))
		w.lanes("list").exits(0)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times), "s/median")
	b.ReportMetric(slices.Max(times).Seconds(), "s/worst")
}

// BenchmarkCancel times `lanes cancel` of a lane that ignores TERM.
func BenchmarkCancel(b *testing.B) {
	w := newWorld(b)
	var times []time.Duration
	for b.Loop() {
		id := fmt.Sprint("r", len(times))
		w.record(0, "run", "--yes", "--detach", "--id", id, w.plan(`{goal: Hang, tasks: [{id: a, role: reviewer, run: trap "" TERM; mark $LANES_RUN; await never}]}`))
		w.awaitMarks(id, 1)
		times = append(times, timed(func() { w.lanes("cancel", id).exits(0) }))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slices.Max(times).Seconds(), "s/worst")
}
