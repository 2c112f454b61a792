package backend

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"lanes/internal/record"
	"lanes/internal/role"
	"lanes/internal/settings"
)

// claude runs Claude Code without a terminal.
type claude struct{}

func (claude) Traits() Traits {
	return Traits{
		Program: "claude", Install: "npm install -g @anthropic-ai/claude-code", Agent: true, Costs: true, Metered: true,
		Tiers:        map[role.Tier]settings.Model{role.Cheap: {Name: "haiku"}, role.Standard: {Name: "sonnet"}, role.Strong: {Name: "opus"}},
		Instructions: []string{"CLAUDE.md", "AGENTS.md"},
	}
}

func (c claude) Invoke(launch Launch) (Invocation, error) {
	schema, err := answerSchema(launch.Task.Role)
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
	if launch.Allowance > 0 {
		argv = append(argv, "--max-budget-usd", strconv.FormatFloat(launch.Allowance, 'f', 4, 64))
	}
	return Invocation{
		Argv: slices.Concat(argv, c.permissions(launch),
			option("--model", launch.Model.Name), option("--effort", launch.Model.Effort), option("--resume", launch.Resume)),
		// A background task would keep it alive and bring a second result.
		Env: []string{"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "DISABLE_AUTOUPDATER=1"},
		Rules: stateRules(folder(launch.Env, "CLAUDE_CONFIG_DIR", ".claude"),
			"settings.json", "CLAUDE.md", "agents", "commands", "hooks", "plugins", "rules", "skills", "local"),
	}, nil
}

// permissions name the tools one by one. That is what makes the agent a leaf:
// denying its Agent tool would leave it other ways to delegate.
func (claude) permissions(launch Launch) []string {
	if !launch.Task.Writes() {
		return []string{"--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob"}
	}
	allowed := []string{"Bash"}
	if !launch.Confined {
		allowed = nil
		for _, command := range gitCommands {
			allowed = append(allowed, "Bash("+command+" *)")
		}
		for _, command := range plainChecks(launch) {
			allowed = append(allowed, "Bash("+command+")")
		}
	}
	return []string{"--permission-mode", "acceptEdits", "--tools", "Bash,Read,Edit,Write,Grep,Glob", "--allowedTools", strings.Join(allowed, ",")}
}

type claudeEvent struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	SessionID string `json:"session_id"`

	// Error is the kind of an API failure, on a retry and on the assistant event that stands in for the answer.
	Error       string `json:"error"`
	ErrorStatus int    `json:"error_status"`
	Attempt     int    `json:"attempt"`
	RetryDelay  int64  `json:"retry_delay_ms"`

	Message struct {
		ID string `json:"id"`
		// Usage has the input of the call, and only the start of its output.
		Usage   claudeTokens `json:"usage"`
		Content []struct {
			Type string `json:"type"`
			Name string `json:"name"`
		} `json:"content"`
	} `json:"message"`

	// Only a subscription has this.
	RateLimit struct {
		Status   string `json:"status"`
		ResetsAt int64  `json:"resetsAt"`
	} `json:"rate_limit_info"`

	// Of the result event. An API failure has the subtype "success", so IsError decides.
	IsError          bool            `json:"is_error"`
	Result           string          `json:"result"`
	Errors           []string        `json:"errors"`
	APIErrorStatus   int             `json:"api_error_status"`
	StructuredOutput json.RawMessage `json:"structured_output"`
	// Unlike total_cost_usd, this leaves out what a resumed session had spent before.
	ModelUsage map[string]claudeUsage `json:"model_usage_since_last_result"`
	// Older versions have only these.
	Usage    claudeTokens `json:"usage"`
	TotalUSD *float64     `json:"total_cost_usd"`
}

type claudeTokens struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func (t claudeTokens) usage() record.Usage {
	return record.Usage{InputTokens: t.Input + t.CacheRead + t.CacheWrite, OutputTokens: t.Output}
}

type claudeUsage struct {
	Input      int64    `json:"inputTokens"`
	CacheRead  int64    `json:"cacheReadInputTokens"`
	CacheWrite int64    `json:"cacheCreationInputTokens"`
	Output     int64    `json:"outputTokens"`
	USD        *float64 `json:"costUSD"`
}

// Claude Code retries a rate limit for minutes. One that passes within these bounds is left to it.
const (
	claudeRetries   = 3
	claudeRetryWait = 30 * time.Second
)

// claudeReader follows a stream of events.
type claudeReader struct {
	transcript
	// cause is the kind of the API failure that the result will tell of.
	cause    faultKind
	resetsAt time.Time
	// unbilled is what the calls since the last result have used, and call the last of them.
	unbilled record.Usage
	call     string
	earlier  record.Usage
}

func (claude) Read(remains Remains) (Result, error) {
	r := claudeReader{earlier: remains.Earlier, transcript: transcript{agent: "claude", login: "log in with `claude`, or set a valid ANTHROPIC_API_KEY"}}
	if err := readEvents(remains.Step.Output(), r.take); err != nil {
		return Result{}, err
	}
	if r.fault != nil {
		r.fault.resetsAt = r.resetsAt
	}
	r.usage = r.usage.Plus(r.unbilled)
	return r.result(remains)
}

func (r *claudeReader) take(event *claudeEvent) {
	switch event.Type {
	case "system":
		if event.Subtype == "init" && uuid.Validate(event.SessionID) == nil {
			r.session = event.SessionID
		} else if event.Subtype == "api_retry" {
			r.retry(event)
		}
	case "rate_limit_event":
		r.resetsAt = time.Time{}
		if limit := event.RateLimit; limit.Status == "rejected" && limit.ResetsAt > 0 {
			r.resetsAt = time.Unix(limit.ResetsAt, 0).UTC()
		}
	case "assistant":
		if r.cause = event.faultKind(); event.Error == "" {
			r.fault = nil
		}
		if id := event.Message.ID; id == "" || id != r.call { // each block of an answer is an event
			r.unbilled, r.call = r.unbilled.Plus(event.Message.Usage.usage()), id
		}
		for _, block := range event.Message.Content {
			if block.Type == "tool_use" && block.Name != "StructuredOutput" {
				r.usage.ToolCalls++
			}
		}
	case "result":
		r.end(event)
	}
}

func (e *claudeEvent) faultKind() faultKind {
	switch e.Error {
	case "authentication_failed":
		return badLogin
	case "rate_limit":
		return limited
	}
	return faultOfStatus(cmp.Or(e.ErrorStatus, e.APIErrorStatus))
}

func (r *claudeReader) retry(event *claudeEvent) {
	lasting := event.Attempt > claudeRetries || event.RetryDelay > claudeRetryWait.Milliseconds()
	if kind := event.faultKind(); kind == badLogin || kind == limited && lasting {
		r.fault = &fault{kind: kind, message: fmt.Sprintf("the API answered %d (%s)", event.ErrorStatus, event.Error)}
	}
}

func (r *claudeReader) end(event *claudeEvent) {
	for _, u := range event.ModelUsage {
		r.usage = r.usage.Plus(record.Usage{InputTokens: u.Input + u.CacheRead + u.CacheWrite, OutputTokens: u.Output, USD: u.USD})
	}
	if event.ModelUsage == nil {
		billed := event.Usage.usage()
		if billed.USD = event.TotalUSD; billed.USD != nil && r.earlier.USD != nil {
			billed.USD = new(max(0, *billed.USD-*r.earlier.USD))
		}
		r.usage = r.usage.Plus(billed)
	}
	r.unbilled, r.metered = record.Usage{}, event.Subtype == "error_max_budget_usd"
	r.ended, r.answer, r.fault = true, string(event.StructuredOutput), nil
	problems := strings.Join(event.Errors, "; ")
	message := cmp.Or(event.Result, problems, event.Subtype)
	switch {
	case event.Subtype == "error_max_structured_output_retries":
		r.fault = &fault{kind: badReport, message: message}
	case event.IsError:
		r.fault = &fault{kind: cmp.Or(r.cause, event.faultKind()), message: message}
		r.sessionGone = r.session == "" && strings.Contains(problems, "No conversation found")
	case r.answer == "" && strings.TrimSpace(event.Result) != "":
		r.fault = &fault{kind: badReport, message: "it is a message, not a call of StructuredOutput: " + event.Result}
	}
}
