package backend

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/google/uuid"

	"lanes/internal/role"
	"lanes/internal/settings"
)

// codex runs `codex exec`.
type codex struct{}

func (codex) Traits() Traits {
	return Traits{
		Program: "codex", Install: "npm install -g @openai/codex", Agent: true,
		Tiers: map[role.Tier]settings.Model{role.Cheap: {Effort: "low"}, role.Standard: {Effort: "medium"}, role.Strong: {Effort: "high"}},
	}
}

func (codex) Invoke(launch Launch) (Invocation, error) {
	schema, err := strictSchema(launch.Task.Role)
	if err != nil {
		return Invocation{}, err
	}
	schemaFile, err := writeScratch(launch, "report-schema.json", schema)
	if err != nil {
		return Invocation{}, err
	}
	instructions, err := inlineInstructions(launch)
	if err != nil {
		return Invocation{}, err
	}
	argv := []string{launch.Program, "exec", "--json", "--output-schema", schemaFile}
	config := []string{
		"developer_instructions=" + quoted(instructions),
		// The feature flags for agents leave some models a tool to spawn one.
		"agents.enabled=false",
		"features.goals=false", "features.hooks=false", "features.plugins=false",
		"features.apps=false", "features.browser_use=false", "features.computer_use=false", `web_search="disabled"`,
		// Else a command would see the API key.
		"shell_environment_policy.ignore_default_excludes=false",
		// Else a provider that cannot be reached is tried for ever, and never silently enough to be idle.
		"features.unbounded_connection_retries=false",
	}
	if launch.Task.Writes() {
		argv = append(argv, "--sandbox", "workspace-write", "--add-dir", launch.Scratch)
	} else {
		argv = append(argv, "--sandbox", "read-only")
	}
	if launch.Task.Writes() && launch.Confined {
		config = append(config, "sandbox_workspace_write.network_access=true") // as for any confined writer
	}
	if launch.Model.Effort != "" {
		config = append(config, "model_reasoning_effort="+quoted(launch.Model.Effort))
	}
	for _, setting := range config {
		argv = append(argv, "-c", setting)
	}
	argv = append(argv, option("--model", launch.Model.Name)...)
	if launch.Resume != "" {
		argv = append(argv, "resume", launch.Resume) // some flags are refused after this word
	}
	return Invocation{
		Argv: append(argv, "-"), Nests: true,
		Rules: stateRules(folder(launch.Env, "CODEX_HOME", ".codex"),
			"config.toml", "AGENTS.md", "AGENTS.override.md", "hooks.json", "agents", "packages", "plugins", "prompts", "rules", "skills"),
	}, nil
}

// strictSchema is the report's schema as OpenAI's strict mode takes it: with no optional property.
func strictSchema(of role.Role) ([]byte, error) {
	data, err := answerSchema(of)
	if err != nil {
		return nil, err
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(data, &schema); err != nil {
		return nil, err
	}
	if !of.Reviews {
		delete(schema.Properties, "verdict")
	}
	requireAll(&schema)
	return json.Marshal(&schema)
}

func requireAll(schema *jsonschema.Schema) {
	schema.Required = slices.Sorted(maps.Keys(schema.Properties))
	for _, property := range schema.Properties {
		requireAll(property)
	}
	if schema.Items != nil {
		requireAll(schema.Items)
	}
}

type codexEvent struct {
	Type     string `json:"type"`
	ThreadID string `json:"thread_id"`
	Message  string `json:"message"`
	Error    struct {
		Message string `json:"message"`
	} `json:"error"`
	Item struct {
		Type string `json:"type"`
		Text string `json:"text"`
	} `json:"item"`
	// Usage counts from the start of the session. Input includes what was cached.
	Usage struct {
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
	} `json:"usage"`
}

// Codex's error events have no code, only the message that it makes from one.
var (
	codexBadLogin = regexp.MustCompile(`(?i)status:? 401\b|^Missing environment variable|access token could not be refreshed`)
	codexLimit    = regexp.MustCompile(`(?i)status:? 429\b|^rate limit exceeded|hit your usage limit`)
)

func codexFault(message string) *fault {
	switch {
	case codexBadLogin.MatchString(message):
		return &fault{kind: badLogin, message: message}
	case codexLimit.MatchString(message):
		return &fault{kind: limited, message: message}
	}
	return &fault{message: message}
}

func (codex) Read(remains Remains) (Result, error) {
	t := transcript{agent: "codex", login: "log in with `codex login`, or set a valid API key for its provider"}
	stderr, err := readStreams(remains, func(event *codexEvent) {
		switch event.Type {
		case "thread.started":
			// It would take any other text for the name of a new thread.
			if uuid.Validate(event.ThreadID) == nil {
				t.session = event.ThreadID
			}
		case "item.completed":
			switch event.Item.Type {
			case "agent_message":
				t.answer, t.fault = event.Item.Text, nil
			case "command_execution", "file_change", "mcp_tool_call", "web_search":
				t.answer, t.fault = "", nil
				t.usage.ToolCalls++
			}
		case "error": // mostly a retry, which may yet work
			if f := codexFault(event.Message); f.kind == badLogin {
				t.fault = f
			}
		case "turn.failed":
			t.ended, t.fault = true, codexFault(event.Error.Message)
		case "turn.completed":
			t.ended, t.fault = true, nil
			t.usage.InputTokens = max(0, event.Usage.Input-remains.Earlier.InputTokens)
			t.usage.OutputTokens = max(0, event.Usage.Output-remains.Earlier.OutputTokens)
		}
	})
	if err != nil {
		return Result{}, err
	}
	t.sessionGone = t.session == "" && strings.Contains(stderr, "no rollout found")
	return t.result(remains)
}
