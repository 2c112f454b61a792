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
	// File has the plan. Without one, Text is the plan, and without either plan.DefaultFile has it.
	File, Text string
	// Verify replaces the verification of the plan and the project.
	Verify []string
	// Budget replaces each part of the plan's that it sets.
	Budget plan.Budget
}

// Check validates a plan. What only keeps it from running here is among the
// resolution's Lacks. It starts nothing, not even the engine.
func (c *Client) Check(ctx context.Context, request PlanRequest) (*preflight.Resolution, error) {
	var head git.Hash
	checkout, lack := git.Discover(ctx, c.dir, c.env)
	if lack == nil {
		head, _, lack = checkout.Head(ctx)
	} else {
		checkout.Root = c.dir
	}
	resolution, err := c.resolve(request, checkout.Root)
	if err == nil && lack != nil {
		resolution.Lacks = append(resolution.Lacks, lack)
	} else if err == nil {
		err = BadInput(resolution.ReadGates(ctx, checkout.Repo, head))
	}
	return resolution, err
}

// Project gives the defaults and roles that hold here, in a repository or not.
func (c *Client) Project(ctx context.Context) (plan.Project, error) {
	project, err := preflight.Project(c.root(ctx), c.env)
	return project, BadInput(err)
}

// root is the top of the checkout at hand, or outside one the working directory.
func (c *Client) root(ctx context.Context) string {
	if checkout, err := git.Discover(ctx, c.dir, c.env); err == nil {
		return checkout.Root
	}
	return c.dir
}

func (c *Client) defaults(root string, request PlanRequest) (defaults plan.Defaults, err error) {
	for _, written := range request.Verify {
		command, err := plan.ParseCommand(written)
		if err != nil {
			return defaults, fmt.Errorf("--verify: %w", err)
		}
		defaults.Verify = append(defaults.Verify, command)
	}
	defaults.Backend, defaults.Budget = c.Settings.Backend, request.Budget
	defaults.Project, err = preflight.Project(root, c.env)
	return defaults, err
}

func (c *Client) resolve(request PlanRequest, root string) (*preflight.Resolution, error) {
	defaults, err := c.defaults(root, request)
	if err == nil && request.File == "" && request.Text == "" {
		request.File, err = plan.FindDefault(root)
	}
	if err != nil {
		return nil, BadInput(err)
	}
	resolution, err := preflight.Resolve(preflight.Request{
		Plan: preflight.Source{File: request.File, Text: request.Text}, Defaults: &defaults, Root: root, Env: c.env, Settings: c.Settings,
	})
	if err != nil {
		return nil, BadInput(err)
	}
	resolution.Lacks = append(c.lacksHere(resolution.MissingBackends), resolution.Lacks...)
	return resolution, nil
}

// lacksHere gives nothing on a cluster, where it is the workers that need the backends.
func (c *Client) lacksHere(missing []error) []error {
	if c.OnCluster() {
		return nil
	}
	return missing
}

// resolveToRun is resolve for which what the machine lacks is an error.
func (c *Client) resolveToRun(request PlanRequest, root string) (*preflight.Resolution, error) {
	resolution, err := c.resolve(request, root)
	if err != nil {
		return nil, err
	}
	return resolution, BadInput(errors.Join(resolution.Lacks...))
}
