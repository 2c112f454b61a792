// Package acceptance writes the record of an ended execution as Markdown for a
// pull request. It reads nothing but the record, so what it says does not change.
package acceptance

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"lanes/internal/record"
	"lanes/internal/routing"
	"lanes/internal/store"
	"lanes/internal/text"
)

// MaxPullRequest is how many characters GitHub takes in a pull request's description.
const MaxPullRequest = 65536

// Markdown gives the acceptance record of a run.
func Markdown(run *record.Run) string {
	var d document
	d.line("## Run %s: %s", code(run.ID), run.Status)
	d.verbatim(run.Goal)
	d.facts(run)
	if notes := strings.TrimSpace(strings.Join(append([]string{run.Detail}, run.Warnings...), "\n")); notes != "" {
		d.block("Notes:")
		d.verbatim(notes)
	}
	if run.Answer != nil {
		d.block("### Answer, from %s", code(run.Answer.Lane))
		d.verbatim(strings.Join(append([]string{run.Answer.Summary}, run.Answer.Details()...), "\n"))
	}
	if run.Loop != nil {
		d.rounds(run)
	}
	if len(run.Lanes) > 0 {
		d.block("| Lane | Outcome | Attempts | Files | Commit |\n|---|---|---|---|---|")
	}
	for _, lane := range run.Lanes {
		commit := "none"
		if lane.Commit != "" {
			commit = code(lane.Commit)
		}
		d.line("| %s | %s | %d | %d | %s |", code(lane.ID), outcome(lane), lane.Attempts, lane.FileCount, commit)
	}
	if len(run.Checks) > 0 {
		d.block("### Checks on the merged work")
		d.checks(run.Checks)
	}
	d.landing(run)
	for _, lane := range run.Lanes {
		d.lane(lane, run.FollowUps)
	}
	return d.String()
}

func (d *document) facts(run *record.Run) {
	switch {
	case run.Result != nil:
		d.block("- Result: %s on %s, verified", code(run.Result.Commit), code(run.Result.Branch))
	case run.Unverified != nil:
		d.block("- Result: none. The merge %s, under %s, **failed its verification**.", code(run.Unverified.Commit), code(run.Unverified.Ref))
	default:
		d.block("- Result: none")
	}
	d.line("- Base: %s", code(run.Base))
	if run.Uncommitted != "" {
		d.line("- Uncommitted changes taken in: %s", code(run.Uncommitted))
	}
	d.line("- Digest: %s", code(run.Digest))
	if run.Routing != nil {
		d.routing(run.Routing)
	}
	d.decisions(run)
	d.line("- Execution %d, ended %s", run.Execution, moment(run.EndedAt))
	if !run.Confined && (run.Approved() || loopOf(run) != "") {
		d.line("- The lanes ran unconfined")
	}
	if usage := run.Usage; usage.USD != nil {
		d.line("- Usage: %d input and %d output tokens, %.2f USD", usage.InputTokens, usage.OutputTokens, *usage.USD)
	} else if usage.Tokens() > 0 {
		d.line("- Usage: %d input and %d output tokens", usage.InputTokens, usage.OutputTokens)
	}
}

// routing says what was made of a task, and what of it no lane has done.
func (d *document) routing(routed *record.Routing) {
	d.line("- Routing: %s, %s", routed.Decision, code(routed.Reason))
	if routed.Question != "" {
		d.line("- Open question: %s", code(routed.Question))
	}
	for _, task := range routed.Dropped {
		d.line("- Not done, for lack of a role: %s", code(task))
	}
}

// rounds gives the last rounds of a loop and its condition.
func (d *document) rounds(run *record.Run) {
	const shown = 50
	d.block("### %s", text.Count(len(run.Rounds), "round"))
	if len(run.Rounds) > shown {
		d.block("These are the last %d.", shown)
	}
	if len(run.Rounds) > 0 {
		d.block("| Round | Status | Commit | Verified |\n|---|---|---|---|")
	}
	for _, round := range run.Rounds[max(0, len(run.Rounds)-shown):] {
		switch {
		case round.Commit == round.Base:
			d.line("| %d | %s | no change | |", round.Number, round.Status)
		case round.Verified:
			d.line("| %d | %s | %s | yes |", round.Number, round.Status, code(round.Commit))
		default:
			d.line("| %d | %s | %s | **no** |", round.Number, round.Status, code(round.Commit))
		}
	}
	if check := run.Loop.Check; check != nil {
		d.checks([]record.Check{*check})
	}
	if len(run.Lanes) > 0 {
		d.block("The lanes below are those of the last round. The checks on the merged work are those of the round that made the result, if one did.")
	}
}

// decisions lists those that had an effect.
func (d *document) decisions(run *record.Run) {
	for _, decision := range run.Decisions {
		if decision.Effect != record.Accepted {
			continue
		}
		verb, subject := "Declined", ""
		if decision.Choice == record.Approve {
			verb = "Approved"
		}
		if decision.Lane != "" {
			subject = ", as the verdict of " + code(decision.Lane)
		} else if decision.Digest != run.Digest {
			subject = ", for the plan with the digest " + code(decision.Digest)
		}
		d.line("- %s by %s at %s%s", verb, code(decision.Actor), moment(decision.At), subject)
	}
	if loop := loopOf(run); loop != "" {
		d.line("- Approved with the loop %s", code(loop))
	} else if !run.Approved() {
		d.line("- Not approved")
	}
}

// loopOf gives the loop of a round that needed no approval of its own, and else "". A planned round has one, or was refused.
func loopOf(run *record.Run) string {
	if loop, round := store.SplitID(run.ID); round > 0 && run.Routing == nil && run.Lane(routing.Planner) == nil {
		return loop
	}
	return ""
}

func (d *document) landing(run *record.Run) {
	landing := run.Landing
	switch {
	case landing == nil:
		return
	case landing.Landed:
		d.block("### Landing\n\nThe result %s was landed on %s as %s.", code(landing.Result), code(landing.Branch), code(landing.Commit))
	default:
		d.block("### Landing\n\nNot landed on %s.", code(landing.Branch))
		d.verbatim(landing.Detail)
	}
	d.checks(landing.Checks)
}

func (d *document) lane(lane record.Lane, followUps []record.FollowUp) {
	const shownFiles = 20
	d.block("### Lane %s: %s", code(lane.ID), outcome(lane))
	d.verbatim(lane.Detail)
	d.block("- Role: %s, on the backend %s", code(lane.Role), code(lane.Backend))
	if lane.Ref != "" {
		d.line("- Ref: %s", code(lane.Ref))
	}
	var files []string
	for _, file := range lane.Files[:min(len(lane.Files), shownFiles)] {
		files = append(files, code(file))
	}
	if more := lane.FileCount - len(files); more > 0 {
		d.line("- Files: %s and %d more", strings.Join(files, ", "), more)
	} else if len(files) > 0 {
		d.line("- Files: %s", strings.Join(files, ", "))
	}
	for _, followUp := range followUps {
		if followUp.Lane == lane.ID && followUp.Kept {
			d.line("- Follow-up: %s", code(text.Line(followUp.Text, 500)))
		}
	}
	said := []string{lane.Summary}
	if lane.Report != nil {
		said = slices.Concat(said, lane.Report.Details())
	}
	if words := strings.TrimSpace(strings.Join(said, "\n")); words != "" {
		d.block("Its own report:")
		d.verbatim(words)
	}
	d.checks(lane.Checks)
}

func (d *document) checks(checks []record.Check) {
	for _, check := range checks {
		how := "passed"
		if check.TimedOut {
			how = "**timed out**"
		} else if check.ExitCode != 0 {
			how = fmt.Sprintf("**failed** with exit code %d", check.ExitCode)
		}
		d.block("%s %s:", code(check.Title()), how)
		d.verbatim("$ " + strings.ReplaceAll(check.Command, "\n", "\n> ") + "\n" + check.Tail)
	}
}

func outcome(lane record.Lane) string {
	words := string(lane.Status)
	if lane.Reason != "" {
		words += " (" + string(lane.Reason) + ")"
	}
	if lane.Verdict != "" {
		words += ", verdict " + code(lane.Verdict)
	}
	return words
}

func moment(at time.Time) string { return at.UTC().Format(time.DateTime) + " UTC" }
