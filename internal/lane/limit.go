package lane

import (
	"fmt"
	"time"

	"lanes/internal/backend"
	"lanes/internal/record"
	"lanes/internal/store"
)

const (
	// Where an agent gives no time for the end of a limit, the waits double from the first to the longest.
	firstWait, longestWait = 15 * time.Second, 15 * time.Minute
	// maxLimits in a row, which is half a day of such waits, fail the attempt.
	maxLimits = 50
)

// park gives the outcome of a launch that met a limit, and holds the backend's other lanes back.
func (l *launch) park(limit *backend.Limit, failure record.Outcome) (record.Outcome, error) {
	if l.state.Limits++; l.state.Limits > maxLimits {
		failure.Detail += fmt.Sprintf(" (%d times in a row)", maxLimits)
		return failure, nil
	}
	now := time.Now().UTC()
	hold := store.Hold{Since: now, Until: limit.ResetsAt.UTC().Add(time.Second)}
	if !limit.ResetsAt.After(now) {
		hold.Until = now.Add(min(firstWait<<min(l.state.Limits-1, 10), longestWait))
	}
	l.state.ResumeAt = hold.Until
	return record.Outcome{Status: record.LaunchLimited, Detail: failure.Detail}, l.x.HoldBackend(l.task.Backend, hold)
}

// waitFor notes for `status` that the lane waits, and gives the state that has its workflow do so.
func (l *launch) waitFor(until time.Time, launches int) (record.LaneState, error) {
	state := record.LaneState{Outcome: record.Outcome{Status: record.LaunchLimited}, Launches: launches, ResumeAt: until}
	if err := l.x.Store.PutParked(l.task.ID, until); err != nil {
		return state, err
	}
	return state, l.workspace.Release()
}
