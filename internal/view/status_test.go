package view

import (
	"fmt"
	"strings"
	"testing"

	"lanes/internal/record"
)

func ended(run *record.Run) string {
	var got strings.Builder
	To(&got).Run(run)
	return got.String()
}

func TestOfManyLanesThoseThatNeverStartedShareALine(t *testing.T) {
	cancelled := record.Outcome{Status: record.LaneCancelled}
	run := &record.Run{ID: "r", Status: record.RunCancelled, Lanes: []record.Lane{
		{ID: "good", Work: record.Work{Launch: 1}, Outcome: record.Outcome{Status: record.LaneSuccess}},
		{ID: "stopped", Work: record.Work{Launch: 1, FileCount: 2}, Outcome: cancelled},
		{ID: "after", Outcome: record.Outcome{Status: record.LaneSkipped, Detail: "needs stopped"}},
	}}
	for i := range 197 {
		run.Lanes = append(run.Lanes, record.Lane{ID: fmt.Sprint("l", i), Outcome: cancelled})
	}
	const want = `Run r: cancelled, 1 of 200 lanes succeeded
LANE       STATUS     FILES  DETAIL
stopped    cancelled  2
after      skipped    0      needs stopped
197 lanes  cancelled  0      l0, l1, l2 and 194 more

`
	if got := ended(run); !strings.HasPrefix(got, want) {
		t.Errorf("got:\n%s", got)
	}
}

func TestTheEndingTellsAnyCost(t *testing.T) {
	for want, usd := range map[string]*float64{"Cost: $1.50 for 9": new(1.5), "Cost: <$0.01 for 9": new(0.002), "Cost: 9": nil} {
		got := ended(&record.Run{Usage: record.Usage{InputTokens: 9, OutputTokens: 4, USD: usd}})
		if want += " input and 4 output tokens\n"; !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}
