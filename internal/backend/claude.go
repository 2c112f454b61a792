package backend

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"lanes/internal/confine"
	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/report"
	"lanes/internal/role"
	"lanes/internal/settings"
	"lanes/internal/text"
)

// claude runs Claude Code without a terminal.
type claude struct{}

func (claude) Traits() Traits {
	return Traits{
		Program: "claude", Install: "npm install -g @anthropic-ai/claude-code", Agent: true,
		Tiers:        map[role.Tier]settings.Model{role.Cheap: {Name: "haiku"}, role.Standard: {Name: "sonnet"}, role.Strong: {Name: "opus"}},
		Instructions: []string{"CLAUDE.md", "AGENTS.md"},
	}
}

func (c claude) Invoke(launch Launch) (Invocation, error) {
	schema, err := report.Schema(launch.Task.Role.Reviews)
	if err != nil {
		return Invocation{}, err
	}
	argv := []string{
		launch.Program, "-p", "--output-format", "stream-json", "--verbose", "--json-schema", string(schema),
		"--permission-prompts", "none", "--disable-slash-commands",
		// Else it runs the repository's hooks and MCP servers. This also drops CLAUDE.md, hence the file.
		"--setting-sources", "user", "--strict-mcp-config", "--append-system-prompt-file", launch.InstructionsFile,
		"--add-dir", launch.Scratch,
	}
	argv = append(argv, c.permissions(launch)...)
	for _, option := range [][2]string{{"--model", launch.Model.Name}, {"--effort", launch.Model.Effort}, {"--resume", launch.Resume}} {
		if option[1] != "" {
			argv = append(argv, option[0]+"="+option[1])
		}
	}
	return Invocation{
		Argv: argv,
		// A background task would keep it alive and bring a second result.
		Env:   []string{"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "DISABLE_AUTOUPDATER=1"},
		Rules: c.state(launch.Env),
	}, nil
}

// plainCommand is one that cannot be misread inside a permission rule.
var plainCommand = regexp.MustCompile(`^[\w ./=:@+-]+$`)

// permissions name the tools one by one. That is what makes the agent a leaf:
// denying its Agent tool would leave it other ways to delegate.
func (claude) permissions(launch Launch) []string {
	if !launch.Task.Writes() {
		return []string{"--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob"}
	}
	allowed := []string{"Bash"}
	if !launch.Confined {
		allowed = []string{"Bash(git add *)", "Bash(git commit *)"}
		for _, command := range launch.Task.Acceptance {
			if plainCommand.MatchString(command) {
				allowed = append(allowed, "Bash("+command+")")
			}
		}
	}
	return []string{"--permission-mode", "acceptEdits", "--tools", "Bash,Read,Edit,Write,Grep,Glob", "--allowedTools", strings.Join(allowed, ",")}
}

// state opens its sessions and login, but not what it would run or obey in the user's own next session.
func (claude) state(env process.Env) []confine.Rule {
	dir := cmp.Or(env.Get("CLAUDE_CONFIG_DIR"), filepath.Join(env.Get("HOME"), ".claude"))
	if !filepath.IsAbs(dir) {
		return nil
	}
	rules := confine.Rules(confine.Writable, dir)
	for _, name := range []string{"settings.json", "CLAUDE.md", "agents", "commands", "hooks", "plugins", "rules", "skills", "local"} {
		rules = append(rules, confine.Rule{Path: filepath.Join(dir, name), Access: confine.ReadOnly})
	}
	return rules
}

type claudeEvent struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	SessionID string `json:"session_id"`

	// Error is the kind of an API failure, on the assistant event that stands in for the answer.
	Error string `json:"error"`

	// Of the result event. An API failure has the subtype "success", so IsError decides.
	IsError          bool            `json:"is_error"`
	Result           string          `json:"result"`
	Errors           []string        `json:"errors"`
	APIErrorStatus   int             `json:"api_error_status"`
	StructuredOutput json.RawMessage `json:"structured_output"`
	// Unlike total_cost_usd, this leaves out what a resumed session had spent before.
	ModelUsage map[string]claudeUsage `json:"model_usage_since_last_result"`
}

type claudeUsage struct {
	Input      int64   `json:"inputTokens"`
	CacheRead  int64   `json:"cacheReadInputTokens"`
	CacheWrite int64   `json:"cacheCreationInputTokens"`
	Output     int64   `json:"outputTokens"`
	USD        float64 `json:"costUSD"`
}

func (claude) Read(remains Remains) (Result, error) {
	var result Result
	var final *claudeEvent
	loggedOut := false
	err := readEvents(remains.Step.Output(), func(event *claudeEvent) {
		switch {
		case event.Type == "system" && event.Subtype == "init" && uuid.Validate(event.SessionID) == nil:
			result.Session = event.SessionID
		case event.Type == "assistant":
			loggedOut = event.Error == "authentication_failed"
		case event.Type == "result":
			final = event
			for _, u := range event.ModelUsage {
				result.Usage = result.Usage.Plus(record.Usage{InputTokens: u.Input + u.CacheRead + u.CacheWrite, OutputTokens: u.Output, USD: &u.USD})
			}
		}
	})
	if err != nil {
		return result, err
	}
	switch {
	case final == nil:
		stderr, _, err := process.Tail(remains.Step.Stderr(), 1000)
		result.Failure = failure(record.AgentError, withLastLine(fmt.Sprintf("claude exited with code %d and no result", remains.Exit.Code), stderr))
		return result, err
	case final.IsError:
		result.SessionGone = result.Session == "" && strings.Contains(strings.Join(final.Errors, " "), "No conversation found")
		detail := "claude failed: " + text.Line(cmp.Or(final.Result, strings.Join(final.Errors, "; "), final.Subtype), 300)
		if loggedOut || final.APIErrorStatus == http.StatusUnauthorized {
			detail += "; log in with `claude`, or set a valid ANTHROPIC_API_KEY"
		}
		result.Failure = failure(record.AgentError, detail)
	case remains.Exit.Cause == process.Exited && remains.Exit.Code != 0:
		result.Failure = failure(record.AgentError, fmt.Sprintf("claude exited with code %d", remains.Exit.Code))
	case final.StructuredOutput == nil:
		result.Failure = failure(record.NoReport, withLastLine("claude ended without a report", final.Result))
	default:
		own, err := report.Parse(final.StructuredOutput)
		if err != nil {
			result.Failure = failure(record.NoReport, "claude's report cannot be read: "+text.Line(err.Error(), 300))
		} else {
			result.Report, result.Concluded = own, true
		}
	}
	return result, nil
}
