package record

import "time"

// Spent is what counts against a budget or a policy.
type Spent struct {
	// USD has, for a launch whose cost is unknown, all that it was allowed.
	USD             float64       `json:"usd,omitempty"`
	Tokens          int64         `json:"tokens,omitempty"`
	ToolCalls       int64         `json:"tool_calls,omitempty"`
	TranscriptBytes int64         `json:"transcript_bytes,omitempty"`
	Time            time.Duration `json:"time,omitempty"`
	// Cycles are the rounds of a loop, or the executions of a run, that are over. Idle are the last of them in a row that brought nothing new.
	Cycles int64 `json:"cycles,omitempty"`
	Idle   int64 `json:"idle,omitempty"`
}
