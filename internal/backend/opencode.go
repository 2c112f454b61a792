package backend

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"lanes/internal/record"
	"lanes/internal/role"
	"lanes/internal/settings"
)

// opencode runs `opencode run`.
type opencode struct{}

func (opencode) Traits() Traits {
	return Traits{
		Program: "opencode", Install: "npm install -g opencode-ai", Agent: true, Costs: true,
		// An effort is one of the model's variants. A model that lacks it runs as usual.
		Tiers:        map[role.Tier]settings.Model{role.Cheap: {Effort: "low"}, role.Strong: {Effort: "high"}},
		Instructions: []string{"AGENTS.md", "CLAUDE.md"},
	}
}

const (
	opencodeAgent  = "lanes-leaf"
	opencodeConfig = "OPENCODE_CONFIG_CONTENT"
)

// refusePlugins runs its arguments unless the checkout has a plugin. OpenCode
// imports those even with --pure and with the project's configuration turned off.
const refusePlugins = `
refuse() { echo "OpenCode would run the repository's plugins, from $1; use another backend here" >&2; exit 1; }
for f in .opencode/plugin/*.[jt]s .opencode/plugin/.*.[jt]s .opencode/plugins/*.[jt]s .opencode/plugins/.*.[jt]s; do
	[ ! -e "$f" ] || refuse "$f"
done
for f in opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc; do
	[ -e "$f" ] || continue
	grep -Eq '"plugins?"|\\u00[67]' "$f"
	[ $? = 1 ] || refuse "$f"
done
exec "$@"`

func (o opencode) Invoke(launch Launch) (Invocation, error) {
	config, err := o.config(launch)
	if err != nil {
		return Invocation{}, err
	}
	place := func(variable, inHome string) string {
		return filepath.Join(folder(launch.Env, variable, inHome), "opencode")
	}
	if dir := place("XDG_CONFIG_HOME", ".config"); launch.Confined && filepath.IsAbs(dir) {
		if err := o.prepare(dir); err != nil {
			return Invocation{}, err
		}
	}
	return Invocation{
		// Without a title it asks a model for one.
		Argv: slices.Concat(Shell(refusePlugins), []string{"opencode", launch.Program, "run", "--pure", "--format", "json", "--agent", opencodeAgent, "--title", "Lane " + launch.Task.ID, "--print-logs", "--log-level", "ERROR"},
			option("--model", launch.Model.Name), option("--variant", launch.Model.Effort), option("--session", launch.Resume)),
		// Else it runs the repository's MCP servers. This also drops AGENTS.md, hence the file.
		Env: []string{opencodeConfig + "=" + string(config), "OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_DISABLE_AUTOUPDATE=1"},
		Rules: slices.Concat(
			stateRules(place("XDG_DATA_HOME", ".local/share")), stateRules(place("XDG_STATE_HOME", ".local/state")), stateRules(place("XDG_CACHE_HOME", ".cache"))),
	}, nil
}

// prepare makes what it would make in its first run, and cannot from inside the sandbox.
func (opencode) prepare(configDir string) error {
	ignore := filepath.Join(configDir, ".gitignore")
	if _, err := os.Lstat(ignore); err == nil {
		return nil
	}
	if err := os.MkdirAll(configDir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(ignore, []byte(".gitignore\nbun.lock\nnode_modules\npackage-lock.json\npackage.json\n"), 0o600)
}

// config adds the lane's agent and instructions to what the user has in the same variable.
func (o opencode) config(launch Launch) ([]byte, error) {
	closing, err := reportInstructions(launch)
	if err != nil {
		return nil, err
	}
	closingFile, err := writeScratch(launch, "report-instructions.md", []byte(closing))
	if err != nil {
		return nil, err
	}
	var config struct {
		Agents       map[string]json.RawMessage `json:"agent"`
		Instructions []string                   `json:"instructions"`
	}
	var all map[string]any
	own := []byte(cmp.Or(launch.Env.Get(opencodeConfig), "{}"))
	if json.Unmarshal(own, &all) != nil || json.Unmarshal(own, &config) != nil || all == nil {
		return nil, fmt.Errorf("%s is not a configuration in plain JSON; move it to a file and name that in OPENCODE_CONFIG", opencodeConfig)
	}
	agents := map[string]any{}
	for name, agent := range config.Agents {
		agents[name] = agent
	}
	agents[opencodeAgent] = map[string]any{"mode": "primary", "permission": o.permissions(launch)}
	all["agent"], all["instructions"] = agents, append(config.Instructions, launch.InstructionsFile, closingFile)
	return json.Marshal(all)
}

// permissions allow the tools one by one, and never ask: a question would end the run.
// The last rule that matches holds, and "*" is written first because it sorts first.
func (opencode) permissions(launch Launch) map[string]any {
	const allow, deny = "allow", "deny"
	rules := map[string]any{
		"*": deny, "read": allow, "glob": allow, "grep": allow,
		"external_directory": map[string]string{"*": deny, filepath.Join(launch.Scratch, "*"): allow},
	}
	if !launch.Task.Writes() {
		return rules
	}
	rules["edit"] = allow
	if launch.Confined {
		rules["bash"], rules["external_directory"] = allow, allow
		return rules
	}
	shell := map[string]string{"*": deny}
	for _, command := range gitCommands {
		shell[command+" *"] = allow
	}
	for _, command := range plainChecks(launch) {
		shell[command] = allow
	}
	rules["bash"] = shell
	return rules
}

type opencodeEvent struct {
	Type      string `json:"type"`
	SessionID string `json:"sessionID"`
	Part      struct {
		Text   string  `json:"text"`
		Reason string  `json:"reason"`
		Cost   float64 `json:"cost"`
		Tokens struct {
			Input     int64 `json:"input"`
			Output    int64 `json:"output"`
			Reasoning int64 `json:"reasoning"`
			Cache     struct {
				Read  int64 `json:"read"`
				Write int64 `json:"write"`
			} `json:"cache"`
		} `json:"tokens"`
	} `json:"part"`
	Error struct {
		Name string `json:"name"`
		Data struct {
			Message string `json:"message"`
			Status  int    `json:"statusCode"`
		} `json:"data"`
	} `json:"error"`
}

var (
	opencodeSession = regexp.MustCompile(`^ses_\w+$`)
	// opencodeCollision is what it says when another session is setting up their one database.
	opencodeCollision = regexp.MustCompile(`database is locked|Failed query:`)
	// opencodeWaiting is what it logs before it waits, for hours if the provider says so. The HTTP status is not there.
	opencodeWaiting = regexp.MustCompile(`message="stream error" .*session\.id=(ses_\w+) small=false .*error\.error="(.*(?i:too many requests|rate.?limit|usage.?limit|resource.?exhausted).*)"`)
)

func (opencode) Read(remains Remains) (Result, error) {
	t := transcript{agent: "opencode", login: "log in with `opencode auth login`, or set a valid API key for its provider"}
	stderr, err := readStreams(remains, func(event *opencodeEvent) {
		if opencodeSession.MatchString(event.SessionID) {
			t.session = event.SessionID
		}
		switch event.Type {
		case "step_start":
			t.ended, t.answer, t.fault = false, "", nil
		case "text":
			t.answer = event.Part.Text
		case "tool_use":
			t.usage.ToolCalls++
		case "step_finish":
			// It has no final event: the turn is over with a step that calls no tool.
			t.ended = event.Part.Reason != "tool-calls"
			t.usage = t.usage.Plus(event.usage())
		case "error":
			t.fault = &fault{kind: faultOfStatus(event.Error.Data.Status), message: cmp.Or(event.Error.Data.Message, event.Error.Name)}
			if event.Error.Name == "ProviderAuthError" {
				t.fault.kind = badLogin
			}
		}
	})
	if err != nil {
		return Result{}, err
	}
	if logged := lastLogged(remains, stderr, opencodeWaiting); logged != nil && !t.ended && t.fault == nil {
		t.session, t.fault = logged[1], &fault{kind: limited, message: logged[2]}
	}
	t.sessionGone = t.session == "" && strings.Contains(stderr, "Session not found")
	t.falseStart = t.session == "" && opencodeCollision.MatchString(stderr)
	return t.result(remains)
}

func (e *opencodeEvent) usage() record.Usage {
	tokens := e.Part.Tokens
	usage := record.Usage{InputTokens: tokens.Input + tokens.Cache.Read + tokens.Cache.Write, OutputTokens: tokens.Output + tokens.Reasoning}
	if e.Part.Cost > 0 { // it says 0 of a model whose price it does not know
		usage.USD = &e.Part.Cost
	}
	return usage
}
