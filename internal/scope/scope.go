// Package scope decides which files a lane may write, and, from the patterns
// alone, which lanes could write the same file.
package scope

import "slices"

// Scope is a set of files: those in In, less those in Out. Where both match a
// file, Out wins unless the In pattern is strictly the narrower one. Each
// alternative of a pattern with braces counts as a pattern of its own.
type Scope struct {
	In  Patterns `json:"in,omitempty"`
	Out Patterns `json:"out,omitempty"`
}

// region is one glob of In, with what Out may carve out of it.
type region struct {
	glob
	in    alternative // the one that the glob is a part of
	out   []alternative
	owner int
}

func (s Scope) regions(owner int) []region {
	var regions []region
	out := s.Out.alternatives()
	for _, in := range s.In.alternatives() {
		for _, g := range in {
			regions = append(regions, region{glob: g, in: in, out: out, owner: owner})
		}
	}
	return regions
}

// narrower reports whether the region lies in out while its pattern leaves some of out free.
func (r *region) narrower(out alternative) bool {
	return slices.ContainsFunc(out, func(o glob) bool { return o.covers(r.glob) && !r.in.covers(o) })
}

func (r *region) contains(file string) bool {
	return r.matches(file) && !slices.ContainsFunc(r.out, func(out alternative) bool { return out.matches(file) && !r.narrower(out) })
}

// Outside gives those of the paths that are not in the scope.
func (s Scope) Outside(paths []string) []string {
	regions := s.regions(0)
	return slices.DeleteFunc(slices.Clone(paths), func(file string) bool {
		return slices.ContainsFunc(regions, func(r region) bool { return r.contains(file) })
	})
}
