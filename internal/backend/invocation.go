package backend

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"lanes/internal/confine"
	"lanes/internal/process"
)

// option gives a flag with its value, or nothing if the value is empty.
func option(flag, value string) []string {
	if value == "" {
		return nil
	}
	return []string{flag + "=" + value}
}

// plainCommand is one that cannot be misread inside a permission rule.
var plainCommand = regexp.MustCompile(`^[\w ./=:@+-]+$`)

// gitCommands may be run with any arguments by a writer that has no sandbox around it.
var gitCommands = []string{"git add", "git commit"}

// plainChecks are the acceptance commands that such a writer may run too.
func plainChecks(launch Launch) (commands []string) {
	for _, command := range launch.Task.Acceptance {
		if plainCommand.MatchString(command) {
			commands = append(commands, command)
		}
	}
	return commands
}

// folder gives the value of a variable, or else a path in the user's home.
func folder(env process.Env, variable, inHome string) string {
	if dir := env.Get(variable); dir != "" {
		return dir
	}
	return filepath.Join(env.Get("HOME"), inHome)
}

// stateRules open an agent's sessions and login, but not the guarded names:
// what it would run or obey in the user's own next session.
func stateRules(dir string, guarded ...string) []confine.Rule {
	if !filepath.IsAbs(dir) {
		return nil
	}
	rules := confine.Rules(confine.Writable, dir)
	for _, name := range guarded {
		rules = append(rules, confine.Rule{Path: filepath.Join(dir, name), Access: confine.ReadOnly})
	}
	return rules
}

// writeScratch makes a new file, since the lane may have left a link of that name, to be written through.
func writeScratch(launch Launch, name string, content []byte) (path string, err error) {
	path = filepath.Join(launch.Scratch, name)
	if err := os.RemoveAll(path); err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	return path, errors.Join(err, file.Close())
}

// quoted gives a string in TOML, whose escapes include JSON's.
func quoted(s string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string always can be
	return strings.ReplaceAll(strings.TrimSpace(out.String()), "\x7f", `\u007f`)
}
