package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lanes/internal/view"
)

// addOwnCommands adds the commands that cobra would, with examples.
func addOwnCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	examples := map[string]string{
		"help":       "lanes help run",
		"completion": "source <(lanes completion bash)",
		"bash":       "lanes completion bash > ~/.local/share/bash-completion/completions/lanes",
		"zsh":        `lanes completion zsh > "${fpath[1]}/_lanes"`,
		"fish":       "lanes completion fish > ~/.config/fish/completions/lanes.fish",
		"powershell": "lanes completion powershell | Out-String | Invoke-Expression",
	}
	for _, command := range root.Commands() {
		for _, each := range append([]*cobra.Command{command}, command.Commands()...) {
			if example, known := examples[each.Name()]; known {
				each.Example = "  " + example
			}
		}
	}
}

// printHelp is cobra's help, broken to fit the terminal. A pipe most often ends in a pager, so it gets 80 columns.
func (a *app) printHelp(command *cobra.Command, _ []string) {
	width := cmp.Or(widthOf(a.out), 80)
	p := view.To(command.OutOrStdout()).Within(width)
	p.Say("%s\n\nUsage:", strings.TrimSpace(cmp.Or(command.Long, command.Short)))
	if command.Runnable() {
		p.Say("  %s", command.UseLine())
	}
	if command.HasAvailableSubCommands() {
		p.Say("  %s COMMAND", command.CommandPath())
	}
	p.Verbatim("\nExamples:\n%s", command.Example)
	const nameWidth = len("completion")
	others := "Commands:"
	if len(command.Groups()) > 0 {
		others = "Other:"
	}
	for _, group := range append(slices.Clone(command.Groups()), &cobra.Group{Title: others}) {
		var rows [][2]string
		for _, sub := range command.Commands() {
			if sub.GroupID == group.ID && !sub.Hidden {
				rows = append(rows, [2]string{sub.Name(), sub.Short})
			}
		}
		if rows != nil {
			p.Say("\n%s", group.Title)
			p.Definitions(rows, nameWidth)
		}
	}
	command.InheritedFlags() // which adds them to its own
	p.Print("\nFlags:\n%s", command.Flags().FlagUsagesWrapped(width))
	if command.HasAvailableSubCommands() {
		p.Say("\n`%s COMMAND --help` says more.", command.CommandPath())
	}
}
