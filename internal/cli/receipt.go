package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/store"
	"lanes/internal/text"
)

// The labels of the receipt's last line.
const (
	askLabel      = "➡️ Dispatch Authorization: "
	dispatchLabel = "➡️ Dispatch: "
)

// receipt is what is about to be dispatched.
type receipt struct {
	run        string
	manifest   *preflight.Manifest
	submission *store.Submission
}

func (r receipt) lanes() string { return text.Count(len(r.submission.ToRun(r.manifest.Plan)), "lane") }

func (r receipt) question() string {
	return fmt.Sprintf("%sStart %s on %s as the run %s?", askLabel, r.lanes(), r.manifest.Base.Short(), r.run)
}

func (r receipt) statement() string {
	return fmt.Sprintf("%sStarting %s on %s as the run %s.", dispatchLabel, r.lanes(), r.manifest.Base.Short(), r.run)
}

func (r receipt) notes() []string {
	notes := r.submission.Notes
	if sandbox := r.submission.Sandbox; !sandbox.Active() {
		notes = append([]string{"The lanes run unconfined, with all your rights: " + sandbox.Unavailable + "."}, notes...)
	}
	return notes
}

// showRouting prints the receipt up to its last line.
func (a *app) showRouting(r receipt) {
	var lines strings.Builder
	for _, task := range r.submission.ToRun(r.manifest.Plan) {
		fmt.Fprintf(&lines, "Child: `%s` — %s: %s\n", task.Role.Name, task.ID, text.Line(task.Summary(), 100))
	}
	root := "Check each lane's diff, merge those that pass, and verify the result."
	switch {
	case r.manifest.WorkMode == plan.ReadOnly:
		root = "Collect the reports, and check that no lane changed a file."
	case r.submission.Land:
		root = "Check each lane's diff, merge those that pass, verify the result, and land it on " + r.submission.Target + "."
	}
	a.say("Routing: ELIGIBLE\n%sRoot: %s\nWork Mode: %s", lines.String(), root, r.manifest.WorkMode)
}

// showTerms prints all that an approval covers.
func (a *app) showTerms(r receipt) {
	view := viewPlan(r.manifest, r.submission.Order)
	a.say("Goal:\n%s", indent("  | ", view.Goal))
	for _, decision := range view.Decided {
		a.say("Decided:\n%s", indent("  | ", decision))
	}
	a.showLanes(view)
	for _, lane := range view.Lanes {
		if lane.Run != "" {
			a.say("%s runs:", lane.ID)
			a.showCommands([]string{lane.Run})
		} else {
			a.say("%s is told:\n%s", lane.ID, indent("  | ", lane.Description))
		}
		if len(lane.Acceptance) > 0 {
			a.say("%s is accepted by:", lane.ID)
			a.showCommands(lane.Acceptance)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(r.manifest.Packets)) {
		a.say("Joins a brief: %s", text.Line(path, 200))
	}
	if len(view.Copy) > 0 {
		a.say("Copied from your checkout into each workspace: %s", text.Line(strings.Join(view.Copy, ", "), 1000))
	}
	a.showMergeStep(view)
	if r.submission.Land {
		a.say("The result is then landed on %s.", r.submission.Target)
	}
	a.showNotes(r.notes())
	a.say("Base: %s\nDigest: %s", r.manifest.Base, r.submission.Digest)
}
