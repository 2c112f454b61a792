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
	prefix   string    // every path that it matches starts with this
	affixes  []affixes // of each segment
	hasClass bool
	// underFile is "/name/" if the glob stands for what is under a name that looks like a file's.
	underFile string
}

// segment is the pattern for one name of a path. An empty one is **.
type segment []token

// affixes are what every name that a segment matches starts and ends with.
type affixes struct {
	prefix, suffix    string
	literal, anyDepth bool
}

// token is * or the pattern for one character.
type token struct {
	star    bool
	literal rune // when class is nil
	class   *class
}

// class is ? or [...].
type class struct {
	text string
	// low has a bit for each character up to the first beyond ASCII, set if the class accepts it.
	low [3]uint64
}

var anyCharacter = newClass("?")

func newClass(text string) *class {
	c := &class{text: text}
	for r := rune(1); r <= utf8.RuneSelf; r++ {
		if r != '/' && doublestar.MatchUnvalidated(text, string(r)) {
			c.low[r/64] |= 1 << (r % 64)
		}
	}
	return c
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
	g := glob{segments: append(literalSegments(folder), nil, segment{{star: true}})}
	g.findAffixes()
	return g
}

func literalSegments(path string) []segment {
	var segments []segment
	for name := range strings.SplitSeq(path, "/") {
		literal := make(segment, 0, len(name))
		for _, r := range name {
			literal = append(literal, token{literal: r})
		}
		segments = append(segments, literal)
	}
	return segments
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
			next = token{class: anyCharacter}
		case '[':
			size = classLength(name)
			next = token{class: newClass(name[:size])}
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
	var start []string
	for i, s := range g.segments {
		a := s.affixes()
		g.affixes = append(g.affixes, a)
		if i == len(start) && (i == 0 || g.affixes[i-1].literal) {
			start = append(start, a.prefix)
		}
		g.hasClass = g.hasClass || slices.ContainsFunc(s, func(t token) bool { return t.class != nil })
	}
	g.prefix = strings.Join(start, "/")
}

func (s segment) affixes() affixes {
	a := affixes{literal: s.isLiteral(), anyDepth: s.isAnyDepth()}
	var run []rune // the literal characters since the last wildcard
	for i, t := range s {
		if t.isLiteral() {
			run = append(run, t.literal)
			continue
		}
		if len(run) == i {
			a.prefix = string(run)
		}
		run = nil
	}
	if a.suffix = string(run); a.literal {
		a.prefix = a.suffix
	}
	return a
}

func (a *affixes) agree(b *affixes) bool {
	if a.literal && b.literal {
		return a.prefix == b.prefix
	}
	p, s := min(len(a.prefix), len(b.prefix)), min(len(a.suffix), len(b.suffix))
	return (p == 0 || a.prefix[:p] == b.prefix[:p]) && (s == 0 || a.suffix[len(a.suffix)-s:] == b.suffix[len(b.suffix)-s:])
}

func (g glob) matches(path string) bool {
	// doublestar lets a class such as [!a] match a slash, which no comparison here allows for.
	return strings.HasPrefix(path, g.prefix) && doublestar.MatchUnvalidated(g.text, path) &&
		(!g.hasClass || align(g.segments, literalSegments(path), segment.isAnyDepth, never, segment.covers))
}

// mayIntersect is a quick test that rules out most pairs. Counted from either
// end of a path, the names up to the first ** stand at known places.
func (g *glob) mayIntersect(other *glob) bool {
	a, b := g.affixes, other.affixes
	for i, j := len(a)-1, len(b)-1; i >= 0 && j >= 0 && !a[i].anyDepth && !b[j].anyDepth; i, j = i-1, j-1 {
		if !a[i].agree(&b[j]) {
			return false
		}
	}
	for i := 0; i < len(a) && i < len(b) && !a[i].anyDepth && !b[i].anyDepth; i++ {
		if !a[i].agree(&b[i]) {
			return false
		}
	}
	return true
}

// intersects reports whether some path can match both globs. It errs towards yes.
func (g glob) intersects(other glob) bool {
	return g.mayIntersect(&other) && align(g.segments, other.segments, segment.isAnyDepth, segment.isAnyDepth, segment.intersects)
}

// covers reports whether g matches every path that other does. It errs towards no.
func (g glob) covers(other glob) bool {
	return g.mayCover(&other) && align(g.segments, other.segments, segment.isAnyDepth, never, segment.covers)
}

func (g *glob) mayCover(other *glob) bool {
	return strings.HasPrefix(other.prefix, g.prefix) &&
		strings.HasSuffix(other.affixes[len(other.affixes)-1].suffix, g.affixes[len(g.affixes)-1].suffix)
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
func (t token) isLiteral() bool { return !t.star && t.class == nil }

func (t token) accepts(r rune) bool {
	if t.isLiteral() {
		return t.literal == r
	}
	return doublestar.MatchUnvalidated(t.class.text, string(r))
}

func (t token) intersects(other token) bool {
	switch {
	case other.isLiteral():
		return t.accepts(other.literal)
	case t.isLiteral():
		return other.accepts(t.literal)
	}
	// Classes differ in ASCII in practice; beyond it, assume that they meet.
	a, b := t.class, other.class
	return a.low[0]&b.low[0]|a.low[1]&b.low[1]|a.low[2]&b.low[2] != 0 || !isASCII(a.text) || !isASCII(b.text)
}

func (t token) covers(other token) bool {
	if other.isLiteral() {
		return t.accepts(other.literal)
	}
	return !other.star && t.class != nil && (t.class == anyCharacter || t.class.text == other.class.text)
}

func isASCII(s string) bool { return utf8.RuneCountInString(s) == len(s) }

func never[T any](T) bool { return false }

// align reports whether a and b can be walked to their ends together. An
// element that stretches (a star) takes up any number of the other side's;
// all others are paired off by fit.
func align[T any](a, b []T, stretchesA, stretchesB func(T) bool, fit func(T, T) bool) bool {
	// reached[j] says whether a[:i] and b[:j] align, for the i at hand.
	rows := append(make([]bool, 0, 64), make([]bool, 2*(len(b)+1))...) // short rows stay on the stack
	reached, next := rows[:len(b)+1], rows[len(b)+1:]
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
