package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/recall"
	"lanes/internal/record"
	"lanes/internal/statefile"
	"lanes/internal/workspace"
)

// Run is what a home holds for one run.
type Run struct {
	Repo Repo
	ID   string
}

// Dir is the folder with all of the run. That of a loop has its rounds in it.
func (r Run) Dir() string {
	if loop, round := SplitID(r.ID); round > 0 {
		return r.Repo.path("runs", loop, "rounds", strconv.Itoa(round))
	}
	return r.Repo.path("runs", r.ID)
}

func (r Run) path(name ...string) string { return filepath.Join(append([]string{r.Dir()}, name...)...) }

// Refs is the prefix of the run's refs. Under it, names that start with _ are
// the engine's own: no lane's id does.
func (r Run) Refs() string {
	if loop, round := SplitID(r.ID); round > 0 {
		return fmt.Sprintf("refs/lanes/%s/_round/%d", loop, round)
	}
	return "refs/lanes/" + r.ID
}

// Branch is the name of the run's result branch. The rounds of a loop share one.
func (r Run) Branch() string {
	run, _ := SplitID(r.ID)
	return "lanes/" + run
}

// BaseRef keeps the commit that the run starts from.
func (r Run) BaseRef() string { return r.Refs() + "/_base" }

// LaunchRef holds what a launch wrote.
func (r Run) LaunchRef(lane string, launch int) string {
	return fmt.Sprintf("%s/%s/%d", r.Refs(), lane, launch)
}

// OwnCommitsRef holds the commits and stashes that a launch made by itself.
func (r Run) OwnCommitsRef(lane string, launch int) string {
	return fmt.Sprintf("%s/_own-commits/%s/%d", r.Refs(), lane, launch)
}

// Execution gives the store of one execution.
func (r Run) Execution(number int) Execution { return Execution{Run: r, Number: number} }

// Latest gives the run's last execution, or nil if there is no such run.
func (r Run) Latest() (*Execution, error) {
	numbers, err := statefile.Numbers(r.path("executions"))
	for _, number := range slices.Backward(numbers) {
		// Without its submission, which is written last, it never came to be.
		if execution := r.Execution(number); statefile.Exists(execution.path(submissionFile)) {
			return &execution, nil
		}
	}
	return nil, err
}

// Ended gives the run's record, or nil while an execution is open.
func (r Run) Ended() (*record.Run, error) {
	latest, err := r.Latest()
	if latest == nil {
		return nil, err
	}
	return latest.Record()
}

// Results lists the result of each ended execution that had one, the oldest first.
func (r Run) Results() (results []record.Result, err error) {
	for number := 1; ; number++ {
		ended, err := r.Execution(number).Record()
		if ended == nil {
			return results, err
		} else if ended.Result != nil {
			results = append(results, *ended.Result)
		}
	}
}

// Manifest gives the manifest with a digest, having checked that it still has that digest.
func (r Run) Manifest(digest string) (*preflight.Manifest, error) {
	path := r.manifestFile(digest)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if preflight.Digest(data) != digest {
		return nil, fmt.Errorf("%s has changed since it was submitted", path)
	}
	var manifest preflight.Manifest
	return &manifest, json.Unmarshal(data, &manifest)
}

// PutManifest stores an encoded manifest.
func (r Run) PutManifest(encoded []byte) error {
	digest := preflight.Digest(encoded)
	if err := statefile.WriteBytes(r.manifestFile(digest), encoded); err != nil || r.RoundNumber() > 0 { // no submission attaches to a round
		return err
	}
	return statefile.Write(r.Repo.path("digests", digest), r.ID)
}

// Prepare stores a manifest, and has the submission run all of it.
func (r Run) Prepare(submission *Submission, manifest *preflight.Manifest) error {
	encoded, err := submission.Begin(manifest)
	if err == nil {
		err = r.CountLaunches(manifest.Plan, submission)
	}
	if err != nil {
		return err
	}
	return r.PutManifest(encoded)
}

// CountLaunches has each lane's launches numbered on from those that it has had.
func (r Run) CountLaunches(p *plan.Plan, next *Submission) (err error) {
	for i := 0; i < len(next.Lanes) && err == nil; i++ {
		next.Lanes[i].Launches, err = r.LastLaunch(p.Tasks[i].ID)
	}
	return err
}

func (r Run) manifestFile(digest string) string { return r.path("manifests", digest+".json") }

// LaneDir holds the launches of a lane.
func (r Run) LaneDir(lane string) string { return r.path("lanes", lane) }

// LaunchDir holds all of one launch.
func (r Run) LaunchDir(lane string, launch int) string {
	return filepath.Join(r.LaneDir(lane), strconv.Itoa(launch))
}

// VerificationDirs lists the folders with the verifications of each execution.
func (r Run) VerificationDirs() ([]string, error) { return numbered(r.path("verify")) }

// LaunchDirs lists the folders of a lane's launches, the oldest first.
func (r Run) LaunchDirs(lane string) ([]string, error) { return numbered(r.LaneDir(lane)) }

func numbered(dir string) ([]string, error) {
	numbers, err := statefile.Numbers(dir)
	dirs := make([]string, len(numbers))
	for i, number := range numbers {
		dirs[i] = filepath.Join(dir, strconv.Itoa(number))
	}
	return dirs, err
}

// LastLaunch gives the number of a lane's last launch, or 0.
func (r Run) LastLaunch(lane string) (int, error) {
	numbers, err := statefile.Numbers(r.LaneDir(lane))
	if len(numbers) == 0 {
		return 0, err
	}
	return numbers[len(numbers)-1], err
}

// Launch is the state of one launch. Each step adds to it, and a step that is
// repeated after a crash finds here what has been done.
type Launch struct {
	record.Launch `json:"launch"`
	Work          record.Work `json:"work"`
	// Start is the commit that the lane's own diff is taken from. Includes are the lanes that are in it.
	Start    git.Hash `json:"start"`
	Includes []string `json:"includes,omitempty"`
	// Generation is the reset of the workspace that the launch works in.
	Generation workspace.Generation `json:"generation"`
	// Baseline is complete once SetUp is true.
	Baseline workspace.Baseline `json:"baseline"`
	SetUp    bool               `json:"set_up,omitempty"`
	// Resumes says that the launch goes on in the workspace of an interrupted one.
	Resumes bool   `json:"resumes,omitempty"`
	Session string `json:"session,omitempty"`
	// Earlier is what Session had used before this launch.
	Earlier record.Usage `json:"earlier,omitzero"`
	// Allowance is what the agent was told that it may spend, in dollars. OutputBytes is how much it has printed.
	Allowance   float64 `json:"allowance,omitempty"`
	OutputBytes int64   `json:"output_bytes,omitempty"`
	// Unconfined says that its worker had no sandbox.
	Unconfined bool `json:"unconfined,omitempty"`
	// Withheld says that its work has a secret, and stays on its worker.
	Withheld bool `json:"withheld,omitempty"`
	// Limits counts the launches in a row that met a limit. ResumeAt is when the last of them ends.
	Limits   int       `json:"limits,omitempty"`
	ResumeAt time.Time `json:"resume_at,omitzero"`
	// Malformed is what was wrong with a report of this attempt. It gets one correction.
	Malformed string `json:"malformed,omitempty"`
	// Objections are what the reviewers that failed it have said.
	Objections []string `json:"objections,omitempty"`
	// Tree is the files that it left.
	Tree git.Hash `json:"tree,omitempty"`
	// SavedAt is when the launch's work went under its ref. It is zero until then.
	SavedAt time.Time `json:"saved_at,omitzero"`
}

// Keep gives the ref under which to keep the launch's work: the usual one, or for work that is withheld one that does not travel.
func (l *Launch) Keep(usual string) string {
	if l.Withheld {
		return strings.Replace(usual, "refs/lanes/", "refs/lanes-withheld/", 1)
	}
	return usual
}

// Facts gives what decides whether the attempt after this launch goes on in its session.
func (l *Launch) Facts(task *plan.Task, mode recall.Mode) recall.Facts {
	return recall.Facts{
		Mode: mode, Chosen: task.Context, Isolated: task.Role.Reviews, SameObjective: l.Reason != record.Dependency,
		CanResume: l.Session != "", Tokens: l.Usage.InputTokens / max(1, l.Usage.ToolCalls),
	}
}

// Launch gives the state of a launch, or nil if it has not begun. Of one that
// was lost it has only the short record: no other work may build on it.
func (r Run) Launch(lane string, number int) (*Launch, error) {
	stored, err := r.LaunchAsStored(lane, number)
	lost, lostErr := statefile.Read[record.Launch](r.lostFile(lane, number))
	if lost == nil {
		return stored, errors.Join(err, lostErr)
	}
	if stored != nil {
		lost.Ref, lost.Usage, lost.StartedAt, lost.Worker = stored.Ref, stored.Usage, stored.StartedAt, stored.Worker
	}
	return &Launch{Launch: *lost, Allowance: deref(stored).Allowance}, err
}

// LaunchAsStored is Launch as its own worker has left it.
func (r Run) LaunchAsStored(lane string, number int) (*Launch, error) {
	return statefile.Read[Launch](r.launchFile(lane, number))
}

func (r Run) lostFile(lane string, number int) string {
	return filepath.Join(r.LaunchDir(lane, number), "lost.json")
}

// MarkLost notes that a launch was given up because its worker was gone. It is a file of its own, which that worker never writes.
func (r Run) MarkLost(lane string, number, attempt int) error {
	_, err := statefile.Once(r.lostFile(lane, number), func() (record.Launch, error) {
		outcome := record.Outcome{Status: record.LaunchInterrupted, Detail: "its worker was gone for too long"}
		return record.Launch{Number: number, Attempt: attempt, Outcome: outcome, StartedAt: time.Now().UTC(), EndedAt: time.Now().UTC()}, nil
	})
	return err
}

// IsLost reports whether MarkLost was called.
func (r Run) IsLost(lane string, number int) bool { return statefile.Exists(r.lostFile(lane, number)) }

// LaunchesAfter gives the launches of a lane that came after its last of an earlier execution.
func (r Run) LaunchesAfter(lane string, last int) ([]*Launch, error) {
	var launches []*Launch
	for number := last + 1; ; number++ {
		launch, err := r.Launch(lane, number)
		if launch == nil {
			return launches, err
		}
		launches = append(launches, launch)
	}
}

// PutLaunch stores the state of a launch.
func (r Run) PutLaunch(lane string, launch *Launch) error {
	return statefile.Write(r.launchFile(lane, launch.Number), launch)
}

func (r Run) launchFile(lane string, number int) string {
	return filepath.Join(r.LaunchDir(lane, number), "launch.json")
}
