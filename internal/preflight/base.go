package preflight

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/text"
)

// SetBase puts the run on top of head. A run that only reads takes uncommitted
// changes in; one that writes does so only if dirty is set. Nothing under state is taken in.
func (r *Resolution) SetBase(ctx context.Context, checkout git.Checkout, head git.Hash, uncommitted []string, dirty bool, state string) error {
	r.Manifest.Base = head
	if err := r.ReadGates(ctx, checkout.Repo, head); err != nil {
		return err
	}
	uncommitted = slices.DeleteFunc(slices.Clone(uncommitted), func(path string) bool {
		return strings.HasPrefix(filepath.Join(checkout.Root, path), state+"/")
	})
	if len(uncommitted) == 0 || r.leavesOut(uncommitted, dirty) {
		return nil
	}
	tree, err := checkout.Capture(ctx, head, uncommitted)
	if err != nil {
		return fmt.Errorf("take in the uncommitted changes: %w", err)
	}
	return r.takeIn(ctx, checkout, tree, dirty)
}

// SetBaseOf is SetBase for the base, the gates and the uncommitted changes of another manifest.
func (r *Resolution) SetBaseOf(ctx context.Context, checkout git.Checkout, other *Manifest, dirty bool) error {
	if r.Manifest.Base, r.Manifest.Gates = other.Base, other.Gates; other.Uncommitted == "" {
		return nil
	}
	return r.takeIn(ctx, checkout, other.Uncommitted, dirty)
}

func (r *Resolution) takeIn(ctx context.Context, checkout git.Checkout, tree git.Hash, dirty bool) error {
	changes, err := checkout.Repo.Changes(ctx, r.Manifest.Base, tree)
	if len(changes) > 0 && !r.leavesOut(git.Paths(changes), dirty) {
		r.Manifest.Uncommitted = tree
		r.Notes = append(r.Notes, fmt.Sprintf("The lanes see your uncommitted changes (%s).", text.List(git.Paths(changes), 3)))
	}
	return err
}

// leavesOut reports whether the run does without the uncommitted changes, and notes it if so.
func (r *Resolution) leavesOut(uncommitted []string, dirty bool) bool {
	if dirty || r.Manifest.WorkMode == plan.ReadOnly {
		return false
	}
	r.Notes = append(r.Notes, fmt.Sprintf("The lanes start from HEAD and leave out your uncommitted changes (%s); --dirty takes them in.", text.List(uncommitted, 3)))
	return true
}
