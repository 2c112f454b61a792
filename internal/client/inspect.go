package client

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strconv"

	"lanes/internal/execution"
	"lanes/internal/git"
	"lanes/internal/lane"
	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/routing"
	"lanes/internal/statefile"
)

// Diff is a change that a run or a lane made.
type Diff struct {
	From git.Hash `json:"from"`
	To   git.Hash `json:"to"`
	repo git.Repo
}

// Diff gives the work of a lane's last launch, or with an empty id that of the run.
func (r *Run) Diff(ctx context.Context, id string) (Diff, error) {
	now, err := r.Record(ctx)
	if err != nil {
		return Diff{}, err
	}
	diff := Diff{From: now.Base, repo: r.checkout.Repo}
	if now.Uncommitted != "" {
		diff.From = now.Uncommitted
	}
	switch {
	case id != "":
		found, err := LaneOf(now, id)
		if err != nil {
			return diff, err
		} else if found.Commit == "" {
			return diff, refuse("the lane %s is %s and has saved no work", id, found.Status)
		}
		diff.To = found.Commit
		diff.From, err = diff.repo.Resolve(ctx, string(found.Commit)+"^")
		if err == nil && diff.From == "" {
			err = refuse("the commit of %s is gone: its ref %s was deleted", id, found.Ref)
		}
		return diff, err
	case now.Result != nil:
		diff.To = now.Result.Commit
	case now.Unverified != nil:
		return diff, refuse("the run %s has no verified result; `git diff %s %s` shows its unverified merge", now.ID, diff.From.Short(), now.Unverified.Ref)
	default:
		return diff, refuse("the run %s has no result; `lanes diff %[1]s LANE` shows what a lane wrote", now.ID)
	}
	return diff, nil
}

// Files lists the paths that differ.
func (d Diff) Files(ctx context.Context) ([]string, error) {
	changes, err := d.repo.Changes(ctx, d.From, d.To)
	return git.Paths(changes), err
}

// Write writes the patch. With binary it has the content of binary files too.
func (d Diff) Write(ctx context.Context, w io.Writer, binary bool) error {
	return d.repo.Patch(ctx, w, d.From, d.To, binary)
}

// Step is one command that ran for a lane or the verification.
type Step struct {
	// Launch is the number of the lane's launch. For the verification it is that of the execution.
	Launch  int             `json:"launch"`
	Kind    record.StepKind `json:"kind"`
	Command string          `json:"command"`
	// Exit is nil while the command runs, and if a crash cut it short.
	Exit *process.Exit `json:"-"`
	// Files have its output. They may not exist, and may still grow.
	Files []string `json:"-"`
}

// Steps lists the commands that have started for a lane, in their order, and
// says whether more may come. "verify" and "planner" name those steps unless a lane has that id.
func (r *Run) Steps(now *record.Run, id string) (steps []Step, open bool, err error) {
	var dirs []string
	if now.Loop != nil && id != "until" && len(now.Rounds) > 0 {
		r = r.round(len(now.Rounds))
	}
	if id == routing.Planner || id == "planner" && now.Lane(id) == nil {
		open = now.Phase == record.PhasePlanning
		dirs, err = r.execution.Run.LaunchDirs(routing.Planner)
	} else if id == execution.Verification || id == "verify" && now.Lane(id) == nil || id == "until" && now.Loop != nil {
		open = !now.Ended()
		dirs, err = r.execution.Run.VerificationDirs()
	} else if found, unknown := LaneOf(now, id); unknown != nil {
		return nil, false, unknown
	} else {
		open = !found.Status.Ended()
		dirs, err = r.execution.Run.LaunchDirs(id)
	}
	if err != nil {
		return nil, false, err
	}
	for _, dir := range dirs {
		more, err := stepsIn(dir)
		if err != nil {
			return nil, false, err
		}
		steps = slices.Concat(steps, more)
	}
	return steps, open, nil
}

func stepsIn(dir string) ([]Step, error) {
	number, _ := strconv.Atoi(filepath.Base(dir)) // the store lists only numbered folders
	jobs, err := process.Jobs(dir)
	if err != nil {
		return nil, err
	}
	var steps []Step
	for _, job := range jobs {
		for _, started := range job.Steps() {
			step := Step{Launch: number, Files: []string{started.Output(), started.Stderr()}}
			step.Kind, step.Command = execution.Describe(started)
			if full := filepath.Join(dir, lane.FullReportFile); step.Kind == record.StepRun && statefile.Exists(full) {
				step.Files = append(step.Files, full)
			}
			if step.Exit, err = started.Exit(); err != nil {
				return nil, err
			}
			steps = append(steps, step)
		}
	}
	return steps, nil
}
