package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lanes/internal/statefile"
	"lanes/internal/text"
)

// FastForward is a move of a checkout's files and index from one commit to another.
type FastForward struct {
	From, To Hash
	// TakenIn are uncommitted changes that To was built on. A file that still
	// equals one of them holds nothing that To would lose.
	TakenIn []Change
}

// BlockedError says that a FastForward would harm something of the user's, and so changed nothing.
type BlockedError struct{ Reason string }

func (e *BlockedError) Error() string { return e.Reason }

// writingFile, in a checkout's git directory, names the commit whose files are being written. A FastForward that was cut short leaves it.
const writingFile = "lanes-writing"

// indexLockOwner is the content by which Lanes knows an index.lock as its own.
const indexLockOwner = "held by lanes land\n"

// FastForward updates files and index as `git merge --ff-only` would, and leaves
// the branch to the caller. Repeating it completes one that was cut short.
func (c Checkout) FastForward(ctx context.Context, move FastForward) error {
	err := c.fastForward(ctx, move)
	if _, blocked := errors.AsType[*BlockedError](err); err != nil && !blocked && statefile.Exists(filepath.Join(c.GitDir, writingFile)) {
		return fmt.Errorf("the files in %s are only partly updated; mend the cause and land again, which completes them: %w", c.Root, err)
	}
	return err
}

func (c Checkout) fastForward(ctx context.Context, move FastForward) error {
	for _, marker := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-apply"} {
		if _, err := os.Lstat(filepath.Join(c.GitDir, marker)); err == nil {
			return &BlockedError{fmt.Sprintf("a merge, pick or revert is under way in %s; finish or abort it", c.Root)}
		}
	}
	index := filepath.Join(c.GitDir, "index")
	unlock, err := lockIndex(index)
	if err != nil {
		return err
	}
	defer unlock()
	// Work on a copy, so that the user's index changes in one step or not at all.
	next := index + ".lanes"
	if err := errors.Join(os.RemoveAll(next+".lock"), CopyIndex(index, next)); err != nil {
		return err
	}
	defer os.Remove(next)
	from, err := c.prepareMove(ctx, c.withIndex(next), move)
	if err != nil {
		return err
	}
	writing := filepath.Join(c.GitDir, writingFile)
	if err := statefile.WriteBytes(writing, []byte(move.To)); err != nil {
		return err
	}
	if err := c.withIndex(next).do(ctx, "read-tree", "-m", "-u", string(from), string(move.To)); err != nil {
		return err
	}
	if err := os.Rename(next, index); err != nil {
		return err
	}
	return os.Remove(writing)
}

// prepareMove gives the tree from which git's own two-way merge can do the move:
// move.From with the expendable changes counted as committed.
func (c Checkout) prepareMove(ctx context.Context, scratch call, move FastForward) (Hash, error) {
	present, err := c.expendable(ctx, scratch, move)
	if err != nil {
		return "", err
	}
	from, err := c.Repo.Apply(ctx, move.From, present)
	if err != nil {
		return "", err
	}
	if err := scratch.do(ctx, "update-index", "-q", "--refresh"); err != nil && !saidNo(err) {
		return "", err
	}
	err = scratch.do(ctx, "read-tree", "--dry-run", "-m", "-u", string(from), string(move.To))
	if failure, ok := errors.AsType[*Error](err); ok && !failure.wasKilled() {
		return "", &BlockedError{fmt.Sprintf("git cannot update the files in %s: %s", c.Root, failure.Stderr)}
	}
	return from, err
}

// expendable stages the paths that the move writes, as they are now, and gives
// those that differ from move.From. It fails if one holds work found nowhere else.
func (c Checkout) expendable(ctx context.Context, scratch call, move FastForward) ([]Change, error) {
	changes, err := c.Repo.Changes(ctx, move.From, move.To)
	if err != nil {
		return nil, err
	}
	known := map[string][]Entry{}
	for _, change := range changes {
		known[change.Path] = append(known[change.Path], change.New)
	}
	for _, change := range move.TakenIn {
		if known[change.Path] != nil {
			known[change.Path] = append(known[change.Path], change.New)
		}
	}
	var present []Change
	var precious []string
	inspect := func(torn func(Change) bool) error {
		differing, err := scratch.changes(ctx, "diff-index", "--cached", string(move.From))
		present = slices.DeleteFunc(differing, func(change Change) bool { return known[change.Path] == nil })
		for _, change := range present {
			if !slices.Contains(known[change.Path], change.New) && !torn(change) {
				precious = append(precious, change.Path)
			}
		}
		return err
	}
	if err := inspect(func(Change) bool { return false }); err != nil { // what is staged
		return nil, err
	}
	// The folder of a submodule is not Lanes' to update, and a sparse checkout lacks files on purpose.
	absent, err := scratch.sparsePaths(ctx)
	if err != nil {
		return nil, err
	}
	files := slices.DeleteFunc(changes, func(change Change) bool {
		return change.Old.Mode == Gitlink || change.New.Mode == Gitlink || absent[change.Path]
	})
	if err := scratch.stage(ctx, Paths(files)); err != nil {
		return nil, err
	}
	if err := inspect(func(change Change) bool { return c.isTorn(ctx, change) }); err != nil { // what is in the files
		return nil, err
	}
	if precious = append(precious, c.inTheWay(files)...); len(precious) > 0 {
		slices.Sort(precious)
		return nil, &BlockedError{fmt.Sprintf("it would overwrite uncommitted changes to %s in %s; commit or stash them",
			text.List(slices.Compact(precious), 5), c.Root)}
	}
	return present, nil
}

// inTheWay lists the files that stand where the changes need a folder, or lie in
// a folder where they need a file. Git would remove those that are ignored.
func (c Checkout) inTheWay(changes []Change) (files []string) {
	accounted := map[string]bool{".": true}
	for _, change := range changes {
		accounted[change.Path] = true
	}
	for _, change := range changes {
		if change.Old.Mode != Absent {
			continue
		}
		for folder := filepath.Dir(change.Path); !accounted[folder]; folder = filepath.Dir(folder) {
			accounted[folder] = true
			if info, err := os.Lstat(filepath.Join(c.Root, folder)); err == nil && !info.IsDir() {
				files = append(files, folder)
			}
		}
		_ = filepath.WalkDir(filepath.Join(c.Root, change.Path), func(file string, entry fs.DirEntry, err error) error {
			if path := strings.TrimPrefix(file, c.Root+"/"); err == nil && !entry.IsDir() && !accounted[path] {
				files = append(files, path)
			}
			return nil // as a rule there is nothing at a new path
		})
	}
	return files
}

func (c call) sparsePaths(ctx context.Context) (map[string]bool, error) {
	entries, err := c.fields(ctx, "ls-files", "-z", "-t")
	paths := map[string]bool{}
	for _, entry := range entries {
		if path, skipped := strings.CutPrefix(entry, "S "); skipped {
			paths[path] = true
		}
	}
	return paths, err
}

// isTorn reports whether a file is as a FastForward that was cut short may have
// left it: removed, or with only the start of its new content.
func (c Checkout) isTorn(ctx context.Context, change Change) bool {
	commit, err := os.ReadFile(filepath.Join(c.GitDir, writingFile))
	if err != nil || change.New.Mode == Absent {
		return err == nil
	}
	written, err := os.ReadFile(filepath.Join(c.Root, change.Path))
	if err != nil {
		return false
	}
	whole, err := c.call().run(ctx, "cat-file", "--filters", "--end-of-options", string(commit)+":"+change.Path)
	return err == nil && strings.HasPrefix(whole, string(written))
}

// lockIndex takes git's own lock on an index, or takes over one that Lanes left behind.
func lockIndex(index string) (unlock func(), err error) {
	lock, draft := index+".lock", index+".lanes-lock"
	if err := errors.Join(os.RemoveAll(draft), os.WriteFile(draft, []byte(indexLockOwner), 0o644)); err != nil {
		return nil, err
	}
	defer os.Remove(draft)
	if err := os.Link(draft, lock); errors.Is(err, fs.ErrExist) {
		if held, _ := os.ReadFile(lock); !bytes.Equal(held, []byte(indexLockOwner)) {
			return nil, &BlockedError{fmt.Sprintf("another git process holds %s; let it end, or remove the file if none is running", lock)}
		}
	} else if err != nil {
		return nil, err
	}
	return func() { _ = os.Remove(lock) }, nil
}

// CopyIndex copies an index with its time, by which git tells which entries it cannot trust.
func CopyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, data, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}
