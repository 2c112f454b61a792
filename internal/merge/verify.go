package merge

import (
	"context"
	"path/filepath"
	"strings"

	"lanes/internal/execution"
	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/statefile"
)

// Verdict is how the checks went on one commit.
type Verdict struct {
	execution.Sequence `json:"sequence"`
	// Owner is the lane whose acceptance failed, or -1.
	Owner int `json:"owner"`
}

// Verify runs setup, `verify` and the acceptance of the lanes on a commit, in a
// workspace that no lane has used. Each distinct command runs once. The verdict
// is stored in dir, so asking again costs nothing.
func Verify(ctx context.Context, x *execution.Execution, dir string, commit git.Hash, lanes []int) (Verdict, error) {
	return statefile.Once(filepath.Join(dir, "verdict.json"), func() (Verdict, error) {
		if err := x.Repo.SetRef(ctx, x.Run().CandidateRef(), commit); err != nil {
			return Verdict{}, err
		}
		suite, owners, err := suiteFor(x, lanes)
		if err != nil {
			return Verdict{}, err
		}
		suite.Dir, suite.Commit = dir, commit
		sequence, err := x.Check(ctx, suite)
		verdict := Verdict{Sequence: sequence, Owner: noLane}
		if err == nil && !sequence.Passed() && sequence.Failure().Kind == record.StepAcceptance {
			verdict.Owner = owners[sequence.Failed]
		}
		return verdict, err
	})
}

// suiteFor also gives the lane that each check belongs to.
func suiteFor(x *execution.Execution, lanes []int) (suite execution.Suite, owners []int, err error) {
	shared := execution.Command{Lane: execution.Verification, Attempt: 1, Timeout: plan.DefaultTimeout}
	for i := range x.Plan.Tasks {
		shared.Timeout = max(shared.Timeout, x.Plan.Tasks[i].Timeout)
	}
	suite = execution.Suite{
		Name: execution.Verification, Brief: []byte(x.Plan.Goal + "\n"), Setup: execution.Each(shared, record.StepSetup, x.Plan.Setup),
	}
	type identity struct{ text, lane string }
	seen := map[identity]bool{}
	add := func(owner int, commands []execution.Command) {
		for _, command := range commands {
			id := identity{text: command.Text}
			if strings.Contains(command.Text, "LANES_LANE") { // the same words, but another check for each lane
				id.lane = command.Lane
			}
			if !seen[id] {
				seen[id] = true
				suite.Checks, owners = append(suite.Checks, command), append(owners, owner)
			}
		}
	}
	add(noLane, execution.Each(shared, record.StepVerify, x.Plan.Verify))
	for _, lane := range lanes {
		task := &x.Plan.Tasks[lane]
		launch, err := x.Run().LatestLaunch(task.ID)
		if err != nil {
			return suite, nil, err
		}
		add(lane, execution.Each(execution.Command{Lane: task.ID, Attempt: launch.Attempt, Timeout: task.Timeout}, record.StepAcceptance, task.Acceptance))
	}
	return suite, owners, nil
}
