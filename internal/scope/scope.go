// Package scope decides which files a lane may write, and, from the patterns
// alone, which lanes could write the same file.
package scope

import (
	"slices"
	"strings"

	"github.com/bits-and-blooms/bitset"
)

// Scope is a set of files: those in In, less those in Out. Where both match a
// file, Out wins unless the In pattern is strictly the narrower one.
type Scope struct {
	In  Patterns `json:"in,omitempty"`
	Out Patterns `json:"out,omitempty"`
}

// region is one glob of In, with the globs of Out that are carved out of it.
type region struct {
	glob
	holes []glob
	owner int
}

func (s Scope) regions() []region {
	var regions []region
	for _, in := range s.In {
		for _, g := range in.globs {
			r := region{glob: g}
			for _, out := range s.Out {
				if !in.narrower(g, out) {
					r.holes = append(r.holes, out.globs...)
				}
			}
			regions = append(regions, r)
		}
	}
	return regions
}

// narrower reports whether g, a part of p, lies in out while p leaves some of out free.
func (p Pattern) narrower(g glob, out Pattern) bool {
	return slices.ContainsFunc(out.globs, func(o glob) bool { return o.covers(g) && !p.covers(o) })
}

func (p Pattern) covers(g glob) bool {
	return slices.ContainsFunc(p.globs, func(own glob) bool { return own.covers(g) })
}

func (r *region) excludes(g glob) bool {
	return slices.ContainsFunc(r.holes, func(hole glob) bool { return hole.covers(g) })
}

func (r *region) meets(other *region) bool {
	return r.plausibleFor(&other.glob) && other.plausibleFor(&r.glob) &&
		r.intersects(other.glob) && !r.excludes(other.glob) && !other.excludes(r.glob)
}

// plausibleFor keeps README.md from meeting **/*.go by way of README.md/x.go: a
// name that looks like a file counts as a folder only if other spells it as one.
func (g *glob) plausibleFor(other *glob) bool {
	return g.underFile == "" || strings.Contains("/"+other.text, "/"+g.underFile+"/")
}

func (r *region) contains(path string) bool {
	return r.matches(path) && !slices.ContainsFunc(r.holes, func(hole glob) bool { return hole.matches(path) })
}

// Outside gives those of the paths that are not in the scope.
func (s Scope) Outside(paths []string) []string {
	regions := s.regions()
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.ContainsFunc(regions, func(r region) bool { return r.contains(path) })
	})
}

// Overlaps gives, for each scope, the others with which it can share a file.
// In doubt it finds an overlap.
func Overlaps(scopes []Scope) []*bitset.BitSet {
	overlaps := make([]*bitset.BitSet, len(scopes))
	var regions []region
	for i, s := range scopes {
		overlaps[i] = bitset.New(uint(len(scopes)))
		for _, r := range s.regions() {
			r.owner = i
			regions = append(regions, r)
		}
	}
	// Two globs can meet only if one's literal prefix starts the other's. In
	// sorted order those stand together, so unrelated folders are never compared.
	slices.SortFunc(regions, func(a, b region) int { return strings.Compare(a.prefix, b.prefix) })
	for i := range regions {
		a := &regions[i]
		for j := i + 1; j < len(regions) && strings.HasPrefix(regions[j].prefix, a.prefix); j++ {
			b := &regions[j]
			if a.owner != b.owner && !overlaps[a.owner].Test(uint(b.owner)) && a.meets(b) {
				overlaps[a.owner].Set(uint(b.owner))
				overlaps[b.owner].Set(uint(a.owner))
			}
		}
	}
	return overlaps
}
