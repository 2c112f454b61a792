package execution

import (
	"cmp"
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
	// Scratch has the files to put beside the checkout, by their names.
	Scratch map[string][]byte
	Setup   []Command
	Checks  []Command
	// Ready, if set, is a workspace that holds the commit and is set up already.
	Ready workspace.Generation
	// Watch asks whether the checks change tracked files.
	Watch bool
}

// Check runs a suite to a verdict. If a crash cuts a command short, the suite
// starts over in a clean workspace. In the verdict, Failed counts among the
// commands of the kind of its Failure: those of setup, or the checks.
func (x *Execution) Check(ctx context.Context, suite Suite) (Sequence, error) {
	for try := range MaxInterruptions {
		w, err := x.Lease(ctx, suite.Name)
		if err != nil {
			return Sequence{}, err
		}
		sequence, err := x.checkIn(ctx, w, suite, filepath.Join(suite.Dir, fmt.Sprintf("%02d", try+1)))
		switch {
		case errors.Is(err, ErrWorkspaceGone) || sequence.Exit.Cause == process.Lost:
			suite.Ready = ""
		case sequence.Exit.Cause == process.Stopped:
			return Sequence{}, ErrStopped
		default:
			return sequence, err
		}
	}
	return Sequence{}, fmt.Errorf("the checks were interrupted %d times, by a crash or the deletion of their workspace", MaxInterruptions)
}

// checkIn is one try of Check. The names of its files start with prefix.
func (x *Execution) checkIn(ctx context.Context, w *workspace.Workspace, suite Suite, prefix string) (_ Sequence, err error) {
	place, setup := Place{Name: suite.Name, Workspace: w, Generation: suite.Ready}, Sequence{}
	if suite.Ready == "" {
		place.Generation, err = statefile.Once(prefix+".json", func() (workspace.Generation, error) {
			if x.Worker != "" && suite.Name == Verification { // one that went on elsewhere while this worker was gone may still run here
				if err := process.StopAll(ctx, x.Store.VerificationDir()); err != nil {
					return "", err
				}
			}
			generation, err := w.Reset(ctx, x.Source, suite.Commit)
			for name, content := range suite.Scratch {
				err = cmp.Or(err, w.WriteScratch(name, content))
			}
			return generation, err
		})
		if err != nil {
			return Sequence{}, err
		}
		if setup, err = x.RunSequence(ctx, place, prefix+"-1-setup", suite.Setup); err != nil || !setup.Passed() {
			return setup, err
		}
	}
	fingerprint := func() (string, error) {
		if !w.Holds(place.Generation) {
			return "", ErrWorkspaceGone
		}
		return w.Fingerprint(ctx, x.Source)
	}
	var before string
	if suite.Watch {
		// Only setup and git's conversions make a fresh checkout differ from its commit.
		converts, err := x.Source.Converts(ctx, suite.Commit)
		if err == nil && (converts || len(suite.Setup) > 0) {
			before, err = statefile.Once(prefix+"-files.json", fingerprint)
		}
		if err != nil {
			return Sequence{}, err
		}
	}
	sequence, err := x.RunSequence(ctx, place, prefix+"-2-checks", suite.Checks)
	sequence.Checks = slices.Concat(setup.Checks, sequence.Checks)
	if err != nil || !suite.Watch || !sequence.Passed() {
		return sequence, err
	}
	after, err := fingerprint()
	sequence.Altered = after != before
	return sequence, err
}
