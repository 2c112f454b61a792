package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/role"
	"lanes/internal/text"
)

func verifyFlag(command *cobra.Command, request *client.PlanRequest) {
	command.Flags().StringArrayVar(&request.Verify, "verify", nil, "`command` to run on the merged result, in place of the plan's (repeatable)")
}

func (a *app) checkCommand() *cobra.Command {
	var request client.PlanRequest
	command := &cobra.Command{
		Use: "check PLAN", Short: "Validate a plan and show its lanes, launch order and merge step",
		Example: "  lanes check plan.yml", Args: arguments(1, 1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			request.File = args[0]
			resolution, err := c.Check(ctx, request)
			if err != nil {
				return err
			}
			view := viewPlan(&resolution.Manifest, nil)
			view.Notes = append(view.Notes, resolution.Notes...)
			for _, lack := range resolution.Lacks {
				view.Notes = append(view.Notes, "It cannot run here: "+lack.Error())
			}
			return a.report(view, func() {
				a.say("Goal: %s\nWork Mode: %s\n", text.Line(view.Goal, 200), view.WorkMode)
				a.showLanes(view)
				a.showMergeStep(view)
				a.showNotes(view.Notes)
			})
		}),
	}
	verifyFlag(command, &request)
	return command
}

// planView is a plan as it will run.
type planView struct {
	Goal        string          `json:"goal"`
	WorkMode    plan.WorkMode   `json:"work_mode"`
	Concurrency int             `json:"concurrency"`
	Commit      plan.CommitMode `json:"commit"`
	Decided     []string        `json:"decided"`
	Setup       []string        `json:"setup"`
	Copy        []string        `json:"copy"`
	Verify      []string        `json:"verify"`
	Lanes       []laneView      `json:"lanes"`
	// Order is that of launching and of merging.
	Order []string `json:"order"`
	Notes []string `json:"notes"`
}

type laneView struct {
	ID              string    `json:"id"`
	Description     string    `json:"description,omitempty"`
	Run             string    `json:"run,omitempty"`
	Role            string    `json:"role"`
	Writes          bool      `json:"writes"`
	Backend         string    `json:"backend"`
	Tier            role.Tier `json:"tier,omitempty"`
	Model           string    `json:"model,omitempty"`
	FilesInScope    []string  `json:"files_in_scope"`
	FilesOutOfScope []string  `json:"files_out_of_scope"`
	Acceptance      []string  `json:"acceptance"`
	SuccessCriteria []string  `json:"success_criteria"`
	DependsOn       []string  `json:"depends_on"`
	// After are the writers that it waits for only because their scopes can overlap its own.
	After []string `json:"after"`
}

// viewPlan takes the order from the plan unless one is given.
func viewPlan(manifest *preflight.Manifest, order []int) planView {
	p := manifest.Plan
	graph := p.Graph(order...)
	view := planView{
		Goal: p.Goal, WorkMode: manifest.WorkMode, Concurrency: p.Concurrency, Commit: p.Commit, Decided: list(p.Decided),
		Setup: list(p.Setup), Copy: p.Copy.Strings(), Verify: list(p.Verify), Order: graph.IDs(graph.Order), Notes: []string{},
	}
	for lane, task := range p.Tasks {
		v := laneView{
			ID: task.ID, Description: task.Description, Run: task.Run, Role: task.Role.Name, Writes: task.Writes(), Backend: task.Backend,
			FilesInScope: task.Scope.In.Strings(), FilesOutOfScope: task.Scope.Out.Strings(), Acceptance: list(task.Acceptance),
			SuccessCriteria: list(task.SuccessCriteria), DependsOn: list(task.DependsOn), After: graph.IDs(graph.Nodes[lane].After),
		}
		if !task.IsCommand() {
			v.Tier, v.Model = task.Tier, manifest.Models[task.ID].Name
		}
		view.Lanes = append(view.Lanes, v)
	}
	return view
}

// list keeps an empty list from showing as null.
func list(items []string) []string { return append([]string{}, items...) }

func (a *app) showLanes(view planView) {
	cell := func(items []string, none string) string { return cmp.Or(strings.Join(items, ", "), none) }
	rows := [][]string{{"LANE", "ROLE", "BACKEND", "MAY WRITE", "DEPENDS ON", "ACCEPTANCE"}}
	for _, lane := range view.Lanes {
		backend, writes, acceptance := lane.Backend, "nothing", cell(lane.Acceptance, "-")
		if lane.Tier != "" {
			backend += " (" + string(lane.Tier) + ")"
		}
		if lane.Writes {
			writes, acceptance = cell(lane.FilesInScope, ""), cell(lane.Acceptance, "a review")
			if len(lane.FilesOutOfScope) > 0 {
				writes += " (out of scope: " + cell(lane.FilesOutOfScope, "") + ")"
			}
		}
		rows = append(rows, []string{lane.ID, lane.Role, backend, writes, cmp.Or(text.List(lane.DependsOn, 8), "-"), text.Line(acceptance, 60)})
	}
	a.table(rows)
	a.say("\nLaunch order (up to %d at once): %s", view.Concurrency, strings.Join(view.Order, ", "))
	for _, lane := range view.Lanes {
		if len(lane.After) > 0 {
			a.say("  %s runs after %s: their scopes can overlap", lane.ID, text.List(lane.After, 8))
		}
	}
}

func (a *app) showMergeStep(view planView) {
	if len(view.Setup) > 0 {
		a.say("Setup of each workspace:")
		a.showCommands(view.Setup)
	}
	if !slices.ContainsFunc(view.Lanes, func(lane laneView) bool { return lane.Writes }) {
		a.say("Merge step: none, since no lane writes.")
		return
	}
	commits := "one commit for each lane, in launch order"
	if view.Commit == plan.CommitSingle {
		commits = "one commit for all lanes"
	}
	a.say("Merge step: %s, verified by each lane's acceptance and:", commits)
	a.showCommands(view.Verify)
}

// showCommands prints commands whole: they are what a person approves.
func (a *app) showCommands(commands []string) {
	for _, command := range commands {
		a.say("  $ %s", strings.ReplaceAll(command, "\n", "\n  > "))
	}
}

func (a *app) showNotes(notes []string) {
	for _, note := range notes {
		a.say("Note: %s", text.Line(note, 1000))
	}
}
