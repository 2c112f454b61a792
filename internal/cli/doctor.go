package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/doctor"
	"lanes/internal/text"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check git, confinement, the agents, the engine and the disk, and say how to mend each",
		Example: "  lanes doctor", Args: arguments(0, 0),
		RunE: a.action(func(ctx context.Context, _ []string) error {
			dir, err := os.Getwd()
			if err != nil {
				return client.BadInput(err)
			}
			report := doctor.Examine(ctx, os.Environ(), dir)
			if err := a.report(report, func() { a.showChecks(report.Checks) }); err != nil || report.OK {
				return err
			}
			return exitOther
		}),
	}
}

func (a *app) showChecks(checks []doctor.Check) {
	marks := map[doctor.Status]string{doctor.OK: "✓", doctor.Absent: "·", doctor.Warning: "!", doctor.Failed: "✗"}
	var rows [][]string
	for _, check := range checks {
		rows = append(rows, []string{marks[check.Status] + " " + check.Name, text.Line(check.Detail, 1000)})
		if check.Mend != "" {
			rows = append(rows, []string{"", "→ " + check.Mend})
		}
	}
	a.show().Table(rows)
}
