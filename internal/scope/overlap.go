package scope

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bits-and-blooms/bitset"
)

// Meets reports whether two scopes can share a file. In doubt they can.
func (s Scope) Meets(other Scope) bool { return Overlaps([]Scope{s, other})[0].Any() }

// maxEffort is a few seconds of comparing. It is counted in steps and not timed,
// so that a plan has the same overlaps on every machine.
const maxEffort = 1 << 30

// Overlaps gives, for each scope, the others with which it can share a file.
// In doubt it finds an overlap.
func Overlaps(scopes []Scope) []*bitset.BitSet { return overlapsWithin(scopes, maxEffort) }

func overlapsWithin(scopes []Scope, left effort) []*bitset.BitSet {
	overlaps := make([]*bitset.BitSet, len(scopes))
	var regions []region
	for i, s := range scopes {
		overlaps[i] = bitset.New(uint(len(scopes)))
		regions = append(regions, s.regions(i)...)
	}
	regions = withoutImplausible(regions)
	// Two globs can meet only if one's literal prefix starts the other's. In
	// sorted order those stand together, so unrelated folders are never compared.
	order := func(a, b region) int { return cmp.Or(strings.Compare(a.prefix, b.prefix), a.owner-b.owner) }
	slices.SortFunc(regions, order)
	exact := true
	for i := 0; i < len(regions); i++ {
		if exact && left < 0 {
			// From here on the prefixes decide alone, and one region of a scope speaks for all with its prefix.
			regions, i, exact = slices.CompactFunc(regions[i:], func(a, b region) bool { return order(a, b) == 0 }), 0, false
		}
		a := &regions[i]
		known := overlaps[a.owner]
		for j := i + 1; j < len(regions) && strings.HasPrefix(regions[j].prefix, a.prefix); j++ {
			b := &regions[j]
			left--
			if a.owner != b.owner && !known.Test(uint(b.owner)) && (left < 0 || left.meets(a, b)) {
				known.Set(uint(b.owner))
				overlaps[b.owner].Set(uint(a.owner))
			}
		}
	}
	return overlaps
}

// withoutImplausible drops what is under a file's name that no pattern spells as a folder.
func withoutImplausible(regions []region) []region {
	folders := map[string]bool{}
	for _, r := range regions {
		if r.underFile == "" {
			for name := range strings.SplitSeq(path.Dir(r.text), "/") {
				folders[name] = true
			}
		}
	}
	return slices.DeleteFunc(regions, func(r region) bool { return r.underFile != "" && !folders[strings.Trim(r.underFile, "/")] })
}

// effort is the number of steps that are left for comparing regions.
type effort int

func (e *effort) meets(a, b *region) bool {
	*e -= effort(len(a.segments) + len(b.segments))
	if !a.mayIntersect(&b.glob) || !a.plausibleFor(&b.glob) || !b.plausibleFor(&a.glob) {
		return false
	}
	*e -= effort(len(a.text) * len(b.text))
	return a.intersects(b.glob) && !e.excludes(a, &b.glob) && !e.excludes(b, &a.glob)
}

// excludes reports whether all of g is carved out of the region. It errs towards no.
func (e *effort) excludes(r *region, g *glob) bool {
	for _, out := range r.out {
		if *e--; *e < 0 {
			break
		}
		if !slices.ContainsFunc(out, func(o glob) bool { return o.mayCover(g) }) {
			continue
		}
		size := len(out) * len(out[0].text)
		if *e -= effort(size * len(g.text)); out.covers(*g) {
			if *e -= effort(size * len(r.text) * (1 + len(r.in))); !r.narrower(out) {
				return true
			}
		}
	}
	return false
}

// plausibleFor keeps README.md from meeting **/*.go by way of README.md/x.go: a
// name that looks like a file counts as a folder only if other spells it as one.
func (g *glob) plausibleFor(other *glob) bool {
	return g.underFile == "" || strings.HasPrefix(other.text, g.underFile[1:]) || strings.Contains(other.text, g.underFile)
}
