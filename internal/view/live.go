package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"lanes/internal/client"
	"lanes/internal/record"
)

// Screen is the room that a live table has.
type Screen struct {
	Width, Height int
	Color         bool
}

// color is the parameter of an SGR sequence.
type color string

const (
	bold   color = "1"
	faint  color = "2"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
	cyan   color = "36"
)

func (s Screen) paint(c color, line string) string {
	if !s.Color || line == "" {
		return line
	}
	return "\x1b[" + string(c) + "m" + line + "\x1b[0m"
}

// Frame draws a run as lines that fit the screen. Since is the age of the scene's record.
func (s Screen) Frame(scene client.Scene, now time.Time, since time.Duration) []string {
	rows, usage := rowsOf(scene, now)
	lines := []string{s.paint(bold, fit(headline(scene, usage, since), s.Width))}
	for _, round := range slices.Backward(scene.Rounds) {
		if round.Commit != "" {
			lines = append(lines, fit(fmt.Sprintf("Round %d: %s", round.Number, RoundLine(round)), s.Width))
			break
		}
	}
	if scene.Phase != record.PhasePlanning && len(rows) > 0 {
		lines = append(lines, s.bar(rows))
	}
	var foot []string
	if doing := stage(scene, now); doing != "" {
		foot = append(foot, s.paint(cyan, fit(doing, s.Width)))
	}
	foot = append(foot, s.paint(faint, fit("Ctrl-C detaches; the run goes on.", s.Width)))
	lines = slices.Concat(lines, s.table(rows, s.Height-len(lines)-len(foot)), foot)
	return lines[:max(0, min(len(lines), s.Height))]
}

func headline(scene client.Scene, usage record.Usage, since time.Duration) string {
	elapsed, spent := clock(scene.Elapsed()+since), cost(usage)
	if scene.Budget.Time > 0 {
		elapsed += " of " + clock(scene.Budget.Time)
	}
	if scene.Budget.USD > 0 && usage.USD != nil {
		spent += fmt.Sprintf(" of $%.2f", scene.Budget.USD)
	}
	parts := []string{scene.ID, elapsed, spent}
	if scene.Loop != nil {
		round := fmt.Sprintf("round %d", max(1, len(scene.Rounds)))
		if scene.Loop.MaxRounds > 0 {
			round += fmt.Sprintf(" of %d", scene.Loop.MaxRounds)
		}
		parts = slices.Insert(parts, 1, round)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

// stage says what goes on outside the lanes.
func stage(scene client.Scene, now time.Time) string {
	check, checking := scene.Activities[""]
	switch {
	case scene.Trouble != "":
		return Trouble(scene.Trouble)
	case scene.Loop != nil && scene.Loop.NextAt.After(now):
		return "The next round starts at " + moment(scene.Loop.NextAt, now) + "."
	case scene.Phase == record.PhaseLanding:
		return "Landing. " + check.Doing
	case checking && check.Step == record.StepUntil:
		return "Is the loop done? " + check.Doing
	case checking || scene.Phase == record.PhaseVerification:
		return "Merging and verifying. " + check.Doing
	}
	return ""
}

func (s Screen) bar(rows []row) string {
	width, counts := min(20, s.Width/4), tally(rows)
	var bar strings.Builder
	drawn, counted := 0, 0
	for _, of := range []standing{succeeded, unsuccessful, running, held, pending} {
		counted += counts[of]
		cell, upTo := "░", counted*width/len(rows)
		if of == succeeded || of == unsuccessful {
			cell = "█"
		}
		bar.WriteString(s.paint(looks[of].color, strings.Repeat(cell, upTo-drawn)))
		drawn = upTo
	}
	done := fmt.Sprintf(" %d/%d done", counts[succeeded]+counts[unsuccessful], len(rows))
	if counts[unsuccessful] > 0 { // they are among those done
		done += fmt.Sprintf(" (%d %s)", counts[unsuccessful], looks[unsuccessful].word)
	}
	counts[succeeded], counts[unsuccessful] = 0, 0
	return bar.String() + fit(strings.TrimSuffix(done+", "+inWords(counts), ", "), s.Width-width)
}
