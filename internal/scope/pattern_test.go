package scope

import (
	"strings"
	"testing"
)

func parse(t interface{ Fatalf(string, ...any) }, written ...string) Patterns {
	var patterns Patterns
	for _, w := range written {
		p, err := Parse(w)
		if err != nil {
			t.Fatalf("Parse(%q): %v", w, err)
		}
		patterns = append(patterns, p)
	}
	return patterns
}

func TestParse(t *testing.T) {
	for _, tt := range []struct{ written, text, in, out string }{
		{"src", "src", "src src/a src/a/b.go", "srcs lib/src/a"},
		{"./src/", "src/**", "src/a src/a/b.go", "src srcs/a"},
		{"src/**", "src/**", "src/a src/.hidden src/a/b.go", "src"},
		{"src//./a.go", "src/a.go", "src/a.go", "src/b.go"},
		{".", "**", "a .env a/b/c", ""},
		{"*.go", "*.go", "a.go", "src/a.go"},
		{"**/*.go", "**/*.go", "a.go src/x/a.go", "a.gox"},
		{"src/*", "src/*", "src/a", "src/a/b"},
		{"{src,lib/{a,b}}/*.{c,h}", "{src,lib/{a,b}}/*.{c,h}", "src/x.c lib/b/x.h", "lib/x.c src/x.o"},
		{"{docs,README.md}", "{docs,README.md}", "docs/a/b README.md", "doc"},
		{"a{,_test}.go", "a{,_test}.go", "a.go a_test.go", "b.go"},
		{"app/[id]/page.tsx", "app/[id]/page.tsx", "app/[id]/page.tsx app/i/page.tsx", "app/id/page.tsx"},
		{"app/[[...slug]]", "app/[[...slug]]", "app/[[...slug]]/page.tsx", "app/slug/page.tsx"},
		{`app/\[id\]`, `app/\[id\]`, "app/[id]/x", "app/i/x"},
		{"a[!x]b", "a[!x]b", "ayb", "axb a/b"},
		{"./!notes", `\!notes`, "!notes", "notes"},
		{"文档/指南?.md", "文档/指南?.md", "文档/指南一.md", "文档/指南.md"},
		{".github", ".github", ".github/workflows/ci.yml", ".git"},
	} {
		t.Run(tt.written, func(t *testing.T) {
			p := parse(t, tt.written)[0]
			if p.String() != tt.text {
				t.Errorf("text = %q, want %q", p, tt.text)
			}
			for want, files := range map[bool]string{true: tt.in, false: tt.out} {
				for file := range strings.FieldsSeq(files) {
					if p.Matches(file) != want {
						t.Errorf("Matches(%q) = %v", file, !want)
					}
				}
			}
		})
	}
}

func TestParseRefuses(t *testing.T) {
	for name, tt := range map[string]struct{ written, want string }{
		"empty":                {"", `write "**"`},
		"empty alternative":    {"{src,}", "has an empty alternative"},
		"too long":             {strings.Repeat("a", 1025), "limit of 1024 bytes"},
		"too long once tidy":   {strings.Repeat("a", 1023) + "/", "limit of 1024 bytes"},
		"negation":             {"!src", "list it under files_out_of_scope"},
		"backslash":            {`src\main.go`, "separate folders with /"},
		"backslash and star":   {`src\*.go`, "separate folders with /"},
		"open class":           {"src/[a", "close each [ and {"},
		"open brace":           {"src/{a,b", "close each [ and {"},
		"slash in a class":     {"a[b/c]d", "has a / between [ and ]"},
		"absolute":             {"/etc/hosts", "outside the repository"},
		"home":                 {"~/notes", "outside the repository"},
		"home once tidy":       {"./~/notes", "outside the repository"},
		"parent":               {"src/../../x", "outside the repository"},
		"parent inside braces": {"{src,..}/x", "outside the repository"},
		"drive":                {"C:/src", "outside the repository"},
		"git's folder":         {"sub/.git/config", "git's own folder"},
		"many alternatives":    {strings.Repeat("{a,b}", 200), "limit of 256 alternatives"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := Parse(tt.written); err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("error = %v, want one with %q", err, tt.want)
			}
		})
	}
}

func TestUnderFolder(t *testing.T) {
	for _, tt := range []struct {
		pattern, folder string
		some, all       bool
	}{
		{"node_modules", "node_modules", true, true},
		{"**/target", "a/b/target", true, true},
		{"build/", "build/[x]", true, true},
		{"**/*.o", "build", true, false},
		{"web/dist", "web", true, false},
		{"web/dist", "webs", false, false},
		{"*.env", "config", false, false},
	} {
		ps := parse(t, tt.pattern)
		if some, all := ps.MayMatchUnder(tt.folder), ps.MatchesAllUnder(tt.folder); some != tt.some || all != tt.all {
			t.Errorf("%s under %s: some, all = %v, %v, want %v, %v", tt.pattern, tt.folder, some, all, tt.some, tt.all)
		}
	}
}
