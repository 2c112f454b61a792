package cli

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"lanes/internal/acceptance"
	"lanes/internal/client"
	"lanes/internal/record"
)

func (a *app) reportCommand() *cobra.Command {
	var execution int
	command := &cobra.Command{
		Use: "report [RUN]", Short: "Print the acceptance record of an ended run (default: the latest), as Markdown for a pull request",
		Example: "  lanes report rate-limit-3f2a > report.md\n  lanes report rate-limit-3f2a --execution 1", Args: arguments(0, 1),
		RunE: a.withRun(func(_ context.Context, run *client.Run, _ []string) error {
			ended, err := run.EndedRecord(execution)
			if err != nil {
				return err
			}
			markdown := acceptance.Markdown(ended)
			if length := utf8.RuneCountInString(markdown); length > acceptance.MaxPullRequest {
				a.tell("Note: the report has %d characters, and a pull request on GitHub takes %d; attach it as a file.", length, acceptance.MaxPullRequest)
			}
			return a.report(struct {
				*record.Run
				Markdown string `json:"markdown"`
			}{ended, markdown}, func() { a.show().Verbatim("%s", strings.TrimSuffix(markdown, "\n")) })
		}),
	}
	command.Flags().IntVar(&execution, "execution", 0, "print the record as execution `N` left it, counting from 1 (default: the last)")
	return command
}
