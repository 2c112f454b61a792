package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"strconv"

	"lanes/internal/policy"
	"lanes/internal/record"
	"lanes/internal/report"
	"lanes/internal/statefile"
)

// Halt is why a budget or a policy lets no further lane of an execution start.
type Halt struct {
	Reason record.Reason `json:"reason"`
	Detail string        `json:"detail"`
	// StopsLanes says that those which run have to stop too.
	StopsLanes bool `json:"stops_lanes,omitempty"`
}

// Halt gives what PutHalt stored, or nil.
func (e Execution) Halt() (*Halt, error) { return statefile.Read[Halt](e.path("halt.json")) }

// PutHalt stores why the execution is halted.
func (e Execution) PutHalt(halt *Halt) error { return statefile.Write(e.path("halt.json"), halt) }

// MaxWords is the cap on a report. A policy stops a run whose reports reach its limit, so the cap stays below that.
func (s *Submission) MaxWords() int {
	if s.Policies == nil {
		return report.MaxWords
	}
	const most = 10_000
	return max(0, s.Policies.Tightest(most, func(l policy.Limits) int64 { return l.MaxChildResultWords })-1)
}

// AllLaunches gives the launches of every lane that the run has ever had, by its id.
func (r Run) AllLaunches() (map[string][]*Launch, error) {
	lanes, err := statefile.Names(r.path("lanes"))
	all := make(map[string][]*Launch, len(lanes))
	for i := 0; i < len(lanes) && err == nil; i++ {
		all[lanes[i]], err = r.LaunchesAfter(lanes[i], 0)
	}
	return all, err
}

// CheckpointFile has what the policies were last shown of the run.
func (r Run) CheckpointFile() string { return r.path("checkpoint.json") }

// SavedCheckpointFile has a checkpoint that a policy asked for, at that length of the transcript.
func (r Run) SavedCheckpointFile(transcriptBytes int64) string {
	return r.path("checkpoints", strconv.FormatInt(transcriptBytes, 10))
}

// LastSavedCheckpoint gives the length of the transcript at the last of those, or 0.
func (r Run) LastSavedCheckpoint() (int64, error) {
	numbers, err := statefile.Numbers(r.path("checkpoints"))
	if len(numbers) == 0 {
		return 0, err
	}
	return int64(numbers[len(numbers)-1]), err
}

// Gate is the name under which a person signs for the execution, or for the verdict on one launch of a reviewer.
func (k Key) Gate(lane string, launch int) string {
	gate := fmt.Sprintf("%s@%.8s:%d", k.Run, k.Repo, k.Execution)
	if lane != "" {
		gate += fmt.Sprintf("/%s:%d", lane, launch)
	}
	return gate
}

// MarkSigned notes that a valid signature has approved a digest.
func (r Run) MarkSigned(digest string) error {
	return statefile.WriteBytes(r.path("signed", digest), nil)
}

// IsSigned reports whether MarkSigned was called.
func (r Run) IsSigned(digest string) bool { return statefile.Exists(r.path("signed", digest)) }

const keysFolder = "keys"

func (e Execution) keysFile(signed *policy.Signed) string {
	name := sha256.Sum256([]byte(signed.Authorization.Signature))
	return e.path(keysFolder, hex.EncodeToString(name[:]))
}

// LendKey hands the engine the secret that it needs to check one signature, outside
// Temporal's history. It is gone once that is checked, takeBack is called or the execution has ended.
func (e Execution) LendKey(signed *policy.Signed, keys policy.Keys) (takeBack func(), err error) {
	path, id := e.keysFile(signed), signed.Authorization.KeyID
	return func() { _ = e.DropKey(signed) }, statefile.Write(path, map[string]string{id: keys[id]})
}

// LentKeys gives what LendKey stored for a signature, which may be nothing.
func (e Execution) LentKeys(signed *policy.Signed) (policy.Keys, error) {
	keys, err := statefile.Read[map[string]string](e.keysFile(signed))
	if keys == nil {
		return policy.Keys{}, err
	}
	return *keys, nil
}

// DropKey removes what LendKey stored for a signature.
func (e Execution) DropKey(signed *policy.Signed) error { return os.RemoveAll(e.keysFile(signed)) }

func (e Execution) checkedFile(approval record.Authorization) string {
	encoded, _ := json.Marshal(approval) // it has come as JSON
	name := sha256.Sum256(encoded)
	return e.path("checked", hex.EncodeToString(name[:]))
}

// MarkChecked notes that the signature of this very approval is valid.
func (e Execution) MarkChecked(approval record.Authorization) error {
	return statefile.WriteBytes(e.checkedFile(approval), nil)
}

// IsChecked reports whether MarkChecked was called.
func (e Execution) IsChecked(approval record.Authorization) bool {
	return statefile.Exists(e.checkedFile(approval))
}
