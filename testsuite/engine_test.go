package testsuite

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"lanes/internal/engine"
	"lanes/internal/home"
	"lanes/internal/process/supervisor"
	"lanes/internal/record"
	"lanes/internal/store"
	"lanes/workflows"
)

// temporal connects to the world's running engine, as any Temporal client with its key can.
func (w *world) temporal() *engine.Connection {
	w.t.Helper()
	connection, err := engine.Dial(home.Home{Dir: w.state}, engine.Endpoint{Address: w.engine().Address})
	check(w.t, err)
	w.t.Cleanup(connection.Close)
	return connection
}

func (w *world) workflowID(run string, execution int) string {
	return workflows.RunID(store.Key{Repo: strings.TrimSpace(w.read(".git/lanes-id")), Run: run, Execution: execution})
}

func TestTenCommandsAtOnceYieldOneEngine(t *testing.T) {
	w := newWorld(t)
	w.needProcessList()
	equal(t, "before", w.engine().Running, false)
	var commands []*invocation
	for i := range 10 {
		commands = append(commands, w.start("run", w.plan(writers(1, "verify: 'true'")), "--yes", "--id", fmt.Sprint("r", i)))
	}
	for _, command := range commands {
		command.exits(0)
	}
	engines := slices.DeleteFunc(w.processes(), func(p proc) bool { return !p.isEngine() })
	equal(t, "engines", len(engines), 1)
	equal(t, "pid", w.engine().PID, engines[0].pid)
	equal(t, "starts in the log", strings.Count(string(must(os.ReadFile(w.engine().Log))), "the engine is ready"), 1)
	equal(t, "mode of the state folder", must(os.Stat(w.state)).Mode().Perm(), 0o700)
	w.lanes("engine", "serve").exits(1).says("running already")

	w.lanes("engine", "stop").exits(0)
	equal(t, "after stop", w.engine().Running, false)
	served := w.start("engine", "serve")
	w.eventually("the engine", func() bool { return strings.Contains(served.all(), "ready") })
	var runs []record.Run
	w.lanes("list", "--json").exits(0).decode(&runs)
	equal(t, "runs and pid", []int{len(runs), w.engine().PID}, []int{10, served.cmd.Process.Pid})
	w.lanes("engine", "stop").exits(0)
	served.exits(0)
}

// listeningOn lists the TCP addresses of a process, in the notation of proc_net(5).
func listeningOn(pid int) (addresses []string) {
	var sockets []string
	for _, fd := range must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))) {
		target, _ := os.Readlink(fd) // it may have been closed since
		sockets = append(sockets, target)
	}
	for _, table := range []string{"tcp", "tcp6"} {
		content, _ := os.ReadFile("/proc/net/" + table)
		for line := range strings.Lines(string(content)) {
			const listening = "0A"
			if f := strings.Fields(line); f[3] == listening && slices.Contains(sockets, "socket:["+f[9]+"]") {
				addresses = append(addresses, f[1])
			}
		}
	}
	return addresses
}

func TestEveryPortIsOnLoopbackAndWantsTheEnginesKey(t *testing.T) {
	w := newWorld(t)
	w.needProcessList()
	w.lanes("list").exits(0)
	ours := must(engine.TLSConfig(home.Home{Dir: w.state}))
	ours.NextProtos = []string{"h2"}
	stranger := httptest.NewTLSServer(nil)
	defer stranger.Close()
	anonymous, foreign := ours.Clone(), ours.Clone()
	anonymous.Certificates = nil
	foreign.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &stranger.TLS.Certificates[0], nil }

	addresses := listeningOn(w.engine().PID)
	equal(t, "ports", len(addresses), 3)
	for _, address := range addresses {
		host, port, _ := strings.Cut(address, ":")
		equal(t, "host", host, "0100007F")
		answers := func(config *tls.Config) bool {
			conn := must(net.Dial("tcp", fmt.Sprint("127.0.0.1:", must(strconv.ParseInt(port, 16, 32)))))
			defer conn.Close()
			if config != nil {
				conn = tls.Client(conn, config)
			}
			_, _ = io.WriteString(conn, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n") // a refusal shows in the read
			header := make([]byte, 9)
			_, err := io.ReadFull(conn, header)
			const settingsFrame = 4
			return err == nil && header[3] == settingsFrame
		}
		equal(t, "answers to plain text, no key, another key and ours", []bool{answers(nil), answers(anonymous), answers(foreign), answers(ours)}, []bool{false, false, false, true})
	}
}

func TestTemporalShowsTheRunItsStepsAndItsLanesForGood(t *testing.T) {
	w := newWorld(t)
	w.run(1, writers(1, "verify: 'true'")+"  - {id: l2, role: reviewer, run: 'false'}\n")
	connection := w.temporal()
	steps := func(id string) (names []string) {
		for events := connection.GetWorkflowHistory(t.Context(), id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event := must(events.Next())
			name := event.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName() +
				event.GetWorkflowExecutionSignaledEventAttributes().GetSignalName() +
				event.GetStartChildWorkflowExecutionInitiatedEventAttributes().GetWorkflowType().GetName()
			if event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED {
				name = "failed"
			}
			if name != "" {
				names = append(names, name)
			}
		}
		return names
	}
	id := w.workflowID("r", 1)
	_ = connection.GetWorkflow(t.Context(), id, "").Get(t.Context(), nil) // wait for its last event
	equal(t, "the run", steps(id), []string{"authorize", "Preflight", "Lane", "Lane", "MergeAndVerify", "Finish", "failed"})
	equal(t, "the lanes", [][]string{steps(id + "/l1"), steps(id + "/l2")}, [][]string{{"Spawn"}, {"Spawn", "failed"}})
	lane := must(connection.DescribeWorkflowExecution(t.Context(), id+"/l1", ""))
	equal(t, "how long a lane waits for a dead engine's decision", lane.GetExecutionConfig().GetDefaultWorkflowTaskTimeout().AsDuration(), 2*time.Second)
	namespace := must(connection.WorkflowService().DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: engine.Namespace}))
	equal(t, "years of retention", int(namespace.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration().Hours()/24/365), 100)
}

// holding lists the files of the state folder that have a text in them.
func (w *world) holding(text string) (names []string) {
	check(w.t, filepath.WalkDir(w.state, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if content, _ := os.ReadFile(path); strings.Contains(string(content), text) {
				names = append(names, entry.Name())
			}
		}
		return nil // files come and go
	}))
	return sorted(names)
}

func TestTheEnvironmentRestsInOnePrivateFileAndOutputStaysOutOfHistory(t *testing.T) {
	w := newWorld(t)
	w.setenv("TOKEN=hunter2-token", "WORDS=printed-words")
	w.run(0, "goal: g\ntasks: [{id: a, role: reviewer, run: mark token $TOKEN; await go; echo $WORDS; false}]", "--detach")
	w.awaitMarks("token", 1)
	equal(t, "while it runs", w.holding("hunter2"), []string{"env"})
	equal(t, "its mode", must(os.Stat(must(filepath.Glob(w.state + "/repos/*/runs/r/executions/1/env"))[0])).Mode().Perm(), 0o600)
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", w.engine().PID))
	omits(t, string(environment), "hunter2")
	w.release("go")
	w.lanes("wait", "r").exits(1)
	equal(t, "after it has ended", w.holding("hunter2"), nil)
	equal(t, "output", w.holding("printed-words"), []string{"launch.json", "output", "record.json"})
}

func TestAnIdleEngineLeavesButNotWhileARunWaits(t *testing.T) {
	w := newWorld(t)
	w.settings("idle_exit: 1s")
	w.record(3, "run", w.plan(guardedPlan), "--id", "r")
	busy := w.engine().PID
	// An engine of another home, started later and with nothing to do, is the clock.
	idle := serialWorld(t)
	idle.git("init", "-q")
	idle.settings("idle_exit: 2s")
	idle.lanes("list").exits(0)
	idle.eventually("the idle engine to leave", func() bool { return !idle.engine().Running })
	equal(t, "the engine with a run", w.engine().PID, busy)
	w.lanes("decline", "r").exits(0)
	w.eventually("that one to leave too", func() bool { return !w.engine().Running })
}

func TestANewerProgramTakesOverWithoutDisturbingLanes(t *testing.T) {
	w := newWorld(t)
	older := w.program
	attached := w.start("run", w.plan(gatedPlan), "--yes", "--id", "r")
	w.awaitMarks("start", 2)
	before := w.engine().PID

	w.program = filepath.Join(w.root, "newer")
	check(t, w.command("cp", older, w.program).Run())
	check(t, os.Chtimes(w.program, time.Time{}, time.Now().Add(time.Hour)))
	w.lanes("status", "r").exits(0)
	after := w.engine().PID
	if after == before {
		t.Fatal("the older engine still runs")
	}
	if started, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", after)); err == nil {
		equal(t, "the engine's program", started, w.program)
	}
	w.program = older
	w.release("go")
	attached.exits(0)
	w.lanes("status", "r").exits(0)
	equal(t, "the engine after an older command", w.engine().PID, after)
	equal(t, "starts", sorted(w.marked("start")), []string{"a", "b"})
}

func TestStateOfANewerFormatIsRefused(t *testing.T) {
	w := newWorld(t)
	w.writeAt(filepath.Join(w.state, "format.json"), `{"version": 99}`)
	w.lanes("list").exits(4).says("format 99", "newer Lanes")
	w.lanes("engine", "serve").exits(4).says("format 99")
	equal(t, "databases", must(filepath.Glob(w.state+"/engine/*.db")), nil)
}

func TestADamagedDatabaseIsNamedAndRunsOutliveItsLoss(t *testing.T) {
	w := newWorld(t)
	w.record(0, "run", w.plan(writers(1, "verify: 'true'")), "--yes", "--id", "ended")
	w.run(0, gatedPlan, "--detach")
	w.awaitMarks("start", 2)
	w.lanes("engine", "stop").exits(0)
	database := filepath.Join(w.state, "engine", "temporal.db")
	check(t, os.RemoveAll(database+"-wal"))
	w.writeAt(database, strings.Repeat("not a database ", 1000))
	w.lanes("list").exits(4).says("temporal.db")

	check(t, os.Remove(database))
	w.lanes("wait", "ended").exits(0)
	w.lanes("wait", "r").exits(3)
	w.lanes("approve", "r").exits(0)
	w.release("go")
	w.lanes("wait", "r").exits(0)
	equal(t, "starts", sorted(w.marked("start")), []string{"a", "b"})
}

// TestTemporalsSchemaIsTheOneThatHomesHave fails when an upgrade of the server
// changes its tables. The server does not migrate SQLite, and on an old database
// it hangs. Add a migration to package home, and then put the new digest here.
func TestTemporalsSchemaIsTheOneThatHomesHave(t *testing.T) {
	t.Parallel()
	digest := sha256.New()
	for _, store := range []string{"temporal", "visibility"} {
		digest.Write(must(os.ReadFile(filepath.Join(goSays("list", "-m", "-f", "{{.Dir}}", "go.temporal.io/server"), "schema/sqlite/v3", store, "schema.sql"))))
	}
	equal(t, "the schema's digest", fmt.Sprintf("%.8x", digest.Sum(nil)), "5f52b2917ee755a3")
}

// TestTheSupervisorTakesOverBeforeTheRestOfTheProgramStarts fails when an import of that package costs it its head start.
func TestTheSupervisorTakesOverBeforeTheRestOfTheProgramStarts(t *testing.T) {
	w := emptyWorld(t)
	w.setenv("GODEBUG=inittrace=1")
	cmd := w.command(w.program, w.root)
	cmd.Args[0] = supervisor.Name
	trace, _ := cmd.CombinedOutput() // it has no job, and says so
	contains(t, string(trace), "init os ", "the job's description is incomplete")
	omits(t, string(trace), "init reflect ", "protobuf")
}
