package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Status is how the task of a checkpoint stands.
type Status string

// The statuses. Work goes on only under Running.
const (
	Running         Status = "running"
	WaitingForHuman Status = "waiting_for_human"
	Completed       Status = "completed"
	Blocked         Status = "blocked"
	BudgetExhausted Status = "budget_exhausted"
	Errored         Status = "error"
	Cancelled       Status = "cancelled"
	Declined        Status = "declined"
	TimedOut        Status = "timed_out"
)

var statuses = []Status{Running, WaitingForHuman, Completed, Blocked, BudgetExhausted, Errored, Cancelled, Declined, TimedOut}

// Checkpoint is the state of a task at one moment. It needs a TaskID and a Status.
type Checkpoint struct {
	TaskID   string  `json:"task_id"`
	ParentID *string `json:"parent_id"`
	Status   Status  `json:"status"`
	Metrics
	// EvidenceRefs are distinct.
	EvidenceRefs []string   `json:"evidence_refs"`
	Decisions    []Signed   `json:"decisions"`
	Overrides    []Override `json:"overrides"`
	// PendingActionHash names the one action that all decisions and overrides are about.
	PendingActionHash *string   `json:"pending_action_hash" policy:"optional"`
	StopReason        *string   `json:"stop_reason"`
	UpdatedAt         time.Time `json:"updated_at"`

	// floatSeconds says that the file had 60.0 and not 60, which a reason repeats.
	floatSeconds bool
}

// checkpointFile is a Checkpoint as it is written.
type checkpointFile struct {
	SchemaVersion int64 `json:"schema_version"`
	Checkpoint
	UpdatedAt string `json:"updated_at"` // ISO 8601 has more forms than time.Time reads
}

// ReadCheckpoint loads a checkpoint of version 1.
func ReadCheckpoint(path string) (Checkpoint, error) { return readFile(path, parseCheckpoint) }

func parseCheckpoint(document object) (c Checkpoint, err error) {
	if err := checkVersion(document, "checkpoint", "schema_version"); err != nil {
		return c, err
	}
	var file checkpointFile
	if err := decode(document, "checkpoint", &file); err != nil {
		return c, err
	}
	c = file.Checkpoint
	seconds, _ := document["elapsed_seconds"].(json.Number)
	c.floatSeconds = !isInteger(seconds)
	if c.UpdatedAt, err = parseTime("checkpoint.updated_at", file.UpdatedAt); err != nil {
		return c, err
	}
	return c, c.check()
}

// Encode gives the checkpoint as a file, or the error that reading that file would give.
func (c Checkpoint) Encode() ([]byte, error) {
	c.EvidenceRefs, c.Decisions, c.Overrides = orEmpty(c.EvidenceRefs), orEmpty(c.Decisions), orEmpty(c.Overrides)
	data, err := json.MarshalIndent(checkpointFile{schemaVersion, c, formatTime(c.UpdatedAt)}, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("the checkpoint has a number that is not finite: %w", err)
	}
	data = append(data, '\n')
	document, err := parseObject(data)
	if err != nil {
		return nil, fmt.Errorf("the checkpoint: %w", err)
	}
	if _, err := parseCheckpoint(document); err != nil {
		return nil, err
	}
	return data, nil
}

func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// check holds the rules that the fields' types do not.
func (c *Checkpoint) check() error {
	if !slices.Contains(statuses, c.Status) {
		return fmt.Errorf("checkpoint.status must be one of: %s", join(statuses))
	}
	refs := map[string]bool{}
	for i, ref := range c.EvidenceRefs {
		if ref = strings.TrimSpace(ref); refs[ref] {
			return fmt.Errorf("checkpoint.evidence_refs[%d] duplicates an earlier entry", i)
		}
		refs[ref] = true
	}
	if c.PendingActionHash != nil {
		if err := checkHash("checkpoint.pending_action_hash", *c.PendingActionHash); err != nil {
			return err
		}
	}
	for _, r := range c.records() {
		switch err := r.check(r.label); {
		case err != nil:
			return err
		case c.PendingActionHash == nil:
			return errors.New("checkpoint.pending_action_hash is required once there is a decision or an override")
		case r.seal().actionHash != *c.PendingActionHash:
			return fmt.Errorf("%s.affected_action_hash must match checkpoint.pending_action_hash", r.label)
		}
	}
	overridden := map[string]bool{}
	for _, override := range c.Overrides {
		if overridden[override.Limit] {
			return fmt.Errorf("duplicate checkpoint override: %s", override.Limit)
		}
		overridden[override.Limit] = true
	}
	return nil
}

type labelledRecord struct {
	signedRecord
	label string
}

func (c *Checkpoint) records() (all []labelledRecord) {
	for i, decision := range c.Decisions {
		all = append(all, labelledRecord{decision, fmt.Sprintf("checkpoint.decisions[%d]", i)})
	}
	for i, override := range c.Overrides {
		all = append(all, labelledRecord{override, fmt.Sprintf("checkpoint.overrides[%d]", i)})
	}
	return all
}

func (c *Checkpoint) seconds() json.Number {
	if c.floatSeconds || c.ElapsedSeconds != math.Trunc(c.ElapsedSeconds) {
		return formatFloat(c.ElapsedSeconds)
	}
	return json.Number(strconv.FormatFloat(c.ElapsedSeconds, 'f', 0, 64))
}
