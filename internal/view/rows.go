package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"lanes/internal/client"
	"lanes/internal/record"
	"lanes/internal/routing"
	"lanes/internal/text"
)

// standing sorts lanes by how much they need to be seen.
type standing int

const (
	running standing = iota
	held             // by a limit or a person
	unsuccessful
	pending
	succeeded
)

var looks = [...]struct {
	mark, word string
	color      color
}{running: {"●", "running", cyan}, held: {"‖", "waiting", yellow}, unsuccessful: {"✗", "not successful", red}, pending: {"·", "pending", faint}, succeeded: {"✓", "succeeded", green}}

// The columns before the note.
const (
	laneColumn = iota
	roleColumn
	backendColumn
	phaseColumn
	timeColumn
	costColumn
	columns
)

type row struct {
	standing standing
	cells    [columns]string
	note     string
}

func tally(rows []row) (counts [len(looks)]int) {
	for _, r := range rows {
		counts[r.standing]++
	}
	return counts
}

func inWords(counts [len(looks)]int) string {
	var words []string
	for of, n := range counts {
		if n > 0 {
			words = append(words, fmt.Sprintf("%d %s", n, looks[of].word))
		}
	}
	return strings.Join(words, ", ")
}

// rowsOf also gives what the run has used, with what running lanes have not yet put on record.
func rowsOf(scene client.Scene, now time.Time) (rows []row, usage record.Usage) {
	usage = scene.Usage
	index, ended := scene.Plan.Index(), map[string]bool{}
	for _, lane := range scene.Lanes {
		ended[lane.ID] = lane.Status.Ended()
	}
	for _, lane := range scene.Lanes {
		r := row{standing: unsuccessful, note: lane.Detail}
		phase, took := string(lane.Status), workTime(lane)
		activity, active := scene.Activities[lane.ID]
		switch {
		case !lane.ResumeAt.IsZero():
			r.standing, phase, r.note = held, "limited", fmt.Sprintf("waits until %s: %s is at its rate or usage limit", moment(lane.ResumeAt, now), lane.Backend)
		case active:
			r.standing, phase, r.note = running, phaseOf(activity), activity.Doing
			if activity.Attempt > 1 {
				r.note = fmt.Sprintf("attempt %d: %s", activity.Attempt, r.note)
			}
			if !activity.Began.IsZero() {
				took += now.Sub(activity.Began)
			}
			usage, lane.Usage = usage.Plus(beyond(activity.Usage, lane.Usage)), activity.Usage
		case lane.Status == record.LaneRunning:
			r.standing = running
		case lane.Status == record.LaneWaiting:
			r.standing, phase, r.note = held, "verdict", "waits for you"
		case lane.Status == record.LaneSuccess:
			r.standing, r.note = succeeded, string(lane.Verdict)+" "+lane.Summary
		case !lane.Status.Ended():
			r.standing = pending
			if i, known := index[lane.ID]; known {
				if open := slices.DeleteFunc(slices.Clone(scene.Plan.Tasks[i].DependsOn), func(id string) bool { return ended[id] }); len(open) > 0 {
					r.note = "needs " + text.List(open, 3)
				}
			}
		}
		if r.cells = [columns]string{lane.ID, lane.Role, lane.Backend, phase, "", cost(lane.Usage)}; took > 0 {
			r.cells[timeColumn] = clock(took)
		}
		if lane.ID == routing.Planner {
			r.cells[laneColumn] = "planner"
		}
		r.note = text.Line(r.note, 300)
		rows = append(rows, r)
	}
	return rows, usage
}

func phaseOf(activity client.Activity) string {
	switch {
	case activity.Began.IsZero():
		return "queued"
	case activity.Step == "":
		return "starting"
	case activity.Step == record.StepRun:
		return "working"
	}
	return string(activity.Step)
}

func workTime(lane record.Lane) (took time.Duration) {
	for _, launch := range lane.Launches {
		if !launch.EndedAt.IsZero() {
			took += launch.EndedAt.Sub(launch.StartedAt)
		}
	}
	return took
}

// beyond gives what all has more than part.
func beyond(all, part record.Usage) record.Usage {
	more := record.Usage{InputTokens: all.InputTokens - part.InputTokens, OutputTokens: all.OutputTokens - part.OutputTokens, USD: all.USD}
	if all.USD != nil && part.USD != nil {
		more.USD = new(*all.USD - *part.USD)
	}
	return more
}
