package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"lanes/internal/policy"
)

// policyExits are those of agent-collab, which this command stands in for, and not the usual ones.
var policyExits = map[policy.Decision]exitCode{policy.Continue: 0, policy.SaveCheckpoint: 3, policy.Stop: 4}

func (a *app) policyCommand() *cobra.Command {
	const example = "  lanes policy evaluate --policy policy.json --checkpoint checkpoint.json --json"
	var policyPath, checkpointPath string
	evaluate := &cobra.Command{
		Use: "evaluate --policy FILE --checkpoint FILE", Short: "Say whether a policy lets work go on at a checkpoint",
		Long: "Say whether a policy lets work go on at a checkpoint. The result is always JSON.\n" +
			"The exit code is 0 for continue, 3 for checkpoint and 4 for stop, which invalid input gives too.\n" +
			"Read spawn_allowed before starting anything: it can be false under continue.",
		Example: example, Args: arguments(0, 0),
		RunE: a.action(func(context.Context, []string) error {
			result := policy.EvaluateFiles(policyPath, checkpointPath, os.Getenv(policy.KeysVariable))
			a.json = true
			if err := a.report(result, nil); err != nil {
				return err
			}
			return policyExits[result.Decision]
		}),
	}
	evaluate.Flags().StringVar(&policyPath, "policy", "", "the policy `FILE`: version 1 or the portable form")
	evaluate.Flags().StringVar(&checkpointPath, "checkpoint", "", "the checkpoint `FILE`: version 1")
	cobra.CheckErr(errors.Join(evaluate.MarkFlagRequired("policy"), evaluate.MarkFlagRequired("checkpoint")))
	command := &cobra.Command{
		Use: "policy", Short: "Evaluate a policy's limits and signed decisions", Example: example, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("policy needs the subcommand evaluate") },
	}
	command.AddCommand(evaluate)
	return command
}
