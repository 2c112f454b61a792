package merge

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"lanes/internal/execution"
	"lanes/internal/gate"
	"lanes/internal/git"
	"lanes/internal/record"
)

// gatesOwner owns the gates' group while a trial runs. To the selection a gate is like `verify`.
const gatesOwner = noLane - 1

// addGates adds the gates that the trial's diff from the start of the run, or of its loop, triggers.
func (v *verifier) addGates(ctx context.Context) (err error) {
	set := v.x.Manifest.Gates
	if len(set.Gates) == 0 {
		return nil
	}
	if v.changes, err = v.x.Repo.Changes(ctx, cmp.Or(v.x.Submission.LoopStart, v.x.Submission.Start), v.suite.Commit); err != nil {
		return err
	}
	if v.gates = set.TriggeredBy(v.changes); len(v.gates) > 0 {
		v.groups = append(v.groups, v.groupOf(v.gates...))
	}
	return nil
}

func (v *verifier) groupOf(gates ...gate.Gate) group {
	all := group{owner: gatesOwner}
	for _, g := range gates {
		model := v.shared
		model.Name = g.Name
		all.commands = append(all.commands, execution.Each(model, record.StepGate, g.Run)...)
	}
	return all
}

// creditGates puts a gate on record whose command ran only once, as `verify` or as another gate.
func (v *verifier) creditGates(checks []record.Check) []record.Check {
	for _, command := range v.groupOf(v.gates...).commands {
		ran := func(check record.Check) bool { return check.Kind != record.StepSetup && check.Command == command.Text }
		credited := slices.ContainsFunc(checks, func(check record.Check) bool { return ran(check) && check.Name == command.Name })
		if i := slices.IndexFunc(checks, ran); i >= 0 && !credited {
			check := checks[i]
			check.Kind, check.Name = record.StepGate, command.Name
			checks = append(checks, check)
		}
	}
	return checks
}

// holdToBaseScripts runs each gate whose scripts the lanes have changed once more,
// with that change undone. Otherwise a lane could pass a gate by rewriting it.
func (v *verifier) holdToBaseScripts(ctx context.Context, trial Trial, verdict Verdict) (Verdict, error) {
	for n, g := range v.gates {
		undo, err := v.byLanes(ctx, trial.Lanes, g.Reversal(v.changes))
		if err != nil {
			return verdict, err
		} else if len(undo) == 0 {
			continue
		}
		again, err := v.checkUndone(ctx, trial, filepath.Join(trial.Dir, fmt.Sprintf("base-scripts-%05d", n)), g, undo)
		if err != nil || !again.Passed() {
			return again, err
		}
		verdict.Checks = append(verdict.Checks, again.Checks[len(v.suite.Setup):]...)
	}
	return verdict, nil
}

// byLanes keeps the changes to paths that one of the lanes wrote. In a landing the others are the user's own.
func (v *verifier) byLanes(ctx context.Context, lanes []int, changes []git.Change) ([]git.Change, error) {
	if len(changes) == 0 || v.x.Submission.LoopStart != "" { // a round has only the work of lanes before it
		return changes, nil
	}
	written := map[string]bool{}
	for _, lane := range lanes {
		launch, err := v.x.WorkOf(lane)
		if err != nil {
			return nil, err
		}
		own, err := v.x.Repo.Changes(ctx, launch.Start, launch.Work.Commit)
		if err != nil {
			return nil, err
		}
		for _, change := range own {
			written[change.Path] = true
		}
	}
	return slices.DeleteFunc(changes, func(change git.Change) bool { return !written[change.Path] }), nil
}

func (v *verifier) checkUndone(ctx context.Context, trial Trial, dir string, g gate.Gate, undo []git.Change) (Verdict, error) {
	repo, undone := v.x.Repo, *v
	tree, err := repo.Apply(ctx, trial.Commit, undo)
	if err != nil {
		return Verdict{}, err
	}
	stamp := v.x.Stamp("Restore the scripts of the gate "+g.Name, v.x.Submission.CreatedAt)
	if undone.suite.Commit, err = repo.Commit(ctx, tree, stamp, trial.Commit); err != nil {
		return Verdict{}, err
	}
	if err := repo.SetRef(ctx, trial.Ref, undone.suite.Commit); err != nil { // it keeps both commits from `git gc`
		return Verdict{}, err
	}
	verdict, err := undone.check(ctx, dir, []group{v.groupOf(g)})
	if err != nil {
		return verdict, err
	}
	for i := range verdict.Checks {
		verdict.Checks[i].BaseScripts = true
	}
	return verdict, repo.SetRef(ctx, trial.Ref, trial.Commit)
}
