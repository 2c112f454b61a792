package store

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"lanes/internal/confine"
	"lanes/internal/git"
	"lanes/internal/home"
	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/process"
	"lanes/internal/recall"
	"lanes/internal/record"
	"lanes/internal/statefile"
)

const (
	submissionFile = "submission.json"
	envFile        = "env"
	recordFile     = "record.json"
	mergeFolder    = "merges"
	landingFile    = "landing.json"
)

// Key names an execution without naming any machine. It is what workflows pass around.
type Key struct {
	Repo      string `json:"repo"`
	Run       string `json:"run"`
	Execution int    `json:"execution"`
}

// Execution is what a home holds for one execution of a run.
type Execution struct {
	Run    Run
	Number int
}

// Open gives the store of the execution with that key.
func Open(h home.Home, key Key) Execution {
	return repoOf(h, key.Repo).Run(key.Run).Execution(key.Execution)
}

// Key names the execution.
func (e Execution) Key() Key { return Key{Repo: e.Run.Repo.ID, Run: e.Run.ID, Execution: e.Number} }

func (e Execution) path(name ...string) string {
	return e.Run.path(append([]string{"executions", strconv.Itoa(e.Number)}, name...)...)
}

// Submission is how an execution was asked for: all that it needs beside the manifest.
type Submission struct {
	Digest    string    `json:"digest"`
	CreatedAt time.Time `json:"created_at"`
	// Approved says that an earlier execution had this digest approved.
	Approved bool `json:"approved,omitempty"`
	// Start is the commit that lanes start from: the base, with any uncommitted changes on top.
	Start git.Hash `json:"start"`
	// Target is the branch that the run started from. It is empty for a detached HEAD.
	Target string `json:"target,omitempty"`
	// Land asks for the result to be landed. With LandOnly that is all there is to do.
	Land     bool `json:"land,omitempty"`
	LandOnly bool `json:"land_only,omitempty"`

	// Lanes is the state of each lane at the outset, in plan order.
	Lanes []record.LaneState `json:"lanes"`
	// Order is the order of launching and merging, by position in the plan.
	Order []int `json:"order"`
	// Standing is the result of earlier executions, where it still holds.
	Standing *record.Result `json:"standing,omitempty"`

	FollowUp    *FollowUp   `json:"follow_up,omitempty"`
	ContextMode recall.Mode `json:"context_mode"`

	// Planning is set until the task has a plan. Task is the digest that the run had until then, and
	// PlanningUsage what this execution has spent on it.
	Planning      *Planning    `json:"planning,omitempty"`
	Task          string       `json:"task,omitempty"`
	PlanningUsage record.Usage `json:"planning_usage,omitzero"`
	// Approval is one from before the plan was drafted that holds for it.
	Approval *record.Authorization `json:"approval,omitempty"`

	// Earlier is what was spent beside the run's launches: by earlier rounds, and the time of earlier executions.
	Earlier  record.Spent       `json:"earlier,omitzero"`
	Policies preflight.Policies `json:"policies,omitempty"`
	// Checkpoint is the path in the checkout that gets a copy of the checkpoint.
	Checkpoint string `json:"checkpoint,omitempty"`
	// RoundPlanning is the Planning of each round, in a loop of a task.
	RoundPlanning *Planning `json:"round_planning,omitempty"`
	// LoopStart is set for a round: the Start of its loop.
	LoopStart git.Hash `json:"loop_start,omitempty"`
	// Handoff tells a round how the one before went.
	Handoff string `json:"handoff,omitempty"`
	// Notify is the user's command for a run that ends or needs a person.
	Notify string `json:"notify,omitempty"`

	// Cluster says that workers run it, each with its own environment and confinement.
	Cluster bool `json:"cluster,omitempty"`

	// Checkout is the root of the user's working tree, and GitDir that tree's git directory.
	Checkout string          `json:"checkout"`
	GitDir   string          `json:"git_dir"`
	Identity git.Identity    `json:"identity"`
	Sandbox  confine.Sandbox `json:"sandbox"`
	MaxLanes int             `json:"max_lanes"`
	Notes    []string        `json:"notes,omitempty"`
}

// FollowUp is more work for one lane.
type FollowUp struct {
	Lane    int          `json:"lane"`
	Text    string       `json:"text"`
	Context plan.Context `json:"context"`
	// AllOrNothing says that the lane was a success, so the run stays as it was unless all goes well.
	AllOrNothing bool `json:"all_or_nothing,omitempty"`
}

// Amend gives the facts as they are for the follow-up's first launch.
func (f *FollowUp) Amend(facts recall.Facts) recall.Facts {
	if facts.Isolated = false; f.Context != plan.ContextAuto { // a question to a reviewer is about what it has seen
		facts.Chosen = f.Context
	}
	return facts
}

// AllOrNothing reports whether the execution is such a follow-up.
func (s *Submission) AllOrNothing() bool { return s.FollowUp != nil && s.FollowUp.AllOrNothing }

// Begin has the submission run every lane of a manifest, which it gives encoded.
func (s *Submission) Begin(manifest *preflight.Manifest) (encoded []byte, err error) {
	encoded, err = manifest.Encode()
	s.Digest, s.Order = preflight.Digest(encoded), manifest.Plan.Order()
	s.Lanes = slices.Repeat([]record.LaneState{{Outcome: record.Outcome{Status: record.LanePending}}}, len(manifest.Plan.Tasks))
	return encoded, err
}

// NotifiesOfEnd is false of the executions whose end is no news.
func (s *Submission) NotifiesOfEnd() bool {
	return s.Notify != "" && !s.LandOnly && s.LoopStart == "" && (s.Planning == nil || !s.Planning.PlanOnly)
}

// ToRun lists the tasks whose lanes the execution is to run.
func (s *Submission) ToRun(p *plan.Plan) []plan.Task {
	var tasks []plan.Task
	for i, state := range s.Lanes {
		if state.Status == record.LanePending {
			tasks = append(tasks, p.Tasks[i])
		}
	}
	return tasks
}

// Submit stores a submission with the environment that its commands get.
func (e Execution) Submit(submission *Submission, env process.Env) error {
	if !submission.Cluster {
		if err := statefile.WriteBytes(e.path(envFile), []byte(strings.Join(env, "\x00"))); err != nil {
			return err
		}
	}
	return statefile.Write(e.path(submissionFile), submission)
}

// Remove undoes Submit.
func (e Execution) Remove() error { return os.RemoveAll(e.path()) }

// Submission gives what Adopt stored, or else the first.
func (e Execution) Submission() (*Submission, error) {
	if adopted, err := statefile.Read[Submission](e.path(adoptedFile)); adopted != nil || err != nil {
		return adopted, err
	}
	return e.FirstSubmission()
}

// FirstSubmission gives what Submit stored.
func (e Execution) FirstSubmission() (*Submission, error) {
	return statefile.Require[Submission](e.path(submissionFile))
}

// Env gives the submitter's environment. It exists until the execution ends.
func (e Execution) Env() (process.Env, error) {
	data, err := os.ReadFile(e.path(envFile))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 }), err
}

// Record gives the record that the execution ended with, or nil while it has not ended.
func (e Execution) Record() (*record.Run, error) {
	return statefile.Read[record.Run](e.path(recordFile))
}

// Previous gives the record that the execution started from, or nil for the first.
func (e Execution) Previous() (*record.Run, error) { return e.Run.Execution(e.Number - 1).Record() }

// End stores the final record.
func (e Execution) End(final *record.Run) error { return statefile.Write(e.path(recordFile), final) }

// Forget removes the secrets that the execution has on disk.
func (e Execution) Forget() error {
	return errors.Join(os.RemoveAll(e.path(envFile)), os.RemoveAll(e.path(keysFolder)))
}

// NotificationDir holds the job of one call of the user's command.
func (e Execution) NotificationDir(name string) string { return e.path("notifications", name) }

// MarkStopped notes for good that a lane, or the verification, has to stop.
func (e Execution) MarkStopped(name string) error {
	return statefile.WriteBytes(e.path("stopped", name), nil)
}

// IsStopped reports whether MarkStopped was called.
func (e Execution) IsStopped(name string) bool { return statefile.Exists(e.path("stopped", name)) }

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

// CheckoutFile holds how the user's checkout looked when unconfined lanes began.
func (e Execution) CheckoutFile() string { return e.path("checkout.json") }

// Warnings gives what PutWarnings stored.
func (e Execution) Warnings() ([]string, error) {
	warnings, err := statefile.Read[[]string](e.path("warnings.json"))
	return deref(warnings), err
}

// PutWarnings stores what the user has to be told beside the outcome.
func (e Execution) PutWarnings(warnings []string) error {
	return statefile.Write(e.path("warnings.json"), warnings)
}
