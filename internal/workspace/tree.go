package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"lanes/internal/git"
)

// tree is the checkout of one repository in a workspace: the root, or a submodule.
type tree struct {
	git.Worktree
	source *Source
	// pristine is the index as the last reset left it. Snapshots work on a copy, so
	// that the next reset writes anew every file that a lane has touched.
	pristine string
}

func newTree(source *Source, dir, index string) tree {
	return tree{git.Worktree{Repo: source.Checkout.Repo, Dir: dir, Index: index + ".work"}, source, index}
}

func (w *Workspace) root(source *Source) tree {
	return newTree(source, w.Dir(), w.path(indexFolder, "root"))
}

// submodule gives the tree of a submodule, or nil if it is to stay empty as it is for the user.
func (t tree) submodule(ctx context.Context, folder string) (*tree, error) {
	source, err := t.source.submodule(ctx, folder)
	if source == nil || err != nil {
		return nil, err
	}
	index := fmt.Sprintf("%s-%.6x", t.pristine, sha256.Sum256([]byte(folder)))
	return new(newTree(source, filepath.Join(t.Dir, folder), index)), nil
}

func (t tree) reset(ctx context.Context, commit git.Hash) error {
	listed, err := t.source.list(ctx, commit)
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(t.Dir, 0o777), os.MkdirAll(filepath.Dir(t.Index), 0o700)); err != nil {
		return err
	}
	if err := t.sweep(listed); err != nil {
		return err
	}
	if err := t.expose(); err != nil {
		return err
	}
	if err := t.checkOut(ctx, commit, listed); err != nil {
		return err
	}
	for _, link := range listed.gitlinks {
		if err := t.resetSubmodule(ctx, link); err != nil {
			return fmt.Errorf("submodule %s (run `git submodule update` in your checkout if it lacks %s): %w", link.Path, link.Hash.Short(), err)
		}
	}
	return t.writeGitDir(ctx, commit)
}

func (t tree) checkOut(ctx context.Context, commit git.Hash, listed *listing) error {
	// Git leaves an unchanged file alone, though other attributes would have it written otherwise.
	note := t.pristine + ".attributes"
	if last, _ := os.ReadFile(note); string(last) != listed.attributes {
		if err := errors.Join(os.RemoveAll(t.pristine), os.WriteFile(note, []byte(listed.attributes), 0o600)); err != nil {
			return err
		}
	}
	pristine := t.Worktree
	pristine.Index = t.pristine
	if err := t.seed(ctx, pristine, commit, listed); err != nil {
		return err
	}
	if err := errors.Join(pristine.Reset(ctx, commit), os.RemoveAll(t.Index)); err != nil {
		return err
	}
	// Git replaces an index and never writes into one, so a link is as good as a copy.
	return os.Link(t.pristine, t.Index)
}

func (t tree) resetSubmodule(ctx context.Context, link git.File) error {
	sub, err := t.submodule(ctx, link.Path)
	if err != nil {
		return err
	}
	folder := filepath.Join(t.Dir, link.Path)
	if info, err := os.Lstat(folder); sub == nil || err != nil || !info.IsDir() {
		if err := errors.Join(RemoveAll(folder), os.MkdirAll(folder, 0o777)); err != nil || sub == nil {
			return err
		}
	}
	return sub.reset(ctx, link.Hash)
}
