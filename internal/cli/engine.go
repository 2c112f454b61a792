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
	"lanes/internal/engine"
	"lanes/internal/home"
	"lanes/internal/ui"
	"lanes/worker"
)

func (a *app) engineCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "engine", Short: "Inspect, stop or serve the background engine, which other commands start as needed",
		Example: "  lanes engine status", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("engine needs one of status, stop or serve") },
	}
	command.AddCommand(
		&cobra.Command{
			Use: "status", Short: "Say whether the engine runs, and start nothing",
			Example: "  lanes engine status --json", Args: arguments(0, 0), RunE: a.withHome(a.engineStatus),
		},
		&cobra.Command{
			Use: "stop", Short: "Stop the engine; lanes keep running, and the next command picks them up",
			Example: "  lanes engine stop", Args: arguments(0, 0), RunE: a.withHome(a.stopEngine),
		},
		a.serveCommand(),
	)
	return command
}

// withHome is for the commands that have to work whatever is in the settings.
func (a *app) withHome(body func(context.Context, home.Home) error) func(*cobra.Command, []string) error {
	return a.action(func(ctx context.Context, _ []string) error {
		h, err := home.Locate(os.Environ())
		if err != nil {
			return client.BadInput(err)
		}
		return body(ctx, h)
	})
}

func (a *app) engineStatus(_ context.Context, h home.Home) error {
	status, err := engine.Inspect(h)
	if err != nil {
		return err
	}
	return a.report(status, func() {
		if status.Running {
			a.say("The engine is running (pid %d). Its log is %s.", status.PID, status.Log)
		} else {
			a.say("The engine is not running.")
		}
	})
}

func (a *app) stopEngine(ctx context.Context, h home.Home) error {
	uiErr := ui.Stop(ctx, h)
	stopped, err := engine.Stop(ctx, h)
	if err = errors.Join(err, uiErr); err != nil {
		return err
	}
	return a.report(struct {
		Running bool `json:"running"`
		Stopped bool `json:"stopped"`
	}{Stopped: stopped}, func() {
		if stopped {
			a.say("The engine has stopped. Lanes that were running go on.")
		} else {
			a.say("The engine is not running.")
		}
	})
}

func (a *app) serveCommand() *cobra.Command {
	var idleExit time.Duration
	command := &cobra.Command{
		Use: "serve", Short: "Be the engine, in the foreground", Example: "  lanes engine serve", Args: arguments(0, 0),
		RunE: a.withHome(func(ctx context.Context, h home.Home) (err error) {
			if h, err = h.Create(); err != nil {
				return err
			}
			// The command that reads the line below may be dead by now. Ignoring the signal would pass on to lanes.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			err = worker.Serve(ctx, worker.Config{Home: h, StartServer: a.startServer, IdleExit: idleExit, Ready: func(at engine.Endpoint) {
				_ = a.report(at, func() { a.say("The engine is ready (pid %d).", at.PID) })
			}})
			if errors.Is(err, engine.ErrRunning) {
				a.fail(errors.New("an engine is running already; `lanes engine stop` ends it"), exitOther)
				return exitOther
			}
			return err
		}),
	}
	command.Flags().DurationVar(&idleExit, "idle-exit", 0, "leave after this long with no open run (default: never)")
	return command
}
