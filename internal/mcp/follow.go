package mcp

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"lanes/internal/client"
	"lanes/internal/record"
)

// The bounds on a wait, in seconds. Many hosts give up on a tool after 60.
const (
	defaultWait = 45
	maxWait     = 3600
)

type timeLimit struct {
	Seconds int `json:"timeout_seconds,omitempty" jsonschema:"How long to wait at most (default 45). Keep it under your own limit for a tool call."`
}

// start gives a context that ends at the limit. It has no deadline, which the
// engine would see and answer with an error just before the context has ended.
func (t timeLimit) start(ctx context.Context) (limited context.Context, stop func(), err error) {
	if t.Seconds < 0 || t.Seconds > maxWait {
		return nil, nil, fmt.Errorf("timeout_seconds is %d; give from 1 to %d", t.Seconds, maxWait)
	}
	limited, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(time.Duration(cmp.Or(t.Seconds, defaultWait))*time.Second, cancel)
	return limited, func() { timer.Stop(); cancel() }, nil
}

type ofRun struct {
	place
	Run string `json:"run" jsonschema:"The id of the run."`
}

func (c *call) find(ctx context.Context, id string) (*client.Run, *record.Run, error) {
	run, err := c.client.Find(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	now, err := run.Record(ctx)
	return run, now, err
}

func (c *call) showNow(ctx context.Context, run *client.Run) error {
	now, err := run.Record(ctx)
	if err == nil {
		c.showRun(now)
	}
	return err
}

func (c *call) status(ctx context.Context, in ofRun) error {
	run, err := c.client.Find(ctx, in.Run)
	if err != nil {
		return err
	}
	return c.showNow(ctx, run)
}

type waitArguments struct {
	ofRun
	timeLimit
}

func (c *call) wait(ctx context.Context, in waitArguments) error {
	limited, stop, err := in.start(ctx)
	if err != nil {
		return err
	}
	defer stop()
	run, err := c.client.Find(ctx, in.Run)
	if err != nil {
		return err
	}
	if _, due := c.server.unannounced.Load(c.keyOf(run)); due {
		return c.awaitPlan(ctx, limited, &client.Submitted{Run: run})
	}
	now, err := run.Follow(limited, func(*record.Run) {})
	if limited.Err() != nil {
		now, err = run.Record(ctx)
	}
	switch {
	case err != nil:
		return err
	case now.AwaitsAuthorization():
		return c.ask(ctx, run)
	case now.Loop != nil && now.Status == record.RunWaiting:
		if round, open, err := run.Working(ctx); err != nil {
			return err
		} else if open.AwaitsAuthorization() {
			return c.ask(ctx, round)
		}
	}
	c.showRun(now)
	return nil
}

type cancelArguments struct {
	ofRun
	Lane string `json:"lane,omitempty" jsonschema:"Stop only this lane."`
}

func (c *call) cancel(ctx context.Context, in cancelArguments) error {
	limited, stop, err := timeLimit{}.start(ctx)
	if err != nil {
		return err
	}
	defer stop()
	run, err := c.client.Find(ctx, in.Run)
	if err != nil {
		return err
	}
	var last *record.Run // there is one as soon as the engine has the cancel
	now, err := run.Cancel(limited, in.Lane, func(now *record.Run) { last = now })
	if limited.Err() != nil && last != nil {
		c.Say("The cancel is recorded, and the run is winding up.")
		now, err = last, nil
	}
	if err == nil {
		c.showRun(now)
	}
	return err
}
