package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/engine"
	"lanes/internal/mcp"
)

func (a *app) mcpCommand() *cobra.Command {
	config := mcp.Config{Env: os.Environ(), Version: engine.ThisBuild().Version}
	command := &cobra.Command{
		Use: "mcp", Short: "Serve Lanes to an agent over MCP, on stdin and stdout; `lanes init` registers it",
		Example: "  claude mcp add lanes --scope user -- lanes mcp", Args: arguments(0, 0),
		RunE: a.action(func(ctx context.Context, _ []string) (err error) {
			if config.AskTimeout <= 0 {
				return client.BadInput(errors.New("--ask-timeout has to be above 0"))
			}
			if config.Dir, err = os.Getwd(); err != nil {
				return client.BadInput(fmt.Errorf("the working directory is gone: %w", err))
			}
			if isTerminal(a.in) {
				a.tell("This is a server for an agent to start; `lanes init` shows how to register it. Ctrl-D ends it.")
			}
			if err := mcp.Serve(ctx, config); ctx.Err() == nil { // a signal is how some hosts say goodbye
				return err
			}
			return nil
		}),
	}
	command.Flags().DurationVar(&config.AskTimeout, "ask-timeout", 10*time.Minute, "how long a call waits for your answer in the host's dialog")
	return command
}
