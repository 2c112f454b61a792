package execution

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"lanes/internal/git"
	"lanes/internal/process"
	"lanes/internal/statefile"
	"lanes/internal/workspace"
)

// MaxInterruptions bounds how often one piece of work starts over after a
// crash, in case the work itself is what brings the machine down.
const MaxInterruptions = 20

// ErrStopped says that checks were stopped before they had a verdict.
var ErrStopped = workspace.ErrStopped

// Suite is a list of checks on one commit.
type Suite struct {
	// Name is the lane that they are for, or Verification.
	Name string
	// Dir is where their jobs go.
	Dir    string
	Commit git.Hash
	Brief  []byte
	Setup  []Command
	Checks []Command
	// Ready, if set, is a workspace that holds the commit and is set up already.
	Ready workspace.Generation
}

// Check runs a suite to a verdict. If a crash cuts a command short, the suite
// starts over in a clean workspace. In the verdict, Failed counts from the first
// of suite.Checks, and a failed setup is told by the kind of its Failure.
func (x *Execution) Check(ctx context.Context, suite Suite) (Sequence, error) {
	for round := range MaxInterruptions {
		dir := filepath.Join(suite.Dir, fmt.Sprintf("%02d", round+1))
		w, err := x.Lease(ctx, suite.Name)
		if err != nil {
			return Sequence{}, err
		}
		place, setup := Place{Name: suite.Name, Workspace: w, Generation: suite.Ready}, []Command(nil)
		if round > 0 || suite.Ready == "" {
			setup = suite.Setup
			place.Generation, err = statefile.Once(dir+".json", func() (workspace.Generation, error) {
				generation, err := w.Reset(ctx, x.Source, suite.Commit)
				if err != nil {
					return "", err
				}
				return generation, w.WriteScratch(BriefFile, suite.Brief)
			})
			if err != nil {
				return Sequence{}, err
			}
		}
		sequence, err := x.RunSequence(ctx, place, dir, slices.Concat(setup, suite.Checks))
		switch {
		case errors.Is(err, ErrWorkspaceGone) || sequence.Exit.Cause == process.Lost:
			continue
		case sequence.Exit.Cause == process.Stopped:
			return Sequence{}, ErrStopped
		case !sequence.Passed():
			sequence.Failed = max(0, sequence.Failed-len(setup))
		}
		return sequence, err
	}
	return Sequence{}, fmt.Errorf("the checks were interrupted %d times, by a crash or the deletion of their workspace", MaxInterruptions)
}
