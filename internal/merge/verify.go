package merge

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lanes/internal/execution"
	"lanes/internal/gate"
	"lanes/internal/git"
	"lanes/internal/record"
	"lanes/internal/statefile"
)

// Trial is a commit to check.
type Trial struct {
	// Dir is where its logs and verdict go. Ref keeps the commit from `git gc`.
	Dir, Ref string
	Commit   git.Hash
	// Lanes are those whose acceptance has to pass. With AcceptanceOnly, nothing else has to.
	Lanes          []int
	AcceptanceOnly bool
}

// Verdict is how the checks went on one commit.
type Verdict struct {
	execution.Sequence `json:"sequence"`
	// Owner is the lane whose acceptance failed, or -1.
	Owner int `json:"owner"`
}

// group is the acceptance of one lane, with noLane the plan's `verify`, or with gatesOwner the gates.
type group struct {
	owner    int
	commands []execution.Command
}

// verifier runs the checks of one Trial.
type verifier struct {
	x *execution.Execution
	// suite lacks only its Dir and Checks.
	suite  execution.Suite
	groups []group
	// shared is the model for the commands that belong to no lane.
	shared execution.Command
	// gates are those that the changes since the run's start trigger.
	gates   []gate.Gate
	changes []git.Change
}

// Verify runs setup, `verify`, the gates and the acceptance of the lanes on a commit,
// in a workspace that no lane has used. The verdict is stored, so asking again costs nothing.
func Verify(ctx context.Context, x *execution.Execution, trial Trial) (Verdict, error) {
	return statefile.Once(filepath.Join(trial.Dir, "verdict.json"), func() (Verdict, error) {
		if err := x.Repo.SetRef(ctx, trial.Ref, trial.Commit); err != nil {
			return Verdict{}, err
		}
		v, err := newVerifier(ctx, x, trial)
		if err != nil {
			return Verdict{}, err
		}
		verdict, err := v.run(ctx, trial.Dir)
		if err == nil && verdict.Passed() {
			verdict.Checks = v.creditGates(verdict.Checks)
			verdict, err = v.holdToBaseScripts(ctx, trial, verdict)
		}
		if verdict.Owner == gatesOwner {
			verdict.Owner = noLane
		}
		return verdict, err
	})
}

// run has all checks share a workspace, so that each distinct command runs once.
// Only where an earlier check may have swayed a gate or a lane's acceptance, by its litter
// or by changing tracked files, does that run again in a fresh one.
func (v *verifier) run(ctx context.Context, dir string) (Verdict, error) {
	shared, err := v.check(ctx, filepath.Join(dir, "00000"), v.groups)
	doubted := slices.IndexFunc(v.groups, func(g group) bool { return g.owner == shared.Owner })
	if err != nil || !shared.Altered && (shared.Owner == noLane || doubted == 0) {
		return shared, err
	}
	verdict := Verdict{Sequence: execution.Sequence{Failed: -1, Checks: shared.Checks}, Owner: noLane}
	if !shared.Passed() {
		verdict.Checks = shared.Checks[:len(shared.Checks)-1]
	}
	// All but the first: after a failure it is not known whether tracked files were changed too.
	order := slices.Concat(v.groups[max(doubted, 1):], v.groups[1:max(doubted, 1)])
	done := map[string]bool{}
	for n, g := range order {
		key := fmt.Sprint(identities(g.commands))
		if done[key] || len(g.commands) == 0 {
			continue
		}
		done[key] = true
		alone, err := v.check(ctx, filepath.Join(dir, fmt.Sprintf("%05d", n+1)), []group{g})
		if err != nil || !alone.Passed() {
			return alone, err
		}
		verdict.Checks = append(verdict.Checks, alone.Checks[len(v.suite.Setup):]...)
	}
	return verdict, nil
}

func (v *verifier) check(ctx context.Context, dir string, groups []group) (Verdict, error) {
	suite := v.suite
	var owners []int
	seen := map[identity]bool{}
	for _, g := range groups {
		for i, id := range identities(g.commands) {
			if !seen[id] {
				seen[id] = true
				suite.Checks, owners = append(suite.Checks, g.commands[i]), append(owners, g.owner)
			}
		}
	}
	suite.Dir, suite.Watch = dir, len(owners) > 0 && owners[0] != owners[len(owners)-1]
	sequence, err := v.x.Check(ctx, suite)
	verdict := Verdict{Sequence: sequence, Owner: noLane}
	if err == nil && !sequence.Passed() && sequence.Failure().Kind != record.StepSetup {
		verdict.Owner = owners[sequence.Failed]
	}
	return verdict, err
}

// identity is what makes a command distinct.
type identity struct{ text, lane string }

func identities(commands []execution.Command) []identity {
	ids := make([]identity, len(commands))
	for i, command := range commands {
		if ids[i].text = command.Text; isPerLane(command.Text) {
			ids[i].lane = command.Lane
		}
	}
	return ids
}

// isPerLane reports whether the same words are another check for each lane.
func isPerLane(command string) bool {
	return slices.ContainsFunc([]string{"LANES_LANE", "LANES_ATTEMPT", "LANES_BRIEF", "LANES_REPORT"}, func(name string) bool { return strings.Contains(command, name) })
}

func newVerifier(ctx context.Context, x *execution.Execution, trial Trial) (*verifier, error) {
	shared := execution.Command{Lane: execution.Verification, Attempt: 1, Timeout: x.Plan.CheckTimeout()}
	v := &verifier{x: x, shared: shared, suite: execution.Suite{
		Name: execution.Verification, Commit: trial.Commit, Setup: execution.Each(shared, record.StepSetup, x.Plan.Setup),
		Scratch: map[string][]byte{execution.BriefFile: []byte(x.Plan.Goal + "\n")},
	}}
	if !trial.AcceptanceOnly {
		v.groups = append(v.groups, group{noLane, execution.Each(shared, record.StepVerify, x.Plan.Verify)})
		if err := v.addGates(ctx); err != nil {
			return nil, err
		}
	}
	for _, lane := range trial.Lanes {
		if err := v.addLane(lane); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (v *verifier) addLane(lane int) error {
	task := &v.x.Plan.Tasks[lane]
	launch, err := v.x.WorkOf(lane)
	if err != nil {
		return err
	}
	model := execution.Command{Lane: task.ID, Attempt: launch.Attempt, Timeout: task.Timeout}
	if slices.ContainsFunc(task.Acceptance, isPerLane) {
		model.Files = task.ID + "."
		files := v.suite.Scratch
		if files[model.Files+execution.BriefFile], err = os.ReadFile(filepath.Join(v.x.Run().LaunchDir(task.ID, launch.Number), execution.BriefFile)); err != nil {
			return err
		}
		if files[model.Files+execution.ReportFile], err = json.Marshal(launch.Work.Report); err != nil {
			return err
		}
	}
	v.groups = append(v.groups, group{lane, execution.Each(model, record.StepAcceptance, task.Acceptance)})
	return nil
}
