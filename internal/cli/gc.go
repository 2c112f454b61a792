package cli

import (
	"context"
	"errors"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/gc"
	"lanes/internal/text"
)

func (a *app) gcCommand() *cobra.Command {
	var request client.GCRequest
	command := &cobra.Command{
		Use: "gc", Short: "Free spare workspaces and old logs; work goes only with --drop",
		Example: "  lanes gc --dry-run\n  lanes gc --older-than 24h\n  lanes gc --drop rate-limit-3f2a", Args: arguments(0, 0),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			if request.OlderThan < 0 || request.Spares < 0 {
				return client.BadInput(errors.New("--older-than and --spares cannot be negative"))
			}
			items, err := c.GC(ctx, request)
			if err != nil {
				return err
			}
			view := gcView{DryRun: request.DryRun, Items: append([]gc.Item{}, items...)}
			for _, item := range items {
				view.Bytes += item.Bytes
			}
			return a.report(view, func() { a.showFreed(view) })
		}),
	}
	flags := command.Flags()
	flags.BoolVarP(&request.DryRun, "dry-run", "n", false, "show what would be freed, and free nothing")
	flags.DurationVar(&request.OlderThan, "older-than", 14*24*time.Hour, "free the logs of runs that ended, and spares that were last used, this long ago")
	flags.IntVar(&request.Spares, "spares", 4, "spare workspaces of each kind that a repository keeps")
	flags.StringArrayVar(&request.Drop, "drop", nil, "delete this `run` whole, with its refs and unlanded work, and nothing else (repeatable)")
	return command
}

type gcView struct {
	DryRun bool      `json:"dry_run"`
	Bytes  int64     `json:"bytes"`
	Items  []gc.Item `json:"items"`
}

func (a *app) showFreed(view gcView) {
	if len(view.Items) == 0 {
		a.say("Nothing to free.")
		return
	}
	rows := [][]string{{"WHAT", "SIZE", "REPOSITORY"}}
	for _, item := range view.Items {
		what := "spare workspace"
		switch item.Kind {
		case gc.Workspace:
		case gc.Logs:
			what = "logs of " + item.Run
		case gc.Run:
			what = "the run " + item.Run + " and its " + text.Count(len(item.Refs), "ref")
		}
		rows = append(rows, []string{what, humanize.Bytes(uint64(item.Bytes)), item.Repository})
	}
	a.show().Table(rows)
	verb := "Freed"
	if view.DryRun {
		verb = "Would free"
	}
	a.say("%s %s.", verb, humanize.Bytes(uint64(view.Bytes)))
}
