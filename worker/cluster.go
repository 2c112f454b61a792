package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.uber.org/zap"

	"lanes/activities"
	"lanes/internal/engine"
	"lanes/internal/process"
	"lanes/internal/station"
	"lanes/workflows"
)

// sweepInterval is how soon a worker that has come back notices what has gone on without it.
const sweepInterval = 2 * time.Second

// ClusterConfig is how to work on an outside cluster.
type ClusterConfig struct {
	Station *station.Station
	// Env has Temporal's settings.
	Env process.Env
	// Listen is the address for /healthz and /metrics, if there is to be one.
	Listen string
	Log    io.Writer
	// Hurry ends a drain at once. The lanes that run go on, to be attached to or lost.
	Hurry context.Context
}

// Work serves the station's repositories until ctx ends, and then until its lanes have.
func Work(ctx context.Context, config ClusterConfig) error {
	s, log := config.Station, engine.NewLog(config.Log)
	options, err := engine.ClusterOptions(config.Env)
	if err != nil {
		return err
	}
	options.Identity, options.Logger = fmt.Sprintf("lanes worker %s %d", s.Name, os.Getpid()), engine.SDKLogger(log)
	monitor, err := startMonitor(config.Listen, &options)
	if err != nil {
		return err
	}
	defer monitor.close()
	conn, err := engine.DialCluster(ctx, options)
	if err != nil {
		return err
	}
	defer conn.Close()
	acts, err := activities.New(s.Home, s, new(atomic.Int64))
	if err != nil {
		return err
	}
	worker.SetBinaryChecksum(engine.ThisBuild().Version)
	fatal := make(chan error, 1)
	own, shared, err := startWorkers(conn.Client, s, acts, fatal)
	defer stopAll(own)
	if err != nil {
		stopAll(shared)
		return err
	}
	monitor.watch(conn.Client)
	log.Info("the worker is ready", zap.String("name", s.Name), zap.Strings("backends", s.Backends), zap.Int("repositories", len(s.Repositories)), zap.String("listen", monitor.address))

	sweeping, stop := context.WithCancel(config.Hurry)
	defer stop()
	go repeat(sweeping, sweepInterval, log, "cannot wind up work that has gone on elsewhere", func() error { return activities.Sweep(sweeping, acts) })
	go repeat(sweeping, time.Hour, log, "cannot free old runs", func() error { return activities.Tidy(sweeping, acts) })
	select {
	case <-ctx.Done():
	case err := <-fatal:
		stopAll(shared)
		return fmt.Errorf("the cluster has turned the worker away: %w", err)
	}
	log.Info("the worker is draining")
	monitor.watch(nil)
	stopAll(shared)
	_ = s.Slots.AwaitEmpty(config.Hurry) // it only fails for being hurried
	log.Info("the worker is stopping")
	return nil
}

// startWorkers gives those that finish work which the station has, and those that take on more.
func startWorkers(c client.Client, s *station.Station, acts *activities.Activities, fatal chan<- error) (own, shared []worker.Worker, err error) {
	start := func(queue string, options worker.Options) worker.Worker {
		options.OnFatalError = func(err error) {
			select {
			case fatal <- err:
			default: // the first says it all
			}
		}
		w := worker.New(c, queue, options)
		if !options.DisableWorkflowWorker {
			RegisterWorkflows(w)
		}
		w.RegisterActivity(acts)
		err = errors.Join(err, w.Start())
		return w
	}
	options := usualOptions()
	options.WorkerStopTimeout = 2 * time.Second // for a result that is on its way
	host := options
	// Each poll that a frozen worker has left open delays the moment at which it counts as lost.
	host.DisableWorkflowWorker, host.MaxConcurrentActivityTaskPollers = true, 1
	own = append(own, start(activities.HostQueue(s.Name), host))
	for id := range s.Repositories {
		own = append(own, start(workflows.RepositoryQueue(id), options))
		shared = append(shared, start(workflows.BackendQueue(id, workflows.Verifier), worker.Options{}))
		for _, backend := range s.Backends {
			// These queues have no workflow tasks. Asking for some tells commands that the backend is served, also while all slots are taken.
			tuner, tunerErr := tunerFor(s.Slots)
			if tunerErr != nil {
				return own, shared, tunerErr
			}
			shared = append(shared, start(workflows.BackendQueue(id, backend), worker.Options{Tuner: tuner, MaxConcurrentActivityTaskPollers: 1}))
		}
	}
	return own, shared, err
}

func stopAll(workers []worker.Worker) {
	var group sync.WaitGroup
	for _, w := range workers {
		group.Go(w.Stop)
	}
	group.Wait()
}

// whileRoom has a worker ask for lanes only while it has a slot for one.
type whileRoom struct {
	worker.SlotSupplier
	slots *station.Slots
}

func (w whileRoom) ReserveSlot(ctx context.Context, info worker.SlotReservationInfo) (*worker.SlotPermit, error) {
	permit, err := w.SlotSupplier.ReserveSlot(ctx, info)
	if err == nil {
		err = w.slots.AwaitRoom(ctx)
	}
	return permit, err
}

func tunerFor(slots *station.Slots) (worker.WorkerTuner, error) {
	// One claim at a time, so that the next is asked for only when this one has been counted.
	claims, err := worker.NewFixedSizeSlotSupplier(1)
	others, otherErr := worker.NewFixedSizeSlotSupplier(10)
	if err := errors.Join(err, otherErr); err != nil {
		return nil, err
	}
	return worker.NewCompositeTuner(worker.CompositeTunerOptions{
		ActivitySlotSupplier: whileRoom{claims, slots},
		WorkflowSlotSupplier: others, LocalActivitySlotSupplier: others, NexusSlotSupplier: others, SessionActivitySlotSupplier: others,
	})
}

// repeat does a chore now and then after each pause, and logs its failures.
func repeat(ctx context.Context, pause time.Duration, log *zap.Logger, failure string, chore func() error) {
	for {
		if err := chore(); err != nil && ctx.Err() == nil {
			log.Warn(failure, zap.Error(err))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
