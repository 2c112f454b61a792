// Package policy decides whether work may go on: it holds a checkpoint of
// measurements against a policy's limits and the signed decisions of people.
// Files and results are those of `agent-collab policy evaluate`, version 1.
//
// Callers measure, keep the checkpoint and act on the result. No error or
// result of this package contains a secret.
package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	schemaVersion = 1
	portableID    = "portable-harness-agent-budget-v1"
)

// Policy is a policy file that was found valid.
type Policy struct {
	ID string `json:"id"`
	// Hash is the SHA-256 of the file's canonical JSON.
	Hash   string `json:"hash"`
	Limits Limits `json:"limits"`
	// KeyHashes pins who may sign: it maps a key id to the SHA-256 of its secret.
	KeyHashes map[string]string `json:"key_hashes,omitempty"`
}

// Read loads a policy of version 1 or in the portable form.
func Read(path string) (*Policy, error) { return readFile(path, parsePolicy) }

func parsePolicy(document object) (*Policy, error) {
	parse, versionKey := parseStandard, "schema_version"
	if _, standard := document[versionKey]; !standard && document["version"] != nil {
		parse, versionKey = parsePortable, "version"
	}
	if err := checkVersion(document, "policy", versionKey); err != nil {
		return nil, err
	}
	p, err := parse(document)
	if err != nil {
		return nil, err
	}
	p.Hash = sha256Hex(canonical(document))
	return p, p.Limits.check()
}

func parseStandard(document object) (*Policy, error) {
	var file struct {
		SchemaVersion int64  `json:"schema_version"`
		ID            string `json:"policy_id"`
		Limits        Limits `json:"limits"`
		Human         struct {
			KeyHashes map[string]string `json:"key_hashes"`
		} `json:"human_authorization"`
	}
	if err := decode(document, "policy", &file); err != nil {
		return nil, err
	}
	p := &Policy{ID: file.ID, Limits: file.Limits}
	for _, id := range slices.Sorted(maps.Keys(file.Human.KeyHashes)) {
		if !isKeyID(id) {
			return nil, errors.New("policy.human_authorization.key_hashes has a key id that is empty or contains whitespace")
		}
		if err := checkHash("policy.human_authorization.key_hashes."+id, file.Human.KeyHashes[id]); err != nil {
			return nil, err
		}
		p.KeyHashes = file.Human.KeyHashes
	}
	return p, nil
}

var portableStates = []Status{Completed, Blocked, BudgetExhausted, Errored, Cancelled}

func parsePortable(document object) (*Policy, error) {
	var file struct {
		Version int64 `json:"version"`
		Limits  struct {
			Cycles             int64 `json:"max_plan_act_reflect_cycles"`
			ToolCalls          int64 `json:"max_tool_calls"`
			Seconds            int64 `json:"max_wall_time_seconds"`
			Growth             int64 `json:"checkpoint_transcript_bytes"`
			TranscriptBytes    int64 `json:"max_transcript_bytes"`
			SameFailureRetries int64 `json:"max_same_failure_retries"`
			NoEvidenceCycles   int64 `json:"max_no_evidence_cycles"`
			Children           int64 `json:"max_children_per_parent"`
			Concurrency        int64 `json:"max_concurrency"`
		} `json:"limits"`
		Context struct {
			TaskPacket    int64 `json:"task_packet_tokens"`
			ParentSummary int64 `json:"parent_summary_tokens"`
			MemoryDigest  int64 `json:"memory_digest_tokens"`
			ChildResult   int64 `json:"child_result_words"`
		} `json:"context"`
		TerminalStates []Status `json:"terminal_states"`
	}
	if err := decode(document, "portable policy", &file); err != nil {
		return nil, err
	}
	if !slices.Equal(file.TerminalStates, portableStates) {
		return nil, fmt.Errorf("portable policy.terminal_states must be the supported canonical v1 set, in this order: %s", join(portableStates))
	}
	limits, context := file.Limits, file.Context
	return &Policy{ID: portableID, Limits: Limits{
		MaxCycles: limits.Cycles, MaxToolCalls: limits.ToolCalls, MaxElapsedSeconds: limits.Seconds,
		CheckpointTranscriptBytes: limits.Growth, MaxTranscriptBytes: limits.TranscriptBytes,
		MaxSameFailureRetries: limits.SameFailureRetries, MaxNoEvidenceCycles: limits.NoEvidenceCycles,
		MaxChildrenPerParent: limits.Children, MaxConcurrency: limits.Concurrency,
		MaxTaskPacketTokens: context.TaskPacket, MaxParentSummaryTokens: context.ParentSummary,
		MaxMemoryDigestTokens: context.MemoryDigest, MaxChildResultWords: context.ChildResult,
	}}, nil
}

func join[T ~string](words []T) string {
	plain := make([]string, len(words))
	for i, word := range words {
		plain[i] = string(word)
	}
	return strings.Join(plain, ", ")
}
