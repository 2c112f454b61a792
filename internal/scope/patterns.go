package scope

import "slices"

// Patterns is a union of patterns.
type Patterns []Pattern

// Matches reports whether any of the patterns matches file.
func (ps Patterns) Matches(file string) bool {
	return slices.ContainsFunc(ps, func(p Pattern) bool { return p.Matches(file) })
}

// Name reports whether one of the patterns is that very file, and not a wildcard or a folder that holds it.
func (ps Patterns) Name(file string) bool {
	return slices.ContainsFunc(slices.Concat(ps.alternatives()...), func(g glob) bool {
		return !slices.ContainsFunc(g.segments, func(s segment) bool { return !s.isLiteral() }) && g.matches(file)
	})
}

// MayMatchUnder reports whether any path below the folder can be in one of the patterns.
func (ps Patterns) MayMatchUnder(folder string) bool {
	return slices.ContainsFunc(ps, func(p Pattern) bool { return p.MayMatchUnder(folder) })
}

// MatchesAllUnder reports whether one of the patterns matches every path below the folder.
func (ps Patterns) MatchesAllUnder(folder string) bool {
	under := literalFolder(folder)
	return slices.ContainsFunc(ps.alternatives(), func(a alternative) bool { return a.covers(under) })
}

func (ps Patterns) alternatives() []alternative {
	var all []alternative
	for _, p := range ps {
		all = append(all, p.alternatives...)
	}
	return all
}

// Strings gives the text of each pattern.
func (ps Patterns) Strings() []string {
	texts := make([]string, len(ps))
	for i, p := range ps {
		texts[i] = p.text
	}
	return texts
}

// Cover reports whether the patterns match every file that others can. In doubt it says no.
func (ps Patterns) Cover(others Patterns) bool {
	own := ps.alternatives()
	for _, other := range others.alternatives() {
		for _, g := range other {
			// A name that looks like a file is not taken for a folder here.
			if g.underFile == "" && !slices.ContainsFunc(own, func(a alternative) bool { return a.covers(g) }) {
				return false
			}
		}
	}
	return true
}
