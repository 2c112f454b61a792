package scope

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Limits on one pattern. They bound the work of comparing two.
const (
	maxLength       = 1024
	maxAlternatives = 256
)

// Pattern is a doublestar glob from the repository root. One that ends in a
// plain name or a slash also stands for everything under that folder.
type Pattern struct {
	text         string
	alternatives []alternative
	size         int
}

// alternative is one choice of a pattern's braces, as the union of globs that it stands for.
type alternative []glob

// Parse reads a pattern as a person writes it.
func Parse(written string) (Pattern, error) {
	switch {
	case written == "":
		return Pattern{}, errors.New(`the pattern is empty; write "**" for the whole repository`)
	case len(written) > maxLength:
		return Pattern{}, fmt.Errorf("the pattern is longer than the limit of %d bytes", maxLength)
	case strings.HasPrefix(written, "!"):
		return Pattern{}, fmt.Errorf("%q: patterns have no negation; drop the ! and list it under files_out_of_scope", written)
	case hasWindowsSeparator(written):
		return Pattern{}, fmt.Errorf(`"%s": separate folders with / and not \`, written)
	case !doublestar.ValidatePattern(written):
		return Pattern{}, fmt.Errorf(`%q is not a valid glob; close each [ and {, or write \[ and \{ for the characters themselves`, written)
	}
	choices, err := expandBraces(written)
	if err != nil {
		return Pattern{}, fmt.Errorf("%q %w", written, err)
	}
	for _, choice := range choices {
		segments := strings.Split(choice, "/")
		switch {
		case choice == "":
			return Pattern{}, fmt.Errorf(`%q has an empty alternative; remove it, or write "**" for the whole repository`, written)
		case strings.HasPrefix(choice, "/") || segments[0] == "~" || slices.Contains(segments, "..") || hasDriveLetter(choice):
			return Pattern{}, fmt.Errorf("%q is outside the repository; write it from the repository root, with no leading / and no .. in it", written)
		case slices.Contains(segments, ".git"):
			return Pattern{}, fmt.Errorf("%q is in git's own folder, which is no part of a commit; remove it", written)
		case slices.ContainsFunc(segments, func(name string) bool { return !doublestar.ValidatePattern(name) }):
			return Pattern{}, fmt.Errorf("%q has a / between [ and ], which match one character of a name; remove it", written)
		}
	}
	// Only the tidy spelling is stored, so that is the one to give the meaning.
	if text := tidy(written); text != written {
		return Parse(text)
	}
	pattern := Pattern{text: written}
	for _, choice := range choices {
		choice = tidy(choice)
		globs := globsFor(choice)
		// Web frameworks name folders like [id], and people paste such paths as they are.
		if literal := escapeBrackets(choice); literal != choice {
			globs = append(globs, globsFor(literal)...)
		}
		pattern.alternatives = append(pattern.alternatives, globs)
		pattern.size += len(choice) + 1
	}
	return pattern, nil
}

func globsFor(text string) alternative {
	g := compile(text)
	if !g.segments[len(g.segments)-1].isLiteral() {
		return alternative{g}
	}
	under := compile(text + "/**")
	if name := path.Base(text); fileName.MatchString(name) {
		under.underFile = "/" + name + "/"
	}
	return alternative{g, under}
}

func (a alternative) matches(file string) bool {
	return slices.ContainsFunc(a, func(g glob) bool { return g.matches(file) })
}

func (a alternative) covers(g glob) bool {
	return slices.ContainsFunc(a, func(own glob) bool { return own.covers(g) })
}

// fileName matches main.go, but not .github, v1.2 or conf.d.
var fileName = regexp.MustCompile(`.\.([a-ce-zA-Z]|[a-zA-Z][a-zA-Z0-9]+)$`)

// tidy gives the one spelling of a pattern: "./src//" is "src/**", and "." is "**".
func tidy(pattern string) string {
	isFolder := strings.HasSuffix(pattern, "/")
	segments := slices.DeleteFunc(strings.Split(pattern, "/"), func(s string) bool { return s == "" || s == "." })
	if len(segments) == 0 || isFolder && segments[len(segments)-1] != "**" {
		segments = append(segments, "**")
	}
	if strings.HasPrefix(segments[0], "!") {
		segments[0] = `\` + segments[0]
	}
	return strings.Join(segments, "/")
}

func hasDriveLetter(pattern string) bool { return len(pattern) > 2 && pattern[1:3] == ":/" }

// hasWindowsSeparator finds a backslash that escapes nothing special, or that
// stands before a star as in src\*.go: hardly any file has a star in its name.
func hasWindowsSeparator(pattern string) bool {
	for i := 0; i < len(pattern); i++ {
		if pattern[i] == '\\' {
			if i++; i == len(pattern) || !strings.ContainsRune(`?[]{},!\ `, rune(pattern[i])) {
				return true
			}
		}
	}
	return false
}

func escapeBrackets(pattern string) string {
	if strings.Contains(pattern, `\`) {
		return pattern // its author knows about escapes
	}
	return strings.NewReplacer("[", `\[`, "]", `\]`).Replace(pattern)
}

// expandBraces turns a valid pattern such as "*.{c,h}" into "*.c" and "*.h".
func expandBraces(pattern string) ([]string, error) {
	var done []string
	for pending := []string{pattern}; len(pending) > 0; pending = pending[1:] {
		cuts := firstBraces(pending[0])
		if cuts == nil {
			done = append(done, pending[0])
			continue
		}
		before, after := pending[0][:cuts[0]], pending[0][cuts[len(cuts)-1]+1:]
		for i := range len(cuts) - 1 {
			pending = append(pending, before+pending[0][cuts[i]+1:cuts[i+1]]+after)
		}
		if len(done)+len(pending)-1 > maxAlternatives {
			return nil, fmt.Errorf("has more than the limit of %d alternatives; use a wildcard", maxAlternatives)
		}
	}
	return done, nil
}

// firstBraces gives the offsets of the first outermost { with its commas and its }.
func firstBraces(pattern string) []int {
	var cuts []int
	depth, inClass := 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			if depth++; depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 0:
			if depth--; depth == 0 {
				return append(cuts, i)
			}
		}
	}
	return nil
}

// Matches reports whether a file, given from the repository root, is in the pattern.
func (p Pattern) Matches(file string) bool {
	return slices.ContainsFunc(p.alternatives, func(a alternative) bool { return a.matches(file) })
}

// MayMatchUnder reports whether any path below the folder can be in the pattern.
func (p Pattern) MayMatchUnder(folder string) bool {
	under := literalFolder(folder)
	return slices.ContainsFunc(p.alternatives, func(a alternative) bool { return slices.ContainsFunc(a, under.intersects) })
}

// Size is the length in bytes of the pattern with its braces expanded.
func (p Pattern) Size() int { return p.size }

func (p Pattern) String() string { return p.text }

// MarshalText stores a pattern as its text.
func (p Pattern) MarshalText() ([]byte, error) { return []byte(p.text), nil }

// UnmarshalText reads what MarshalText stored.
func (p *Pattern) UnmarshalText(data []byte) (err error) {
	*p, err = Parse(string(data))
	return err
}
