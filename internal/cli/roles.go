package cli

import (
	"context"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/role"
	"lanes/internal/text"
)

type roleView struct {
	role.Role
	Description string `json:"description"`
	Origin      string `json:"origin"`
}

func (a *app) rolesCommand() *cobra.Command {
	return &cobra.Command{
		Use: "roles", Short: "List the roles that a plan can use here", Example: "  lanes roles", Args: arguments(0, 0),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			project, err := c.Project(ctx)
			if err != nil {
				return err
			}
			for _, skipped := range project.Skipped {
				a.tell("Note: %s", text.Line(skipped.Error(), 400))
			}
			var views []roleView
			rows := [][]string{{"ROLE", "ACCESS", "TIER", "FOR", "FROM"}}
			for _, name := range project.Roles.Names() {
				r, access := project.Roles[name], "reads"
				switch {
				case r.Writes:
					access = "writes"
				case r.Reviews:
					access = "reviews"
				case r.Gathers:
					access = "gathers"
				}
				views = append(views, roleView{r, r.Description, r.Origin})
				rows = append(rows, []string{name, access, string(r.Tier), text.Line(r.Description, 46), r.Origin})
			}
			return a.report(views, func() { a.show().Table(rows) })
		}),
	}
}
