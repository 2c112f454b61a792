package testsuite

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lanes/internal/record"
)

// outcomes gives "status" or "status reason" for each lane.
func outcomes(run *record.Run) map[string]string {
	all := map[string]string{}
	for _, lane := range run.Lanes {
		all[lane.ID] = strings.TrimSpace(string(lane.Status) + " " + string(lane.Reason))
	}
	return all
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t testing.TB, whole string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(whole, part) {
			t.Errorf("%q is missing from:\n%s", part, whole)
		}
	}
}

func omits(t testing.TB, whole string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(whole, part) {
			t.Errorf("%q must not be in:\n%.2000s", part, whole)
		}
	}
}

func sorted(items []string) []string { return slices.Sorted(slices.Values(items)) }
