package view

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestATableWrapsItsLongestCellsToo(t *testing.T) {
	var got strings.Builder
	To(&got).Within(40).Table([][]string{
		{"LANE", "MAY WRITE", "NEEDS"},
		{"a", "internal/first/**, internal/second/**, internal/third/**", "b"},
		{"b", strings.Repeat("界", 25), "-"},
	})
	want := "LANE  MAY WRITE\n" +
		"a     internal/first/**,\n      internal/second/**,\n      internal/third/**\n  needs: b\n" +
		"b     " + strings.Repeat("界", 17) + "\n      " + strings.Repeat("界", 8) + "\n"
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestATableFitsItsWidthAndLosesNothing(t *testing.T) {
	for width, want := range map[int]string{
		0:  "LANE  ROLE                CHECK\na     delegated-executor  go vet ./... && go test ./...\nb     reviewer            -\n",
		50: "LANE  ROLE                CHECK\na     delegated-executor  go vet ./... && go test\n                          ./...\nb     reviewer            -\n",
		40: "LANE  ROLE\na     delegated-executor\n  check: go vet ./... && go test ./...\nb     reviewer\n",
	} {
		var got strings.Builder
		To(&got).Within(width).Table([][]string{{"LANE", "ROLE", "CHECK"}, {"a", "delegated-executor", "go vet ./... && go test ./..."}, {"b", "reviewer", "-"}})
		if diff := cmp.Diff(want, got.String()); diff != "" {
			t.Errorf("within %d (-want +got):\n%s", width, diff)
		}
	}
}

func TestProseBreaksBetweenWords(t *testing.T) {
	const address = "http://127.0.0.1:1234/a-long-address/that-has-to-stay-whole"
	for said, want := range map[string]string{
		"Note: the lanes start from HEAD and leave out your changes.": "Note: the lanes start from\n  HEAD and leave out your\n  changes.\n",
		"Follow it with `lanes wait some-run`.":                       "Follow it with\n  `lanes wait some-run`.\n",
		"  | an agent says this much, Result: verified":               "  | an agent says this much,\n  | Result: verified\n",
		"Open " + address + " now":                                    "Open\n  " + address + "\n  now\n",
		"two  spaces\n\nstay":                                         "two  spaces\n\nstay\n",
		"escapes count as spelled \x1b[m":                             "escapes count as spelled\n  \\x1b[m\n",
	} {
		var got strings.Builder
		To(&got).Within(30).Say("%s", said)
		if diff := cmp.Diff(want, got.String()); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}
