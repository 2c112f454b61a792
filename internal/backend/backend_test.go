package backend

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"lanes/internal/confine"
	"lanes/internal/plan"
	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/report"
	"lanes/internal/role"
	"lanes/internal/settings"
)

func taskAs(name string) *plan.Task {
	r := role.BuiltIn()[name]
	return &plan.Task{Role: r, Run: "make it", Acceptance: []string{"go test ./...", "ls *", "a),Bash(b"}}
}

func remains(t *testing.T, code int, output, stderr string) Remains {
	step := process.Job{Dir: t.TempDir()}.Step(0)
	if err := errors.Join(os.Mkdir(filepath.Dir(step.Output()), 0o700), os.WriteFile(step.Output(), []byte(output), 0o600), os.WriteFile(step.Stderr(), []byte(stderr), 0o600)); err != nil {
		t.Fatal(err)
	}
	return Remains{Task: taskAs(role.Executor), Step: step, Exit: process.Exit{Cause: process.Exited, Code: code}}
}

// wantFailure compares the start of "reason: detail". An empty want means no failure.
func wantFailure(t *testing.T, result Result, err error, want string) {
	t.Helper()
	got := ""
	if result.Failure != nil {
		got = string(result.Failure.Reason) + ": " + result.Failure.Detail
	}
	if err != nil || !strings.HasPrefix(got, want) || want == "" && got != "" {
		t.Errorf("failure = %q, %v, want %q", got, err, want)
	}
}

func TestCommandRunsInTheShell(t *testing.T) {
	got, err := Find("command").Invoke(Launch{Task: taskAs(role.Executor)})
	if err != nil || !slices.Equal(got.Argv, []string{"/bin/sh", "-c", "make it"}) {
		t.Errorf("got %q, %v", got.Argv, err)
	}
}

func TestCommandReports(t *testing.T) {
	const tail = "one\ntwo"
	for name, tt := range map[string]struct {
		role             string
		code             int
		written, failure string
		want             *report.Report
	}{
		"output stands in for a report": {role.Executor, 0, "\n", "", &report.Report{Status: "success", Summary: tail}},
		"its own report":                {role.Executor, 0, `{"status":"partial","summary":"s"}`, "", &report.Report{Status: "partial", Summary: "s"}},
		"the exit code beats a report":  {role.Executor, 3, `{"summary":"s"}`, "agent_error: the command exited with code 3: two", &report.Report{Status: "failed", Summary: "s"}},
		"a reviewer passes by exiting":  {role.Reviewer, 0, "", "", &report.Report{Status: "success", Verdict: "PASS", Summary: tail}},
		"unless it gives a verdict":     {role.Reviewer, 0, `{"verdict":"fail"}`, "", &report.Report{Status: "success", Verdict: "FAIL"}},
		"a reviewer that fails":         {role.Reviewer, 1, "", "agent_error", &report.Report{Status: "failed", Summary: tail}},
		"a broken report is no pass":    {role.Reviewer, 0, `{"verdict":"FA`, "no_report: LANES_REPORT cannot be read", nil},
		"nor is an unknown verdict":     {role.Reviewer, 0, `{"verdict":"no"}`, "no_report", nil},
	} {
		t.Run(name, func(t *testing.T) {
			left := remains(t, tt.code, tail+"\n", "")
			left.Task, left.ReportFile = taskAs(tt.role), func() ([]byte, error) { return []byte(tt.written), nil }
			result, err := Find("command").Read(left)
			wantFailure(t, result, err, tt.failure)
			if !reflect.DeepEqual(result.Report, tt.want) {
				t.Errorf("report = %+v, want %+v", result.Report, tt.want)
			}
		})
	}
}

func TestClaudeFlags(t *testing.T) {
	const readTools, writeTools = "Read,Grep,Glob", "Bash,Read,Edit,Write,Grep,Glob"
	for name, tt := range map[string]struct {
		role                 string
		confined             bool
		mode, tools, allowed string
	}{
		"confined reader":   {role.Reviewer, true, "dontAsk", readTools, ""},
		"unconfined reader": {role.Reviewer, false, "dontAsk", readTools, ""},
		"confined writer":   {role.Executor, true, "acceptEdits", writeTools, "Bash"},
		"unconfined writer": {role.Executor, false, "acceptEdits", writeTools, "Bash(git add *),Bash(git commit *),Bash(go test ./...)"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Find("claude").Invoke(Launch{Task: taskAs(tt.role), Confined: tt.confined, Scratch: "/s", InstructionsFile: "/i"})
			if err != nil {
				t.Fatal(err)
			}
			value := func(flag string) string {
				if i := slices.Index(got.Argv, flag); i >= 0 {
					return got.Argv[i+1]
				}
				return ""
			}
			for flag, want := range map[string]string{
				"--permission-mode": tt.mode, "--tools": tt.tools, "--allowedTools": tt.allowed,
				"--setting-sources": "user", "--add-dir": "/s", "--append-system-prompt-file": "/i",
			} {
				if value(flag) != want {
					t.Errorf("%s = %q, want %q", flag, value(flag), want)
				}
			}
			if strings.Contains(value("--json-schema"), `"summary","verdict"]`) != (tt.role == role.Reviewer) {
				t.Errorf("only a reviewer has to give a verdict: %s", value("--json-schema"))
			}
			for _, unwanted := range []string{"bypass", "dangerously", "--model", "--resume"} {
				if strings.Contains(strings.Join(got.Argv, " "), unwanted) {
					t.Errorf("%q has %s", got.Argv, unwanted)
				}
			}
		})
	}
}

func TestClaudeGetsItsModelSessionAndState(t *testing.T) {
	for env, dir := range map[string]string{"HOME=/u": "/u/.claude", "HOME=/u CLAUDE_CONFIG_DIR=/c": "/c"} {
		got, err := Find("claude").Invoke(Launch{Task: taskAs(role.Executor), Env: strings.Fields(env), Model: settings.Model{Name: "m", Effort: "low"}, Resume: session})
		if err != nil || !strings.HasSuffix(strings.Join(got.Argv, " "), " --model=m --effort=low --resume="+session) {
			t.Errorf("got %q, %v", got.Argv, err)
		}
		for _, rule := range []confine.Rule{{Path: dir, Access: confine.Writable}, {Path: dir + "/settings.json", Access: confine.ReadOnly}} {
			if !slices.Contains(got.Rules, rule) {
				t.Errorf("%s: rules %v lack %v", env, got.Rules, rule)
			}
		}
	}
}

const (
	session  = "11111111-2222-4333-8444-555555555555"
	started  = `{"type":"system","subtype":"init","session_id":"` + session + `"}` + "\n"
	answered = `{"type":"result","subtype":"success","api_error_status":null,"structured_output":{"status":"success","summary":"done"}}` + "\n"
)

func TestClaudeStreams(t *testing.T) {
	ended := func(fields string) string { return started + `{"type":"result",` + fields + "}\n" }
	for name, tt := range map[string]struct {
		stream  string
		code    int
		failure string
	}{
		"an answer":                  {started + answered, 0, ""},
		"noise and no last newline":  {"warning\n\n[1]\n" + `{"type":"system","subtype":"hook_started"}` + "\n" + started + strings.TrimSpace(answered), 0, ""},
		"after an overlong line":     {started + strings.Repeat("x", maxEvent) + "\n" + answered, 0, ""},
		"inside an overlong line":    {started + strings.Repeat("x", maxEvent) + answered, 0, "agent_error"},
		"cut off":                    {started + answered[:40], 137, "agent_error: claude exited with code 137 and no result: last words"},
		"an answer and a bad exit":   {started + answered, 2, "agent_error: claude exited with code 2"},
		"an error called success":    {ended(`"subtype":"success","is_error":true,"result":"busy"`), 1, "agent_error: claude failed: busy"},
		"an error with exit code 0":  {ended(`"subtype":"error_during_execution","is_error":true,"errors":["a","b"]`), 0, "agent_error: claude failed: a; b"},
		"not logged in":              {ended(`"is_error":true,"result":"no","api_error_status":401`), 1, "agent_error: claude failed: no; log in"},
		"prose in place of a report": {ended(`"result":"All good."`), 0, "no_report: claude's report cannot be read: it is a message"},
		"a report of another shape":  {ended(`"structured_output":{"status":"fine"}`), 0, "no_report: claude's report cannot be read"},
		"the last result holds":      {started + answered + ended(`"is_error":true,"subtype":"error_max_turns"`), 1, "agent_error: claude failed: error_max_turns"},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := Find("claude").Read(remains(t, tt.code, tt.stream, "first\nlast words\n"))
			wantFailure(t, result, err, tt.failure)
			if ok := tt.failure == ""; result.Session != session || result.SessionGone || result.Concluded != ok || ok && result.Report.Summary != "done" {
				t.Errorf("result = %+v", result)
			}
		})
	}
}

func TestClaudeHasConcludedThoughItHadToBeStopped(t *testing.T) {
	left := remains(t, 143, started+answered, "")
	left.Exit.Cause = process.Idle
	if result, err := Find("claude").Read(left); err != nil || !result.Concluded || result.Failure != nil {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestClaudeSessionGone(t *testing.T) {
	result, err := Find("claude").Read(remains(t, 1, `{"type":"result","subtype":"error_during_execution","is_error":true,"errors":["No conversation found with that id"],"session_id":"`+session+`"}`, ""))
	if err != nil || !result.SessionGone || result.Session != "" {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestClaudeUsageIsThatOfThisLaunch(t *testing.T) {
	const spent = `{"type":"result","is_error":true,"total_cost_usd":99,"model_usage_since_last_result":{` +
		`"a":{"inputTokens":1,"cacheReadInputTokens":10,"cacheCreationInputTokens":100,"outputTokens":5,"costUSD":0.5},"b":{"outputTokens":2,"costUSD":0.25}}}` + "\n"
	result, err := Find("claude").Read(remains(t, 1, started+spent+spent, ""))
	if want := (record.Usage{InputTokens: 222, OutputTokens: 14, USD: new(1.5)}); err != nil || !reflect.DeepEqual(result.Usage, want) {
		t.Errorf("usage = %+v, %v", result.Usage, err)
	}
}
