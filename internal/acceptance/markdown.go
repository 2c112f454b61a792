package acceptance

import (
	"fmt"
	"strings"

	"lanes/internal/text"
)

// document is Markdown under construction. Text that Lanes did not write enters
// only as code: there a forge renders no markup and notifies nobody. It stays
// out of tables, whose pipes cut through code.
type document struct{ strings.Builder }

// line adds a line to the block at hand.
func (d *document) line(format string, args ...any) {
	d.WriteString(fmt.Sprintf(format, args...) + "\n")
}

// block starts a new block.
func (d *document) block(format string, args ...any) { d.line("\n"+format, args...) }

// verbatim adds any text as a block of code. Blank text adds nothing.
func (d *document) verbatim(content string) {
	if strings.TrimSpace(content) != "" {
		fence := backticksFor(content, 3)
		d.block("%stext\n%s\n%[1]s", fence, strings.TrimRight(text.Safe(content), "\n"))
	}
}

// code gives any text as code within a line.
func code[T ~string](content T) string {
	s := text.Safe(strings.Join(strings.Fields(string(content)), " "))
	ticks := backticksFor(s, 1)
	if s == "" || len(ticks) > 1 {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// backticksFor gives a delimiter that nothing in content can close.
func backticksFor(content string, least int) string {
	for ticks := range strings.FieldsFuncSeq(content, func(r rune) bool { return r != '`' }) {
		least = max(least, len(ticks)+1)
	}
	return strings.Repeat("`", least)
}
