package plan

import (
	"slices"
	"strings"

	"lanes/internal/gate"
	"lanes/internal/yamlfile"
)

// ParseGates reads the gates of a ProjectFile, which errors call name, and none of its other keys.
func ParseGates(name string, data []byte) (set gate.Set, err error) {
	root, err := yamlfile.Parse(name, data)
	if err != nil {
		return set, err
	}
	entries, err := root.Entries()
	for _, entry := range entries {
		if entry.Key == "gates" {
			err = gates(&set, new(patternReader))(entry.Value)
		}
	}
	return set, err
}

// gates reads a mapping from names to gates, or a list of gates that have `name`.
func gates(set *gate.Set, globs *patternReader) yamlfile.Reader {
	return func(v yamlfile.Value) (err error) {
		var entries []yamlfile.Entry
		if v.IsList() {
			for _, item := range v.Items() {
				entries = append(entries, yamlfile.Entry{Position: item.Position, Value: item})
			}
		} else if entries, err = v.Entries(); err != nil {
			return err
		}
		for _, entry := range entries {
			if word, err := entry.Value.Text(); err == nil && entry.Key == gate.SecretsName {
				word = strings.ToLower(word)
				if set.AllowSecrets = word == "false" || word == "off"; set.AllowSecrets || word == "true" || word == "on" {
					continue
				}
				return entry.Errorf("%s is the built-in gate; write `%[1]s: false` to turn it off", gate.SecretsName)
			}
			g, err := readGate(entry, globs)
			if err != nil {
				return err
			}
			if slices.ContainsFunc(set.Gates, func(other gate.Gate) bool { return other.Name == g.Name }) {
				return entry.Errorf("there is a gate %q already; rename one", g.Name)
			}
			set.Gates = append(set.Gates, g)
		}
		return nil
	}
}

func readGate(entry yamlfile.Entry, globs *patternReader) (gate.Gate, error) {
	g := gate.Gate{Name: entry.Key}
	when := func(v yamlfile.Value) error {
		if g.When != nil {
			return v.Errorf("`when` and `paths` are the same key; keep one")
		}
		err := globs.into(&g.When)(v)
		if err == nil && len(g.When) == 0 {
			return v.Errorf("the list of paths is empty; leave the key out for a gate that always runs")
		}
		return err
	}
	fields := yamlfile.Fields{"when": when, "paths": when, "run": commands(&g.Run), "scripts": globs.into(&g.Scripts)}
	if entry.Key == "" {
		fields["name"] = yamlfile.Text(&g.Name)
	}
	if err := fields.Read(entry.Value); err != nil {
		return g, err
	}
	switch {
	case g.Name == "":
		return g, entry.Errorf("the gate has no name; add `name: NAME`")
	case len(g.Name) > maxIDLength || !idShape.MatchString(g.Name):
		return g, entry.Errorf("a gate's name has at most %d letters, digits and . _ -, and starts with a letter or digit", maxIDLength)
	case len(g.Run) == 0:
		return g, entry.Errorf("the gate %q has no command; add `run: COMMAND`", g.Name)
	case g.Scripts == nil:
		g.Scripts = gate.ScriptsOf(g.Run)
	}
	return g, nil
}
