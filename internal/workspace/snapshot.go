package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"lanes/internal/git"
)

// Snapshot is what a lane made of a workspace.
type Snapshot struct {
	// Tree is the baseline's commit with every file that differs from what setup left.
	Tree git.Hash
	// Submodules are those that the lane wrote in. Tree has them as plain folders.
	Submodules []string
}

// Snapshot stores the workspace's files in the repository, whatever the lane
// did to its own git directory. A repository that the lane made inside is
// stored as plain files, and its .git is moved to keep.
func (w *Workspace) Snapshot(ctx context.Context, source *Source, baseline Baseline, keep string) (Snapshot, error) {
	root := w.root(source)
	if _, err := os.Stat(root.Index); err == nil {
		if snapshot, err := w.snapshot(ctx, root, baseline, keep); err == nil || ctx.Err() != nil {
			return snapshot, err
		}
	}
	// The index is damaged, or names objects that a `git gc` took. Without it every file is read again.
	makeReadable(w.Dir())
	if err := errors.Join(os.MkdirAll(filepath.Dir(root.Index), 0o700), root.RebuildIndex(ctx, baseline.Commit)); err != nil {
		return Snapshot{}, err
	}
	return w.snapshot(ctx, root, baseline, keep)
}

func (w *Workspace) snapshot(ctx context.Context, root tree, baseline Baseline, keep string) (Snapshot, error) {
	written, err := root.writtenSubmodules(ctx, baseline.Commit, false)
	if err != nil {
		return Snapshot{}, err
	}
	if len(written) > 0 {
		if err := root.dissolve(written, keep); err != nil {
			return Snapshot{}, err
		}
		if _, err := root.Record(ctx, written); err != nil { // drops the links, so that their files show
			return Snapshot{}, err
		}
	}
	paths, err := w.touchedFiles(ctx, root, baseline, keep)
	if err != nil {
		return Snapshot{}, err
	}
	snapshot := Snapshot{Submodules: written}
	if len(baseline.Made) == 0 {
		snapshot.Tree, err = root.Record(ctx, paths)
		return snapshot, err
	}
	changes, err := root.record(ctx, baseline.Commit, paths)
	if err != nil {
		return Snapshot{}, err
	}
	snapshot.Tree, err = root.Repo.Apply(ctx, baseline.Commit, slices.DeleteFunc(changes, func(change git.Change) bool {
		_, bySetup := slices.BinarySearch(baseline.Made, fingerprint(change))
		return bySetup
	}))
	return snapshot, err
}

// record takes paths into the index and gives how that then differs from commit.
func (t tree) record(ctx context.Context, commit git.Hash, paths []string) ([]git.Change, error) {
	files, err := t.Record(ctx, paths)
	if err != nil {
		return nil, err
	}
	return t.Repo.Changes(ctx, commit, files)
}

// touchedFiles is touched with each nested repository opened up, but for a submodule that the lane added.
func (w *Workspace) touchedFiles(ctx context.Context, root tree, baseline Baseline, keep string) ([]string, error) {
	for {
		paths, err := w.touched(ctx, root, baseline)
		if err != nil || !slices.ContainsFunc(paths, isRepository) {
			return paths, err
		}
		declared, err := root.Submodules(ctx)
		if err != nil {
			return nil, err
		}
		nested := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
			return !isRepository(path) || slices.Contains(declared, strings.TrimSuffix(path, "/")) || !git.HoldsRepository(filepath.Join(root.Dir, path))
		})
		if len(nested) == 0 {
			return paths, nil
		}
		if err := root.dissolve(nested, keep); err != nil {
			return nil, err
		}
	}
}

// touched lists the changed paths, less the untracked ones that are never a lane's work.
func (w *Workspace) touched(ctx context.Context, root tree, baseline Baseline) ([]string, error) {
	paths, err := root.Touched(ctx)
	if err != nil {
		return nil, err
	}
	copies, err := w.copies()
	if err != nil {
		return nil, err
	}
	listed, err := root.source.list(ctx, baseline.Commit)
	if err != nil {
		return nil, err
	}
	foreign := map[string]bool{}
	for _, path := range slices.Concat(copies, baseline.Repositories) {
		foreign[path] = true
	}
	paths = append(paths, slices.DeleteFunc(root.forced(ctx), func(path string) bool { return listed.files[path] })...)
	return slices.DeleteFunc(paths, func(path string) bool {
		return !listed.files[path] && (foreign[path] || baseline.wasIgnored(root.Dir, path) || root.source.Cache.Matches(strings.TrimSuffix(path, "/")))
	}), nil
}

func isRepository(path string) bool { return strings.HasSuffix(path, "/") }

// writtenSubmodules lists the submodules whose files have changed. With absorb,
// their present state is what later calls compare with.
func (t tree) writtenSubmodules(ctx context.Context, commit git.Hash, absorb bool) ([]string, error) {
	listed, err := t.source.list(ctx, commit)
	if err != nil {
		return nil, err
	}
	var written []string
	for _, link := range listed.gitlinks {
		folder := filepath.Join(t.Dir, link.Path)
		if entries, _ := os.ReadDir(folder); len(entries) == 0 || !git.IsRealFolder(t.Dir, link.Path) {
			continue // empty, or removed in a way that shows in the diff
		}
		sub, err := t.submodule(ctx, link.Path)
		if err != nil {
			return nil, err
		}
		changed := !git.HoldsRepository(folder)
		if sub != nil && !changed {
			if changed, err = sub.isWritten(ctx, link.Hash, absorb); err != nil {
				return nil, fmt.Errorf("submodule %s: %w", link.Path, err)
			}
		}
		if changed {
			written = append(written, link.Path)
		}
	}
	return written, nil
}

func (t tree) isWritten(ctx context.Context, commit git.Hash, absorb bool) (bool, error) {
	paths, err := t.Touched(ctx)
	if err == nil && absorb {
		_, err = t.Record(ctx, paths)
	}
	if err != nil {
		return false, err
	}
	nested, err := t.writtenSubmodules(ctx, commit, absorb)
	return len(paths)+len(nested) > 0, err
}

// dissolve makes plain folders of nested repositories.
func (t tree) dissolve(folders []string, keep string) error {
	if err := os.MkdirAll(keep, 0o700); err != nil {
		return err
	}
	for _, folder := range folders {
		err := os.Rename(filepath.Join(t.Dir, folder, ".git"), filepath.Join(keep, uuid.NewString()+".git"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// makeReadable opens up what a lane has closed to its own user, which git could not store.
func makeReadable(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // the snapshot reports what stays out of reach
		}
		needed := fs.FileMode(0o400)
		if entry.IsDir() {
			needed = 0o700
		}
		if info, err := entry.Info(); err == nil && entry.Type() != fs.ModeSymlink && info.Mode()&needed != needed {
			_ = os.Chmod(path, info.Mode()|needed)
		}
		return nil
	})
}
