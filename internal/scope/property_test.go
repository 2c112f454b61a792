package scope

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// universe has every path of up to three of a few names. Only the last may look like a file's.
var universe = func() []string {
	folders := []string{"a", "b", "ab", "文", "[a]"}
	var paths []string
	parents := []string{""}
	for range 3 {
		var deeper []string
		for _, parent := range parents {
			paths = append(paths, parent+"a.go", parent+"ba")
			for _, name := range folders {
				paths, deeper = append(paths, parent+name), append(deeper, parent+name+"/")
			}
		}
		parents = deeper
	}
	return paths
}()

func patternOf(pieces ...string) *rapid.Generator[Pattern] {
	return rapid.Custom(func(t *rapid.T) Pattern {
		p, err := Parse(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 5).Draw(t, "pieces"), ""))
		if err != nil {
			t.Skip()
		}
		return p
	})
}

var (
	pieces     = []string{"a", "/", "*", "**/", "b", "/**", "?", "a/", "文", ".go", "[a]", "[!a]", "[a-b]", "{a,b/}", "{,*}"}
	anyPattern = patternOf(pieces...)
	anyScope   = rapid.Custom(func(t *rapid.T) Scope {
		return Scope{In: rapid.SliceOfN(anyPattern, 1, 2).Draw(t, "in"), Out: rapid.SliceOfN(anyPattern, 0, 2).Draw(t, "out")}
	})
)

func TestScopesThatShareAPathOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scopes := rapid.SliceOfN(anyScope, 2, 3).Draw(t, "scopes")
		overlaps := overlapsWithin(scopes, rapid.SampledFrom([]effort{maxEffort, maxEffort, 0, 50}).Draw(t, "effort"))
		for i, a := range scopes {
			outside := a.Outside(universe)
			inside := slices.DeleteFunc(slices.Clone(universe), func(path string) bool { return slices.Contains(outside, path) })
			for j, b := range scopes[:i] {
				if len(b.Outside(inside)) < len(inside) && !(overlaps[i].Test(uint(j)) && overlaps[j].Test(uint(i))) {
					t.Fatalf("%v and %v share a path but do not overlap", a, b)
				}
			}
		}
	})
}

func TestCoversIsSound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wide, narrow := anyPattern.Draw(t, "wide"), anyPattern.Draw(t, "narrow")
		for _, w := range slices.Concat(wide.alternatives...) {
			for _, n := range slices.Concat(narrow.alternatives...) {
				if !w.covers(n) {
					continue
				}
				if i := slices.IndexFunc(universe, func(path string) bool { return n.matches(path) && !w.matches(path) }); i >= 0 {
					t.Fatalf("%s covers %s, but not its path %s", w.text, n.text, universe[i])
				}
			}
		}
	})
}

func TestPatternSurvivesAsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := patternOf(append([]string{"./", ".", "~", "!", ":", "{/a,b}", "{.,a}", `\[`, "[", "]", "{", "}", ","}, pieces...)...).Draw(t, "pattern")
		data, _ := p.MarshalText()
		var back Pattern
		if err := back.UnmarshalText(data); err != nil || back.String() != p.String() {
			t.Fatalf("%s came back as %q: %v", p, back, err)
		}
		for _, path := range universe {
			if p.Matches(path) != back.Matches(path) {
				t.Fatalf("%s came back with another answer for %s", p, path)
			}
		}
	})
}
