package view

import (
	"strings"
	"testing"
	"time"

	"github.com/rivo/uniseg"
	"pgregory.net/rapid"

	"lanes/internal/client"
	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/text"
)

func TestAFrameFitsAnyScreenWhateverItShows(t *testing.T) {
	words := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("a界😀 \n\t\r\x1b\u202e"))))
	statuses := rapid.SampledFrom([]record.LaneStatus{record.LanePending, record.LaneRunning, record.LaneSuccess, record.LaneFailed, record.LaneWaiting})
	rapid.Check(t, func(t *rapid.T) {
		scene := client.Scene{Run: &record.Run{ID: words.Draw(t, "run")}, Plan: &plan.Plan{}, Activities: map[string]client.Activity{"": {Doing: words.Draw(t, "check")}}}
		for range rapid.IntRange(0, 200).Draw(t, "lanes") {
			said := words.Draw(t, "text")
			lane := record.Lane{ID: said, Role: said, Backend: said, Outcome: record.Outcome{Status: statuses.Draw(t, "status"), Detail: said}}
			if scene.Lanes = append(scene.Lanes, lane); lane.Status == record.LaneRunning {
				scene.Activities[lane.ID] = client.Activity{Doing: said}
			}
		}
		screen := Screen{Width: rapid.IntRange(2, 200).Draw(t, "width"), Height: rapid.IntRange(0, 60).Draw(t, "height")}
		lines := screen.Frame(scene, time.Now(), 0)
		if len(lines) > screen.Height {
			t.Fatalf("%d lines", len(lines))
		}
		for _, line := range lines {
			if uniseg.StringWidth(line) > screen.Width || strings.ContainsFunc(line, text.IsControl) || strings.ContainsAny(line, "\n\t") {
				t.Fatalf("%q", line)
			}
		}
	})
}

func TestAFrameSaysUntilWhenALimitHoldsAndWhatIsSpent(t *testing.T) {
	now := time.Date(2030, 1, 2, 9, 0, 0, 0, time.Local)
	running := record.Outcome{Status: record.LaneRunning}
	scene := client.Scene{
		Run: &record.Run{ID: "r", ElapsedSeconds: 60, Usage: record.Usage{USD: new(1.0)}, Lanes: []record.Lane{
			{ID: "a", Backend: "codex", Outcome: running, ResumeAt: now.Add(time.Hour)},
			{ID: "b", Outcome: running, Usage: record.Usage{USD: new(0.25)}},
		}},
		Plan: &plan.Plan{}, Budget: plan.Budget{USD: 5, Time: time.Hour},
		Activities: map[string]client.Activity{"b": {Began: now, Attempt: 2, Doing: "Read x", Usage: record.Usage{USD: new(0.75)}}},
	}
	frame := strings.Join(Screen{Width: 79, Height: 23}.Frame(scene, now, 5*time.Second), "\n")
	for _, want := range []string{"r · 1:05 of 1:00:00 · $1.50 of $5.00", "waits until 10:00:00: codex", "attempt 2: Read x", "$0.75"} {
		if !strings.Contains(frame, want) {
			t.Errorf("%q is missing from:\n%s", want, frame)
		}
	}
}

func TestLanesCanBeToldApartOnANarrowScreen(t *testing.T) {
	scene := client.Scene{Plan: &plan.Plan{}, Run: &record.Run{Lanes: []record.Lane{{
		ID: "migrate-internal-storage-postgres", Role: "delegated-executor", Backend: "claude",
		Outcome: record.Outcome{Status: record.LaneRunning}, Usage: record.Usage{USD: new(0.25)},
	}}}}
	for width, want := range map[int]string{
		79: "● migrate-interna…storage-postgres  delegat…  claude   running            $0.25",
		49: "● migrate-i…ge-postgres  running            $0.25",
	} {
		if got := (Screen{Width: width, Height: 23}).Frame(scene, time.Now(), 0)[3]; got != want {
			t.Errorf("within %d:\n got %s\nwant %s", width, got, want)
		}
	}
}
