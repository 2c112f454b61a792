package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/yamlfile"
	"lanes/worker"
)

func (a *app) workerCommand() *cobra.Command {
	request := client.StationRequest{LoseAfter: 2 * time.Minute}
	var listen string
	command := &cobra.Command{
		Use: "worker [REPOSITORY...]", Short: "Run lanes for an outside Temporal cluster (default: for the origin of this checkout)",
		Example: "  TEMPORAL_ADDRESS=temporal.example.com:7233 lanes worker --capacity 8 --listen 127.0.0.1:9090",
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) > 0 {
				request.Repositories = args
			}
			if request.LoseAfter < 2*time.Second {
				return client.BadInput(errors.New("--lose-after has to be 2s or more"))
			} else if err := c.CheckCluster(ctx); err != nil {
				return err
			}
			served, err := c.OpenStation(ctx, request)
			if err != nil {
				return err
			}
			return worker.Work(ctx, worker.ClusterConfig{Station: served, Env: os.Environ(), Listen: listen, Log: a.err, Hurry: secondSignal(ctx)})
		}),
	}
	flags := command.Flags()
	flags.Var(&asInAPlan{read: yamlfile.Count(&request.Capacity)}, "capacity", "`lanes` at once (default: max_lanes of your settings)")
	flags.StringArrayVar(&request.Backends, "backend", nil, "`name` of a backend to offer (repeatable; default: all that this machine has)")
	flags.DurationVar(&request.LoseAfter, "lose-after", request.LoseAfter, "how long this worker may be gone before its lanes go to others")
	flags.StringVar(&listen, "listen", "", "`address` at which to serve /healthz and /metrics (default: none)")
	return command
}

// secondSignal gives a context that ends at the signal after the one that has ended first.
func secondSignal(first context.Context) context.Context {
	second, end := context.WithCancel(context.WithoutCancel(first))
	context.AfterFunc(first, func() {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
		<-signals
		end()
	})
	return second
}
