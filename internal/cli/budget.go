package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"lanes/internal/plan"
	"lanes/internal/yamlfile"
)

// asInAPlan is a flag whose value is read, and refused, like that of a key in a plan.
type asInAPlan struct {
	read  yamlfile.Reader
	given string
}

func (f *asInAPlan) String() string { return f.given }
func (f *asInAPlan) Type() string   { return "value" }
func (f *asInAPlan) Set(given string) error {
	f.given = given
	if err := f.read(yamlfile.Literal(given)); err != nil {
		_, wanted, _ := strings.Cut(err.Error(), "; ") // cobra names the flag and the value
		return errors.New(wanted)
	}
	return nil
}

func budgetFlags(command *cobra.Command, budget *plan.Budget) {
	flags := command.Flags()
	flags.Var(&asInAPlan{read: yamlfile.Amount(&budget.USD)}, "budget-usd", "stop once so many `dollars` are spent")
	flags.Var(&asInAPlan{read: yamlfile.Count(&budget.Tokens)}, "budget-tokens", "stop once so many `tokens` are spent")
	flags.Var(&asInAPlan{read: yamlfile.Duration(&budget.Time)}, "budget-time", "stop after this `duration`, such as 8h")
}
