package store

import (
	"path/filepath"
	"time"

	"lanes/internal/home"
	"lanes/internal/statefile"
)

// Hold is a time in which a backend is at its rate or usage limit. It holds for all runs of a home.
type Hold struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

func holdFile(h home.Home, backend string) string { return filepath.Join(h.Limits(), backend+".json") }

// HoldOn gives the last hold on a backend, which may be over or zero.
func HoldOn(h home.Home, backend string) (Hold, error) {
	hold, err := statefile.Read[Hold](holdFile(h, backend))
	return deref(hold), err
}

// PutHold stores a hold on a backend.
func PutHold(h home.Home, backend string, hold Hold) error {
	return statefile.Write(holdFile(h, backend), hold)
}

// PutParked notes until when a lane waits for a limit.
func (e Execution) PutParked(lane string, until time.Time) error {
	return statefile.Write(e.path("parked", lane), until)
}

// parkedUntil gives the zero time for a lane that is not waiting now.
func (e Execution) parkedUntil(lane string) (time.Time, error) {
	until, err := statefile.Read[time.Time](e.path("parked", lane))
	if until == nil || until.Before(time.Now()) {
		return time.Time{}, err
	}
	return *until, nil
}
