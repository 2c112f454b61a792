package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"lanes/internal/client"
	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/routing"
	"lanes/internal/store"
	"lanes/internal/view"
)

type planSource struct {
	Plan   string   `json:"plan,omitempty" jsonschema:"The plan, as YAML."`
	File   string   `json:"file,omitempty" jsonschema:"A file with the plan, in place of plan."`
	Verify []string `json:"verify,omitempty" jsonschema:"Commands to run on the merged result, in place of the plan's."`
}

func (p planSource) request(dir string) (client.PlanRequest, error) {
	request := client.PlanRequest{Text: p.Plan, Verify: p.Verify}
	if p.File == "" {
		return request, nil
	} else if p.Plan != "" {
		return request, errors.New("give either plan or file, and not both")
	}
	request.File = from(dir, p.File)
	// Reading a pipe, such as this server's own input, would hang the call.
	if info, err := os.Stat(request.File); err == nil && !info.Mode().IsRegular() {
		return request, fmt.Errorf("the plan %s is not a regular file", request.File)
	}
	return request, nil
}

type checkArguments struct {
	place
	planSource
}

func (c *call) checkPlan(ctx context.Context, in checkArguments) error {
	request, err := in.request(c.dir)
	if err != nil {
		return err
	}
	resolution, err := c.client.Check(ctx, request)
	if err == nil {
		c.Plan(view.OfResolution(resolution))
	}
	return err
}

type runOptions struct {
	ID    string `json:"id,omitempty" jsonschema:"A name for the run. A new one runs the same thing afresh."`
	Dirty bool   `json:"dirty,omitempty" jsonschema:"Let lanes that write start from the uncommitted changes, yours included. Else they do not see those."`
	Ask   bool   `json:"ask,omitempty" jsonschema:"The user wants to see the lanes first: ask them whatever their settings say."`
}

type planArguments struct {
	place
	planSource
	runOptions
}

func (c *call) submitPlan(ctx context.Context, in planArguments) error {
	request, err := in.request(c.dir)
	if err != nil {
		return err
	}
	submitted, err := c.client.Submit(ctx, client.RunRequest{Plan: request, ID: in.ID, Dirty: in.Dirty, Ask: in.Ask})
	if err != nil {
		return err
	}
	return c.announce(ctx, submitted)
}

type taskArguments struct {
	place
	Task      string   `json:"task" jsonschema:"The task, with all that matters from this conversation: the planner sees only this and the repository."`
	Verify    []string `json:"verify,omitempty" jsonschema:"Commands to run on the merged result, in place of the project's."`
	Backend   string   `json:"backend,omitempty" jsonschema:"The agent that plans and works, if the user named one."`
	Roles     []string `json:"roles,omitempty" jsonschema:"Roles that the user or a skill requires."`
	ReadOnly  bool     `json:"read_only,omitempty" jsonschema:"No lane may change a file."`
	Solo      bool     `json:"solo,omitempty" jsonschema:"The user has forbidden delegation."`
	Delegates bool     `json:"host_delegates,omitempty" jsonschema:"Your own instructions tell you to delegate proactively to subagents of your own."`
	runOptions
	timeLimit
}

func (c *call) submitTask(ctx context.Context, in taskArguments) error {
	limited, stop, err := in.start(ctx)
	if err != nil {
		return err
	}
	defer stop()
	submitted, routed, err := c.client.SubmitTask(ctx, client.TaskRequest{
		Text: in.Task, ID: in.ID, Verify: in.Verify, Backend: in.Backend, Roles: in.Roles, ReadOnly: in.ReadOnly,
		Solo: in.Solo, Ask: in.Ask, Dirty: in.Dirty, Host: routing.Host{IsRoot: true, Delegates: in.Delegates},
	})
	if err != nil {
		return err
	} else if submitted == nil {
		c.handBack(routed)
		return nil
	}
	return c.awaitPlan(ctx, limited, submitted)
}

// awaitPlan announces a task's run if its planning ends before limited does.
func (c *call) awaitPlan(ctx, limited context.Context, submitted *client.Submitted) error {
	now, err := submitted.AwaitPlan(limited)
	if limited.Err() != nil {
		if !submitted.Attached {
			c.server.unannounced.Store(c.keyOf(submitted.Run), true)
		}
		c.Say("The run %s is being planned. Call wait for the outcome.", submitted.ID())
		return nil
	} else if err != nil {
		return err
	}
	c.server.unannounced.Delete(c.keyOf(submitted.Run))
	if now.Ended() && !now.Approved() {
		c.showRun(now)
		return nil
	}
	submitted.Waiting = now.AwaitsAuthorization()
	return c.announce(ctx, submitted)
}

func (c *call) keyOf(run *client.Run) [2]string { return [2]string{c.dir, run.ID()} }

// handBack tells the host that a task is its own.
func (c *call) handBack(routed *record.Routing) {
	if c.Route(routed); routed.Question == "" {
		c.Say("Nothing is dispatched. Go on with the task yourself, and do not mention this routing.")
	}
}

// announce gives the receipt of what has been submitted, and asks the user if that waits for them.
func (c *call) announce(ctx context.Context, submitted *client.Submitted) error {
	if submitted.Waiting {
		return c.ask(ctx, submitted.Run)
	} else if submitted.Attached {
		c.Say("This is the run %s already, so nothing starts again.", submitted.ID())
		return c.showNow(ctx, submitted.Run)
	}
	receipt, err := view.ReceiptOf(submitted.Run)
	if err == nil {
		c.showDispatch(receipt)
	}
	return err
}

func (c *call) showDispatch(receipt view.Receipt) {
	c.showReceipt(receipt, receipt.Statement())
	whole, _ := store.SplitID(receipt.Run) // of a round, it is the loop that is waited for
	c.Say("\nShow the user this receipt, then call wait with the run %s.", whole)
}

func (c *call) showReceipt(receipt view.Receipt, last string) {
	c.Routing(receipt)
	c.Say("%s", last)
	c.Notes(receipt.Notes())
}

type retryArguments struct {
	ofRun
	Lanes []string `json:"lanes,omitempty" jsonschema:"Only these, with what they need and what depends on them."`
	planSource
}

func (c *call) retry(ctx context.Context, in retryArguments) error {
	amended, err := in.request(c.dir)
	if err != nil {
		return err
	}
	run, err := c.client.Find(ctx, in.Run)
	if err != nil {
		return err
	}
	submitted, err := run.Retry(ctx, client.RetryRequest{Lanes: in.Lanes, Plan: amended})
	if err != nil {
		return err
	}
	return c.announce(ctx, submitted)
}

type followUpArguments struct {
	ofRun
	Lane    string       `json:"lane"`
	Text    string       `json:"text" jsonschema:"What more the lane is to do."`
	Context plan.Context `json:"context,omitempty" jsonschema:"What the agent remembers: auto (default), current, handoff or clean."`
}

func (c *call) followUp(ctx context.Context, in followUpArguments) error {
	request := client.FollowUpRequest{Lane: in.Lane, Text: in.Text, Context: cmp.Or(in.Context, plan.ContextAuto)}
	run, err := c.client.Find(ctx, in.Run)
	if err != nil {
		return err
	}
	submitted, err := run.FollowUp(ctx, request)
	if err != nil {
		return err
	}
	return c.announce(ctx, submitted)
}
