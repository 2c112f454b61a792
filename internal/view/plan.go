package view

import (
	"cmp"
	"strings"

	"lanes/internal/gate"
	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/role"
	"lanes/internal/text"
)

// Plan is a plan as it will run.
type Plan struct {
	Goal        string          `json:"goal"`
	WorkMode    plan.WorkMode   `json:"work_mode"`
	Concurrency int             `json:"concurrency"`
	Commit      plan.CommitMode `json:"commit"`
	Decided     []string        `json:"decided"`
	Setup       []string        `json:"setup"`
	Copy        []string        `json:"copy"`
	Verify      []string        `json:"verify"`
	Lanes       []Lane          `json:"lanes"`
	// Gates are those that the scopes can trigger.
	Gates []gate.Gate `json:"gates"`
	// Order is that of launching and of merging.
	Order []string `json:"order"`
	Notes []string `json:"notes"`
}

// Lane is a task as it will run.
type Lane struct {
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

// OfPlan takes the order from the plan unless one is given.
func OfPlan(manifest *preflight.Manifest, order []int) Plan {
	p := manifest.Plan
	graph := p.Graph(order...)
	view := Plan{
		Goal: p.Goal, WorkMode: manifest.WorkMode, Concurrency: p.Concurrency, Commit: p.Commit, Decided: list(p.Decided),
		Setup: list(p.Setup), Copy: p.Copy.Strings(), Verify: list(p.Verify), Order: graph.IDs(graph.Order), Notes: []string{},
		Gates: append([]gate.Gate{}, manifest.ReachableGates()...),
	}
	for lane, task := range p.Tasks {
		v := Lane{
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

// OfResolution gives a plan that has been checked, with what it lacks here among the notes.
func OfResolution(resolution *preflight.Resolution) Plan {
	shown := OfPlan(&resolution.Manifest, nil)
	shown.Notes = append(shown.Notes, resolution.Notes...)
	for _, lack := range resolution.Lacks {
		shown.Notes = append(shown.Notes, "It cannot run here: "+lack.Error())
	}
	return shown
}

// list keeps an empty list from showing as null.
func list(items []string) []string { return append([]string{}, items...) }

// Plan prints a plan that has been checked.
func (p Printer) Plan(view Plan) {
	p.Say("Goal: %s\nWork Mode: %s\n", text.Line(view.Goal, 200), view.WorkMode)
	p.Lanes(view)
	p.MergeStep(view)
	p.Notes(view.Notes)
}

// Lanes prints the table of lanes and their launch order.
func (p Printer) Lanes(view Plan) {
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
	p.Table(rows)
	p.Say("\nLaunch order (up to %d at once): %s", view.Concurrency, strings.Join(view.Order, ", "))
	for _, lane := range view.Lanes {
		if len(lane.After) > 0 {
			p.Say("  %s runs after %s: their scopes can overlap", lane.ID, text.List(lane.After, 8))
		}
	}
}

// MergeStep prints the setup, and how the work is merged and verified.
func (p Printer) MergeStep(view Plan) {
	if len(view.Setup) > 0 {
		p.Say("Setup of each workspace:")
		p.showCommands(view.Setup)
	}
	if view.WorkMode == plan.ReadOnly {
		p.Say("Merge step: none, since no lane writes.")
		return
	}
	commits := "one commit for each lane, in launch order"
	if view.Commit == plan.CommitSingle {
		commits = "one commit for all lanes"
	}
	p.Say("Merge step: %s, verified by each lane's acceptance and:", commits)
	p.showCommands(view.Verify)
	for _, g := range view.Gates {
		if len(g.When) == 0 {
			p.Say("Gate %s, always:", g.Name)
		} else {
			p.Say("Gate %s, on a change to %s:", g.Name, text.List(g.When.Strings(), 8))
		}
		p.showCommands(g.Run)
	}
}

// showCommands prints commands whole: they are what a person approves.
func (p Printer) showCommands(commands []string) {
	for _, command := range commands {
		p.Verbatim("  $ %s", strings.ReplaceAll(command, "\n", "\n  > "))
	}
}

// Notes prints each note on a line.
func (p Printer) Notes(notes []string) {
	for _, note := range notes {
		p.Say("Note: %s", text.Line(note, 1000))
	}
}
