// Package worker wires the engine together: the embedded server, and a Temporal
// worker with the workflows and activities registered.
package worker

import (
	"context"
	"errors"
	"runtime/debug"
	"sync/atomic"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/worker"
	"go.uber.org/zap"

	"lanes/activities"
	"lanes/internal/engine"
	"lanes/internal/home"
	"lanes/workflows"
)

// Config is how to serve.
type Config struct {
	Home        home.Home
	StartServer engine.StartServer
	// IdleExit is how long to stay with no open run. Zero means for ever.
	IdleExit time.Duration
	// Ready is called once commands can connect.
	Ready func(engine.Endpoint)
}

// RegisterWorkflows is apart from Serve so that stored histories can be replayed against the same names.
func RegisterWorkflows(registry interface{ RegisterWorkflow(any) }) {
	registry.RegisterWorkflow(workflows.Run)
	registry.RegisterWorkflow(workflows.Lane)
	registry.RegisterWorkflow(workflows.Loop)
	registry.RegisterWorkflow(workflows.LeftOut)
}

func usualOptions() worker.Options {
	return worker.Options{
		// Each running or waiting lane holds a slot, and a Stop must always find one.
		MaxConcurrentActivityExecutionSize: 100_000,
		// A task that finds no poller goes by way of the database.
		MaxConcurrentWorkflowTaskPollers: 16,
		// How long a task may wait for a worker that has died.
		StickyScheduleToStartTimeout: time.Second,
		// The default of a second takes a machine that the lanes keep busy for a deadlock.
		DeadlockDetectionTimeout: time.Minute,
	}
}

// Serve is the home's engine until ctx ends or it has been idle. Lanes outlive it.
func Serve(ctx context.Context, config Config) (err error) {
	host, err := engine.Become(config.Home, config.StartServer, workflows.SearchAttributes())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, host.Close()) }()

	// The collector lets the heap grow fivefold, which a run of 1,000 lanes must not be allowed.
	debug.SetMemoryLimit(300 << 20)
	var used atomic.Int64
	used.Store(time.Now().UnixNano())
	acts, err := activities.New(config.Home, nil, &used)
	if err != nil {
		return err
	}
	// Without one the SDK hashes the whole program at each start.
	worker.SetBinaryChecksum(engine.ThisBuild().Version)
	w := worker.New(host.Client, workflows.TaskQueue, usualOptions())
	RegisterWorkflows(w)
	w.RegisterActivity(acts)
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go rescue(ctx, host)
	endpoint, err := host.Publish()
	if err != nil {
		return err
	}
	config.Ready(endpoint)
	awaitIdle(ctx, host, config.IdleExit, &used)
	host.Log.Info("the engine is stopping")
	return host.Withdraw()
}

// awaitIdle returns when ctx ends, or when no run has been open for the limit.
func awaitIdle(ctx context.Context, host *engine.Host, limit time.Duration, used *atomic.Int64) {
	for {
		var due <-chan time.Time
		if limit > 0 {
			due = time.After(limit - time.Since(time.Unix(0, used.Load())))
		}
		select {
		case <-ctx.Done():
			return
		case <-due:
		}
		open, err := host.Client.ListOpenWorkflow(ctx, &workflowservice.ListOpenWorkflowExecutionsRequest{MaximumPageSize: 1})
		if err != nil {
			host.Log.Warn("cannot list the open runs", zap.Error(err))
		}
		if err != nil || len(open.GetExecutions()) > 0 {
			used.Store(time.Now().UnixNano())
		} else if time.Since(time.Unix(0, used.Load())) >= limit {
			return
		}
	}
}
