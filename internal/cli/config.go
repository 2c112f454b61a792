package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lanes/internal/backend"
	"lanes/internal/client"
	"lanes/internal/home"
	"lanes/internal/role"
	"lanes/internal/settings"
	"lanes/internal/text"
	"lanes/internal/yamlfile"
)

func (a *app) configCommand() *cobra.Command {
	get, set := a.withKey(a.getSetting), a.withKey(a.setSetting)
	all := a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
		entries, err := effectiveSettings(ctx, c, settings.Defaults())
		if err != nil {
			return err
		}
		return a.reportSettings(c.Home.SettingsFile, entries)
	})
	command := &cobra.Command{
		Use: "config [KEY [VALUE...]]", Short: "Show your settings with where each comes from, or change one",
		Example: "  lanes config\n  lanes config delegation_policy auto\n  lanes config set backends.claude.tiers.strong.model opus",
		Args:    cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, args []string) error {
			switch len(args) {
			case 0:
				return all(command, args)
			case 1:
				return get(command, args)
			}
			return set(command, args)
		},
	}
	command.AddCommand(
		&cobra.Command{
			Use: "get KEY", Short: "Print a value, or all the settings under a key",
			Example: "  lanes config get max_lanes\n  lanes config get backends.claude", Args: arguments(1, 1), RunE: get,
		},
		&cobra.Command{
			Use: "set KEY VALUE...", Short: "Change a setting; several values make a list",
			Example: "  lanes config set max_lanes 8\n  lanes config set writable ~/.cache/a ~/.cache/b", Args: arguments(2, math.MaxInt), RunE: set,
		},
		&cobra.Command{
			Use: "unset KEY", Short: "Return a setting to its default",
			Example: "  lanes config unset max_lanes", Args: arguments(1, 1), RunE: a.withKey(a.unsetSetting),
		},
	)
	return command
}

// withKey is for a command whose first argument is a key. It needs no client, which a bad value would keep from starting.
func (a *app) withKey(body func(context.Context, settings.File, settings.Key, []string) error) func(*cobra.Command, []string) error {
	return a.action(func(ctx context.Context, args []string) error {
		h, err := home.Locate(os.Environ())
		if err != nil {
			return client.BadInput(err)
		}
		key, err := settings.ParseKey(args[0])
		if err != nil {
			return client.BadInput(err)
		}
		return body(ctx, settings.File{Path: h.SettingsFile, UserHome: os.Getenv("HOME")}, key, args[1:])
	})
}

// effectiveSettings lays the user's file over the defaults, and over that the project's policy if it is stricter.
func effectiveSettings(ctx context.Context, c *client.Client, defaults settings.Entries) (settings.Entries, error) {
	written, err := settings.File{Path: c.Home.SettingsFile}.Written()
	if err != nil || c.Settings.DelegationPolicy != settings.Auto {
		return defaults.With(written...), client.BadInput(err)
	}
	project, err := c.Project(ctx)
	if project.DelegationPolicy != "" {
		written = append(written, yamlfile.Leaf{Position: project.PolicyAt, Path: []string{"delegation_policy"}, Data: project.DelegationPolicy})
	}
	return defaults.With(written...), err
}

// settingsUnder gives what holds for a key, the models of the built-in backends included.
func settingsUnder(ctx context.Context, key settings.Key) (settings.Entries, error) {
	defaults := settings.Defaults()
	for _, name := range backend.Names() {
		for _, tier := range role.Tiers {
			model := backend.Find(name).Traits().Tiers[tier]
			for _, field := range [][2]string{{"model", model.Name}, {"effort", model.Effort}} {
				if field[1] != "" {
					defaults = append(defaults, settings.Entry{Key: settings.Key{"backends", name, "tiers", string(tier), field[0]}, Value: field[1], Origin: settings.ByDefault})
				}
			}
		}
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, client.BadInput(fmt.Errorf("the working directory is gone: %w", err))
	}
	c, err := client.New(os.Environ(), dir)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	entries, err := effectiveSettings(ctx, c, defaults)
	if entries = entries.Under(key); len(entries) == 0 {
		entries = settings.Entries{{Key: key, Origin: settings.ByDefault}}
	}
	return entries, err
}

func (a *app) getSetting(ctx context.Context, file settings.File, key settings.Key, _ []string) error {
	if err := key.Check(); err != nil {
		return client.BadInput(err)
	}
	entries, err := settingsUnder(ctx, key)
	if err != nil {
		return err
	} else if !slices.Equal(entries[0].Key, key) {
		return a.reportSettings(file.Path, entries)
	}
	return a.report(entries[0], func() {
		for _, line := range valuesOf(entries[0]) {
			a.show().Verbatim("%s", line)
		}
	})
}

func (a *app) setSetting(ctx context.Context, file settings.File, key settings.Key, values []string) error {
	return a.changeSetting(ctx, file, key, func() error {
		if slices.ContainsFunc(values, func(value string) bool { return strings.TrimSpace(value) == "" }) {
			return fmt.Errorf("the value is empty; `lanes config unset %s` returns to the default", key)
		}
		if err := checkBackendName(file, key, values[0]); err != nil {
			return err
		}
		return file.Set(ctx, key, values...)
	})
}

func (a *app) unsetSetting(ctx context.Context, file settings.File, key settings.Key, _ []string) error {
	return a.changeSetting(ctx, file, key, func() error { return file.Unset(ctx, key) })
}

// checkBackendName catches a slip that the loader lets pass, since it does not know the backends.
func checkBackendName(file settings.File, key settings.Key, value string) error {
	var name string
	switch {
	case slices.Equal(key, settings.Key{"backend"}):
		name = value
	case len(key) > 2 && key[0] == "backends" && key[2] != "command":
		name = key[1]
	default:
		return nil
	}
	written, err := file.Written()
	known := backend.Names()
	for _, leaf := range written {
		if len(leaf.Path) == 3 && leaf.Path[0] == "backends" && leaf.Path[2] == "command" {
			known = append(known, leaf.Path[1])
		}
	}
	if err != nil || slices.Contains(known, name) {
		return err
	}
	return fmt.Errorf("there is no backend %q (setting backends.NAME.command makes one); %s", text.Head(name, 60), text.Suggest(name, known))
}

// changeSetting makes a change and shows what holds after it.
func (a *app) changeSetting(ctx context.Context, file settings.File, key settings.Key, change func() error) error {
	if lane := os.Getenv("LANES_LANE"); lane != "" {
		a.fail(fmt.Errorf("this is the lane %s, and a lane cannot change the settings", lane), exitOther)
		return exitOther
	}
	if err := change(); err != nil {
		return client.BadInput(fmt.Errorf("nothing is changed: %w", err))
	}
	entries, err := settingsUnder(ctx, key)
	if _, bad := errors.AsType[client.InputError](err); bad {
		a.tell("The change is made, and there is more to mend: %v", err)
		entries = settings.Entries{}
	} else if err != nil {
		return err
	}
	return a.reportSettings(file.Path, entries)
}

func (a *app) reportSettings(file string, entries settings.Entries) error {
	return a.report(struct {
		File     string           `json:"file"`
		Settings settings.Entries `json:"settings"`
	}{file, entries}, func() {
		rows := [][]string{{"KEY", "VALUE", "FROM"}}
		for _, entry := range entries {
			rows = append(rows, []string{entry.Key.String(), cmp.Or(strings.Join(valuesOf(entry), ", "), "-"), entry.Origin})
		}
		if len(entries) > 0 {
			a.show().Table(rows)
		}
	})
}

func valuesOf(entry settings.Entry) (values []string) {
	items, isList := entry.Value.([]any)
	if !isList && entry.Value != nil {
		items = []any{entry.Value}
	}
	for _, item := range items {
		values = append(values, fmt.Sprint(item))
	}
	return values
}
