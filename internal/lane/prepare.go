package lane

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"lanes/internal/brief"
	"lanes/internal/execution"
	"lanes/internal/plan"
	"lanes/internal/process"
	"lanes/internal/recall"
	"lanes/internal/record"
	"lanes/internal/store"
	"lanes/internal/workspace"
)

const instructionsFile = "instructions.md"

// prepare brings the workspace to the state that the launch begins in, and writes the brief.
func (l *launch) prepare(ctx context.Context) error {
	if l.x.IsStopped(l.task.ID) {
		return execution.ErrStopped
	}
	before := l.request.Number - 1
	for l.x.Run().IsLost(l.task.ID, before) {
		before--
	}
	previous, err := l.x.Run().Launch(l.task.ID, before)
	if err == nil {
		err = l.reject(previous)
	}
	if err != nil {
		return err
	}
	allowance, err := l.admit(ctx)
	if err != nil {
		return err
	} else if l.x.IsStopped(l.task.ID) { // while it waited
		return execution.ErrStopped
	}
	state := &store.Launch{Allowance: allowance, Unconfined: !l.x.Submission.Sandbox.Active(), Launch: record.Launch{
		Number: l.request.Number, Attempt: l.request.Attempt, Outcome: undecided, Worker: l.x.Worker, StartedAt: time.Now().UTC(),
	}}
	lanes := l.x.Graph.InMergeOrder(l.request.StartFrom, l.request.Late)
	start, merged, err := l.x.Stacker().StartFrom(ctx, lanes)
	if conflict, ok := errors.AsType[*execution.ConflictError](err); ok {
		l.state = state
		return l.end(record.Failure(record.MergeConflict, "the lanes that it starts from cannot be merged: "+conflict.Error()))
	} else if err != nil {
		return err
	}
	if merged { // nothing else keeps this commit from a `git gc`
		if err := l.x.Repo.SetRef(ctx, l.x.Run().LaunchRef(l.task.ID, l.request.Number), start); err != nil {
			return err
		}
	}
	state.Start, state.Includes, state.Baseline = start, l.x.Graph.IDs(lanes), workspace.Baseline{Commit: start}
	if err := l.inherit(ctx, previous, state); err != nil {
		return err
	}
	if !state.Resumes {
		if state.Generation, err = l.workspace.Reset(ctx, l.x.Source, state.Baseline.Commit); err != nil {
			return err
		}
		converts, err := l.x.Source.Converts(ctx, state.Baseline.Commit)
		if err != nil {
			return err
		}
		state.SetUp = len(l.x.Plan.Setup) == 0 && !converts // else the baseline is yet to be recorded
	}
	l.state = state
	if err := l.writeBrief(ctx, previous); err != nil {
		return err
	}
	return l.store()
}

func (l *launch) writeBrief(ctx context.Context, previous *store.Launch) error {
	patches, err := l.writePatches(ctx)
	if err != nil {
		return err
	}
	content, err := l.brief(previous, patches)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(l.path(execution.BriefFile), []byte(content), 0o600), l.workspace.WriteScratch(execution.BriefFile, []byte(content)))
}

func (l *launch) brief(previous *store.Launch, patches []string) (string, error) {
	if l.task.Role.Plans {
		return l.plannerBrief(patches)
	}
	b := brief.Brief{
		Patches: patches, MaxWords: l.x.Submission.MaxWords(), Gates: l.x.Manifest.Gates.Within(l.task.Scope),
		Plan: l.x.Plan, Task: l.task, Workspace: l.workspace.Dir(), Start: l.state.Start, Packet: l.x.Manifest.Packets[l.task.TaskPacket],
	}
	inherited := l.state.Resumes || l.state.Baseline.Commit != l.state.Start
	if previous != nil && previous.Attempt == l.state.Attempt {
		b.Interrupted, b.Malformed = inherited && previous.Status != record.LaunchMisreported, l.state.Malformed
	}
	if asked := l.x.Submission.FollowUp; asked != nil {
		if id := l.x.Plan.Tasks[asked.Lane].ID; id == l.task.ID || slices.Contains(l.task.DependsOn, id) {
			b.FollowUp = &brief.FollowUp{Lane: id, Text: asked.Text}
		}
	}
	if err := errors.Join(l.recallInto(&b, inherited), l.dependenciesInto(&b), l.earlierFollowUpsInto(&b)); err != nil {
		return "", err
	}
	return b.Render(l.x.Env.Redact)
}

// recallInto adds what the launch is to know of the attempt and the round before.
func (l *launch) recallInto(b *brief.Brief, inWorkspace bool) error {
	used := recall.Current
	if l.state.Context != nil {
		used = l.state.Context.Used
	} else if l.task.Context == plan.ContextClean || l.task.Role.Reviews {
		used = recall.Clean
	}
	if used != recall.Clean {
		b.Round = l.x.Submission.Handoff
	}
	earlier, err := l.earlierAttempt()
	if earlier == nil || used == recall.Clean {
		return err
	}
	if earlier.Reason != "" {
		b.Previous = &brief.Attempt{Outcome: earlier.Outcome, Objections: earlier.Objections, InWorkspace: inWorkspace}
		b.Previous.Check = record.FirstFailed(earlier.Work.Checks)
	}
	if used == recall.Handoff {
		b.Handoff = &earlier.Work
	}
	return nil
}

// earlierFollowUpsInto adds the kept follow-ups, which have become part of the task, of the lane and of those that it depends on.
func (l *launch) earlierFollowUpsInto(b *brief.Brief) error {
	before, err := l.x.Store.Previous()
	if before == nil {
		return err
	}
	for _, f := range before.FollowUps {
		if f.Kept && (f.Lane == l.task.ID || slices.Contains(l.task.DependsOn, f.Lane)) {
			b.EarlierFollowUps = append(b.EarlierFollowUps, brief.FollowUp{Lane: f.Lane, Text: f.Text})
		}
	}
	return nil
}

func (l *launch) dependenciesInto(b *brief.Brief) error {
	index := l.x.Plan.Index()
	for _, id := range l.task.DependsOn {
		if l.request.Missing != nil && l.request.Missing.Test(uint(index[id])) {
			b.Missing = append(b.Missing, id)
			continue
		}
		dependency, err := l.x.WorkOf(index[id])
		if err != nil {
			return err
		}
		task := &l.x.Plan.Tasks[index[id]]
		b.Dependencies = append(b.Dependencies, brief.Dependency{Task: task, Packet: l.x.Manifest.Packets[task.TaskPacket], Work: dependency.Work})
	}
	return nil
}

// setUp runs the plan's setup. It gives undecided if the lane can go on.
func (l *launch) setUp(ctx context.Context) (record.Outcome, error) {
	if l.state.SetUp {
		return undecided, nil
	}
	sequence, err := l.x.RunSequence(ctx, l.place(), l.path(setupFolder), l.setup())
	switch {
	case errors.Is(err, execution.ErrWorkspaceGone) || sequence.Exit.Cause == process.Lost:
		return interrupted, nil
	case err != nil:
		return undecided, err
	case sequence.Exit.Cause == process.Stopped:
		return cancelled, nil
	case !sequence.Passed():
		l.state.Work.Checks = sequence.Checks
		return failedCheck(sequence), nil
	}
	if l.state.Baseline, err = l.workspace.RecordBaseline(ctx, l.x.Source, l.state.Baseline.Commit, len(l.x.Plan.Setup) > 0); err != nil {
		return undecided, fmt.Errorf("record what setup made: %w", err)
	}
	l.state.SetUp = true
	return undecided, l.store()
}

// writeInstructions gives the file with the instructions of the role and of the repository.
func (l *launch) writeInstructions() (string, error) {
	const maxInstructions = 1 << 20
	content := []byte(l.task.Role.Instructions + "\n")
	for _, name := range l.backend.Traits().Instructions {
		// One that is too large, or a link out of the checkout, is as good as none.
		if own, _ := l.workspace.ReadFile(name, maxInstructions); len(bytes.TrimSpace(own)) > 0 {
			content = fmt.Appendf(content, "\nThe repository's instructions, from %s:\n\n%s", name, own)
			break
		}
	}
	return filepath.Join(l.workspace.Scratch(), instructionsFile), l.workspace.WriteScratch(instructionsFile, content)
}
