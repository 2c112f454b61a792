package view

import (
	"fmt"
	"strings"
	"time"

	"lanes/internal/preflight"
	"lanes/internal/record"
	"lanes/internal/text"
)

// loopTerms says what an approval of a loop covers beside its plan.
func loopTerms(manifest *preflight.Manifest) string {
	terms := manifest.Loop
	said := fmt.Sprintf("Rounds go on until `%s` passes on a verified result", text.Line(terms.Until, 200))
	if terms.MaxRounds > 0 {
		said += ", for at most " + text.Count(terms.MaxRounds, "round")
	}
	if terms.Every > 0 {
		said += fmt.Sprintf(", with a pause of %s between them", text.Duration(terms.Every))
	}
	if manifest.Task != nil {
		said += fmt.Sprintf(". Each is planned afresh, and waits for you if it would write outside %s or run other checks than these: %s",
			strings.Join(manifest.Task.Envelope.Scope.Strings(), ", "), "`"+strings.Join(manifest.Task.Envelope.Checks, "`, `")+"`")
	}
	return said + "."
}

// RoundLine says how a round stands.
func RoundLine(round record.Round) string {
	switch {
	case round.Commit == "":
		return string(round.Status)
	case round.Commit == round.Base:
		return fmt.Sprintf("%s, no change", round.Status)
	case round.Verified:
		return fmt.Sprintf("%s, verified as %s", round.Status, round.Commit.Short())
	}
	return fmt.Sprintf("%s, unverified as %s", round.Status, round.Commit.Short())
}

// showRounds prints the head of a loop's status, with its last rounds.
func (p Printer) showRounds(run *record.Run) {
	const shown = 10
	p.Say("Loop %s: %s, %s", run.ID, run.Status, text.Count(len(run.Rounds), "round"))
	for _, round := range run.Rounds[max(0, len(run.Rounds)-shown):] {
		p.Say("  %s: %s", round.ID, RoundLine(round))
	}
	if at := run.Loop.NextAt; !at.IsZero() {
		p.Say("The next round starts at %s.", at.Local().Format(time.DateTime))
	}
	if check := run.Loop.Check; check != nil && run.Ended() {
		p.showFailedCheck("until", []record.Check{*check})
	}
	if len(run.Lanes) > 0 {
		p.Say("\nThe last round:")
	}
}
