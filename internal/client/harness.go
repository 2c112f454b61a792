package client

import (
	"context"

	"lanes/internal/harness"
)

// WriteHarness writes a plan as harness files into the checkout at hand, and gives their paths from its root.
func (c *Client) WriteHarness(ctx context.Context, request PlanRequest) ([]string, error) {
	checkout, err := c.checkout(ctx)
	if err != nil {
		return nil, err
	}
	resolution, err := c.resolve(request, checkout.Root)
	if err != nil {
		return nil, err
	}
	paths, err := harness.Write(ctx, checkout, resolution.Manifest.Plan)
	return paths, BadInput(err)
}
