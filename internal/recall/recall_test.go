package recall

import (
	"fmt"
	"testing"

	"lanes/internal/plan"
)

func TestDecide(t *testing.T) {
	for name, tt := range map[string]struct {
		change func(*Facts)
		want   string // recommendation, what is used, disposition
	}{
		"room left":              {func(*Facts) {}, "CURRENT CURRENT unconfirmed"},
		"full":                   {func(f *Facts) { f.Tokens = FullSession }, "HANDOFF HANDOFF unconfirmed"},
		"full, under ask":        {func(f *Facts) { f.Tokens, f.Mode = FullSession, Ask }, "HANDOFF CURRENT kept_current"},
		"full, off":              {func(f *Facts) { f.Tokens, f.Mode = FullSession, Off }, "CURRENT CURRENT skipped"},
		"full, but chosen":       {func(f *Facts) { f.Tokens, f.Chosen = FullSession, plan.ContextCurrent }, "CURRENT CURRENT unconfirmed"},
		"another objective":      {func(f *Facts) { f.SameObjective = false }, "HANDOFF HANDOFF unconfirmed"},
		"a choice needs no yes":  {func(f *Facts) { f.Mode, f.Chosen = Ask, plan.ContextClean }, "CLEAN CLEAN unconfirmed"},
		"a review, in any mode":  {func(f *Facts) { f.Mode, f.Isolated = Off, true }, "CLEAN CLEAN unconfirmed"},
		"no session, but chosen": {func(f *Facts) { f.CanResume, f.Chosen = false, plan.ContextCurrent }, "HANDOFF HANDOFF unconfirmed"},
	} {
		facts := Facts{Mode: Auto, Chosen: plan.ContextAuto, SameObjective: true, CanResume: true, Tokens: FullSession - 1}
		tt.change(&facts)
		if d := Decide(facts); fmt.Sprint(d.Recommendation, " ", d.Used, " ", d.Disposition) != tt.want || d.Reason == "" {
			t.Errorf("%s: got %+v, want %s", name, d, tt.want)
		}
	}
}

func TestOnlyTheAgentsEventsConfirm(t *testing.T) {
	for _, tt := range []struct {
		used Context
		now  string
		want Disposition
	}{{Current, "old", Applied}, {Current, "new", Unconfirmed}, {Handoff, "new", Applied}, {Clean, "old", Unconfirmed}, {Clean, "", Unconfirmed}} {
		if got := (Decision{Used: tt.used, Disposition: Unconfirmed}).Confirm("old", tt.now).Disposition; got != tt.want {
			t.Errorf("%s with the session %q is %s, want %s", tt.used, tt.now, got, tt.want)
		}
	}
}
