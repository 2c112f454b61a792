package scope

import "slices"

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
