// Package text makes words from plans, agents and commands fit to show:
// harmless on a terminal and bounded in size.
package text

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsControl reports whether a terminal would act on r instead of drawing it.
// That includes the marks that reorder a line, which can disguise a command.
func IsControl(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// Copy copies src to dst and spells out every control character, as in \x1b.
func Copy(dst io.Writer, src io.Reader) error {
	in, out := bufio.NewReader(src), bufio.NewWriter(dst)
	for {
		r, _, err := in.ReadRune()
		if errors.Is(err, io.EOF) {
			return out.Flush()
		} else if err != nil {
			return err
		}
		if r == '\r' {
			if next, _ := in.Peek(1); string(next) == "\n" {
				continue
			}
		}
		switch {
		case !IsControl(r):
			_, err = out.WriteRune(r)
		case r <= unicode.MaxLatin1:
			_, err = fmt.Fprintf(out, `\x%02x`, r)
		default:
			_, err = fmt.Fprintf(out, `\u%04x`, r)
		}
		if err == nil && in.Buffered() == 0 {
			err = out.Flush() // src may be a log that is still growing
		}
		if err != nil {
			return err
		}
	}
}

// Safe spells out the control characters of s, as Copy does.
func Safe(s string) string {
	var b strings.Builder
	_ = Copy(&b, strings.NewReader(s)) // neither end can fail
	return b.String()
}

// Line folds s into one line of at most limit characters.
func Line(s string, limit int) string {
	return Head(strings.Join(strings.Fields(s), " "), limit)
}

// Head keeps at most limit characters of s and marks a cut with an ellipsis.
func Head(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	} else if limit < 1 {
		return ""
	}
	return string([]rune(s)[:limit-1]) + "…"
}

// charactersPerWord stands in for spaces in the scripts that have none.
const charactersPerWord = 10

// CountWords counts as Words does.
func CountWords(s string) int {
	return max(len(strings.Fields(s)), (utf8.RuneCountInString(s)+charactersPerWord-1)/charactersPerWord)
}

// Words keeps the first limit words of s, and at most charactersPerWord characters for each.
func Words(s string, limit int) string {
	words, inWord := 0, false
	for i, r := range s {
		starts := !inWord && !unicode.IsSpace(r)
		inWord = !unicode.IsSpace(r)
		if starts {
			if words++; words > limit {
				s = strings.TrimSpace(s[:i]) + "…"
				break
			}
		}
	}
	return Head(s, limit*charactersPerWord)
}

// LastLines keeps the last limit lines of s.
func LastLines(s string, limit int) string {
	lines := strings.Split(strings.TrimRight(s, "\r\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-limit):], "\n")
}

// List joins at most limit items and counts the rest.
func List(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// Count gives "1 lane" or "2 lanes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
