package client

import (
	"time"

	"lanes/internal/record"
	"lanes/workflows"
)

// DecideBy tells about when a run that waits for a person gives up, or gives the zero time.
func (r *Run) DecideBy(now *record.Run) time.Time {
	_, submission, err := r.Submitted()
	if err != nil || now.Status != record.RunWaiting {
		return time.Time{}
	}
	var since time.Time
	for _, lane := range now.Lanes {
		waits := lane.Status == record.LaneWaiting && len(lane.Launches) > 0
		if waits && (since.IsZero() || lane.Launches[len(lane.Launches)-1].EndedAt.Before(since)) {
			since = lane.Launches[len(lane.Launches)-1].EndedAt
		}
	}
	if now.AwaitsAuthorization() {
		since = submission.CreatedAt
	}
	if since.IsZero() {
		return since
	}
	return since.Add(workflows.DefaultPatience)
}
