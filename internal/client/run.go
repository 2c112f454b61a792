package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	temporal "go.temporal.io/sdk/client"

	"lanes/internal/engine"
	"lanes/internal/git"
	"lanes/internal/preflight"
	"lanes/internal/record"
	"lanes/internal/store"
	"lanes/internal/text"
	"lanes/workflows"
)

// callTimeout bounds one call to an engine that is alive and does not answer.
const callTimeout = time.Minute

// workerPatience is how long a command that only looks waits for a worker of a cluster to answer.
const workerPatience = 10 * time.Second

// Run is a handle on the last execution of a run.
type Run struct {
	client    *Client
	checkout  git.Checkout
	execution store.Execution
	// dispatched says that this very command has just set it going.
	dispatched bool
	// openRound is the round of a loop that was under way at the last look.
	openRound *Run
	// served says that a worker of the cluster has been seen.
	served bool
	// patient says that the command waits for the run, and so gives workers the time to find a cluster that has restarted.
	patient bool
	// These two are read when first needed.
	submission *store.Submission
	manifest   *preflight.Manifest
}

// ID is the run's id.
func (r *Run) ID() string { return r.execution.Run.ID }

// Submitted gives what the execution is to do, and how it was asked for.
func (r *Run) Submitted() (*preflight.Manifest, *store.Submission, error) {
	var err error
	if r.submission == nil || r.submission.Planning != nil { // the drafted plan takes its place
		r.manifest = nil
		r.submission, err = r.execution.Submission()
	}
	if r.manifest == nil && err == nil {
		r.manifest, err = r.execution.Run.Manifest(r.submission.Digest)
	}
	return r.manifest, r.submission, err
}

// Routing gives what was made of the run's task, or nil if this execution did not start from one.
func (r *Run) Routing() (*record.Routing, error) { return r.execution.Routing() }

func (r *Run) workflowID() string { return workflows.RunID(r.execution.Key()) }

// Record gives the run's record as it is now.
func (r *Run) Record(ctx context.Context) (*record.Run, error) {
	for revived := false; ; revived = true {
		open := r.openRound
		r.openRound = nil
		if ended, err := r.endedRecord(ctx); ended != nil || err != nil {
			return ended, err
		}
		if here, err := r.landsHere(); err != nil {
			return nil, err
		} else if here {
			return r.landHere(ctx)
		}
		progress, err := r.progress(ctx)
		if err == nil {
			err = r.client.pull(ctx, r.execution.Run)
		}
		if err != nil {
			return nil, err
		}
		if progress != nil && progress.Phase != record.PhaseEnded {
			now, err := r.assemble(*progress)
			if err == nil && progress.Loop != nil && progress.Loop.Open {
				r.openRound = open
				err = r.addOpenRound(ctx, now, progress.Loop.Round)
			}
			return now, err
		}
		if ended, err := r.endedRecord(ctx); ended != nil || err != nil {
			return ended, err
		} else if r.execution.Run.RoundNumber() > 0 { // its loop is about to start it, or to wind it up
			return r.assemble(record.Progress{Phase: record.PhaseLanes, Authorized: true})
		} else if revived {
			return nil, fmt.Errorf("the workflow %s has ended without a record", r.workflowID())
		}
		// The submitting command died before it could start the workflow, or that was
		// terminated in Temporal. A new one finds all that is done, and asks for approval again.
		if err := r.republish(ctx); err != nil {
			return nil, err
		} else if err := r.start(ctx, false, nil); err != nil {
			return nil, err
		}
	}
}

// unattended gives what can be said of an open run while no worker answers for it.
func (r *Run) unattended() (*record.Run, error) {
	return r.assemble(record.Progress{Phase: record.PhaseLanes, Authorized: true, Trouble: errNoWorker.Error()})
}

func (r *Run) assemble(progress record.Progress) (*record.Run, error) {
	manifest, submission, err := r.Submitted()
	if err == nil && progress.Phase == record.PhasePlanning && submission.Planning == nil { // the store is a moment ahead
		if submission, err = r.execution.FirstSubmission(); err == nil {
			manifest, err = r.execution.Run.Manifest(submission.Digest)
		}
	}
	if err != nil {
		return nil, err
	}
	return r.execution.Assemble(submission, manifest, progress)
}

// progress gives nil if the execution has no open workflow.
func (r *Run) progress(ctx context.Context) (progress *record.Progress, err error) {
	err = r.client.call(ctx, func(conn *engine.Connection) error {
		if err := r.checkServed(ctx, conn); err != nil {
			return err
		}
		answer, err := r.query(ctx, conn)
		if err != nil || answer.QueryRejected != nil {
			return unlessNotFound(err)
		}
		return answer.QueryResult.Get(&progress)
	})
	if err != nil {
		return nil, fmt.Errorf("ask the engine about %s: %w", r.ID(), err)
	}
	return progress, nil
}

// query asks the workflow for its progress. A cluster gives a query to a worker that is frozen or cut
// off as readily as to another, so there it is asked again and again while the first is still open.
func (r *Run) query(ctx context.Context, conn *engine.Connection) (*temporal.QueryWorkflowWithOptionsResponse, error) {
	patience := callTimeout
	if r.client.OnCluster() && !r.patient {
		patience = workerPatience
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ask := func() (*temporal.QueryWorkflowWithOptionsResponse, error) {
		return conn.QueryWorkflowWithOptions(asking, &temporal.QueryWorkflowWithOptionsRequest{
			WorkflowID: r.workflowID(), QueryType: workflows.ProgressQuery, QueryRejectCondition: enums.QUERY_REJECT_CONDITION_NOT_OPEN,
		})
	}
	if !r.client.OnCluster() {
		return ask()
	}
	type reply struct {
		answer *temporal.QueryWorkflowWithOptionsResponse
		err    error
	}
	for replies := make(chan reply, 1); ; {
		go func() {
			if answer, err := ask(); !engine.IsUnanswered(err) {
				select {
				case replies <- reply{answer, err}:
				default:
				}
			}
		}()
		select {
		case first := <-replies:
			return first.answer, first.err
		case <-time.After(workerPatience / 6):
		case <-asking.Done():
			return nil, cmp.Or(context.Cause(ctx), conn.CheckReachable(ctx), errNoWorker)
		}
	}
}

// checkServed spares the wait for an answer that no worker is there to give.
func (r *Run) checkServed(ctx context.Context, conn *engine.Connection) (err error) {
	if !r.client.OnCluster() || r.served {
		return nil
	}
	for began := time.Now(); !r.served && err == nil; {
		r.served, err = conn.IsServed(ctx, workflows.RepositoryQueue(r.execution.Run.Repo.ID))
		if !r.served && err == nil && (!r.patient || time.Since(began) > callTimeout) {
			err = errNoWorker
		}
	}
	return err
}

func unlessNotFound(err error) error {
	if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
		return nil
	}
	return err
}

// start starts the execution's workflow unless it is open, and sends it the signal if there is one.
func (r *Run) start(ctx context.Context, approved bool, signal *record.Authorization) error {
	manifest, submission, err := r.Submitted()
	if err != nil {
		return err
	}
	options := temporal.StartWorkflowOptions{
		ID: r.workflowID(), TaskQueue: workflows.TaskQueue, WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		StaticSummary: summaryOf(manifest), StaticDetails: detailsOf(r.ID(), manifest, submission),
		// How long a run stands still if the engine dies in the midst of deciding. The run passes it on to its lanes.
		WorkflowTaskTimeout: 2 * time.Second,
	}
	input := workflows.RunInput{Key: r.execution.Key(), Digest: submission.Digest, Approved: approved, Plans: submission.Planning != nil, Signed: submission.Policies.Signing() != nil}
	switch input.Cluster = submission.Cluster; {
	case r.execution.Run.RoundNumber() > 0: // only its loop starts it
		return r.signal(ctx, workflows.AuthorizeSignal, signal)
	case input.Cluster:
		options.TaskQueue, options.WorkflowTaskTimeout = workflows.RepositoryQueue(input.Key.Repo), 0
	case r.client.OnCluster(): // see landHere
		return nil
	}
	return r.client.call(ctx, func(conn *engine.Connection) (err error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		if ended, err := r.execution.Record(); ended != nil || err != nil {
			return err
		}
		if conn.HasKeywords(ctx, workflows.SearchAttributes()) {
			input.Repository = text.Head(filepath.Base(r.checkout.Root), 100)
			options.TypedSearchAttributes = input.Attributes(input.Key, "")
		}
		var workflow, argument any = workflows.Run, input
		if manifest.Loop != nil && !submission.LandOnly {
			workflow, argument = workflows.Loop, workflows.LoopInput{RunInput: input, Receipt: options.StaticDetails}
		}
		if signal == nil {
			_, err = conn.ExecuteWorkflow(ctx, options, workflow, argument)
		} else {
			_, err = conn.SignalWithStartWorkflow(ctx, options.ID, workflows.AuthorizeSignal, signal, options, workflow, argument)
		}
		return err
	})
}

// signal has no effect on an execution that has ended.
func (r *Run) signal(ctx context.Context, name string, payload any) error {
	return r.client.call(ctx, func(conn *engine.Connection) error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		return unlessNotFound(conn.SignalWorkflow(ctx, r.workflowID(), "", name, payload))
	})
}
