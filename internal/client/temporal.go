package client

import (
	"context"

	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"

	"lanes/internal/engine"
	"lanes/workflows"
)

// Temporal gives the connection that commands use, and the namespace of the runs. It brings back an engine that has gone.
func (c *Client) Temporal(ctx context.Context) (temporal.Client, string, error) {
	if c.connection != nil && c.connection.Lost() {
		c.Close()
	}
	if err := c.connect(ctx); err != nil {
		return nil, "", err
	}
	return c.connection, c.connection.Options.Namespace, nil
}

// Server is the Temporal server that commands talk to.
type Server struct{ Address, Namespace, Version string }

// Ping makes sure that Temporal answers.
func (c *Client) Ping(ctx context.Context) (Server, error) {
	conn, namespace, err := c.Temporal(ctx)
	if err != nil {
		return Server{}, err
	}
	info, err := conn.WorkflowService().GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{})
	return Server{Address: c.connection.Options.HostPort, Namespace: namespace, Version: info.GetServerVersion()}, err
}

// CheckWorkers fails unless a worker of the cluster serves the repository at hand.
func (c *Client) CheckWorkers(ctx context.Context) error {
	_, repo, err := c.repo(ctx)
	if err != nil {
		return err
	}
	return c.checkWorkers(ctx, repo.ID, nil)
}

// Workflow names an execution as Temporal does.
type Workflow struct{ ID, RunID string }

// Workflow gives that of the run's last execution that had lanes: a landing shows little.
func (r *Run) Workflow(ctx context.Context) (found *Workflow, err error) {
	execution := r.execution
	for ; execution.Number > 1; execution.Number-- {
		if submission, err := execution.Submission(); err != nil {
			return nil, err
		} else if !submission.LandOnly {
			break
		}
	}
	id := workflows.RunID(execution.Key())
	err = r.client.call(ctx, func(conn *engine.Connection) error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		described, err := conn.DescribeWorkflowExecution(ctx, id, "")
		if err == nil {
			found = &Workflow{ID: id, RunID: described.GetWorkflowExecutionInfo().GetExecution().GetRunId()}
		}
		return unlessNotFound(err)
	})
	if err == nil && found == nil {
		err = refuse("Temporal no longer has the history of %s; `lanes status %[1]s` shows its record", r.ID())
	}
	return found, err
}
