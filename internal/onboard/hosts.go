package onboard

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"lanes/internal/home"
	"lanes/internal/process"
	"lanes/internal/text"
)

// Registration is the command with which an agent CLI adds Lanes to its own MCP servers, for all of the user's projects.
type Registration struct {
	Agent   string   `json:"agent"`
	Command []string `json:"command"`
	// Note is what the command leaves for the user to do.
	Note string `json:"note,omitempty"`
}

const codexNote = "Codex hands a server only a few variables, such as HOME and PATH. Name those that your lanes need, " +
	`as in env_vars = ["ANTHROPIC_API_KEY"], under [mcp_servers.lanes] in its config.toml.`

// Registrations gives one for each agent CLI on PATH.
func Registrations(env process.Env) ([]Registration, error) {
	program, err := thisProgram(env)
	if err != nil {
		return nil, err
	}
	h, err := home.Locate(env)
	if err != nil {
		return nil, err
	}
	// The server has to find the runs and settings of this shell, whatever the host passes on.
	var pinned []string
	if env.Get(home.Variable) != "" {
		pinned = []string{"--env", home.Variable + "=" + h.Dir}
	} else {
		for _, name := range []string{"XDG_STATE_HOME", "XDG_CONFIG_HOME"} {
			if value := env.Get(name); value != "" {
				pinned = append(pinned, "--env", name+"="+value)
			}
		}
	}
	server, forUser := []string{program, "mcp"}, []string{"--scope", "user"}
	add := func(agent, note string, args ...[]string) Registration {
		return Registration{agent, append([]string{agent, "mcp", "add", "lanes"}, slices.Concat(args...)...), note}
	}
	return slices.DeleteFunc([]Registration{
		add("claude", "", forUser, pinned, []string{"--"}, server),
		add("codex", codexNote, pinned, []string{"--"}, server),
		add("gemini", "", server, forUser, pinned),
		add("opencode", "", pinned, []string{"--"}, server),
	}, func(r Registration) bool { return env.LookPath(r.Agent) == "" }), nil
}

// thisProgram prefers the name on PATH, which outlasts an upgrade where that is a link to a versioned file.
func thisProgram(env process.Env) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	onPath := env.LookPath("lanes")
	running, _ := os.Stat(self) // a file that cannot be seen is the same as no other
	if found, err := os.Stat(onPath); err == nil && os.SameFile(running, found) {
		return onPath, nil
	}
	return self, nil
}

var plainWord = regexp.MustCompile(`^[\w./=:@+-]+$`)

// String gives the command as a shell takes it.
func (r Registration) String() string {
	words := slices.Clone(r.Command)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// Apply runs the command. It reports false if the agent has kept a registration that it had.
func (r Registration) Apply(ctx context.Context, env process.Env) (changed bool, err error) {
	// In the project an agent could load that project's plugins and hooks.
	dir, err := os.MkdirTemp("", "lanes-init-")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, env.LookPath(r.Agent), r.Command[1:]...)
	command.Dir, command.Env, command.WaitDelay = dir, append(slices.Clone(env), "PWD="+dir), time.Second
	output, err := command.CombinedOutput()
	if err != nil && !strings.Contains(string(output), "lanes already exists") {
		return false, fmt.Errorf("`%s` failed (%w): %s", r, err, text.Line(text.LastLines(string(output), 5), 400))
	}
	return err == nil, nil
}
