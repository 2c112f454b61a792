package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"lanes/activities"
	"lanes/internal/station"
)

// site is where activities run. The local engine is the only one there is. On a
// cluster any worker of the repository will do, until one has claimed the work.
type site struct {
	cluster bool
	host    activities.Host
	// troubled is told when the git remote fails, and with "" when it works again.
	troubled func(ctx workflow.Context, trouble string)
}

// claim finds a worker that has the backend and a free slot, unless the site has one.
func (s *site) claim(ctx workflow.Context, held station.Held, backend string) error {
	if !s.cluster || s.host.Queue != "" {
		return nil
	}
	ctx = workflow.WithTaskQueue(step(ctx, "find a worker"), BackendQueue(held.Key.Repo, backend))
	return workflow.ExecuteActivity(ctx, act.Claim, held).Get(ctx, &s.host)
}

// call runs an activity at the site, and waits out any trouble with the git remote.
func (s *site) call(ctx workflow.Context, summary string, activity, input, result any) error {
	const firstPause, longestPause = time.Second, 2 * time.Minute
	ctx, host := step(ctx, summary), s.host
	if host.Queue != "" {
		// A worker that is back in time finds the activity in its queue, and attaches.
		ctx = workflow.WithScheduleToStartTimeout(workflow.WithTaskQueue(ctx, host.Queue), host.LoseAfter)
		ctx = workflow.WithHeartbeatTimeout(ctx, min(activities.HeartbeatTimeout, host.LoseAfter/2))
	}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := workflow.ExecuteActivity(ctx, activity, input).Get(ctx, result)
		failure, failed := errors.AsType[*temporal.ApplicationError](err)
		if isLost(err) && s.host == host {
			s.host = activities.Host{}
		}
		if isLost(err) || !failed || failure.Type() != activities.RemoteTrouble {
			if pause > firstPause {
				s.troubled(ctx, "")
			}
			return err
		}
		if pause == firstPause {
			s.troubled(ctx, failure.Message())
		}
		if err := workflow.NewTimerWithOptions(ctx, pause, workflow.TimerOptions{Summary: "wait for the git remote"}).Get(ctx, nil); err != nil {
			return err
		}
	}
}

// isLost reports whether an activity's worker has been gone for too long. No other timeout ends one.
func isLost(err error) bool { return temporal.IsTimeoutError(err) }
