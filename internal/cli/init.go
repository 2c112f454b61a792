package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/git"
	"lanes/internal/onboard"
	"lanes/internal/plan"
)

type initView struct {
	File string `json:"file"`
	// Written is false if the file was there already.
	Written  bool             `json:"written"`
	Detected onboard.Defaults `json:"detected"`
	Agents   []agentView      `json:"agents"`
}

type agentView struct {
	onboard.Registration
	// Outcome is set under --register: registered, failed, or unchanged for an agent that keeps the registration which it had.
	Outcome string `json:"outcome,omitempty"`
	Error   string `json:"error,omitempty"`
}

func (a *app) initCommand() *cobra.Command {
	var register bool
	command := &cobra.Command{
		Use: "init", Short: "Write " + plan.ProjectFile + " for this project, and show how to give your agents Lanes as a tool",
		Example: "  lanes init\n  lanes init --register", Args: arguments(0, 0),
		RunE: a.action(func(ctx context.Context, _ []string) error { return a.initialize(ctx, register) }),
	}
	command.Flags().BoolVar(&register, "register", false, "add the MCP server to the agent CLIs on PATH, through their own commands")
	return command
}

func (a *app) initialize(ctx context.Context, register bool) error {
	env := os.Environ()
	dir, err := os.Getwd()
	if err != nil {
		return client.BadInput(err)
	}
	checkout, err := git.Discover(ctx, dir, env)
	if err != nil {
		return client.BadInput(err)
	}
	registrations, err := onboard.Registrations(env)
	if err != nil {
		return client.BadInput(err)
	}
	shown := initView{File: filepath.Join(checkout.Root, plan.ProjectFile), Detected: onboard.Detect(checkout.Root), Agents: []agentView{}}
	if shown.Written, err = shown.Detected.Save(checkout.Root); err != nil {
		return client.BadInput(err)
	}
	var code error
	for _, registration := range registrations {
		agent := agentView{Registration: registration}
		if register {
			switch changed, err := registration.Apply(ctx, env); {
			case err != nil:
				agent.Outcome, agent.Error, code = "failed", err.Error(), exitOther
			case changed:
				agent.Outcome = "registered"
			default:
				agent.Outcome = "unchanged"
			}
		}
		shown.Agents = append(shown.Agents, agent)
	}
	return errors.Join(a.report(shown, func() { a.showDefaults(shown); a.showAgents(shown.Agents, register) }), code)
}

func (a *app) showDefaults(shown initView) {
	if !shown.Written {
		a.say("%s exists, and stays as it is.", shown.File)
		return
	}
	if kinds := shown.Detected.Kinds; len(kinds) > 0 {
		a.say("Wrote %s for %s.", shown.File, strings.Join(kinds, " and "))
	} else {
		a.say("Wrote %s.", shown.File)
	}
	for _, command := range shown.Detected.Setup {
		a.show().Verbatim("  setup:  %s", command)
	}
	for _, command := range shown.Detected.Verify {
		a.show().Verbatim("  verify: %s", command)
	}
	if len(shown.Detected.Verify) == 0 {
		a.say("No tests were recognized. Set `verify` there to a command that checks the project: lanes that write need one.")
	}
}

func (a *app) showAgents(agents []agentView, registered bool) {
	switch a.say(""); {
	case len(agents) == 0:
		a.say("No agent CLI is on PATH. Any MCP host can run `lanes mcp` as a stdio server.")
	case !registered:
		a.say("To use Lanes from inside an agent, run `lanes init --register`, or:")
	}
	for _, agent := range agents {
		if registered {
			a.say("%s: %s", agent.Agent, strings.TrimSuffix(agent.Outcome+": "+agent.Error, ": "))
		} else {
			a.show().Verbatim("  %s", agent.Registration)
		}
	}
	for _, agent := range agents {
		if agent.Note != "" {
			a.say("Note: %s", agent.Note)
		}
	}
}
