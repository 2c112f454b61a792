package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"lanes/internal/client"
	"lanes/internal/plan"
	"lanes/internal/policy"
	"lanes/internal/preflight"
	"lanes/internal/record"
	"lanes/internal/store"
	"lanes/internal/text"
)

// The labels of the receipt's last line.
const (
	askLabel      = "➡️ Dispatch Authorization: "
	dispatchLabel = "➡️ Dispatch: "
)

// Receipt is what is about to be dispatched.
type Receipt struct {
	Run        string
	Manifest   *preflight.Manifest
	Submission *store.Submission
	// Routing is set if the plan was made for a task.
	Routing *record.Routing
}

func (r Receipt) lanes() string {
	lanes := text.Count(len(r.Submission.ToRun(r.Manifest.Plan)), "lane")
	switch {
	case r.Manifest.Loop == nil:
		return lanes
	case r.Manifest.Task == nil:
		return "rounds of " + lanes
	}
	return "rounds"
}

// ReceiptOf gives the receipt of a run's last execution.
func ReceiptOf(run *client.Run) (r Receipt, err error) {
	r.Run = run.ID()
	if r.Routing, err = run.Routing(); err == nil {
		r.Manifest, r.Submission, err = run.Submitted()
	}
	return r, err
}

// Question is the last line of a receipt that waits for approval.
func (r Receipt) Question() string {
	return fmt.Sprintf("%sStart %s on %s as the run %s?", askLabel, r.lanes(), r.Manifest.Base.Short(), r.Run)
}

// Statement is the last line of a receipt that needs no approval.
func (r Receipt) Statement() string {
	return fmt.Sprintf("%sStarting %s on %s as the run %s.", dispatchLabel, r.lanes(), r.Manifest.Base.Short(), r.Run)
}

// Notes are what a person should know before the lanes start.
func (r Receipt) Notes() []string {
	notes := r.Submission.Notes
	if r.Routing != nil {
		notes = append(droppedNotes(r.Routing), notes...)
	}
	if r.Manifest.Loop != nil {
		notes = append(slices.Clip(notes), loopTerms(r.Manifest))
	}
	if budget := r.Manifest.Plan.Budget; budget != (plan.Budget{}) {
		notes = append(slices.Clip(notes), "The budget is "+budget.String()+".")
	}
	for _, file := range r.Submission.Policies {
		note := "The policy " + file.Policy.ID + " applies."
		if len(file.Policy.KeyHashes) > 0 {
			note += " It takes only an approval that is signed with a key from " + policy.KeysVariable + "."
		}
		notes = append(slices.Clip(notes), note)
	}
	if r.Submission.Cluster {
		notes = append(slices.Clip(notes), "The lanes run on the cluster's workers, with their credentials and confinement. The base, the results and the logs go to the remote origin.")
	} else if sandbox := r.Submission.Sandbox; !sandbox.Active() {
		notes = append([]string{"The lanes run unconfined, with all your rights: " + sandbox.Unavailable + "."}, notes...)
	}
	return notes
}

// Routing prints the receipt up to its last line.
func (p Printer) Routing(r Receipt) {
	var lines strings.Builder
	for _, task := range r.Submission.ToRun(r.Manifest.Plan) {
		fmt.Fprintf(&lines, "Child: `%s` — %s: %s\n", task.Role.Name, task.ID, text.Line(task.Summary(), 100))
	}
	root := "Check each lane's diff, merge those that pass, and verify the result."
	switch {
	case r.Manifest.WorkMode == plan.ReadOnly:
		root = "Collect the reports, and check that no lane changed a file."
	case r.Submission.Land:
		root = "Check each lane's diff, merge those that pass, verify the result, and land it on " + r.Submission.Target + "."
	}
	route := record.Eligible
	if r.Routing != nil {
		route, root = r.Routing.Decision, cmp.Or(r.Routing.Root, root)
	}
	p.Say("Routing: %s\n%sRoot: %s\nWork Mode: %s", route, lines.String(), root, r.Manifest.WorkMode)
}

// Terms prints all that an approval covers.
func (p Printer) Terms(r Receipt) {
	view := OfPlan(r.Manifest, r.Submission.Order)
	p.Say("Goal:\n%s", Indent("  | ", view.Goal))
	for _, decision := range view.Decided {
		p.Say("Decided:\n%s", Indent("  | ", decision))
	}
	if r.Manifest.Task == nil {
		p.Lanes(view)
	} else { // its rounds are yet to be planned
		view.Lanes = nil
	}
	for _, lane := range view.Lanes {
		if lane.Run != "" {
			p.Say("%s runs:", lane.ID)
			p.showCommands([]string{lane.Run})
		} else {
			p.Say("%s is told:\n%s", lane.ID, Indent("  | ", lane.Description))
		}
		if len(lane.Acceptance) > 0 {
			p.Say("%s is accepted by:", lane.ID)
			p.showCommands(lane.Acceptance)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(r.Manifest.Packets)) {
		p.Say("Joins a brief: %s", text.Line(path, 200))
	}
	if len(view.Copy) > 0 {
		p.Say("Copied from your checkout into each workspace: %s", text.Line(strings.Join(view.Copy, ", "), 1000))
	}
	p.MergeStep(view)
	if r.Manifest.Loop != nil {
		p.Say("The loop is done when this passes:")
		p.showCommands([]string{r.Manifest.Loop.Until})
	}
	if r.Submission.Land {
		p.Say("The result is then landed on %s.", r.Submission.Target)
	}
	p.Notes(r.Notes())
	p.Say("Base: %s\nDigest: %s", r.Manifest.Base, r.Submission.Digest)
}
