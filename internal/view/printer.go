// Package view renders plans, receipts and runs as text, for every front end.
package view

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/rivo/uniseg"

	"lanes/internal/text"
)

// Printer writes text with its control characters spelled out, whoever wrote it.
type Printer struct {
	w     io.Writer
	width int
}

// To gives a Printer that writes to w.
func To(w io.Writer) Printer { return Printer{w: w} }

// Within gives a Printer that fits prose and tables to a width, unless that is zero.
func (p Printer) Within(width int) Printer { return Printer{w: p.w, width: width} }

// Print prints without ending the line.
func (p Printer) Print(format string, args ...any) {
	_, _ = io.WriteString(p.w, text.Safe(fmt.Sprintf(format, args...))) // there is nowhere to report that to
}

// Say prints lines of prose, broken between words where they are too long.
func (p Printer) Say(format string, args ...any) {
	p.Print("%s\n", p.prose(fmt.Sprintf(format, args...)))
}

// Verbatim prints lines that are copied or read by column, such as commands and their output.
func (p Printer) Verbatim(format string, args ...any) { p.Print(format+"\n", args...) }

// Ask prints a question, and leaves room for the answer on its line.
func (p Printer) Ask(format string, args ...any) {
	p.Print("%s ", p.Within(max(0, p.width-len(" edit"))).prose(fmt.Sprintf(format, args...)))
}

// prose indents the rest of a broken line, or repeats its quotation bar, so that it cannot pass for a line of its own.
func (p Printer) prose(s string) string {
	lines := strings.Split(text.Safe(s), "\n")
	for i, line := range lines {
		body := strings.TrimLeft(line, " ")
		hang := line[:len(line)-len(body)] + "  "
		if strings.HasPrefix(body, "| ") {
			hang = hang[2:] + "| "
		}
		lines[i] = strings.Join(wrap(line, p.width, p.width-len(hang)), "\n"+hang)
	}
	return strings.Join(lines, "\n")
}

// Table prints rows in columns, by the width that a terminal gives each cell.
func (p Printer) Table(rows [][]string) {
	maxPadded := 48 // one long cell must not push every row's next column out
	if p.width > 0 {
		maxPadded = math.MaxInt // it is wrapped instead
	}
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i := range row {
			row[i] = text.Safe(strings.Join(strings.Fields(row[i]), " "))
			if width := uniseg.StringWidth(row[i]); width <= maxPadded {
				widths[i] = max(widths[i], width)
			}
		}
	}
	kept := p.fitting(widths)
	var lines strings.Builder
	for n, row := range rows {
		line := ""
		for i, cell := range row[:kept] {
			if i == kept-1 {
				cell = p.wrapCell(cell, uniseg.StringWidth(line))
			}
			line += cell + strings.Repeat(" ", max(0, widths[i]-uniseg.StringWidth(cell))+2)
		}
		lines.WriteString(strings.TrimRight(line, " ") + "\n")
		for i := kept; i < len(row) && n > 0; i++ {
			if label := "  " + strings.ToLower(rows[0][i]) + ": "; row[i] != "" && row[i] != "-" {
				lines.WriteString(label + p.wrapCell(row[i], len(label)) + "\n")
			}
		}
	}
	p.Print("%s", lines.String())
}

// Definitions prints names in a column of the given width, each with its text.
func (p Printer) Definitions(rows [][2]string, width int) {
	for _, row := range rows {
		name := fmt.Sprintf("  %-*s  ", width, row[0])
		p.Verbatim("%s%s", name, p.wrapCell(row[1], len(name)))
	}
}

// fitting counts the columns that have room. The others go under their row, named by their heading.
func (p Printer) fitting(widths []int) int {
	start := 0
	for i, width := range widths {
		if p.width > 0 && i > 1 && start+min(width, narrowest) > p.width {
			return i
		}
		start += width + 2
	}
	return len(widths)
}

// wrapCell keeps a cell in the column at which it starts.
func (p Printer) wrapCell(cell string, column int) string {
	return strings.Join(wrap(cell, p.width-column, p.width-column), "\n"+strings.Repeat(" ", column))
}

// Indent puts prefix before every line, so that no line of s can pass for one of ours.
func Indent(prefix, s string) string { return prefix + strings.ReplaceAll(s, "\n", "\n"+prefix) }
