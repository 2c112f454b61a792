package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"lanes/internal/record"
	"lanes/internal/text"
)

// minNote is the least room in which a note is worth reading beside its lane. With less, it gets a line of its own.
const minNote = 36

func (s Screen) table(rows []row, height int) []string {
	if len(rows) == 0 || height < 3 {
		return nil
	}
	head := [columns]string{"LANE", "ROLE", "BACKEND", "PHASE", "TIME", "COST"}
	widths := s.widths(head, rows)
	lay := func(cells [columns]string) (line string) {
		cells[laneColumn] = fitEnds(cells[laneColumn], widths[laneColumn])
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

// widths gives a column that is empty none. Until the rest fits it takes from the role and the backend, and only then from the lane's id.
func (s Screen) widths(head [columns]string, rows []row) (widths [columns]int) {
	widths[phaseColumn], widths[timeColumn] = len(record.StepAcceptance), len("00:00") // so that the table keeps still
	total := 0
	for i := range widths {
		for _, r := range rows {
			if r.cells[i] != "" {
				widths[i] = max(widths[i], len(head[i]), uniseg.StringWidth(text.Safe(r.cells[i])))
			}
		}
		if widths[i] > 0 {
			total += widths[i] + 2
		}
	}
	for _, step := range []struct{ column, least int }{{roleColumn, 8}, {backendColumn, 8}, {laneColumn, 24}, {backendColumn, 0}, {roleColumn, 0}, {laneColumn, len("LANE")}} {
		over, width := total-s.Width, &widths[step.column]
		switch {
		case over <= 0 || *width <= step.least:
		case step.least == 0: // a stump of a name says nothing
			total, *width = total-*width-2, 0
		default:
			taken := min(over, *width-step.least)
			total, *width = total-taken, *width-taken
		}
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
