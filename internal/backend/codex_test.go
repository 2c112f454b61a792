package backend

import (
	"strings"
	"testing"

	"lanes/internal/role"

	"lanes/internal/record"
)

func TestCodexStreams(t *testing.T) {
	const begun, completed = `{"type":"thread.started","thread_id":"` + session + `"}`, `{"type":"turn.completed"}`
	says := func(text string) string {
		return `{"type":"item.completed","item":{"type":"agent_message","text":` + quoted(text) + `}}`
	}
	warns := func(message string) string { return `{"type":"error","message":"` + message + `"}` }
	fails := func(message string) []string {
		return []string{begun, `{"type":"turn.failed","error":{"message":"` + message + `"}}`}
	}
	wantReadings(t, "codex", map[string]reading{
		"an answer after a retry":  {events: []string{begun, warns("Reconnecting... 1/5 (rate limit exceeded)"), says(goodReport), completed}, flags: "concluded"},
		"an answer and no exit":    {events: []string{begun, says(goodReport), completed}, running: true, flags: "concluded"},
		"a turn that goes on":      {events: []string{begun, says(goodReport)}, running: true, failure: "agent_error"},
		"work after the answer":    {events: []string{begun, says(goodReport), `{"type":"item.completed","item":{"type":"file_change"}}`, completed}, failure: "no_report"},
		"prose that names a limit": {events: []string{begun, says("You hit your usage limit, status 401"), completed}, failure: "no_report", flags: "malformed"},
		"the first 401":            {events: []string{begun, warns("Reconnecting... 1/5 (unexpected status 401 Unauthorized)")}, running: true, failure: "agent_error", flags: "doomed"},
		"a rate limit":             {events: fails("exceeded retry limit, last status: 429 Too Many Requests"), code: 1, failure: "agent_error: codex hit a limit", flags: "doomed limit"},
		"a usage limit":            {events: fails("You’ve hit your usage limit."), code: 1, failure: "agent_error", flags: "doomed limit"},
		"no credit":                {events: fails("Quota exceeded."), code: 1, failure: "agent_error: codex failed: Quota exceeded."},
		"an unknown session":       {stderr: "Error: no rollout found for thread id x", code: 1, failure: "agent_error", flags: "gone"},
	})
}

func TestCodexUsageLeavesOutEarlierLaunches(t *testing.T) {
	wantUsage(t, "codex", record.Usage{InputTokens: 300, OutputTokens: 20, ToolCalls: 7}, record.Usage{InputTokens: 200, OutputTokens: 10, ToolCalls: 1},
		`{"type":"item.completed","item":{"type":"command_execution"}}`, `{"type":"turn.completed","usage":{"input_tokens":500,"cached_input_tokens":90,"output_tokens":30}}`)
}

func TestStrictSchemaHasNoOptionalProperty(t *testing.T) {
	for _, reviews := range []bool{true, false} {
		data, err := strictSchema(role.Role{Reviews: reviews})
		schema := string(data)
		if err != nil || strings.Contains(schema, `"verdict"`) != reviews || strings.Count(schema, `"additionalProperties":false`) != 2 ||
			!strings.Contains(schema, `"required":["evidence","finding"]`) || !strings.Contains(schema, `"findings","follow_up","gaps",`) {
			t.Errorf("%s, %v", schema, err)
		}
	}
}
