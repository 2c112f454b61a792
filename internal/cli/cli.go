// Package cli is the command line: it turns flags into calls of the client, and
// records into text or JSON. Results go to stdout and progress to stderr.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/engine"
	"lanes/internal/record"
)

// exitCode is an error that has been reported already, and only sets the exit code.
type exitCode int

// The exit codes.
const (
	exitSuccess exitCode = 0
	exitOther   exitCode = 1 // the run ended otherwise, or the action was refused
	exitUsage   exitCode = 2 // nothing was started
	exitWaiting exitCode = 3 // for a person
	exitEngine  exitCode = 4
	// exitDetached is what a shell gives a command that Ctrl-C ended.
	exitDetached exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func exitFor(run *record.Run) exitCode {
	switch run.Status { //nolint:exhaustive // every other ending is the default
	case record.RunSuccess, record.RunRunning:
		return exitSuccess
	case record.RunWaiting:
		return exitWaiting
	case record.RunNotDispatched:
		if run.Routing.Question != "" {
			return exitWaiting
		}
		return exitSuccess
	}
	return exitOther
}

// app is one invocation of the program.
type app struct {
	console
	startServer engine.StartServer
	// began says that the command line was understood.
	began bool
}

// Main runs the command line and gives the exit code.
func Main(startServer engine.StartServer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	a := &app{console: console{in: os.Stdin, out: os.Stdout, err: os.Stderr}, startServer: startServer}
	command, err := a.root().ExecuteContextC(ctx)
	if err == nil {
		return int(exitSuccess)
	}
	if code, reported := errors.AsType[exitCode](err); reported {
		return int(code)
	}
	code := exitEngine
	if _, bad := errors.AsType[client.InputError](err); bad {
		code = exitUsage
	} else if _, refused := errors.AsType[client.RefusedError](err); refused {
		code = exitOther
	} else if !a.began {
		joint := "; see"
		if strings.HasSuffix(err.Error(), "\n") { // cobra has listed the commands that may be meant
			joint = "\nSee"
		}
		code, err = exitUsage, fmt.Errorf("%w%s `%s --help`", err, joint, command.CommandPath())
	}
	if ctx.Err() != nil {
		code, err = exitDetached, errors.New("interrupted")
	}
	a.fail(err, code)
	return int(code)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "lanes",
		Short: "Run coding agents in parallel on a git repository, and keep only verified work",
		Example: "  lanes do \"review this branch for security and missing tests\"\n" +
			"  lanes run plan.yml\n" +
			"  lanes land rate-limit   # RUN is a run's id, or the start of one",
		Version: engine.ThisBuild().Version, SilenceErrors: true, SilenceUsage: true,
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON document on stdout, and all else on stderr")
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Start work", a.doCommand(), a.planCommand(), a.checkCommand(), a.runCommand(), a.loopCommand())
	group("Look at a run", a.statusCommand(), a.listCommand(), a.waitCommand(), a.logsCommand(), a.diffCommand(), a.reportCommand(), a.uiCommand())
	group("Act on a run", a.decideCommand(record.Approve), a.decideCommand(record.Decline), a.cancelCommand(), a.retryCommand(), a.followUpCommand(), a.landCommand())
	group("Set up", a.initCommand(), a.doctorCommand(), a.configCommand(), a.rolesCommand(), a.schemaCommand(), a.policyCommand(), a.mcpCommand())
	group("Maintain", a.gcCommand(), a.engineCommand(), a.workerCommand())
	addCompletion(root)
	addOwnCommands(root)
	root.SetHelpFunc(a.printHelp)
	return root
}

// action adapts the body of a command to cobra.
func (a *app) action(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		a.began = true
		return body(command.Context(), args)
	}
}

func (a *app) withClient(body func(context.Context, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return a.action(func(ctx context.Context, args []string) error {
		dir, err := os.Getwd()
		if err != nil {
			return client.BadInput(fmt.Errorf("the working directory is gone: %w", err))
		}
		c, err := client.New(os.Environ(), dir)
		if err != nil {
			return err
		}
		defer c.Close()
		return body(ctx, c, args)
	})
}

// arguments accepts from least to most arguments, and else shows the usage line.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", command.UseLine())
		}
		return nil
	}
}

// optional gives the first argument, or "".
func optional(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
