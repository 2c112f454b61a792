package cli

import (
	"github.com/spf13/cobra"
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
