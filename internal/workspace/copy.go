package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"lanes/internal/git"
	"lanes/internal/statefile"
)

// copyIn brings the user's untracked files that the source names into the workspace.
func (w *Workspace) copyIn(ctx context.Context, source *Source, commit git.Hash) error {
	if len(source.Copy) == 0 {
		return nil
	}
	wanted, err := source.untracked.get(struct{}{}, func() ([]string, error) {
		files, err := source.Checkout.Untracked(ctx, source.Copy.MayMatchUnder)
		return slices.DeleteFunc(files, func(file string) bool { return !source.Copy.Matches(file) }), err
	})
	if err != nil {
		return fmt.Errorf("find the files to copy: %w", err)
	}
	listed, err := source.list(ctx, commit)
	if err != nil {
		return err
	}
	copies := slices.DeleteFunc(slices.Clone(wanted), func(file string) bool { return listed.files[file] })
	if err := statefile.Write(w.path(copiesFile), copies); err != nil {
		return err
	}
	tree, err := os.OpenRoot(w.Dir())
	if err != nil {
		return err
	}
	defer tree.Close()
	for _, file := range copies {
		if err := copyFile(filepath.Join(source.Checkout.Root, file), tree, file); err != nil {
			return fmt.Errorf("copy %s into the workspace: %w", file, err)
		}
	}
	return nil
}

// copies lists the files that copyIn brought.
func (w *Workspace) copies() ([]string, error) {
	copies, err := statefile.Read[[]string](w.path(copiesFile))
	if copies == nil {
		return nil, err
	}
	return *copies, nil
}

func copyFile(from string, tree *os.Root, to string) error {
	info, err := os.Lstat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the user has removed it since
	} else if err != nil {
		return err
	}
	if err := errors.Join(tree.MkdirAll(path.Dir(to), 0o777), tree.RemoveAll(to)); err != nil {
		return err
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		if filepath.IsLocal(filepath.Join(path.Dir(to), target)) || filepath.IsAbs(target) {
			return tree.Symlink(target, to)
		}
		return tree.Symlink(filepath.Join(filepath.Dir(from), target), to) // it leads out of the checkout
	}
	if !info.Mode().IsRegular() {
		return nil
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := tree.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
