package view

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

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
