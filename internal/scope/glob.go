package scope

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

// glob is a pattern without braces, taken apart so that two can be compared.
// Matching a path is left to doublestar.
type glob struct {
	text     string
	segments []segment
	prefix   string // every path that it matches starts with this
	suffix   string // and ends with this
	// underFile is set if the glob stands for what is under a name that looks like a file's.
	underFile string
}

// segment is the pattern for one name of a path. An empty one is **.
type segment []token

// token is * or the pattern for one character.
type token struct {
	star    bool
	literal rune   // when class is empty
	class   string // ? or [...], as written
}

func compile(text string) glob {
	names := strings.Split(text, "/")
	// Paths here are files, so src/** needs a name below src.
	if names[len(names)-1] == "**" {
		names = append(names, "*")
	}
	names = slices.CompactFunc(names, func(a, b string) bool { return a == "**" && b == "**" })
	g := glob{text: strings.Join(names, "/")}
	for _, name := range names {
		g.segments = append(g.segments, compileSegment(name))
	}
	g.findAffixes()
	return g
}

// literalFolder is the glob for all that is under a folder, whatever its name.
func literalFolder(folder string) glob {
	g := glob{prefix: folder + "/"}
	for name := range strings.SplitSeq(folder, "/") {
		var literal segment
		for _, r := range name {
			literal = append(literal, token{literal: r})
		}
		g.segments = append(g.segments, literal)
	}
	g.segments = append(g.segments, nil, segment{{star: true}})
	return g
}

func compileSegment(name string) segment {
	if name == "**" {
		return nil
	}
	var tokens segment
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		next := token{literal: r}
		switch r {
		case '*':
			next = token{star: true}
		case '?':
			next = token{class: "?"}
		case '[':
			size = classLength(name)
			next = token{class: name[:size]}
		case '\\':
			escaped, more := utf8.DecodeRuneInString(name[size:])
			next, size = token{literal: escaped}, size+more
		}
		tokens, name = append(tokens, next), name[size:]
	}
	return tokens
}

func classLength(s string) int {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case ']':
			return i + 1
		}
	}
	return len(s)
}

func (g *glob) findAffixes() {
	var run []rune // the literal characters since the last wildcard
	seenWildcard := false
	wildcard := func() {
		if !seenWildcard {
			g.prefix, seenWildcard = string(run), true
		}
		run = nil
	}
	for i, s := range g.segments {
		if s.isAnyDepth() {
			wildcard()
			continue
		}
		for _, t := range s {
			if t.isLiteral() {
				run = append(run, t.literal)
			} else {
				wildcard()
			}
		}
		if i < len(g.segments)-1 {
			run = append(run, '/')
		}
	}
	g.suffix = string(run)
	wildcard()
}

func (g glob) matches(path string) bool {
	return strings.HasPrefix(path, g.prefix) && doublestar.MatchUnvalidated(g.text, path)
}

// intersects reports whether some path can match both globs. It errs towards yes.
func (g glob) intersects(other glob) bool {
	if !strings.HasPrefix(g.prefix, other.prefix) && !strings.HasPrefix(other.prefix, g.prefix) ||
		!strings.HasSuffix(g.suffix, other.suffix) && !strings.HasSuffix(other.suffix, g.suffix) {
		return false
	}
	return align(g.segments, other.segments, segment.isAnyDepth, segment.isAnyDepth, segment.intersects)
}

// covers reports whether g matches every path that other does. It errs towards no.
func (g glob) covers(other glob) bool {
	return strings.HasPrefix(other.prefix, g.prefix) &&
		align(g.segments, other.segments, segment.isAnyDepth, never, segment.covers)
}

func (s segment) isAnyDepth() bool { return len(s) == 0 }

func (s segment) isLiteral() bool {
	return !s.isAnyDepth() && !slices.ContainsFunc(s, func(t token) bool { return !t.isLiteral() })
}

func (s segment) intersects(other segment) bool {
	return align(s, other, token.isStar, token.isStar, token.intersects)
}

func (s segment) covers(other segment) bool {
	return !other.isAnyDepth() && align(s, other, token.isStar, never, token.covers)
}

func (t token) isStar() bool    { return t.star }
func (t token) isLiteral() bool { return !t.star && t.class == "" }

func (t token) accepts(r rune) bool {
	if t.isLiteral() {
		return t.literal == r
	}
	return doublestar.MatchUnvalidated(t.class, string(r))
}

func (t token) intersects(other token) bool {
	switch {
	case other.isLiteral():
		return t.accepts(other.literal)
	case t.isLiteral():
		return other.accepts(t.literal)
	}
	// Classes differ in ASCII in practice; beyond it, assume that they meet.
	for r := rune(1); r <= utf8.RuneSelf; r++ {
		if t.accepts(r) && other.accepts(r) {
			return true
		}
	}
	return !isASCII(t.class + other.class)
}

func (t token) covers(other token) bool {
	if other.isLiteral() {
		return t.accepts(other.literal)
	}
	return !other.star && (t.class == "?" || t.class == other.class)
}

func isASCII(s string) bool { return utf8.RuneCountInString(s) == len(s) }

func never[T any](T) bool { return false }

// align reports whether a and b can be walked to their ends together. An
// element that stretches (a star) takes up any number of the other side's;
// all others are paired off by fit.
func align[T any](a, b []T, stretchesA, stretchesB func(T) bool, fit func(T, T) bool) bool {
	// reached[j] says whether a[:i] and b[:j] align, for the i at hand.
	reached, next := make([]bool, len(b)+1), make([]bool, len(b)+1)
	reached[0] = true
	for i := 0; ; i++ {
		starA := i < len(a) && stretchesA(a[i])
		alive := false
		for j := range reached {
			if !reached[j] {
				continue
			}
			alive = true
			starB := j < len(b) && stretchesB(b[j])
			switch {
			case starA || starB:
				next[j] = true
				if j < len(b) {
					reached[j+1] = true
				}
			case i < len(a) && j < len(b) && fit(a[i], b[j]):
				next[j+1] = true
			}
		}
		if i == len(a) || !alive {
			return reached[len(b)]
		}
		reached, next = next, reached
		clear(next)
	}
}
