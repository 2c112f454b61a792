// Package lane carries out the steps of one launch of a lane: Spawn prepares a
// workspace, runs the backend and saves its work under a ref; Judge runs the
// acceptance. Each step may be repeated at any point, and does nothing twice.
package lane

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/bits-and-blooms/bitset"

	"lanes/internal/backend"
	"lanes/internal/execution"
	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/store"
	"lanes/internal/workspace"
)

// What a launch's folder holds. The steps sort in the order that they run.
const (
	briefFile        = "brief.md"
	setupFolder      = "1-setup"
	runFolder        = "2-run"
	acceptanceFolder = "3-acceptance"
	// NestedFolder has the .git of each repository that the lane made in its workspace.
	NestedFolder = "_repositories"
	// UnsavedFolder has the whole workspace of a launch whose work could not be put under a ref.
	UnsavedFolder = "_workspace"
	// FullReportFile has a report that was too long for the record.
	FullReportFile = "report.json"
)

// Request names a launch.
type Request struct {
	// Lane is its position in the plan.
	Lane    int `json:"lane"`
	Number  int `json:"number"`
	Attempt int `json:"attempt"`
	// StartFrom are the writers whose work the lane starts with.
	StartFrom *bitset.BitSet `json:"start_from"`
}

// launch is one launch while a step works on it.
type launch struct {
	x       *execution.Execution
	request Request
	task    *plan.Task
	backend backend.Backend
	dir     string
	// state is nil until the workspace is prepared.
	state     *store.Launch
	workspace *workspace.Workspace
}

func open(x *execution.Execution, request Request) (*launch, error) {
	task := &x.Plan.Tasks[request.Lane]
	l := &launch{
		x: x, request: request, task: task, backend: backend.Find(task.Backend),
		dir: x.Run().LaunchDir(task.ID, request.Number), workspace: x.Workspace(task.ID),
	}
	if l.backend == nil {
		return nil, fmt.Errorf("this engine has no backend %q", task.Backend)
	}
	var err error
	l.state, err = x.Run().Launch(task.ID, request.Number)
	return l, err
}

func (l *launch) path(name string) string { return filepath.Join(l.dir, name) }

func (l *launch) store() error { return l.x.Run().PutLaunch(l.task.ID, l.state) }

// end stores the launch's final outcome.
func (l *launch) end(outcome record.Outcome) error {
	l.state.Outcome, l.state.EndedAt = outcome, time.Now().UTC()
	return l.store()
}

func (l *launch) place() execution.Place {
	return execution.Place{Name: l.task.ID, Workspace: l.workspace, Generation: l.state.Generation}
}

// command is the model for all of the launch's commands.
func (l *launch) command() execution.Command {
	return execution.Command{Lane: l.task.ID, Attempt: l.request.Attempt, Timeout: l.task.Timeout}
}

func (l *launch) setup() []execution.Command {
	return execution.Each(l.command(), record.StepSetup, l.x.Plan.Setup)
}

var (
	cancelled   = record.Outcome{Status: record.LaneCancelled}
	interrupted = record.Outcome{Status: record.LaunchInterrupted}
	// undecided is the outcome of a launch against which nothing speaks so far.
	undecided = record.Outcome{Status: record.LaneRunning}
)

// failedCheck gives the outcome of a launch whose setup or acceptance did not pass.
func failedCheck(sequence execution.Sequence) record.Outcome {
	outcome := record.Failure(record.AcceptanceFailed, sequence.Describe())
	if sequence.Failure().Kind == record.StepSetup {
		outcome.Reason = record.SetupFailed
	}
	if sequence.Failure().TimedOut {
		outcome.Status = record.LaneTimedOut
	}
	return outcome
}
