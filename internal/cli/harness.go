package cli

import (
	"context"
	"strings"

	"lanes/internal/client"
	"lanes/internal/record"
)

// writeHarness is `lanes plan --harness` for a task that has got a plan.
func (a *app) writeHarness(ctx context.Context, c *client.Client, routed *record.Routing) error {
	files, err := c.WriteHarness(ctx, client.PlanRequest{Text: routed.Plan})
	if err != nil {
		return err
	}
	route := *routed
	route.Plan = ""
	return a.report(struct {
		Routing record.Routing `json:"routing"`
		Plan    string         `json:"plan"`
		Files   []string       `json:"files"`
	}{route, routed.Plan, files}, func() {
		printerFor(a.err).Route(routed)
		a.say("%s\n`lanes run` runs this plan.", strings.Join(files, "\n"))
	})
}
