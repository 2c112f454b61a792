// Package preflight resolves a plan against a repository, the settings and this
// machine into a manifest: all that an approval covers. It starts nothing.
package preflight

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"lanes/internal/backend"
	"lanes/internal/gate"
	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/routing"
	"lanes/internal/settings"
)

// Manifest is what a run will do, on what. Its digest is what a person approves.
type Manifest struct {
	Plan     *plan.Plan    `json:"plan"`
	WorkMode plan.WorkMode `json:"work_mode"`
	Base     git.Hash      `json:"base"`
	// Uncommitted is the tree of Base with the uncommitted changes that are taken in, if any are.
	Uncommitted git.Hash `json:"uncommitted,omitempty"`
	// Task is set if the plan's one lane is a planner, which drafts the real plan for that task.
	Task *routing.Request `json:"task,omitempty"`
	// Loop is set if the plan is run in rounds.
	Loop *Loop `json:"loop,omitempty"`
	// Gates are those of Base.
	Gates gate.Set `json:"gates,omitzero"`
	// Models has the model of each agent lane, by its id.
	Models map[string]settings.Model `json:"models,omitempty"`
	// Programs has the backends that the user's settings define, by their names.
	Programs map[string]settings.Program `json:"programs,omitempty"`
	// Prices has those that the settings give, by backend.
	Prices map[string]settings.Prices `json:"prices,omitempty"`
	// Policies are the hashes of those that the run was submitted under.
	Policies []string `json:"policies,omitempty"`
	// Packets has the text of each task packet, by its path.
	Packets map[string]string `json:"packets,omitempty"`
}

// Loop is how the rounds of a loop go on. The plan's budget is that of all together.
type Loop struct {
	Until string `json:"until"`
	// MaxRounds is zero if only the budget bounds them.
	MaxRounds int           `json:"max_rounds,omitempty"`
	Every     time.Duration `json:"every,omitempty"`
}

// Backend gives the backend of that name, or nil.
func (m *Manifest) Backend(name string) backend.Backend {
	if program, defined := m.Programs[name]; defined {
		return backend.Custom(program)
	}
	return backend.Find(name)
}

// Encode gives the manifest as it is stored.
func (m *Manifest) Encode() ([]byte, error) { return json.Marshal(m) }

// Digest gives the digest of an encoded manifest.
func Digest(encoded []byte) string {
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:])
}
