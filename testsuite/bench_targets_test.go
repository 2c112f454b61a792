package testsuite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// memoryOf gives a line of a process's status in MB: RssAnon is the memory of its own, and VmHWM the most that it has had, with its program's.
func memoryOf(pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // one that has gone has none
	if _, rest, found := strings.Cut(string(status), field+":"); found {
		return must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) / 1024
	}
	return 0
}

// markedAt gives the time that a command has left with `mark NAME $(date +%s%N)`.
func (w *world) markedAt(name string) time.Time {
	w.awaitMarks(name, 1)
	return time.Unix(0, must(strconv.ParseInt(w.marked(name)[0], 10, 64)))
}

func reportTimes(b *testing.B, unit string, times []time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(1000*median(times), "ms/"+unit)
}

// BenchmarkLatency times from `approve` to the first process, and from a lane's exit to its dependent's start.
func BenchmarkLatency(b *testing.B) {
	w := newWorld(b)
	w.need("date")
	plan := w.plan(`
goal: Hand over
verify: "true"
tasks:
  - {id: a, run: mark $LANES_RUN-a $(date +%s%N); echo 1 > a; mark $LANES_RUN-exit $(date +%s%N), files_in_scope: a, acceptance: "true"}
  - {id: b, depends_on: a, run: mark $LANES_RUN-b $(date +%s%N); echo 1 > b, files_in_scope: b, acceptance: "true"}
`)
	var approvals, handovers []time.Duration
	for b.Loop() {
		id := fmt.Sprint("r", len(approvals))
		w.lanes("run", plan, "--id", id).exits(3)
		began := time.Now()
		w.lanes("approve", id).exits(0)
		approvals, handovers = append(approvals, w.markedAt(id+"-a").Sub(began)), append(handovers, w.markedAt(id+"-b").Sub(w.markedAt(id+"-exit")))
		w.lanes("wait", id).exits(0)
	}
	reportTimes(b, "approve-to-process", approvals)
	reportTimes(b, "exit-to-dependent", handovers)
}

// BenchmarkCommands times the commands that only read, through both fronts, with 1,000 ended runs of eight lanes stored.
func BenchmarkCommands(b *testing.B) {
	w := newWorld(b)
	w.run(0, writers(8, "verify: 'true'"))
	stored := must(filepath.Glob(filepath.Join(w.state, "repos", "*", "runs", "r")))[0]
	for i := range 999 {
		check(b, os.CopyFS(fmt.Sprint(stored, i, "/executions"), os.DirFS(stored+"/executions")))
	}
	var large strings.Builder
	large.WriteString("goal: Be large\nverify: 'true'\ntasks:\n")
	for i := range 1000 {
		fmt.Fprintf(&large, "  - {id: l%[1]d, run: 'true', acceptance: 'true', files_in_scope: [src/p%[1]d/**/*.go, docs/p%[1]d.md, 'cmd/*/p%[1]d/**', 'test/**/p%[1]d_*.go', 'p%[1]d/{a,b}']}\n", i)
	}
	plan, host := w.plan(large.String()), w.host(hostOptions{})
	commands := map[string]func(){
		"mcp-list":   func() { host.calls("list", arguments{}) },
		"mcp-status": func() { host.calls("status", arguments{"run": "r"}) },
		"mcp-report": func() { host.calls("report", arguments{"run": "r"}) },
	}
	for name, args := range map[string][]string{
		"list": {"list"}, "status": {"status"}, "status-of-one": {"status", "r"}, "report": {"report", "r"}, "diff": {"diff", "r"},
		"logs": {"logs", "r", "l1"}, "check-1000": {"check", plan}, "version": {"--version"}, "gc": {"gc", "--dry-run"},
	} {
		commands[name] = func() { w.lanes(args...).exits(0) }
	}
	watch := stopwatch{}
	for b.Loop() {
		for name, command := range commands {
			watch.time(name, command)
		}
	}
	watch.report(b)
}

// BenchmarkFootprint measures what a running lane takes beside its own process, and what an engine does while a run waits.
func BenchmarkFootprint(b *testing.B) {
	const lanes, idle = 16, 20 * time.Second
	for b.Loop() {
		w := newWorld(b)
		w.run(3, writers(1, "verify: 'true'"), "--yes=false")
		engine := w.engine().PID
		ticks := func() (sum float64) {
			for _, field := range strings.Fields(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", engine)))))[13:15] {
				sum += must(strconv.ParseFloat(field, 64))
			}
			return sum
		}
		before := ticks()
		time.Sleep(idle)
		b.ReportMetric((ticks()-before)/idle.Seconds(), "%core/idle")

		engineBefore := memoryOf(engine, "RssAnon")
		waiting := strings.ReplaceAll(writers(lanes, fmt.Sprint("verify: 'true'\nconcurrency: ", lanes)), "run: '", "run: 'mark up; sleep 600; ")
		w.lanes("run", w.plan(waiting), "--yes", "--detach").exits(0)
		w.awaitMarks("up", lanes)
		own := 0.0
		for _, p := range w.processes() {
			if p.isSupervisor() || strings.HasSuffix(p.args[0], "bwrap") {
				own += memoryOf(p.pid, "RssAnon")
			}
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric((own+memoryOf(engine, "RssAnon")-engineBefore)/lanes, "MB/lane")
	}
}

// BenchmarkShapes times runs that stress one thing each, and gives the engine's peak of memory and the size of the record.
func BenchmarkShapes(b *testing.B) {
	one := func(run string) string {
		return "goal: Strain\nverify: 'true'\ntasks:\n  - {id: a, run: '" + run + "', files_in_scope: a, acceptance: 'true'}\n"
	}
	chain, all := writers(100, "verify: 'true'"), []string{}
	for i := 1; i <= 100; i++ {
		chain, all = strings.Replace(chain, fmt.Sprintf("{id: l%d, ", i+1), fmt.Sprintf("{id: l%d, depends_on: l%d, ", i+1, i), 1), append(all, fmt.Sprint("l", i))
	}
	for _, c := range []struct {
		name, plan string
		prepare    func(*world)
		together   int
	}{
		{name: "one-lane", plan: one("echo 1 > a")},
		{name: "100-lanes", plan: writers(100, "verify: 'true'")},
		{name: "1000-lanes", plan: writers(1000, "verify: 'true'")},
		{name: "chain-of-100", plan: chain},
		{name: "fan-in-of-100", plan: writers(100, "verify: 'true'") + "  - {id: sum, role: synthesizer, run: test -s f100, depends_on: [" + strings.Join(all, ", ") + "]}\n"},
		{name: "3-layers-of-12", plan: layers(12, 3)},
		{name: "3-layers-of-48", plan: layers(48, 3)},
		{name: "prints-1GB", plan: one("echo 1 > a; head -c 1000000000 /dev/zero | tr \"\\0\" x")},
		{name: "10000-files", plan: one("mkdir a; i=0; while test $i -lt 10000; do i=$((i+1)); echo $i > a/$i; done")},
		{name: "200MB-file", plan: one("head -c 200000000 /dev/urandom > a")},
		{name: "ignored-50000-files", plan: writers(8, "verify: 'true'"), prepare: func(w *world) {
			w.commit(".gitignore", "node_modules/\n")
			for i := range 50_000 {
				w.write(fmt.Sprintf("node_modules/p%d/%d.js", i/20, i), "1\n")
			}
		}},
		{name: "16-runs-at-once", plan: writers(8, "verify: 'true'"), together: 15},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := newWorld(b)
			if c.prepare != nil {
				c.prepare(w)
			}
			plan := w.plan(c.plan)
			w.run(0, one("echo 1 > a"))
			var times []time.Duration
			var last *invocation
			for b.Loop() {
				times = append(times, timed(func() {
					var runs []*invocation
					for i := range c.together + 1 {
						runs = append(runs, w.start("run", plan, "--yes", "--json", "--id", fmt.Sprint("r", len(times), "-", i)))
					}
					for last = range slices.Values(runs) {
						last.waitFor(10 * time.Minute).exits(0)
					}
				}))
			}
			history := must(w.temporal().DescribeWorkflowExecution(b.Context(), w.workflowID("r0-0", 1), "")).GetWorkflowExecutionInfo()
			reportTimes(b, "run", times)
			b.ReportMetric(memoryOf(w.engine().PID, "VmHWM"), "engine-MB")
			b.ReportMetric(float64(len(last.stdout.String()))/1000, "record-kB")
			b.ReportMetric(float64(history.GetHistoryLength()), "events")
			b.ReportMetric(float64(history.GetHistorySizeBytes())/1000, "history-kB")
		})
	}
}

// BenchmarkLoop shows that a round costs the same however many came before.
func BenchmarkLoop(b *testing.B) {
	const rounds, window = 1000, 100
	for b.Loop() {
		w := newWorld(b)
		w.loop(0, fmt.Sprintf(counting, "true", "echo $LANES_ROUND > n"), "false", "--max-rounds", fmt.Sprint(rounds), "--detach")
		engine := w.engine().PID
		reach := func(round int) time.Time {
			for n := len(w.marked("start")); n < round; n = len(w.marked("start")) {
				w.awaitMarks("start", n+1)
			}
			return time.Now()
		}
		for name, first := range slices.All([]int{window, rounds - window - 1}) {
			label := []string{"early", "late"}[name]
			began := reach(first)
			b.ReportMetric(reach(first+window).Sub(began).Seconds()*1000/window, label+"-ms/round")
			b.ReportMetric(memoryOf(engine, "RssAnon"), label+"-MB")
		}
		w.record(1, "wait", "r")
		last := must(w.temporal().DescribeWorkflowExecution(b.Context(), w.workflowID("r", 1), ""))
		b.ReportMetric(float64(last.GetWorkflowExecutionInfo().GetHistoryLength()), "last-events")
	}
}
