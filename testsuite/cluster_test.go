package testsuite

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"lanes/internal/policy"
	"lanes/internal/record"
)

// layered has 24 lanes in four layers. Each appends to a file of its own what the lane before it has written.
func layered() string {
	plan := "goal: Build in layers\nverify: test -s f23\nconcurrency: 24\ntasks:\n"
	for i := range 24 {
		needs, input, wait := "", "README.md", "await first"
		if i >= 6 {
			needs, input, wait = fmt.Sprintf("depends_on: [l%d, l%d], ", i-6, i/6*6-1-i%2), fmt.Sprint("f", i-6), "true"
		}
		if i == 20 {
			wait = "mark last; await end"
		}
		plan += fmt.Sprintf("  - {id: l%d, %srun: 'cat %s >> f%[1]d; echo %[1]d >> f%[1]d; mark layer%[4]d $MACHINE $LANES_LANE; %[5]s', files_in_scope: f%[1]d, acceptance: test -s f%[1]d}\n",
			i, needs, input, i/6, wait)
	}
	return plan
}

func TestARunOnAClusterOutlastsItsWorkersAndItsServer(t *testing.T) {
	f := newFleet(t)
	machines := map[string]*world{}
	workers := map[string]*working{}
	for _, name := range []string{"doomed", "frozen", "steady"} {
		machines[name] = f.machine(name)
		workers[name] = machines[name].work("--capacity", "2", "--lose-after", "6s")
	}
	plan := f.plan(layered())
	f.record(0, "run", plan, "--yes", "--id", "r", "--detach")
	f.awaitMarks("layer0", 6)
	on := func(machine string) (lanes []string) {
		for _, line := range f.marked("layer0")[:6] {
			if lane, there := strings.CutPrefix(line, machine+" "); there {
				lanes = append(lanes, lane)
			}
		}
		return lanes
	}
	equal(t, "lanes on each worker", []int{len(on("doomed")), len(on("frozen")), len(on("steady"))}, []int{2, 2, 2})

	machines["doomed"].killAll()
	check(t, workers["frozen"].cmd.Process.Signal(syscall.SIGSTOP))
	f.release("first")
	f.awaitMarks("layer0", 10)
	check(t, workers["frozen"].cmd.Process.Signal(syscall.SIGCONT))
	f.awaitMarks("last", 1)
	check(t, f.server.Process.Kill())
	f.startServer()
	f.release("end")
	run := f.record(0, "wait", "r")

	local := f.machine("local")
	local.env = slices.DeleteFunc(local.env, func(entry string) bool { return strings.HasPrefix(entry, "TEMPORAL_") })
	local.record(0, "run", plan, "--yes", "--id", "here")
	const history = "--format=%T %(trailers:key=Lanes-Lane,valueonly,separator=%x20)"
	equal(t, "each change once, as in a local run", f.git("log", history, "lanes/r"), local.git("log", history, "lanes/here"))
	equal(t, "the branch on the remote", f.git("-C", f.remote, "rev-parse", "lanes/r"), string(run.Result.Commit))
	for _, id := range slices.Concat(on("doomed"), on("frozen")) {
		lane := run.Lane(id)
		equal(t, id, []any{lane.Attempts, lane.Launches[0].Status, lane.Launch > 1}, []any{1, record.LaunchInterrupted, true})
	}
	for _, id := range on("frozen") {
		f.eventually("the late work of "+id, func() bool {
			return f.command("git", "-C", f.remote, "cat-file", "-e", "refs/lanes/r/"+id+"/1:f"+id[1:]).Run() == nil
		})
	}
	f.eventually("the workspaces to be freed", func() bool {
		left, _ := os.ReadDir(filepath.Join(machines["frozen"].state, "worker", "work"))
		return len(left) == 0
	})
}

func TestAnyMachineWithTheRepositoryCanActOnARun(t *testing.T) {
	f := newFleet(t, "--search-attribute", "LanesRepository=Keyword", "--search-attribute", "LanesRun=Keyword",
		"--search-attribute", "LanesRole=Keyword", "--search-attribute", "LanesOutcome=Keyword")
	host, other := f.machine("host"), f.machine("other")
	host.setenv("WORKER_TOKEN=the-workers-own-secret")
	host.settings("backends: {mine: {command: 'echo $WORKER_TOKEN; echo ${SUBMITTER_TOKEN:-none} >> $LANES_LANE'}}")
	worker := host.work("--listen", "127.0.0.1:0")
	f.setenv("SUBMITTER_TOKEN=the-submitters-secret")
	f.commit("unpushed", "1\n")
	plan := f.plan(`
goal: Travel
verify: test -s unpushed
tasks:
  - {id: a, backend: mine, description: Work., files_in_scope: a, acceptance: "true"}
  - {id: b, run: mark b; await go; echo 1 > b, files_in_scope: b, acceptance: "true"}
`)
	waiting := f.record(3, "run", plan)
	id := waiting.ID
	other.lanes("list").exits(0).says(id, "waiting_for_human")

	var workflowID string
	f.eventually("the stock command to list it", func() bool {
		workflowID = strings.Join(slices.DeleteFunc(strings.Fields(f.temporalSays("workflow", "list", "--query", "LanesRun='"+id+"'")),
			func(word string) bool { return !strings.HasPrefix(word, id+"@") }), "")
		return workflowID != ""
	})
	f.temporalSays("workflow", "signal", "--workflow-id", workflowID, "--name", "authorize", "--input", `{"decision": "approve", "digest": "`+waiting.Digest+`"}`)
	f.awaitMarks("b", 1)
	other.awaitLane(id, "a", record.LaneSuccess)
	equal(t, "outcomes", outcomes(other.record(0, "cancel", id)), map[string]string{"a": "success", "b": "cancelled"})
	contains(t, f.temporalSays("workflow", "show", "--workflow-id", workflowID), "ChildWorkflowExecutionCompleted")
	other.lanes("logs", id, "a").exits(0).says("$WORKER_TOKEN")
	f.release("go")
	other.record(0, "retry", id)
	equal(t, "the same plan from elsewhere", f.record(0, "run", plan).ID, id)
	omits(t, f.git("-C", f.remote, "log", "-p", "--all"), "the-workers-own-secret", "the-submitters-secret")

	f.commit("moved", "1\n")
	f.lanes("land", id).exits(0)
	equal(t, "main", append(f.files("main"), f.read("a")), []string{"README.md", "a", "b", "moved", "unpushed", "none\n"})
	other.lanes("status", id).exits(0).says("Landed")
	f.record(0, "loop", f.plan(fmt.Sprintf(counting, "true", "echo 1 >> n")), "--until", countTo(2), "--yes")

	get := func(path string) string {
		response := must(http.Get("http://" + worker.Listen + path))
		defer func() { _ = response.Body.Close() }()
		return string(must(io.ReadAll(response.Body)))
	}
	equal(t, "health", get("/healthz"), "ok\n")
	f.eventually("the metrics", func() bool { return strings.Contains(get("/metrics"), `status="cancelled"`) })
	contains(t, get("/metrics"), "lanes_lanes_total{", "lanes_queue_wait_seconds_count", "temporal_request_total")

	// An ended run is read from the remote alone.
	check(t, f.server.Process.Kill())
	late := f.machine("late")
	equal(t, "the status", late.record(0, "status", id).Status, record.RunSuccess)
	late.lanes("gc", "--drop", id).exits(0)
	omits(t, f.git("-C", f.remote, "for-each-ref"), id)
}

func TestAWorkerAttachesAfterARestartAndDrainsOnTERM(t *testing.T) {
	f := newFleet(t)
	host := f.machine("host")
	first := host.work("--lose-after", "20s", "--capacity", "1")
	host.lanes("worker").exits(1).says("running from this state folder already")
	f.run(0, `
goal: Go on
verify: "true"
tasks:
  - {id: a, run: mark start $MACHINE; await go; echo 1 > a, files_in_scope: a, acceptance: "true"}
  - {id: b, depends_on: a, run: mark start $MACHINE; await more; echo 1 > b, files_in_scope: b, acceptance: "true"}
  - {id: c, depends_on: b, run: mark start $MACHINE; echo 1 > c, files_in_scope: c, acceptance: "true"}
`, "--detach")
	f.awaitMarks("start", 1)
	first.kill()
	second := host.work("--lose-after", "20s", f.remote)
	f.release("go")
	f.awaitMarks("start", 2)
	check(t, second.cmd.Process.Signal(syscall.SIGTERM))
	f.machine("next").work()
	f.release("more")
	second.exits(0).says("draining")
	f.record(0, "wait", "r")
	equal(t, "starts", f.marked("start"), []string{"host", "host", "next"})
}

func TestWhatIsWrongWithAClusterIsNamedAndLosesNothing(t *testing.T) {
	f := newFleet(t)
	plan := f.plan("goal: Try\nverify: 'true'\ntasks:\n  - {id: a, run: mark start; await go; echo 1 > a, files_in_scope: a, acceptance: 'true'}\n")
	with := func(entry string, args ...string) *invocation {
		elsewhere := *f.world
		elsewhere.env = append(slices.Clone(f.env), entry)
		return elsewhere.lanes(args...)
	}
	for _, args := range [][]string{{"run", plan}, {"worker"}} {
		with("TEMPORAL_ADDRESS=127.0.0.1:"+freePort(), args...).exits(4).says("cannot reach the Temporal cluster at 127.0.0.1")
		with("TEMPORAL_NAMESPACE=other", args...).exits(4).says(`has no namespace "other"`)
	}
	f.lanes("run", plan).exits(2).says("no worker serves this repository")
	f.machine("host").work()
	f.lanes("run", f.plan(agents("a"))).exits(2).says(`no worker has the backend "claude"`)
	f.lanes("run", plan, "--land").exits(2).says("lanes land")

	f.git("remote", "set-url", "origin", f.remote+"-gone")
	f.lanes("run", plan).exits(4).says("cannot fetch from the remote", "remote.git-gone")
	f.git("init", "-q", "--bare", f.remote+"-gone")
	f.lanes("run", plan).exits(2).says("no worker serves this repository")
	f.git("remote", "remove", "origin")
	f.lanes("run", plan).exits(2).says("git remote add origin")
	f.git("remote", "add", "origin", f.remote)

	hook := filepath.Join(f.remote, "hooks", "pre-receive")
	refuse := func() {
		f.writeAt(hook+".new", "#!/bin/sh\necho closed for repairs; exit 1\n")
		check(t, os.Chmod(hook+".new", 0o755))
		check(t, os.Rename(hook+".new", hook))
	}
	refuse()
	f.lanes("run", plan, "--yes", "--id", "r").exits(4).says("cannot push to the remote", "closed for repairs")
	f.lanes("list").exits(0).says("no runs yet")
	check(t, os.Remove(hook))
	following := f.start("run", plan, "--yes", "--id", "r")
	f.awaitMarks("start", 1)
	refuse()
	f.release("go")
	f.eventually("the refusal to show", func() bool { return strings.Contains(following.all(), "closed for repairs") })
	check(t, os.Remove(hook))
	following.exits(0)
	equal(t, "the result, and starts", append(f.files("lanes/r"), f.marked("start")...), []string{"README.md", "a", "a"})
}

func TestAWorkerThatHasTheKeysRunsOnlyWhatIsSigned(t *testing.T) {
	f := newFleet(t)
	host, keys := f.machine("host"), policy.KeysVariable+`={"me": "`+secret+`"}`
	host.withPolicy(true, func(*policy.Limits) {})
	host.setenv(keys)
	host.work()
	f.lanes("run", f.plan(guardedPlan), "--yes", "--id", "unsigned").exits(1).says("wants a signed approval")
	equal(t, "processes", f.marked("process"), []string{})
	f.withPolicy(true, func(*policy.Limits) {})
	f.setenv(keys)
	f.run(0, guardedPlan)
	omits(t, f.git("-C", f.remote, "log", "-p", "--all"), secret)
}

func TestTheComposeFileIsValidAndOpensOnlyLoopback(t *testing.T) {
	w := emptyWorld(t)
	w.setenv("POSTGRES_PASSWORD=x", "LANES_REMOTE=/remote.git")
	var config struct {
		Services map[string]struct {
			Image string
			Ports []struct {
				HostIP string `json:"host_ip"`
			}
		}
	}
	out := must(w.command(condaTool(t, "docker-compose"), "--file", must(filepath.Abs("../docker-compose.yml")), "config", "--format", "json").Output())
	check(t, json.Unmarshal(out, &config))
	var hosts []string
	for name, service := range config.Services {
		if name != "worker" && !regexp.MustCompile(`:\d+\.\d+`).MatchString(service.Image) {
			t.Errorf("the image %q is not pinned", service.Image)
		}
		for _, port := range service.Ports {
			hosts = append(hosts, port.HostIP)
		}
	}
	equal(t, "where ports are open", hosts, slices.Repeat([]string{"127.0.0.1"}, 3))
}

// BenchmarkWorkers times 32 lanes that sleep on one worker and on four, and counts what a lane leaves in the cluster and on the remote.
func BenchmarkWorkers(b *testing.B) {
	const lanes, seconds = 32, 20
	for b.Loop() {
		f := newFleet(b)
		plan := f.plan(strings.ReplaceAll(writers(lanes, "verify: 'true'\nconcurrency: 32"), "run: '", fmt.Sprintf("run: 'sleep %d; ", seconds)))
		times := map[int]time.Duration{}
		for n := 1; n <= 4; n++ {
			if f.machine(fmt.Sprint("m", n)).work("--capacity", "4"); n == 1 || n == 4 {
				times[n] = timed(func() { f.start("run", plan, "--yes", "--id", fmt.Sprint("r", n)).waitFor(10 * time.Minute).exits(0) })
			}
		}
		var listed []struct{ HistoryLength, HistorySizeBytes json.Number }
		check(b, json.Unmarshal([]byte(f.temporalSays("workflow", "list", "--output", "json")), &listed))
		var events, bytes float64
		for _, workflow := range listed {
			events, bytes = events+must(workflow.HistoryLength.Float64()), bytes+must(workflow.HistorySizeBytes.Float64())
		}
		f.git("-C", f.remote, "gc", "-q")
		packed := must(os.Stat(must(filepath.Glob(f.remote + "/objects/pack/*.pack"))[0])).Size()
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(times[1].Seconds(), "s/one")
		b.ReportMetric(times[4].Seconds(), "s/four")
		b.ReportMetric(times[1].Seconds()/times[4].Seconds(), "ratio")
		b.ReportMetric(events/(2*lanes), "events/lane")
		b.ReportMetric(bytes/(2*lanes), "history-B/lane")
		b.ReportMetric(float64(packed)/(2*lanes), "remote-B/lane")
		b.ReportMetric(must(json.Number(f.git("-C", f.remote, "rev-list", "--count", "refs/lanes/r4/_state")).Float64())/lanes, "pushes/lane")
	}
}

func TestASecretThatALaneAddsStaysOnItsWorker(t *testing.T) {
	f := newFleet(t)
	f.machine("host").work()
	run := f.run(1, `
goal: Leak
verify: "true"
tasks:
  - {id: passes, run: 'echo $MACHINE-only > a/.env; git add -A; git commit -qm env', files_in_scope: a, acceptance: "true"}
  - {id: fails, run: 'echo $MACHINE-only > b/.env; false', files_in_scope: b, acceptance: "true"}
setup: mkdir a b
`)
	equal(t, "outcomes", outcomes(run), map[string]string{"passes": "failed policy", "fails": "failed agent_error"})
	omits(t, f.git("-C", f.remote, "log", "-p", "--all"), "host-only")
}
