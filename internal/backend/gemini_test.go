package backend

import (
	"os"
	"testing"
	"time"

	"lanes/internal/record"
)

const (
	geminiBegun   = `{"type":"init","session_id":"` + session + `"}`
	geminiRetried = "Attempt 3 failed with status 429. Retrying with backoff...\n    at somewhere {\n  status: 429\n}\n"
)

func TestGeminiStreams(t *testing.T) {
	const succeeded = `{"type":"result","status":"success"}`
	says := func(text string) string {
		return `{"type":"message","role":"assistant","content":` + quoted(text) + `}`
	}
	fails := func(message string) []string {
		return []string{geminiBegun, `{"type":"result","status":"error","error":{"message":` + quoted(message) + `}}`}
	}
	complains := func(message string) []string {
		return []string{geminiBegun, `{"type":"error","message":"` + message + `"}`, `{"type":"result","status":"error"}`}
	}
	wantReadings(t, "gemini", map[string]reading{
		"an answer in pieces":     {events: []string{says("Let me see."), `{"type":"tool_use"}`, says(goodReport[:9]), says(goodReport[9:]), succeeded}, stderr: geminiRetried, flags: "concluded"},
		"the brief is no answer":  {events: []string{`{"type":"message","role":"user","content":` + quoted(goodReport) + `}`, succeeded}, failure: "no_report"},
		"prose":                   {events: []string{says("Done!"), succeeded}, failure: "no_report", flags: "malformed"},
		"an empty answer":         {events: complains("The model returned an empty response."), failure: "no_report"},
		"a refusal":               {events: complains("Blocked."), failure: "agent_error: gemini failed: Blocked."},
		"a bad key":               {events: fails(`{"error":{"code":401}}`), running: true, failure: "agent_error", flags: "doomed"},
		"no login":                {code: geminiNoLogin, failure: "agent_error: gemini failed: it is not logged in", flags: "doomed"},
		"a daily quota":           {events: fails("No more today."), code: 173, failure: "agent_error: gemini hit a limit", flags: "doomed limit"},
		"a short rate limit":      {events: []string{geminiBegun}, stderr: "Attempt 1 failed with status 429.\n", running: true, failure: "agent_error"},
		"a rate limit that lasts": {events: []string{geminiBegun}, stderr: geminiRetried, running: true, failure: "agent_error", flags: "doomed limit"},
		"an unknown session":      {stderr: "Error resuming session: none", code: geminiBadInput, failure: "agent_error", flags: "gone"},
	})
}

func TestALoggedLimitIsOverOnceEventsFollow(t *testing.T) {
	left := reading{events: []string{geminiBegun}, stderr: geminiRetried, running: true}.remains(t)
	if err := os.Chtimes(left.Step.Stderr(), time.Time{}, time.Now().Add(-time.Minute)); err != nil {
		t.Fatal(err)
	}
	if result, err := (gemini{}).Read(left); err != nil || result.Doomed {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestGeminiUsageHasThoughtsAndNoCost(t *testing.T) {
	wantUsage(t, "gemini", record.Usage{}, record.Usage{InputTokens: 100, OutputTokens: 30, ToolCalls: 1},
		`{"type":"tool_use"}`, `{"type":"result","stats":{"input_tokens":100,"output_tokens":10,"total_tokens":130}}`)
}
