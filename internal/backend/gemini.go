package backend

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"lanes/internal/role"
	"lanes/internal/settings"
)

// gemini runs Gemini CLI without a terminal.
type gemini struct{}

func (gemini) Traits() Traits {
	return Traits{
		Program: "gemini", Install: "npm install -g @google/gemini-cli", Agent: true,
		Tiers: map[role.Tier]settings.Model{role.Cheap: {Name: "flash"}, role.Strong: {Name: "pro"}},
	}
}

func (g gemini) Invoke(launch Launch) (Invocation, error) {
	policy, err := writeScratch(launch, "gemini-policy.toml", g.policy(launch))
	if err != nil {
		return Invocation{}, err
	}
	instructions, err := inlineInstructions(launch)
	if err != nil {
		return Invocation{}, err
	}
	closing, err := reportInstructions(launch)
	if err != nil {
		return Invocation{}, err
	}
	mode := "default"
	if launch.Task.Writes() {
		mode = "auto_edit"
	}
	return Invocation{
		Argv: slices.Concat([]string{
			launch.Program, "--output-format", "stream-json", "--skip-trust", "--approval-mode", mode, "--policy", policy,
			"--include-directories", launch.Scratch, "--extensions", "none",
			"--allowed-mcp-server-names", uuid.NewString(), // an empty list would allow all
			// It can only replace its system prompt, so these follow the brief.
			"--prompt=" + instructions + "\n" + closing,
		}, option("--model", launch.Model.Name), option("--resume", launch.Resume)),
		// It reads its settings before its flags. Distrusting the folder until --skip-trust leaves out the
		// repository's settings, with their hooks. A relaunch would read them again, trusting.
		Env: []string{"GEMINI_CLI_TRUST_WORKSPACE=false", "GEMINI_CLI_NO_RELAUNCH=true"},
		Rules: stateRules(filepath.Join(folder(launch.Env, "GEMINI_CLI_HOME", ""), ".gemini"),
			"settings.json", "GEMINI.md", ".env", "trustedFolders.json", "agents", "commands", "extensions", "hooks", "policies", "skills"),
	}, nil
}

// policy allows the tools one by one and denies the rest, which the model is then not offered.
func (gemini) policy(launch Launch) []byte {
	policy := []byte("[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 998\n")
	allow := func(tool, condition string) {
		policy = fmt.Appendf(policy, "\n[[rule]]\ntoolName = %s\ndecision = \"allow\"\npriority = 999\n%s\n", quoted(tool), condition)
	}
	for _, tool := range []string{"read_file", "list_directory", "glob", "grep_search"} {
		allow(tool, "")
	}
	if !launch.Task.Writes() {
		return policy
	}
	allow("write_file", "")
	allow("replace", "")
	if launch.Confined {
		allow("run_shell_command", "allowRedirection = true")
		return policy
	}
	for _, command := range slices.Concat(gitCommands, plainChecks(launch)) {
		allow("run_shell_command", "commandPrefix = "+quoted(command))
	}
	return policy
}

type geminiEvent struct {
	Type      string `json:"type"`
	SessionID string `json:"session_id"`
	Role      string `json:"role"`
	Content   string `json:"content"`
	Message   string `json:"message"`
	Status    string `json:"status"`
	Error     struct {
		Message string `json:"message"`
	} `json:"error"`
	Stats struct {
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
		// Total also has what the model thought.
		Total int64 `json:"total_tokens"`
	} `json:"stats"`
}

// Gemini CLI's exit codes. After a failure of the API it is the HTTP status modulo 256.
const (
	geminiNoLogin  = 41
	geminiBadInput = 42
)

// Its error events have no code, only the message that it makes from one.
var (
	geminiBadLogin = regexp.MustCompile(`"code\\?": ?401\b|API_KEY_INVALID|API key not valid`)
	geminiLimit    = regexp.MustCompile(`"code\\?": ?429\b|RESOURCE_EXHAUSTED|request a quota increase`)
	// geminiWaiting is what it logs from the third retry of a rate limit on, or before a wait of 100 s or more.
	geminiWaiting = regexp.MustCompile(`^Attempt (?:(?:[3-9]|\d\d) failed(?: with (?:status )?429|: .*Retrying after)|\d+ failed: .*Retrying after \d{6,}ms)`)
)

func geminiFault(message string, exitCode int) *fault {
	switch {
	case geminiBadLogin.MatchString(message) || exitCode == 401%256:
		return &fault{kind: badLogin, message: message}
	case geminiLimit.MatchString(message) || exitCode == 429%256:
		return &fault{kind: limited, message: message}
	}
	return &fault{message: message}
}

func (gemini) Read(remains Remains) (Result, error) {
	t := transcript{agent: "gemini", login: "log in with `gemini`, or set a valid GEMINI_API_KEY"}
	var answer strings.Builder
	var complaint string
	stderr, err := readStreams(remains, func(event *geminiEvent) {
		switch event.Type {
		case "init":
			if uuid.Validate(event.SessionID) == nil {
				t.session = event.SessionID
			}
		case "message":
			if event.Role == "assistant" && answer.Len() <= maxEvent {
				answer.WriteString(event.Content)
			}
		case "tool_use":
			answer.Reset()
			t.usage.ToolCalls++
		case "error":
			complaint = event.Message
		case "result":
			t.ended, t.answer = true, answer.String()
			t.usage.InputTokens, t.usage.OutputTokens = event.Stats.Input, max(event.Stats.Output, event.Stats.Total-event.Stats.Input)
			if empty := event.Error.Message == "" && strings.Contains(complaint, "empty response"); event.Status != "success" && !empty {
				t.fault = geminiFault(cmp.Or(event.Error.Message, complaint, event.Status), remains.Exit.Code)
			}
		}
	})
	if err != nil {
		return Result{}, err
	}
	if t.session == "" && remains.Exit.Code == geminiNoLogin {
		t.fault = &fault{kind: badLogin, message: withLastLine("it is not logged in", stderr)}
	}
	if !t.ended && lastLogged(remains, stderr, geminiWaiting) != nil {
		t.fault = &fault{kind: limited, message: "the API answered 429"}
	}
	t.sessionGone = t.session == "" && remains.Exit.Code == geminiBadInput && strings.Contains(stderr, "Error resuming session")
	return t.result(remains)
}
