package client

import (
	"context"
	"errors"
	"fmt"

	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/preflight"
)

// PlanRequest names a plan.
type PlanRequest struct {
	File string
	// Verify replaces the verification of the plan and the project.
	Verify []string
}

// Check validates a plan. What only keeps it from running here is among the
// resolution's Lacks. It starts nothing, not even the engine.
func (c *Client) Check(ctx context.Context, request PlanRequest) (*preflight.Resolution, error) {
	checkout, lack := git.Discover(ctx, c.dir, c.env)
	if lack == nil {
		_, _, lack = checkout.Head(ctx)
	} else {
		checkout.Root = c.dir
	}
	resolution, err := c.resolve(request, checkout.Root)
	if err == nil && lack != nil {
		resolution.Lacks = append(resolution.Lacks, lack)
	}
	return resolution, err
}

// Project gives the defaults and roles that hold here, in a repository or not.
func (c *Client) Project(ctx context.Context) (plan.Project, error) {
	root := c.dir
	if checkout, err := git.Discover(ctx, c.dir, c.env); err == nil {
		root = checkout.Root
	}
	project, err := preflight.Project(root, c.env)
	return project, BadInput(err)
}

func (c *Client) resolve(request PlanRequest, root string) (*preflight.Resolution, error) {
	verify := make([]string, len(request.Verify))
	for i, command := range request.Verify {
		var err error
		if verify[i], err = plan.ParseCommand(command); err != nil {
			return nil, BadInput(fmt.Errorf("--verify: %w", err))
		}
	}
	resolution, err := preflight.Resolve(preflight.Request{
		PlanFile: request.File, Verify: verify, Root: root, Env: c.env, Settings: c.Settings,
	})
	return resolution, BadInput(err)
}

// resolveToRun is resolve for which what the machine lacks is an error.
func (c *Client) resolveToRun(request PlanRequest, root string) (*preflight.Resolution, error) {
	resolution, err := c.resolve(request, root)
	if err != nil {
		return nil, err
	}
	return resolution, BadInput(errors.Join(resolution.Lacks...))
}
