package policy

// Decision is what the work does next.
type Decision string

// The decisions.
const (
	Continue       Decision = "continue"
	SaveCheckpoint Decision = "checkpoint" // save one, then ask again
	Stop           Decision = "stop"
)

// Result is the outcome of an evaluation.
type Result struct {
	PolicyID string `json:"policy_id"`
	// PolicyHash is empty, and Limits and Metrics are zero, if the input could not be evaluated.
	PolicyHash string   `json:"policy_hash"`
	Decision   Decision `json:"decision"`
	// SpawnAllowed is false under Continue too, when the children or the concurrency are at their limit.
	SpawnAllowed bool     `json:"spawn_allowed"`
	Reasons      []string `json:"reasons"`
	// Limits are the policy's with the overrides applied.
	Limits  Limits  `json:"effective_limits"`
	Metrics Metrics `json:"observed_metrics"`
}

// Failed is the result for input that could not be evaluated: it stops the work.
func Failed(policyID string, cause error) Result {
	return Result{PolicyID: policyID, Decision: Stop, Reasons: []string{"evaluation_error:" + cause.Error()}}
}

// MarshalJSON gives the document that `policy evaluate` prints, with sorted keys.
func (r Result) MarshalJSON() ([]byte, error) {
	type plain Result
	r.Reasons = orEmpty(r.Reasons)
	document, err := toObject(plain(r))
	if err != nil {
		return nil, err
	}
	document["schema_version"], document["checkpoint_required"] = schemaVersion, r.Decision == SaveCheckpoint
	if r.PolicyHash == "" {
		document["policy_hash"], document["effective_limits"], document["observed_metrics"] = nil, object{}, object{}
	}
	return canonical(document), nil
}
