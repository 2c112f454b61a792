package lane

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"lanes/internal/gate"
	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/text"
	"lanes/internal/workspace"
)

// shown is how many paths a failure names.
const shown = 5

// save puts the workspace's files under the launch's ref, however the launch
// went, and judges the real diff if nothing has failed before.
func (l *launch) save(ctx context.Context, outcome record.Outcome) error {
	state, repo := l.state, l.x.Repo
	snapshot := workspace.Snapshot{Tree: state.Baseline.Commit}
	var err error
	if state.Resumes || l.step().Started() {
		if l.workspace.Holds(state.Generation) {
			snapshot, err = l.workspace.Snapshot(ctx, l.x.Source, state.Baseline, l.path(NestedFolder))
		}
		// Checked after, because a deletion that is under way looks like a lane that deleted files.
		if !l.workspace.Holds(state.Generation) {
			snapshot, err = workspace.Snapshot{Tree: state.Baseline.Commit}, nil
			if outcome.Status != record.LaneCancelled && !outcome.Status.GoesOn() {
				outcome = record.Failure(record.EngineError, "its workspace was deleted while it ran, and its work with it")
			}
		}
	}
	if err != nil {
		return fmt.Errorf("save the lane's files: %w", err)
	}
	now, work := time.Now().UTC(), &state.Work
	if work.Commit, err = repo.Commit(ctx, snapshot.Tree, l.x.LaneStamp(l.request.Lane, now), state.Start); err != nil {
		return err
	}
	changes, err := repo.Changes(ctx, state.Start, work.Commit)
	if err != nil {
		return err
	}
	if outcome, err = l.judge(ctx, outcome, changes, snapshot.Submodules); err != nil {
		return err
	}
	work.Ref = state.Keep(l.x.Run().LaunchRef(l.task.ID, state.Number))
	if err := repo.SetRef(ctx, work.Ref, work.Commit); err != nil {
		return err
	}
	if err := l.saveOwnCommits(ctx, now); err != nil {
		return err
	}
	paths := git.Paths(changes)
	work.Files, work.FileCount = printable(paths[:min(len(paths), record.MaxFiles)]), len(paths)
	work.Launch, state.Ref, state.Tree, state.SavedAt = state.Number, work.Ref, snapshot.Tree, now
	if outcome.Reason == record.NoChanges && work.OwnCommits != "" {
		outcome.Detail += "; what it committed or stashed is in " + work.OwnCommits
	}
	if outcome == undecided {
		return l.store()
	}
	return l.end(outcome)
}

// judge gives the outcome by the real diff, unless there is one already. On a
// cluster all work is searched for secrets, since it is about to be pushed.
func (l *launch) judge(ctx context.Context, outcome record.Outcome, changes []git.Change, submodules []string) (record.Outcome, error) {
	if outcome == undecided {
		outcome = judgeDiff(l.task, git.Paths(changes), submodules)
	}
	if outcome != undecided && l.x.Worker == "" {
		return outcome, nil
	}
	secrets, err := l.judgeSecrets(ctx, changes)
	if l.state.Withheld = secrets != undecided && l.x.Worker != ""; outcome == undecided {
		outcome = secrets
	}
	return outcome, err
}

// saveOwnCommits keeps the commits and stashes that a lane made by itself, as the parents of one commit.
func (l *launch) saveOwnCommits(ctx context.Context, now time.Time) error {
	tips, err := l.workspace.ImportCommits(ctx, l.x.Source, l.state.Baseline.Commit)
	if err != nil || len(tips) == 0 {
		return ctx.Err() // a lane may wreck its own git directory; its files are saved all the same
	}
	commit, err := l.x.Repo.Commit(ctx, tips[0], l.x.Stamp("Own commits and stashes of "+l.task.ID, now, l.task.ID), tips...)
	if err != nil {
		return err
	}
	l.state.Work.OwnCommits = l.state.Keep(l.x.Run().OwnCommitsRef(l.task.ID, l.state.Number))
	return l.x.Repo.SetRef(ctx, l.state.Work.OwnCommits, commit)
}

func judgeDiff(task *plan.Task, paths, submodules []string) record.Outcome {
	outside := paths
	if task.Writes() {
		outside = task.Scope.Outside(paths)
	}
	switch {
	case len(submodules) > 0:
		return record.Failure(record.OutOfScope, fmt.Sprintf("wrote in the submodule %s, which takes a run of its own", text.List(printable(submodules), shown)))
	case len(outside) > 0 && !task.Writes():
		return record.Failure(record.OutOfScope, fmt.Sprintf("wrote %s, though its role is read-only", text.List(printable(outside), shown)))
	case len(outside) > 0:
		return record.Failure(record.OutOfScope, "wrote "+text.List(printable(outside), shown))
	case len(paths) == 0 && task.Edits == plan.EditsRequired:
		return record.Failure(record.NoChanges, "changed no file, though edits are required")
	}
	return undecided
}

// judgeSecrets is the built-in gate. It comes before the acceptance, whose output might show a secret.
func (l *launch) judgeSecrets(ctx context.Context, changes []git.Change) (record.Outcome, error) {
	found, err := l.x.Manifest.Gates.FindSecrets(ctx, l.x.Repo, changes, l.task.Scope)
	if err != nil {
		return undecided, fmt.Errorf("look for secrets in the lane's files: %w", err)
	}
	var added []string
	if len(found.Keys) > 0 {
		added = append(added, "a private key in "+text.List(printable(found.Keys), shown))
	}
	if len(found.EnvFiles) > 0 {
		added = append(added, "the environment file "+text.List(printable(found.EnvFiles), shown))
	}
	if added == nil {
		return undecided, nil
	}
	l.state.Work.Summary, l.state.Work.Report = "", nil // the lane's own words may quote it
	return record.Failure(record.Policy, fmt.Sprintf(
		"added %s; the gate %s allows that only in a file that files_in_scope names outright", strings.Join(added, " and "), gate.SecretsName)), nil
}

// printable quotes the names that JSON cannot hold.
func printable(paths []string) []string {
	names := make([]string, len(paths))
	for i, path := range paths {
		if names[i] = path; !utf8.ValidString(path) {
			names[i] = strconv.Quote(path)
		}
	}
	return names
}
