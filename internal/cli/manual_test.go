package cli

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/shell"

	"lanes/internal/plan"
	"lanes/internal/text"
)

var update = flag.Bool("update", false, "write the generated files in docs/")

func eachCommand(command *cobra.Command, visit func(*cobra.Command)) {
	visit(command)
	for _, sub := range command.Commands() {
		eachCommand(sub, visit)
	}
}

func reference() string {
	var page strings.Builder
	page.WriteString("# Command reference\n\n`make docs` generates this page from the program's help. [Commands](commands.md) says how they behave.\n")
	eachCommand(new(app).root(), func(command *cobra.Command) {
		if command.Name() == "help" || command.HasParent() && command.Parent().Name() == "completion" {
			return
		}
		usage := strings.TrimSuffix(command.UseLine(), " [flags]")
		fmt.Fprintf(&page, "\n## %s\n\n%s.\n\n```\n%s\n", command.CommandPath(), command.Short, usage)
		if flags := command.LocalFlags().FlagUsagesWrapped(120); flags != "" {
			fmt.Fprintf(&page, "\n%s", flags)
		}
		fmt.Fprintf(&page, "\nExamples:\n%s\n```\n", command.Example)
	})
	return page.String()
}

func TestTheGeneratedDocsAreCurrent(t *testing.T) {
	schema, err := json.MarshalIndent(plan.Schema(), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"../../docs/reference.md": reference(), "../../docs/plan.schema.json": string(schema) + "\n"} {
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		got, err := os.ReadFile(path)
		if diff := cmp.Diff(string(got), want); diff != "" {
			t.Errorf("%s is out of date (%v); run `make docs`:\n%s", path, err, diff)
		}
	}
}

func TestEveryCommandHasExamplesThatItAccepts(t *testing.T) {
	eachCommand(new(app).root(), func(command *cobra.Command) {
		if !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("%s has no example", command.CommandPath())
		}
		for line := range strings.Lines(command.Example) {
			_, line, _ = strings.Cut(line, "lanes ")
			if strings.Contains(line, "-- lanes") { // another program's command line
				continue
			}
			if end := strings.IndexAny(line, "|>#)"); end >= 0 {
				line = line[:end]
			}
			if err := parse(line); err != nil {
				t.Errorf("the example %q of %s: %v", line, command.CommandPath(), err)
			}
		}
	})
}

func TestEveryHelpFitsEightyColumnsAndIsWhole(t *testing.T) {
	eachCommand(new(app).root(), func(command *cobra.Command) {
		var help strings.Builder
		root := new(app).root()
		root.SetOut(&help)
		root.SetArgs(append(strings.Fields(command.CommandPath())[1:], "--help"))
		if err := root.Execute(); err != nil {
			t.Fatal(err)
		}
		for line := range strings.SplitSeq(help.String(), "\n") {
			if utf8.RuneCountInString(line) > 80 && !strings.Contains(command.Example, line) {
				t.Errorf("%s: %q is too long", command.CommandPath(), line)
			}
		}
		wanted := []string{command.Example, "--json", "--help"}
		for _, sub := range command.Commands() {
			wanted = append(wanted, sub.Name()+" "+sub.Short)
		}
		for _, want := range wanted {
			if !strings.Contains(text.Line(help.String(), math.MaxInt), text.Line(want, math.MaxInt)) {
				t.Errorf("%q is missing from:\n%s", want, &help)
			}
		}
	})
}

func parse(line string) error {
	words, err := shell.Fields(line, nil)
	if err != nil {
		return err
	}
	command, rest, err := new(app).root().Find(words)
	if err == nil {
		err = command.ParseFlags(rest)
	}
	if err != nil {
		return err
	}
	return command.ValidateArgs(command.Flags().Args())
}
