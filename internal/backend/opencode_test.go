package backend

import (
	"strings"
	"testing"

	"lanes/internal/record"
	"lanes/internal/role"
)

func TestOpenCodeStreams(t *testing.T) {
	const step = `{"type":"step_start","sessionID":"ses_1"}`
	says := func(text string) string { return `{"type":"text","part":{"text":` + quoted(text) + `}}` }
	ends := func(reason string) string { return `{"type":"step_finish","part":{"reason":"` + reason + `"}}` }
	fails := func(status string) []string {
		return []string{`{"type":"error","error":{"name":"APIError","data":{"message":"no","statusCode":` + status + `}}}`}
	}
	logs := func(message string) string {
		return `level=ERROR message="stream error" session.id=ses_1 small=false mode=primary error.error="` + message + `"` + "\n"
	}
	wantReadings(t, "opencode", map[string]reading{
		"an answer":           {events: []string{step, ends("tool-calls"), step, says(goodReport), ends("stop")}, stderr: logs("Rate limited"), flags: "concluded"},
		"a turn that goes on": {events: []string{step, says(goodReport), ends("tool-calls")}, running: true, failure: "agent_error"},
		"an empty last step":  {events: []string{step, says(goodReport), ends("tool-calls"), step, ends("stop")}, failure: "no_report"},
		"an answer cut short": {events: []string{step, says(goodReport[:20]), ends("length")}, failure: "no_report", flags: "malformed"},
		"a bad key":           {events: fails("401"), code: 1, failure: "agent_error: opencode failed: no; log in", flags: "doomed"},
		"a rate limit":        {events: fails("429"), code: 1, failure: "agent_error", flags: "doomed limit"},
		"a silent wait":       {stderr: logs("Usage limit reached"), running: true, failure: "agent_error: opencode hit a limit: Usage limit reached", flags: "doomed limit"},
		"another retry":       {stderr: logs("Overloaded"), running: true, failure: "agent_error"},
		"an unknown session":  {stderr: "Error: Session not found", code: 1, failure: "agent_error", flags: "gone"},
	})
}

func TestOpenCodeUsageIsTheSumOfItsSteps(t *testing.T) {
	step := func(cost string) string {
		return `{"type":"step_finish","part":{"cost":` + cost + `,"tokens":{"input":1,"output":2,"reasoning":3,"cache":{"read":10,"write":100}}}}`
	}
	wantUsage(t, "opencode", record.Usage{InputTokens: 5}, record.Usage{InputTokens: 222, OutputTokens: 10, USD: new(0.75)}, step("0.5"), step("0.25"))
	wantUsage(t, "opencode", record.Usage{}, record.Usage{InputTokens: 111, OutputTokens: 5}, step("0"))
}

func TestOpenCodeKeepsTheUsersConfiguration(t *testing.T) {
	launch := Launch{Task: taskAs(role.Executor), Scratch: t.TempDir(), InstructionsFile: "/i"}
	launch.Env = []string{opencodeConfig + `={"model":"m","instructions":["own.md"],"agent":{"own":{}}}`}
	config, err := opencode{}.config(launch)
	for _, part := range []string{`"model":"m"`, `["own.md","/i",`, `"own":{}`, `"bash":{"*":"deny",`} {
		if err != nil || !strings.Contains(string(config), part) {
			t.Errorf("%s lacks %s: %v", config, part, err)
		}
	}
	launch.Env = []string{opencodeConfig + "=// a comment\n{}"}
	if _, err := (opencode{}).config(launch); err == nil {
		t.Error("a configuration that cannot be read was dropped")
	}
}
