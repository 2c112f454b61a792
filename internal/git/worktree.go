package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Worktree is a folder of files seen through a repository's own git directory
// and an index that belongs to the caller. No .git inside the folder is
// consulted, so whatever ran there cannot configure what git does to it.
type Worktree struct {
	Repo  Repo
	Dir   string
	Index string
}

// A lane could get a change past any shortcut that the user has configured for their own checkout.
var noShortcuts = []string{
	"core.sparseCheckout=false", "index.sparse=false", "core.splitIndex=false", "core.untrackedCache=false",
	"core.ignoreStat=false", "core.trustctime=true", "core.checkStat=default", "core.fileMode=true", "core.symlinks=true",
	"core.bare=false",
}

func (w Worktree) call() call {
	c := w.Repo.call().with("GIT_WORK_TREE="+w.Dir, "GIT_INDEX_FILE="+w.Index)
	c.dir, c.config = w.Dir, noShortcuts
	return c
}

// unlock removes what a git that was killed left beside the index. Nobody else uses it.
func (w Worktree) unlock() error {
	if err := os.Remove(w.Index + ".lock"); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Reset makes the tracked files and the index those of commit. It rewrites only what differs.
func (w Worktree) Reset(ctx context.Context, commit Hash) error {
	if err := w.unlock(); err != nil {
		return err
	}
	c := w.call()
	c.config = append([]string{"checkout.workers=0"}, c.config...)
	return c.do(ctx, "read-tree", "--reset", "-u", string(commit))
}

// RebuildIndex makes the index that of commit and leaves the files alone.
func (w Worktree) RebuildIndex(ctx context.Context, commit Hash) error {
	if err := errors.Join(w.unlock(), os.RemoveAll(w.Index)); err != nil {
		return err
	}
	return w.call().do(ctx, "read-tree", string(commit))
}

// Touched lists the paths that differ from the index, less ignored files that
// are not in it. A nested repository is listed as its folder, with a final slash.
func (w Worktree) Touched(ctx context.Context) ([]string, error) {
	c := w.call()
	c.skips = "could not open directory"
	// Unlike `git add`, this never runs a git inside a nested repository.
	paths, err := c.fields(ctx, "ls-files", "-z", "--modified", "--others", "--exclude-standard")
	slices.Sort(paths)
	return slices.Compact(paths), err
}

// Modified is Touched for the files in the index only.
func (w Worktree) Modified(ctx context.Context) ([]string, error) {
	return w.call().fields(ctx, "ls-files", "-z", "--modified")
}

// Ignored lists the ignored files that are not in the index. A folder with only such files is listed as one, with a final slash.
func (w Worktree) Ignored(ctx context.Context) ([]string, error) {
	return w.call().fields(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
}

// Forced lists the files that are in the index though they are ignored.
func (w Worktree) Forced(ctx context.Context) ([]string, error) {
	return w.call().fields(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
}

// Record takes the present state of paths into the index and gives the tree that it then holds.
func (w Worktree) Record(ctx context.Context, paths []string) (Hash, error) {
	if err := w.unlock(); err != nil {
		return "", err
	}
	c := w.call()
	if err := c.stage(ctx, paths); err != nil {
		return "", err
	}
	return c.hash(ctx, "write-tree")
}

func (c call) stage(ctx context.Context, paths []string) error {
	var present, gone []string
	folders := map[string]bool{".": true}
	for _, path := range paths {
		path, nested := strings.CutSuffix(path, "/")
		file := filepath.Join(c.dir, path)
		switch info, err := os.Lstat(file); {
		case errors.Is(err, fs.ErrNotExist) || !isRealFolder(c.dir, filepath.Dir(path), folders):
			gone = append(gone, path)
		case err != nil:
			return err
		case nested || info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0 || HoldsRepository(file):
			present = append(present, path)
		default:
			gone = append(gone, path) // now a folder, or something that git cannot hold
		}
	}
	if len(gone) > 0 {
		if err := c.reading(joinFields(gone)).do(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return err
		}
	}
	if len(present) == 0 {
		return nil
	}
	if len(present) > 32 { // one flush for all, at the price of a temporary store
		c.config = append([]string{"core.fsyncMethod=batch"}, c.config...)
	}
	c.skips = "Ignoring path"
	return c.reading(joinFields(present)).do(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
}

// IsRealFolder reports whether folder exists under root with no symlink on the way.
func IsRealFolder(root, folder string) bool {
	return isRealFolder(root, folder, map[string]bool{".": true})
}

// isRealFolder remembers in known what it has found.
func isRealFolder(root, folder string, known map[string]bool) bool {
	is, seen := known[folder]
	if !seen {
		info, err := os.Lstat(filepath.Join(root, folder))
		is = err == nil && info.IsDir() && isRealFolder(root, filepath.Dir(folder), known)
		known[folder] = is
	}
	return is
}

// HoldsRepository reports whether folder has a .git.
func HoldsRepository(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, ".git"))
	return err == nil
}

// Submodules lists the paths that the folder's .gitmodules declares.
func (w Worktree) Submodules(ctx context.Context) ([]string, error) {
	if info, err := os.Lstat(filepath.Join(w.Dir, ".gitmodules")); err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // without the file there are none
	}
	entries, err := w.call().fields(ctx, "config", "-z", "--no-includes", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	if saidNo(err) {
		return nil, nil
	}
	for i, entry := range entries {
		_, entries[i], _ = strings.Cut(entry, "\n")
	}
	return entries, err
}
