package gate

import (
	"slices"
	"strings"
	"testing"
)

func TestAScriptIsFoundInTheFolderThatTheShellIsIn(t *testing.T) {
	for command, want := range map[string]string{
		"(cd web && ./lint.sh) && ./check.sh":         "web/lint.sh check.sh",
		"cd a; (cd b; (cd c; ./x); ./y); ./z":         "a/b/c/x a/b/y a/z",
		"root=$(cd web && pwd); ./check.sh":           "check.sh",
		"{ cd web; ./lint.sh; } | cat; ./check.sh":    "web/lint.sh check.sh",
		"cd web && ./serve.sh & ./check.sh":           "web/serve.sh check.sh",
		"{ cd web; ./list.sh; } | ./count.sh":         "web/list.sh count.sh",
		"cd -P web && ./lint.sh":                      "web/lint.sh",
		"{ cd web; } && ./lint.sh":                    "web/lint.sh",
		"cd web && ./lint.sh && cd - && ./check.sh":   "web/lint.sh check.sh",
		"./check.sh; cd /opt/tools && ./elsewhere.sh": "check.sh",
	} {
		if got := strings.Join(ScriptsOf([]string{command}).Strings(), " "); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestScriptsAreWhatACommandStarts(t *testing.T) {
	for command, want := range map[string][]string{
		"./scripts/check.sh docs/a.md":                       {"scripts/check.sh"},
		`X=1 bash -eu "ci/my check.sh" | python3 'tally.py'`: {"ci/my check.sh", "tally.py"},
		"cd web && env CI=1 node lint.js":                    {"web/lint.js"},
		`test -z "$(tools/list)"; /bin/sh ok.sh`:             {"tools/list", "ok.sh"},
		"diff docs/en.md docs/de.md; sh -n run.sh":           {},
		`python -m pytest tests/; /usr/bin/true; ../x; $T/x`: {},
		"if then (": {},
	} {
		if got := ScriptsOf([]string{command}).Strings(); !slices.Equal(got, want) {
			t.Errorf("%s starts %q, want %q", command, got, want)
		}
	}
}
