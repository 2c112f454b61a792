package view

import (
	"regexp"
	"strings"

	"github.com/rivo/uniseg"
)

// narrowest is the least room in which text is worth wrapping.
const narrowest = 24

var (
	word = regexp.MustCompile(` *[^ ]+`)
	// phrase keeps a command in backquotes together, so that it can be copied.
	phrase = regexp.MustCompile(" *(?:`[^`]*`|[^ ])+")
)

// wrap breaks text between its words into a first line and further ones of the given widths.
// A word that is longer, such as a path or an address, stays whole.
func wrap(s string, first, further int) []string {
	if further < narrowest || uniseg.StringWidth(s) <= first {
		return []string{s}
	}
	var lines []string
	line, room := "", first
	for _, piece := range pieces(s, further) {
		if line != "" && uniseg.StringWidth(line+piece) > room {
			lines, line, room, piece = append(lines, line), "", further, strings.TrimLeft(piece, " ")
		}
		line += piece
	}
	return append(lines, line)
}

// pieces gives the parts that a line may break before, each with the spaces that lead it.
func pieces(s string, room int) (all []string) {
	fits := func(piece string) bool { return uniseg.StringWidth(strings.TrimLeft(piece, " ")) <= room }
	for _, whole := range phrase.FindAllString(s, -1) {
		if fits(whole) {
			all = append(all, whole)
			continue
		}
		for _, part := range word.FindAllString(whole, -1) {
			if fits(part) || uniseg.StringWidth(part) == uniseg.GraphemeClusterCount(part) {
				all = append(all, part)
				continue
			}
			for state := -1; part != ""; { // the wide scripts have no spaces
				var segment string
				segment, part, _, state = uniseg.FirstLineSegmentInString(part, state)
				all = append(all, segment)
			}
		}
	}
	return all
}
