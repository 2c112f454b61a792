// Package workflows holds the decisions of a run: when it is authorized, which
// lane starts next, and what each outcome means for the others. Nothing here
// does I/O, and all of it must replay from history.
package workflows

import (
	"fmt"
	"net/url"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"lanes/activities"
	"lanes/internal/execution"
	"lanes/internal/store"
)

// TaskQueue is that of the local engine.
const TaskQueue = "lanes"

// RepositoryQueue is that of a repository's workflows on a cluster.
func RepositoryQueue(repo string) string { return "lanes/" + repo }

// BackendQueue is where a repository's lanes of one backend wait for a worker.
func BackendQueue(repo, backend string) string {
	return RepositoryQueue(repo) + "/" + url.PathEscape(backend)
}

// Verifier stands for a backend where merged work needs a worker. Every worker has it.
const Verifier = execution.Verification

// The messages of the Run workflow.
const (
	// AuthorizeSignal carries a record.Authorization.
	AuthorizeSignal = "authorize"
	// CancelSignal carries a Cancel.
	CancelSignal = "cancel"
	// ProgressQuery gives a record.Progress.
	ProgressQuery = "progress"
)

// The messages between a Run and its Lanes.
const (
	// stopSignal tells a Lane to wind up.
	stopSignal = "stop"
	// parkedSignal carries a parking to the Run, and slotSignal lets the Lane go on.
	parkedSignal = "parked"
	slotSignal   = "slot"
	// troubleSignal tells the Run why the git remote fails for a Lane, or with "" that it works again.
	troubleSignal = "trouble"
)

// parking says that a lane waits for a limit and needs no slot, or with Due that it needs one again.
type parking struct {
	Lane int  `json:"lane"`
	Due  bool `json:"due,omitempty"`
}

// RunInput starts one execution of a run.
type RunInput struct {
	Key store.Key `json:"key"`
	// Digest is what an authorization has to name.
	Digest string `json:"digest"`
	// Approved says that an earlier execution had this digest approved.
	Approved bool `json:"approved,omitempty"`
	// Plans says that the run begins with a planner, and Digest is that of its task.
	Plans bool `json:"plans,omitempty"`
	// Signed says that an approval counts only with a signature. Without one no worker would start a lane anyway.
	Signed bool `json:"signed,omitempty"`
	// Cancelled is for a round whose loop was cancelled while it was being set up.
	Cancelled bool `json:"cancelled,omitempty"`
	// Cluster says that workers on other machines run it.
	Cluster bool `json:"cluster,omitempty"`
	// Repository is its name for people. It is set if the search attributes are registered.
	Repository string `json:"repository,omitempty"`
	// Patience is how long to wait for a decision. Zero means a week.
	Patience time.Duration `json:"patience,omitempty"`
}

// Cancel asks to stop one lane, or with an empty Lane the run.
type Cancel struct {
	Lane string `json:"lane,omitempty"`
	// ID tells a request that was sent twice from a second request.
	ID string `json:"id,omitempty"`
}

// RunID is the workflow id of an execution. It has to be ASCII: the SDK sends
// it in a gRPC header, and a workflow with any other id never gets anywhere.
func RunID(key store.Key) string {
	return fmt.Sprintf("%s@%.8s:%d", url.PathEscape(key.Run), key.Repo, key.Execution)
}

func laneID(key store.Key, lane string) string { return RunID(key) + "/" + url.PathEscape(lane) }

// act names the activities. Temporal calls them on the worker's own value.
var act *activities.Activities

// step gives the options of an activity, with a summary for the Temporal UI.
func step(ctx workflow.Context, summary string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: summary,
		// Supervisors hold the deadlines. Temporal's clock runs on while a laptop sleeps or the engine is down.
		StartToCloseTimeout: 365 * 24 * time.Hour,
		HeartbeatTimeout:    activities.HeartbeatTimeout,
		// No limit: activities bound their own faults, so what is retried here is a crash.
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 50 * time.Millisecond, MaximumInterval: 2 * time.Second},
	})
}

// shield gives a context that Temporal's cancellation does not end, and calls
// onCancel in its place: even a cancelled workflow has work to save.
func shield(ctx workflow.Context, onCancel func(workflow.Context)) workflow.Context {
	shielded, _ := workflow.NewDisconnectedContext(ctx)
	workflow.Go(shielded, func(inner workflow.Context) {
		ctx.Done().Receive(inner, nil)
		onCancel(inner)
	})
	return shielded
}
