package store

import (
	"fmt"
	"maps"
	"path/filepath"
	"strconv"

	"lanes/internal/git"
	"lanes/internal/record"
	"lanes/internal/statefile"
)

// Merge is what came of merging and verifying.
type Merge struct {
	Result     *record.Result     `json:"result,omitempty"`
	Unverified *record.Unverified `json:"unverified,omitempty"`
	Checks     []record.Check     `json:"checks,omitempty"`
	Detail     string             `json:"detail,omitempty"`
	// Stopped says that a cancel came before the verification was through.
	Stopped bool `json:"stopped,omitempty"`
	// Withdrawn says that no earlier result holds any more.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// LeftOut has the writers that are not in the result, by position in the plan.
	LeftOut map[int]LeftOut `json:"left_out,omitempty"`
}

// LeftOut is why a writer that passed its own checks is not in the result.
type LeftOut struct {
	record.Outcome
	Check *record.Check `json:"check,omitempty"`
}

// OnceMerged gives the stored outcome of a merge, and calls merge if there is none.
func (e Execution) OnceMerged(number int, merge func() (Merge, error)) (Merge, error) {
	return statefile.Once(e.path(mergeFolder, strconv.Itoa(number)), merge)
}

// Merge gives what has come of the merges so far, or nil. There is a further one after lanes were repaired.
func (e Execution) Merge() (all *Merge, err error) {
	for number := 1; ; number++ {
		next, err := statefile.Read[Merge](e.path(mergeFolder, strconv.Itoa(number)))
		if next == nil {
			return all, err
		}
		if all != nil {
			if next.Result == nil && all.Result != nil && !next.Withdrawn {
				next.Result, next.Checks = all.Result, all.Checks
			}
			next.Withdrawn = next.Withdrawn || all.Withdrawn
			leftOut := map[int]LeftOut{}
			maps.Copy(leftOut, all.LeftOut)
			maps.Copy(leftOut, next.LeftOut)
			next.LeftOut = leftOut
		}
		all = next
	}
}

// Result gives the verified result as it stands in the execution, or nil.
func (e Execution) Result(submission *Submission) (*record.Result, error) {
	if state, err := e.LastLoopState(); state != nil || err != nil {
		return deref(state).Result, err
	}
	if merged, err := e.Merge(); merged != nil && (merged.Result != nil || merged.Withdrawn) || err != nil {
		return deref(merged).Result, err
	}
	return submission.Standing, nil
}

// Landing gives what PutLanding stored, or nil.
func (e Execution) Landing() (*record.Landing, error) {
	return statefile.Read[record.Landing](e.path(landingFile))
}

// PutLanding stores how the landing stands.
func (e Execution) PutLanding(landing *record.Landing) error {
	return statefile.Write(e.path(landingFile), landing)
}

// VerificationDir holds the execution's trials of merged work.
func (e Execution) VerificationDir() string { return e.Run.path("verify", strconv.Itoa(e.Number)) }

// TrialDir holds the nth trial in one pass of a step that verifies, on that commit.
func (e Execution) TrialDir(step record.Phase, pass, n int, commit git.Hash) string {
	order := map[record.Phase]string{record.PhaseVerification: "1-merge", record.PhaseLanding: "2-landing"}
	return filepath.Join(e.VerificationDir(), fmt.Sprintf("%s-%03d-%05d-%s", order[step], pass, n, commit.Short()))
}

// MergeRef keeps the merge that is being verified from `git gc`, and then the result.
func (e Execution) MergeRef() string { return fmt.Sprintf("%s/_merge/%d", e.Run.Refs(), e.Number) }

// LandingRef does the same for a merge of the result with the user's branch.
func (e Execution) LandingRef() string { return fmt.Sprintf("%s/_landing/%d", e.Run.Refs(), e.Number) }

// UnverifiedRef holds a merge that failed its verification.
func (e Execution) UnverifiedRef() string {
	return fmt.Sprintf("%s/_unverified/%d", e.Run.Refs(), e.Number)
}
