package policy

import (
	"encoding/json"
	"errors"
	"strconv"
)

// Limits are a policy's bounds. 0 never means unlimited.
type Limits struct {
	MaxCycles              int64 `json:"max_cycles"`
	MaxToolCalls           int64 `json:"max_tool_calls"`
	MaxElapsedSeconds      int64 `json:"max_elapsed_seconds"`
	MaxTranscriptBytes     int64 `json:"max_transcript_bytes"`
	MaxSameFailureRetries  int64 `json:"max_same_failure_retries"`
	MaxNoEvidenceCycles    int64 `json:"max_no_evidence_cycles"`
	MaxTaskPacketTokens    int64 `json:"max_task_packet_tokens"`
	MaxParentSummaryTokens int64 `json:"max_parent_summary_tokens"`
	MaxMemoryDigestTokens  int64 `json:"max_memory_digest_tokens"`
	MaxChildResultWords    int64 `json:"max_child_result_words"`
	MaxChildrenPerParent   int64 `json:"max_children_per_parent"`
	MaxConcurrency         int64 `json:"max_concurrency"`
	// CheckpointTranscriptBytes is how far the transcript may grow before a checkpoint is due.
	CheckpointTranscriptBytes int64 `json:"checkpoint_transcript_bytes"`
}

func (l Limits) check() error {
	if l.MaxTranscriptBytes < l.CheckpointTranscriptBytes {
		return errors.New("policy.limits.max_transcript_bytes must be at least checkpoint_transcript_bytes")
	}
	if l.MaxConcurrency > l.MaxChildrenPerParent {
		return errors.New("policy.limits.max_concurrency must be at most max_children_per_parent")
	}
	return nil
}

// Metrics are the measurements that limits apply to. None may be negative.
type Metrics struct {
	Cycle                         int64   `json:"cycle"`
	ToolCalls                     int64   `json:"tool_calls"`
	ElapsedSeconds                float64 `json:"elapsed_seconds"`
	TranscriptBytes               int64   `json:"transcript_bytes"`
	SameFailureRetries            int64   `json:"same_failure_retries"`
	NoEvidenceCycles              int64   `json:"no_evidence_cycles"`
	ActiveChildren                int64   `json:"active_children"`
	ChildrenSpawned               int64   `json:"children_spawned" policy:"optional"`
	LastCheckpointTranscriptBytes int64   `json:"last_checkpoint_transcript_bytes" policy:"optional"`
	TaskPacketTokens              int64   `json:"task_packet_tokens" policy:"optional"`
	ParentSummaryTokens           int64   `json:"parent_summary_tokens" policy:"optional"`
	MemoryDigestTokens            int64   `json:"memory_digest_tokens" policy:"optional"`
	ChildResultWords              int64   `json:"child_result_words" policy:"optional"`
}

// effect is what happens when a metric comes to its limit.
type effect int

const (
	stopsWork     effect = iota
	stopsSpawning        // and stops the work once it is passed
	asksForCheckpoint
)

// rule pairs a limit with its metric.
type rule struct {
	effect     effect
	limitName  string
	limit      *int64
	metricName string
	metric     json.Number
}

// rules lists the rules in the order of their reasons.
func rules(l *Limits, c *Checkpoint) []rule {
	n := func(value int64) json.Number { return json.Number(strconv.FormatInt(value, 10)) }
	return []rule{
		{stopsWork, "max_cycles", &l.MaxCycles, "cycle", n(c.Cycle)},
		{stopsWork, "max_tool_calls", &l.MaxToolCalls, "tool_calls", n(c.ToolCalls)},
		{stopsWork, "max_elapsed_seconds", &l.MaxElapsedSeconds, "elapsed_seconds", c.seconds()},
		{stopsWork, "max_transcript_bytes", &l.MaxTranscriptBytes, "transcript_bytes", n(c.TranscriptBytes)},
		{stopsWork, "max_same_failure_retries", &l.MaxSameFailureRetries, "same_failure_retries", n(c.SameFailureRetries)},
		{stopsWork, "max_no_evidence_cycles", &l.MaxNoEvidenceCycles, "no_evidence_cycles", n(c.NoEvidenceCycles)},
		{stopsWork, "max_task_packet_tokens", &l.MaxTaskPacketTokens, "task_packet_tokens", n(c.TaskPacketTokens)},
		{stopsWork, "max_parent_summary_tokens", &l.MaxParentSummaryTokens, "parent_summary_tokens", n(c.ParentSummaryTokens)},
		{stopsWork, "max_memory_digest_tokens", &l.MaxMemoryDigestTokens, "memory_digest_tokens", n(c.MemoryDigestTokens)},
		{stopsWork, "max_child_result_words", &l.MaxChildResultWords, "child_result_words", n(c.ChildResultWords)},
		{stopsSpawning, "max_children_per_parent", &l.MaxChildrenPerParent, "children_spawned", n(c.ChildrenSpawned)},
		{stopsSpawning, "max_concurrency", &l.MaxConcurrency, "active_children", n(c.ActiveChildren)},
		{asksForCheckpoint, "checkpoint_transcript_bytes", &l.CheckpointTranscriptBytes, "transcript_bytes", n(c.TranscriptBytes)},
	}
}
