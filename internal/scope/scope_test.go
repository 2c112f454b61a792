package scope

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// scopeOf reads "in in - out out".
func scopeOf(t testing.TB, written string) Scope {
	in, out, _ := strings.Cut(written, " - ")
	return Scope{In: parse(t, strings.Fields(in)...), Out: parse(t, strings.Fields(out)...)}
}

func TestNarrowerPatternWins(t *testing.T) {
	for name, tt := range map[string]struct{ scope, in, out string }{
		"everything does not cancel a file":   {"src/a.py - **/*", "src/a.py", "src/b.py"},
		"everything does not cancel a folder": {"src - **", "src/a/b.py", "lib/a.py"},
		"a file inside an excluded folder":    {"src/gen/keep.go src - src/gen", "src/gen/keep.go src/a.go", "src/gen/x.go"},
		"a pattern that crosses carves":       {"src/** - **/*_test.go", "src/a.go", "src/a_test.go src/x/b_test.go"},
		"a subfolder carves":                  {"src - src/gen/", "src/a.go src/generic.go", "src/gen/a.go"},
		"a tie goes to out":                   {"src/** a.go - src a.go", "", "src/x a.go"},
		"braces in out are a list":            {"src/** - {**/*,src/gen/**}", "src/a.go", "src/gen/a.go"},
		"braces in in are a list":             {"{src/**,src/a.go} - src/**", "src/a.go", "src/b.go"},
		"a folder with brackets":              {"app/[id]/page.tsx - app/[id]", "app/[id]/page.tsx", "app/[id]/x.tsx"},
		"no pattern holds no file":            {"", "", "a"},
	} {
		t.Run(name, func(t *testing.T) {
			got, want := scopeOf(t, tt.scope).Outside(strings.Fields(tt.in+" "+tt.out)), strings.Fields(tt.out)
			if !slices.Equal(got, want) {
				t.Errorf("outside = %q, want %q", got, want)
			}
		})
	}
}

func TestOverlaps(t *testing.T) {
	for _, tt := range []struct {
		a, b string
		want bool
	}{
		{"a.go", "./a.go", true},
		{"src", "src/x/a.go", true},
		{"src/**", "**/*.go", true},
		{"src/a*", "src/*b", true},
		{"**/a/**", "**/b/**", true},
		{"{a,b}/x", "{b,c}/x", true},
		{"[a-m]*", "[k-z]*", true},
		{"[文档]", "[档案]", true},
		{"next.js", "next.js/lib/**", true},
		{"conf.d", "**/*.conf", true},
		{"src/a.py - **/*", "src", true},
		{"src - src/gen/a.go", "src/gen", true},
		{"a.go", "b.go", false},
		{"src", "src2", false},
		{"src/*", "src/x/*", false},
		{"**/*.go", "**/*.md", false},
		{"*/a/*.go", "*/b/*.go", false},
		{"[a-m]*", "[n-z]*", false},
		{"README.md", "**/*.go", false},
		{"src - src/gen", "src/gen/**", false},
		{"src/** - **/*_test.go", "**/*_test.go", false},
		{"**", "", false},
	} {
		got := Overlaps([]Scope{scopeOf(t, tt.a), scopeOf(t, tt.b)})
		if got[0].Test(1) != tt.want || got[1].Test(0) != tt.want || got[0].Test(0) {
			t.Errorf("%q and %q: overlaps = %v, want %v", tt.a, tt.b, got, tt.want)
		}
	}
}

func TestOverlapsGoByPrefixOnceEffortRunsOut(t *testing.T) {
	scopes := []Scope{scopeOf(t, "a/*.go a/*.c"), scopeOf(t, "a/*.md"), scopeOf(t, "b/*.go"), scopeOf(t, "b/*.md")}
	if got, want := fmt.Sprint(overlapsWithin(scopes, 0)), "[{1} {0} {3} {2}]"; got != want {
		t.Errorf("overlaps = %s, want %s", got, want)
	}
}

// numbered gives 1,000 scopes, with each # of the patterns replaced by a number of its own.
func numbered(t testing.TB, in, out string, each int) []Scope {
	scopes := make([]Scope, 1000)
	for i := range scopes {
		for n := i * each; n < (i+1)*each; n++ {
			s := scopeOf(t, strings.ReplaceAll(in+" - "+out, "#", fmt.Sprint(n)))
			scopes[i].In, scopes[i].Out = append(scopes[i].In, s.In...), append(scopes[i].Out, s.Out...)
		}
	}
	return scopes
}

func TestOverlapsStayExactForTheLargestPlan(t *testing.T) {
	for i, others := range Overlaps(numbered(t, "*/pkg#/*.go", "", 5)) {
		if others.Any() {
			t.Fatalf("scope %d overlaps %d others, want none", i, others.Count())
		}
	}
}

func BenchmarkOverlaps(b *testing.B) {
	for _, tt := range []struct {
		name, in, out string
		each          int
	}{
		{"folders", "src/pkg#/**", "", 5},
		{"extensions", "**/*.x#", "", 5},
		{"files anywhere", "**/file#.go", "", 5},
		{"folders under any", "*/pkg#/*.go", "", 5},
		{"all overlap", "**/pkg#/**", "**/*_test.go", 5},
		{"nasty stars", strings.Repeat("*a", 500) + "*/#/**/x/*/*", "", 1},
		{"nasty depth", "*/" + strings.Repeat("?/", 490) + "[x]#[y]", "", 1},
		{"nasty classes", strings.Repeat("[a-z]", 190) + "?#?", "", 1},
		{"nasty braces", "?{a,b}{c,d}{e,f}{g,h}#?", "", 5},
		{"nasty holes", "*#*", "?#*", 60},
	} {
		b.Run(tt.name, func(b *testing.B) {
			scopes := numbered(b, tt.in, tt.out, tt.each)
			for b.Loop() {
				Overlaps(scopes)
			}
		})
	}
}
