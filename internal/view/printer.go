// Package view renders plans, receipts and runs as text, for every front end.
package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"lanes/internal/text"
)

// Printer writes text with its control characters spelled out, whoever wrote it.
type Printer struct{ w io.Writer }

// To gives a Printer that writes to w.
func To(w io.Writer) Printer { return Printer{w} }

// Print prints without ending the line.
func (p Printer) Print(format string, args ...any) {
	_, _ = io.WriteString(p.w, text.Safe(fmt.Sprintf(format, args...))) // there is nowhere to report that to
}

// Say prints a line.
func (p Printer) Say(format string, args ...any) { p.Print(format+"\n", args...) }

// Table prints rows in columns, by the width that a terminal gives each cell.
func (p Printer) Table(rows [][]string) {
	const maxPadded = 48 // one long cell must not push every row's next column out
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i := range row {
			row[i] = text.Safe(strings.Join(strings.Fields(row[i]), " "))
			if width := uniseg.StringWidth(row[i]); width <= maxPadded {
				widths[i] = max(widths[i], width)
			}
		}
	}
	var lines strings.Builder
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			line += cell + strings.Repeat(" ", max(0, widths[i]-uniseg.StringWidth(cell))+2)
		}
		lines.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	p.Print("%s", lines.String())
}

// Indent puts prefix before every line, so that no line of s can pass for one of ours.
func Indent(prefix, s string) string { return prefix + strings.ReplaceAll(s, "\n", "\n"+prefix) }
