package backend

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/role"
)

// reading is a stream of events, and what has to be read from it.
type reading struct {
	events []string
	stderr string
	code   int
	// running says that the process has not exited.
	running bool
	// failure is as for wantFailure. flags names those of the Result that are set.
	failure, flags string
}

func (r reading) remains(t *testing.T) Remains {
	left := remains(t, r.code, strings.Join(r.events, "\n")+"\n", r.stderr)
	if r.running {
		left.Exit = process.Exit{}
	}
	return left
}

func wantReadings(t *testing.T, backend string, readings map[string]reading) {
	for name, tt := range readings {
		t.Run(name, func(t *testing.T) {
			result, err := builtIn[backend].Read(tt.remains(t))
			wantFailure(t, result, err, tt.failure)
			var flags []string
			for _, flag := range []struct {
				name string
				set  bool
			}{{"concluded", result.Concluded}, {"doomed", result.Doomed}, {"limit", result.Limit != nil}, {"malformed", result.Malformed != ""}, {"gone", result.SessionGone}} {
				if flag.set {
					flags = append(flags, flag.name)
				}
			}
			if got := strings.Join(flags, " "); got != tt.flags {
				t.Errorf("flags = %q, want %q", got, tt.flags)
			}
		})
	}
}

func wantUsage(t *testing.T, backend string, earlier, want record.Usage, events ...string) {
	t.Helper()
	left := reading{events: events}.remains(t)
	left.Earlier = earlier
	if result, err := builtIn[backend].Read(left); err != nil || !reflect.DeepEqual(result.Usage, want) {
		t.Errorf("usage = %+v, %v, want %+v", result.Usage, err, want)
	}
}

const goodReport = `{"status":"success","summary":"done"}`

func TestReportInAMessage(t *testing.T) {
	for _, tt := range []struct {
		message string
		reviews bool
		problem string
	}{
		{" " + goodReport + "\n", false, ""},
		{"```json\n" + goodReport + "\n```", false, ""},
		{"Here it is:\n```\n" + goodReport + "\n```\n", false, ""},
		{`{"status":"failed","summary":"could not look"}`, true, ""},
		{goodReport, true, "it has no verdict"},
		{"All good.", false, "not a JSON object"},
		{"```\n```", false, "not a JSON object"},
		{goodReport + " But it is not.", false, "not a report in JSON"},
		{"{}", false, "it has no status"},
		{`{"status":"success"}`, false, "it has no summary"},
		{`{"status":"fine","summary":"s"}`, false, `its status is "fine"`},
		{strings.Repeat(" ", 1<<20) + goodReport, false, "longer than"},
	} {
		if _, err := reportIn(tt.message, tt.reviews); (err == nil) != (tt.problem == "") || err != nil && !strings.Contains(err.Error(), tt.problem) {
			t.Errorf("%.60q: %v, want %q", tt.message, err, tt.problem)
		}
	}
}

func TestScratchFilesAreNotWrittenThroughLinks(t *testing.T) {
	launch, target := Launch{Scratch: t.TempDir()}, filepath.Join(t.TempDir(), "target")
	if err := os.Symlink(target, filepath.Join(launch.Scratch, "f")); err != nil {
		t.Fatal(err)
	}
	if _, err := writeScratch(launch, "f", []byte("x")); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(target); err == nil {
		t.Error("the link was followed")
	}
}

func TestNoAgentRunsInABypassMode(t *testing.T) {
	for name, b := range builtIn {
		for _, confined := range []bool{true, false} {
			launch := Launch{Task: taskAs(role.Executor), Confined: confined, Scratch: t.TempDir()}
			launch.InstructionsFile, _ = writeScratch(launch, "instructions", nil)
			got, err := b.Invoke(launch)
			for _, unwanted := range []string{"bypass", "danger", "yolo", "--model"} {
				if err != nil || strings.Contains(strings.Join(got.Argv, " "), unwanted) {
					t.Errorf("%s: %q, %v", name, got.Argv, err)
				}
			}
		}
	}
}

func TestClaudeFaults(t *testing.T) {
	retry := func(fields string) string { return `{"type":"system","subtype":"api_retry",` + fields + "}" }
	unauthorized := retry(`"attempt":1,"error_status":401,"error":"authentication_failed"`)
	wantReadings(t, "claude", map[string]reading{
		"the first sign of a bad login": {events: []string{started, unauthorized}, running: true, failure: "agent_error: claude failed: the API answered 401 (authentication_failed); log in", flags: "doomed"},
		"a login that was renewed":      {events: []string{started, unauthorized, `{"type":"assistant"}`, answered}, flags: "concluded"},
		"no login":                      {events: []string{`{"type":"assistant","error":"authentication_failed"}`, `{"type":"result","is_error":true}`}, code: 1, failure: "agent_error", flags: "doomed"},
		"a short rate limit":            {events: []string{retry(`"attempt":1,"error_status":429,"retry_delay_ms":500`)}, running: true, failure: "agent_error"},
		"a rate limit that lasts":       {events: []string{retry(`"attempt":4,"error_status":429`)}, running: true, failure: "agent_error: claude hit a limit", flags: "doomed limit"},
		"a long wait":                   {events: []string{retry(`"attempt":1,"error_status":429,"retry_delay_ms":60000`)}, running: true, failure: "agent_error", flags: "doomed limit"},
		"an overloaded provider":        {events: []string{retry(`"attempt":9,"error_status":529`)}, running: true, failure: "agent_error"},
		"no credit":                     {events: []string{`{"type":"assistant","error":"billing_error"}`, `{"type":"result","is_error":true,"api_error_status":400}`}, code: 1, failure: "agent_error"},
		"prose":                         {events: []string{`{"type":"result","result":"Done!"}`}, failure: "no_report", flags: "malformed"},
		"too many invalid reports":      {events: []string{`{"type":"result","is_error":true,"subtype":"error_max_structured_output_retries"}`}, code: 1, failure: "no_report", flags: "malformed"},
		"silence":                       {events: []string{`{"type":"result","result":""}`}, failure: "no_report: claude ended without a report"},
	})
}

func TestClaudeTellsWhenALimitResets(t *testing.T) {
	for status, want := range map[string]time.Time{"rejected": time.Unix(1800000000, 0), "allowed_warning": {}} {
		result, err := claude{}.Read(reading{code: 1, events: []string{
			`{"type":"rate_limit_event","rate_limit_info":{"status":"` + status + `","resetsAt":1800000000}}`,
			`{"type":"result","is_error":true,"api_error_status":429,"result":"resets 9am"}`,
		}}.remains(t))
		if err != nil || result.Limit == nil || !result.Limit.ResetsAt.Equal(want) {
			t.Errorf("%s: limit = %+v, %v", status, result.Limit, err)
		}
	}
}

func TestClaudeDoesNotCountItsReportAsAToolCall(t *testing.T) {
	wantUsage(t, "claude", record.Usage{}, record.Usage{ToolCalls: 1},
		`{"type":"assistant","message":{"content":[{"type":"text"},{"type":"tool_use","name":"Read"},{"type":"tool_use","name":"StructuredOutput"}]}}`)
}
