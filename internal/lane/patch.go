package lane

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"lanes/internal/git"
)

// writePatches gives a read-only lane, which has no shell, the changes that its
// task may be about, and for each a sentence that says where it is.
func (l *launch) writePatches(ctx context.Context) (sentences []string, err error) {
	if l.task.Writes() || l.task.Role.Gathers {
		return nil, nil
	}
	base, start := l.x.Manifest.Base, l.x.Submission.Start
	write := func(name string, from, to git.Hash, what string) {
		if path := filepath.Join(l.workspace.Scratch(), name); err == nil && from != "" && from != to {
			sentences, err = append(sentences, what+" are in "+path+" as a patch."), l.writePatch(ctx, path, from, to)
		}
	}
	if l.state.Start != start {
		write("changes.patch", start, l.state.Start, "The changes of the lanes before you")
		return sentences, err
	}
	if !l.task.IsCommand() {
		var fork git.Hash
		fork, err = l.x.Repo.ForkPoint(ctx, base)
		write("branch.patch", fork, base, "The commits that this branch adds to the main one")
	}
	write("changes.patch", base, start, "The user's uncommitted changes")
	return sentences, err
}

func (l *launch) writePatch(ctx context.Context, path string, from, to git.Hash) error {
	if err := l.workspace.WriteScratch(filepath.Base(path), nil); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(l.x.Repo.Patch(ctx, file, from, to, false), file.Close())
}
