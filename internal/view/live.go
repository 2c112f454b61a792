package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"

	"lanes/internal/client"
	"lanes/internal/record"
	"lanes/internal/routing"
	"lanes/internal/text"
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

// standing sorts lanes by how much they need to be seen.
type standing int

const (
	running standing = iota
	held             // by a limit or a person
	unsuccessful
	pending
	succeeded
)

var looks = [...]struct {
	mark, word string
	color      color
}{running: {"●", "running", cyan}, held: {"‖", "waiting", yellow}, unsuccessful: {"✗", "not successful", red}, pending: {"·", "pending", faint}, succeeded: {"✓", "succeeded", green}}

// The columns before the note.
const (
	laneColumn = iota
	roleColumn
	backendColumn
	phaseColumn
	timeColumn
	costColumn
	columns
)

type row struct {
	standing standing
	cells    [columns]string
	note     string
}

// minNote is the least room in which a note is worth reading beside its lane. With less, it gets a line of its own.
const minNote = 36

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
		return "The workers wait, and lose nothing: " + scene.Trouble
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
	counts[succeeded] = 0
	return bar.String() + fit(strings.TrimSuffix(done+", "+inWords(counts), ", "), s.Width-width)
}

func tally(rows []row) (counts [len(looks)]int) {
	for _, r := range rows {
		counts[r.standing]++
	}
	return counts
}

func inWords(counts [len(looks)]int) string {
	var words []string
	for of, n := range counts {
		if n > 0 {
			words = append(words, fmt.Sprintf("%d %s", n, looks[of].word))
		}
	}
	return strings.Join(words, ", ")
}

func (s Screen) table(rows []row, height int) []string {
	if len(rows) == 0 || height < 3 {
		return nil
	}
	head := [columns]string{"LANE", "ROLE", "BACKEND", "PHASE", "TIME", "COST"}
	widths := s.widths(head, rows)
	lay := func(cells [columns]string) (line string) {
		for i, cell := range cells {
			if cell = fit(cell, widths[i]); widths[i] > 0 {
				line += cell + strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)+2)
			}
		}
		return line
	}
	roomy := s.Width-2-uniseg.StringWidth(lay(head)) >= minNote
	below := func(r row) bool { return !roomy && r.note != "" && r.standing <= unsuccessful }
	shown, hidden := choose(rows, height-1, below)
	lines := []string{s.paint(faint, fit("  "+lay(head), s.Width))}
	for _, r := range shown {
		mark := s.paint(looks[r.standing].color, looks[r.standing].mark) + " "
		line := lay(r.cells)
		if !roomy && r.standing == pending { // its last cells are empty
			line = strings.TrimRight(line, " ") + ", "
		}
		if room := s.Width - 2 - uniseg.StringWidth(line); !below(r) && room >= minNote/4 {
			line += r.note
		}
		if lines = append(lines, mark+fit(strings.TrimSuffix(line, ", "), s.Width-2)); below(r) {
			lines = append(lines, s.paint(faint, fit("  └ "+r.note, s.Width)))
		}
	}
	if len(hidden) > 0 {
		lines = append(lines, s.paint(faint, fit(fmt.Sprintf("  and %d more: %s", len(hidden), inWords(tally(hidden))), s.Width)))
	}
	return lines
}

// widths gives a column that is empty none, and takes from the names until the rest fits.
func (s Screen) widths(head [columns]string, rows []row) (widths [columns]int) {
	widths[phaseColumn], widths[timeColumn] = len(record.StepAcceptance), len("00:00") // so that the table keeps still
	total := 0
	for i := range widths {
		for _, r := range rows {
			if r.cells[i] != "" {
				widths[i] = max(widths[i], len(head[i]), uniseg.StringWidth(text.Safe(r.cells[i])))
			}
		}
		total += widths[i] + 2
	}
	for ; total > s.Width; total-- {
		widest := slices.Index(widths[:], slices.Max(widths[:phaseColumn]))
		if widths[widest] <= len("LANE") {
			break
		}
		widths[widest]--
	}
	return widths
}

// choose keeps the rows that matter most and fit in so many lines, in their own order.
func choose(rows []row, lines int, takesTwo func(row) bool) (shown, hidden []row) {
	order, needs, needed := make([]int, len(rows)), make([]int, len(rows)), 0
	for i, r := range rows {
		if order[i], needs[i] = i, 1; takesTwo(r) {
			needs[i] = 2
		}
		needed += needs[i]
	}
	if needed <= lines {
		return rows, nil
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rows[a].standing, rows[b].standing) })
	keep := make([]bool, len(rows))
	for _, i := range order {
		lines -= needs[i]
		keep[i] = lines > 0 // the last line counts the others
	}
	for i, r := range rows {
		if keep[i] {
			shown = append(shown, r)
		} else {
			hidden = append(hidden, r)
		}
	}
	return shown, hidden
}

// rowsOf also gives what the run has used, with what running lanes have not yet put on record.
func rowsOf(scene client.Scene, now time.Time) (rows []row, usage record.Usage) {
	usage = scene.Usage
	index, ended := scene.Plan.Index(), map[string]bool{}
	for _, lane := range scene.Lanes {
		ended[lane.ID] = lane.Status.Ended()
	}
	for _, lane := range scene.Lanes {
		r := row{standing: unsuccessful, note: lane.Detail}
		phase, took := string(lane.Status), workTime(lane)
		activity, active := scene.Activities[lane.ID]
		switch {
		case !lane.ResumeAt.IsZero():
			r.standing, phase, r.note = held, "limited", fmt.Sprintf("waits until %s: %s is at its rate or usage limit", moment(lane.ResumeAt, now), lane.Backend)
		case active:
			r.standing, phase, r.note = running, phaseOf(activity), activity.Doing
			if activity.Attempt > 1 {
				r.note = fmt.Sprintf("attempt %d: %s", activity.Attempt, r.note)
			}
			if !activity.Began.IsZero() {
				took += now.Sub(activity.Began)
			}
			usage, lane.Usage = usage.Plus(beyond(activity.Usage, lane.Usage)), activity.Usage
		case lane.Status == record.LaneRunning:
			r.standing = running
		case lane.Status == record.LaneWaiting:
			r.standing, phase, r.note = held, "verdict", "waits for you"
		case lane.Status == record.LaneSuccess:
			r.standing, r.note = succeeded, string(lane.Verdict)+" "+lane.Summary
		case !lane.Status.Ended():
			r.standing = pending
			if i, known := index[lane.ID]; known {
				if open := slices.DeleteFunc(slices.Clone(scene.Plan.Tasks[i].DependsOn), func(id string) bool { return ended[id] }); len(open) > 0 {
					r.note = "needs " + text.List(open, 3)
				}
			}
		}
		if r.cells = [columns]string{lane.ID, lane.Role, lane.Backend, phase, "", cost(lane.Usage)}; took > 0 {
			r.cells[timeColumn] = clock(took)
		}
		if lane.ID == routing.Planner {
			r.cells[laneColumn] = "planner"
		}
		r.note = text.Line(r.note, 300)
		rows = append(rows, r)
	}
	return rows, usage
}

func phaseOf(activity client.Activity) string {
	switch {
	case activity.Began.IsZero():
		return "queued"
	case activity.Step == "":
		return "starting"
	case activity.Step == record.StepRun:
		return "working"
	}
	return string(activity.Step)
}

func workTime(lane record.Lane) (took time.Duration) {
	for _, launch := range lane.Launches {
		if !launch.EndedAt.IsZero() {
			took += launch.EndedAt.Sub(launch.StartedAt)
		}
	}
	return took
}

// beyond gives what all has more than part.
func beyond(all, part record.Usage) record.Usage {
	more := record.Usage{InputTokens: all.InputTokens - part.InputTokens, OutputTokens: all.OutputTokens - part.OutputTokens, USD: all.USD}
	if all.USD != nil && part.USD != nil {
		more.USD = new(*all.USD - *part.USD)
	}
	return more
}

// cost is in tokens where the backend has not told it in dollars.
func cost(usage record.Usage) string {
	switch {
	case usage.USD != nil && *usage.USD > 0 && *usage.USD < 0.005:
		return "<$0.01"
	case usage.USD != nil:
		return fmt.Sprintf("$%.2f", *usage.USD)
	case usage.Tokens() > 0:
		return strings.ReplaceAll(humanize.SIWithDigits(float64(usage.Tokens()), 1, ""), " ", "") + " tok"
	}
	return ""
}

func clock(d time.Duration) string {
	seconds := max(0, int(d.Seconds()))
	if seconds >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

// moment names the day only if it is another.
func moment(at, now time.Time) string {
	if at.Local().Format(time.DateOnly) == now.Local().Format(time.DateOnly) {
		return at.Local().Format(time.TimeOnly)
	}
	return at.Local().Format("2006-01-02 15:04")
}

// fit makes any text one line that takes at most so many cells of a terminal.
func fit(s string, width int) string {
	s = strings.TrimRight(strings.NewReplacer("\n", " ", "\t", " ").Replace(text.Safe(s)), " ")
	if uniseg.StringWidth(s) <= width {
		return s
	} else if width < 1 {
		return ""
	}
	end := 0
	for clusters := uniseg.NewGraphemes(s); clusters.Next() && clusters.Width() < width; width -= clusters.Width() {
		_, end = clusters.Positions()
	}
	return s[:end] + "…"
}
