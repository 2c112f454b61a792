package store

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/record"
	"lanes/internal/statefile"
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

// VerificationDirs lists the folders with the verifications of each execution.
func (r Run) VerificationDirs() ([]string, error) { return numbered(r.path("verify")) }

func numbered(dir string) ([]string, error) {
	numbers, err := statefile.Numbers(dir)
	dirs := make([]string, len(numbers))
	for i, number := range numbers {
		dirs[i] = filepath.Join(dir, strconv.Itoa(number))
	}
	return dirs, err
}
