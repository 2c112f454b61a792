package testsuite

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// stopwatch gathers the times of several named actions.
type stopwatch map[string][]time.Duration

func (s stopwatch) time(name string, action func()) { s[name] = append(s[name], timed(action)) }

func (s stopwatch) report(b *testing.B) {
	for name, times := range s {
		reportTimes(b, name, times)
	}
}

// BenchmarkActions times the commands that act, through both fronts, on a run of one agent that returns at once.
func BenchmarkActions(b *testing.B) {
	for _, name := range []string{"one-file", "go-source"} {
		b.Run(name, func(b *testing.B) {
			var w *world
			if name == "one-file" {
				w = newWorld(b)
			} else {
				w = emptyWorld(b)
				w.copyProject(filepath.Join(goSays("env", "GOROOT"), "src"))
			}
			w.settings("delegation_policy: auto\n")
			w.withStandIn(`case $LANES_LANE in
  _planner) report success ',` + strings.ReplaceAll(oneWriter, "\n", "") + `';;
  *) mark $LANES_RUN; case $LANES_RUN in held*) await $LANES_RUN-go;; esac; date +%s%N >> a; report success;;
esac`)
			plan, host, watch := w.plan(agents("a")), w.host(hostOptions{}), stopwatch{}
			w.run(0, agents("a"))
			command := func(name string, args ...string) { watch.time(name, func() { w.lanes(args...).exits(0) }) }
			tool := func(name, id string, args arguments) {
				watch.time("mcp-"+name, func() {
					host.calls(name, args)
					host.calls("wait", arguments{"run": id}, ": success")
				})
			}
			for n := 0; b.Loop(); n++ {
				id := fmt.Sprint("held", n)
				w.lanes("run", plan, "--ask", "--id", id).exits(3)
				command("approve", "approve", id)
				w.awaitMarks(id, 1)
				command("cancel", "cancel", id)
				w.release(id + "-go")
				command("retry", "retry", id)
				command("followup", "followup", id, "a", "Once more.")
				command("land", "land", id)

				id = fmt.Sprint("moved", n)
				command("run", "run", plan, "--id", id)
				w.commit("other", id)
				command("land-moved", "land", id)
				command("plan", "plan", fmt.Sprint("Write a for plan ", n))
				command("do", "do", fmt.Sprint("Write a for run ", n))

				id = fmt.Sprint("mcp", n)
				tool("submit_plan", id, arguments{"file": plan, "id": id})
				tool("followup", id, arguments{"run": id, "lane": "a", "text": "Once more."})
				id = fmt.Sprint("task", n)
				tool("submit_task", id, arguments{"task": "Write a for " + id, "id": id})

				id = fmt.Sprint("held-mcp", n)
				host.calls("submit_plan", arguments{"file": plan, "id": id})
				w.awaitMarks(id, 1)
				watch.time("mcp-cancel", func() { host.calls("cancel", arguments{"run": id}, "cancelled") })
				w.release(id + "-go")
				tool("retry", id, arguments{"run": id})
			}
			watch.report(b)
		})
	}
}

// layers gives a plan in which each lane depends on all of the layer before.
func layers(width, depth int) string {
	var plan strings.Builder
	plan.WriteString("goal: Build in layers\nverify: 'true'\ntasks:\n")
	var before []string
	for layer := range depth {
		var ids []string
		for i := range width {
			ids = append(ids, fmt.Sprintf("l%d-%d", layer, i))
			fmt.Fprintf(&plan, "  - {id: %s, depends_on: [%s], run: echo 1 > %[1]s, files_in_scope: %[1]s, acceptance: 'true'}\n", ids[i], strings.Join(before, ", "))
		}
		before = ids
	}
	return plan.String()
}
