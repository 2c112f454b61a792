// Package lane carries out one launch of a lane: prepare a workspace, run setup
// and the backend, save the work under a ref, check its scope, run the
// acceptance. It may be repeated from any point, and does nothing twice.
package lane

import (
	"context"
	"errors"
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
	// Late are those of them that come last.
	Late []int `json:"late,omitempty"`
	// Rejection is set if the lane had passed its own checks before.
	Rejection *Rejection `json:"rejection,omitempty"`
	// Missing are the lanes before it that are not a success.
	Missing *bitset.BitSet `json:"missing,omitempty"`
	// Since is when the run's clock was at zero.
	Since time.Time `json:"since,omitzero"`
	// Lost are the earlier launches of this attempt whose worker was gone for too long.
	Lost []int `json:"lost,omitempty"`
	// Final says that no further launch follows if a crash cuts this one short.
	Final bool `json:"final,omitempty"`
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

// Run takes a launch from wherever it stands to its end, and gives the lane's
// state. If the lane goes on at once, it keeps its workspace for the next launch.
func Run(ctx context.Context, x *execution.Execution, request Request) (record.LaneState, error) {
	if err := giveUp(ctx, x, request); err != nil {
		return record.LaneState{}, err
	}
	l, err := open(x, request)
	if err != nil {
		return record.LaneState{}, err
	}
	if l.state == nil && l.backend.Traits().Agent && !x.IsStopped(l.task.ID) {
		if until, err := x.HeldUntil(l.task.Backend); err != nil {
			return record.LaneState{}, err
		} else if !until.IsZero() {
			return l.waitFor(until, request.Number-1)
		}
	}
	err = l.advance(ctx)
	if l.state == nil {
		x.Warden.Forget(l.task.ID, request.Number)
	}
	unbegun := record.LaneState{Outcome: cancelled, Launches: request.Number - 1, Attempts: request.Attempt - 1}
	if halt, halted := errors.AsType[haltError](err); halted {
		unbegun.Outcome, unbegun.Halt = record.Outcome{Status: record.LaneSkipped, Reason: halt.Reason}, halt.Reason
		unbegun.StopsAll = l.stopsAll()
		return unbegun, l.workspace.Release()
	} else if errors.Is(err, execution.ErrStopped) {
		return unbegun, l.workspace.Release()
	} else if err != nil {
		return record.LaneState{}, err
	}
	return l.conclude()
}

// conclude gives the lane's state after a launch that has ended.
func (l *launch) conclude() (record.LaneState, error) {
	// The detail may quote output, and so stays out of history.
	state := record.LaneState{
		Outcome: record.Outcome{Status: l.state.Status, Reason: l.state.Reason},
		Verdict: l.state.Work.Verdict, Launches: l.state.Number, Attempts: l.state.Attempt,
	}
	if l.state.Status == record.LaunchLimited {
		return l.waitFor(l.state.ResumeAt, l.state.Number)
	} else if l.state.Status.GoesOn() {
		return state, nil
	}
	if state.StopsAll = l.stopsAll(); l.state.Status == record.LaneCancelled {
		state.Halt = l.state.Reason
	}
	if own := l.state.Work.Report; own != nil && l.task.Role.Reviews {
		state.AtFault = own.AtFault
	}
	earlier, err := l.earlierAttempt()
	if err != nil {
		return state, err
	}
	state.SameTree = l.isOwn(earlier) && earlier.Tree == l.state.Tree
	state.Repeated = state.SameTree && earlier.Outcome == l.state.Outcome
	return state, l.workspace.Release()
}

// advance takes the steps that are still to take.
func (l *launch) advance(ctx context.Context) error {
	if l.state == nil {
		leased, err := l.x.Lease(ctx, l.task.ID)
		if err != nil {
			return err
		}
		l.workspace = leased
		if err := l.x.NoteCheckout(ctx); err != nil {
			return err
		}
		if err := l.prepare(ctx); err != nil {
			return err
		}
	}
	if l.state.Outcome == undecided && l.state.SavedAt.IsZero() {
		if err := l.spawn(ctx); err != nil {
			return err
		}
	}
	if l.state.Outcome != undecided {
		return nil
	}
	outcome, err := l.accept(ctx)
	if err != nil {
		return err
	}
	return l.end(outcome)
}

func open(x *execution.Execution, request Request) (*launch, error) {
	task := &x.Plan.Tasks[request.Lane]
	l := &launch{
		x: x, request: request, task: task, backend: x.Manifest.Backend(task.Backend),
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

func (l *launch) store() error {
	if err := l.x.Run().PutLaunch(l.task.ID, l.state); err != nil {
		return err
	}
	return l.x.Warden.Note(l.task.ID, *l.state)
}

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
