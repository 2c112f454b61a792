package store

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/recall"
	"lanes/internal/record"
	"lanes/internal/statefile"
	"lanes/internal/workspace"
)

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

// LaunchDir holds all of one launch.
func (r Run) LaunchDir(lane string, launch int) string {
	return filepath.Join(r.LaneDir(lane), strconv.Itoa(launch))
}

// LaunchDirs lists the folders of a lane's launches, the oldest first.
func (r Run) LaunchDirs(lane string) ([]string, error) { return numbered(r.LaneDir(lane)) }

// LastLaunch gives the number of a lane's last launch, or 0.
func (r Run) LastLaunch(lane string) (int, error) {
	numbers, err := statefile.Numbers(r.LaneDir(lane))
	if len(numbers) == 0 {
		return 0, err
	}
	return numbers[len(numbers)-1], err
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

func (r Run) lostFile(lane string, number int) string {
	return filepath.Join(r.LaunchDir(lane, number), "lost.json")
}
