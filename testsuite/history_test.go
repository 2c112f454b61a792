package testsuite

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"lanes/internal/policy"
	"lanes/internal/record"
	"lanes/worker"
	"lanes/workflows"
)

var recordHistories = flag.Bool("record", false, "store the histories that testdata/histories lacks")

const historyFolder = "testdata/histories"

// TestStoredHistoriesReplay holds the workflows to the runs that are open when a
// user upgrades. If it fails, guard the change with workflow.GetVersion.
func TestStoredHistoriesReplay(t *testing.T) {
	t.Parallel()
	files := must(filepath.Glob(historyFolder + "/*.json"))
	if len(files) == 0 {
		t.Fatal("there are no stored histories")
	}
	for _, file := range files {
		var stored history.History
		check(t, temporalproto.CustomJSONUnmarshalOptions{}.Unmarshal(must(os.ReadFile(file)), &stored))
		replayer := sdkworker.NewWorkflowReplayer()
		worker.RegisterWorkflows(replayer)
		started := stored.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
		options := sdkworker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: started.GetWorkflowId(), RunID: started.GetOriginalExecutionRunId()}}
		if err := replayer.ReplayWorkflowHistoryWithOptions(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), &stored, options); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func (w *world) storeHistory(name, workflowID string) {
	path := filepath.Join(historyFolder, name+".json")
	if _, err := os.Stat(path); err == nil {
		return
	}
	var all history.History
	for events := w.temporal().GetWorkflowHistory(w.t.Context(), workflowID, "", true, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		all.Events = append(all.Events, must(events.Next()))
	}
	w.writeAt(path, string(must(temporalproto.CustomJSONMarshalOptions{}.Marshal(&all)))+"\n")
}

// TestRecordHistories makes one history for each outcome of a run and of a lane.
func TestRecordHistories(t *testing.T) {
	if !*recordHistories {
		t.Skip("run with -record")
	}
	w := newWorld(t)
	submit := func(code int, id, plan string, flags ...string) {
		w.record(code, append([]string{"run", w.plan(plan), "--id", id}, flags...)...)
	}
	keep := func(name, run string, lanes ...string) {
		w.storeHistory("run-"+name, w.workflowID(run, w.record(0, "status", run).Execution))
		for _, lane := range lanes {
			w.storeHistory("lane-"+lane, w.workflowID(run, 1)+"/"+lane)
		}
	}
	submit(1, "partial", `
goal: Go in part
verify: test ! -e breaks
tasks:
  - {id: success, run: echo 1 > a, files_in_scope: a, acceptance: "true"}
  - {id: failed, run: echo 1 > b, attempts: 2, files_in_scope: b, acceptance: test $LANES_ATTEMPT = 3}
  - {id: timed-out, role: reviewer, run: test $LANES_ATTEMPT = 2 || await never, timeout: 1s}
  - {id: skipped, role: reviewer, run: "true", depends_on: failed}
  - {id: breaks, run: echo 1 > breaks, files_in_scope: breaks, acceptance: "true"}
`, "--yes")
	keep("partial", "partial", "success", "failed", "timed-out")
	w.record(1, "retry", "partial")
	keep("retried", "partial")
	w.record(0, "land", "partial")
	keep("landed", "partial")

	submit(3, "success", writers(2, "verify: 'true'"))
	w.lanes("approve", "success", "--digest", "another digest").exits(1)
	w.record(0, "approve", "success")
	w.record(0, "wait", "success")
	keep("success", "success")
	submit(1, "failed", writers(1, "verify: 'false'"), "--yes")
	keep("failed", "failed")
	submit(3, "declined", guardedPlan)
	w.record(0, "decline", "declined")
	keep("declined", "declined")

	submit(0, "cancelled", `
goal: Be killed, then cancelled
verify: mark verify; await never
tasks:
  - {id: interrupted, run: mark start; await go; echo 1 > f, files_in_scope: f, acceptance: "true"}
  - {id: cancelled, role: reviewer, run: mark start; await never}
`, "--yes", "--detach")
	w.awaitMarks("start", 2)
	w.killAll()
	w.release("go")
	w.awaitLane("cancelled", "interrupted", record.LaneSuccess)
	cancelling := w.start("cancel", "cancelled")
	w.awaitMarks("verify", 1)
	w.record(0, "cancel", "cancelled")
	cancelling.exits(0)
	keep("cancelled", "cancelled", "interrupted", "cancelled")

	w.withStandIn(`echo $launch >> $LANES_LANE; test $launch != 1 || limit 1; report success`)
	submit(3, "repaired", `
goal: Be limited, rejected twice and followed up
verify: test ! -e agent || grep -q 4 agent
tasks:
  - {id: agent, description: Work., attempts: 3, files_in_scope: agent, acceptance: "true"}
  - id: review
    role: reviewer
    depends_on: agent
    run: |
      case $LANES_ATTEMPT in 1) echo '{"verdict": "FAIL"}';; 2) echo '{"verdict": "NEEDS_HUMAN"}';; esac > $LANES_REPORT
`, "--yes")
	w.record(0, "approve", "repaired", "review")
	w.record(0, "wait", "repaired")
	keep("repaired", "repaired")
	w.record(0, "followup", "repaired", "agent", "More.")
	keep("followed-up", "repaired")
	submit(0, "limited", agents("limited"), "--yes")
	keep("limited", "limited", "limited")

	w.withPlanner("", oneWriter)
	w.record(0, "do", "Write a", "--yes", "--id", "planned")
	keep("planned", "planned")
	w.settings("notify: 'true'")
	w.withPolicy(true, func(l *policy.Limits) { l.MaxChildrenPerParent = 2 })
	w.setenv(policy.KeysVariable + `={"me": "` + secret + `"}`)
	submit(3, "halted", writers(3, "verify: 'true'"), "--budget-time", "1h")
	w.record(0, "approve", "halted")
	w.record(1, "wait", "halted")
	keep("halted", "halted")
	looping := fmt.Sprintf(counting, "true", "echo 1 >> n")
	w.record(0, "loop", w.plan(looping), "--until", countTo(1), "--yes", "--id", "once")
	w.storeHistory("loop-first-round", w.workflowID("once", 1))
	w.record(0, "loop", w.plan(looping), "--until", countTo(2), "--every", "10ms", "--yes", "--id", "twice")
	w.storeHistory("loop-later-round", w.workflowID("twice", 1))

	w.storeHistory("run-timed-out", w.undecidedRun())
}

// undecidedRun gives the workflow id of a run that nobody decided on in time.
func (w *world) undecidedRun() string {
	w.record(3, "run", w.plan(guardedPlan), "--id", "undecided")
	id, connection := w.workflowID("undecided", 1), w.temporal()
	var input workflows.RunInput
	started := must(connection.GetWorkflowHistory(w.t.Context(), id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT).Next())
	check(w.t, converter.GetDefaultDataConverter().FromPayloads(started.GetWorkflowExecutionStartedEventAttributes().GetInput(), &input))
	check(w.t, connection.TerminateWorkflow(w.t.Context(), id, "", "to start it with less patience"))
	input.Patience = time.Second
	must(connection.ExecuteWorkflow(w.t.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: workflows.TaskQueue}, workflows.Run, input))
	return id
}

func TestSilenceIsNeverAnApproval(t *testing.T) {
	w := newWorld(t)
	id := w.undecidedRun()
	_ = w.temporal().GetWorkflow(t.Context(), id, "").Get(t.Context(), nil) // it fails, as the record says
	run := w.record(1, "wait", "undecided")
	equal(t, "outcome", string(run.Status)+" "+outcomes(run)["a"], "timed_out timed_out timeout")
	w.lanes("approve", "undecided").exits(1)
	equal(t, "processes", w.marked("process"), []string{})
}
