package store

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"lanes/internal/home"
	"lanes/internal/process"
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
