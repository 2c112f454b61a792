package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/text"
)

func (a *app) diffCommand() *cobra.Command {
	return &cobra.Command{
		Use: "diff [RUN] [LANE]", Short: "Show the result of a run (default: the latest), or what one lane wrote, as a patch",
		Example: "  lanes diff\n  lanes diff rate-limit-3f2a docs | git apply", Args: arguments(0, 2),
		RunE: a.withRunOrLane(func(ctx context.Context, run *client.Run, args []string) error {
			diff, err := run.Diff(ctx, optional(args))
			switch {
			case err != nil:
				return err
			case a.json:
				return a.reportDiff(ctx, diff)
			case !isTerminal(a.out): // a patch for git apply has to be exact
				return diff.Write(ctx, a.out, true)
			}
			patch, writer := io.Pipe()
			defer patch.Close()
			go func() { writer.CloseWithError(diff.Write(ctx, writer, false)) }()
			return text.Copy(a.out, patch)
		}),
	}
}

func (a *app) reportDiff(ctx context.Context, diff client.Diff) error {
	files, err := diff.Files(ctx)
	if err != nil {
		return err
	}
	var patch strings.Builder
	if err := diff.Write(ctx, &patch, false); err != nil {
		return err
	}
	return a.report(struct {
		client.Diff
		Files []string `json:"files"`
		Patch string   `json:"patch"`
	}{diff, files, patch.String()}, nil)
}
