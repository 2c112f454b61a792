package testsuite

import (
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"
)

// worktreeScript does the work of eight lanes by hand, with no checks and nothing durable.
const worktreeScript = `set -e
base=$(git rev-parse HEAD)
for i in 1 2 3 4 5 6 7 8; do
  git worktree add -q -b l$i ../worktree$i $base
  (cd ../worktree$i; echo $i > f$i; git add f$i; git commit -qm l$i)
  git merge -q --no-edit l$i
  git worktree remove ../worktree$i
done`

func timed(action func()) time.Duration {
	began := time.Now()
	action()
	return time.Since(began)
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

// BenchmarkEightLanes times Lanes, with a running engine and a warm pool, and the script in turn.
func BenchmarkEightLanes(b *testing.B) {
	for _, repository := range []struct {
		name string
		make func(testing.TB) *world
	}{
		{"one-file", newWorld},
		{"go-source", func(b testing.TB) *world {
			w := emptyWorld(b)
			w.copyProject(filepath.Join(goSays("env", "GOROOT"), "src"))
			w.git("gc", "-q")
			return w
		}},
	} {
		b.Run(repository.name, func(b *testing.B) {
			w := repository.make(b)
			w.needConfinement()
			plan, base, runs := w.plan(writers(8, "verify: test -s f8")), w.git("rev-parse", "HEAD"), 0
			run := func() {
				runs++
				w.lanes("run", plan, "--yes", "--id", fmt.Sprint("r", runs)).exits(0)
			}
			cold := timed(run)
			var lanes, script []time.Duration
			for b.Loop() {
				lanes = append(lanes, timed(run))
				script = append(script, timed(func() { check(b, w.command("sh", "-c", worktreeScript).Run()) }))
				w.git("reset", "-q", "--hard", base)
				w.git("branch", "-qD", "l1", "l2", "l3", "l4", "l5", "l6", "l7", "l8")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(cold.Seconds(), "s/first-run")
			b.ReportMetric(median(lanes), "s/lanes")
			b.ReportMetric(median(script), "s/script")
			b.ReportMetric(median(lanes)/median(script), "ratio")
		})
	}
}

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

// BenchmarkManyLanes times one run of many trivial lanes, and then `status` of it.
func BenchmarkManyLanes(b *testing.B) {
	for _, n := range []int{100, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			w := newWorld(b)
			plan := w.plan(writers(n, "verify: 'true'"))
			w.lanes("list").exits(0)
			var runs, statuses []time.Duration
			for b.Loop() {
				id := fmt.Sprint("r", len(runs))
				runs = append(runs, timed(func() { w.lanes("run", plan, "--yes", "--id", id).exits(0) }))
				statuses = append(statuses, timed(func() { w.lanes("status", id).exits(0) }))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(runs), "s/run")
			b.ReportMetric(median(statuses), "s/status")
		})
	}
}
