// Package gc frees what a home no longer needs. By age it takes only what can
// be made again or merely tells a story: spare workspaces and logs. Work goes
// only with a run that is dropped by name.
package gc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lanes/internal/git"
	"lanes/internal/home"
	"lanes/internal/process"
	"lanes/internal/statefile"
	"lanes/internal/store"
	"lanes/internal/workspace"
)

// Kind is what an Item is.
type Kind string

// The kinds of item.
const (
	Workspace Kind = "workspace"
	Logs      Kind = "logs"
	Run       Kind = "run"
)

// Item is something to free.
type Item struct {
	Kind Kind `json:"kind"`
	// Repository is the git directory that it belongs to.
	Repository string   `json:"repository"`
	Run        string   `json:"run,omitempty"`
	Refs       []string `json:"refs,omitempty"`
	Bytes      int64    `json:"bytes"`

	free func(context.Context) error
}

// Free deletes the item.
func (i Item) Free(ctx context.Context) error { return i.free(ctx) }

// Retention says what is no longer needed.
type Retention struct {
	// Before is the time before which a run has to have ended, or a spare have been used last.
	Before time.Time
	// Spares is how many recent spares of each use a repository keeps.
	Spares int
}

// Find lists what the retention frees in a home.
func Find(h home.Home, retention Retention) ([]Item, error) {
	repos, err := store.Repos(h)
	var items []Item
	for _, repo := range repos {
		gitDir, _ := repo.GitDir() // only for show
		logs, logsErr := oldLogs(repo, retention.Before)
		for _, item := range slices.Concat(spares(repo, retention), logs) {
			item.Repository = gitDir
			items = append(items, item)
		}
		err = errors.Join(err, logsErr)
	}
	return items, err
}

func spares(repo store.Repo, retention Retention) []Item {
	if !repo.Exists() {
		retention.Spares = 0
	}
	var items []Item
	for _, folder := range []string{string(workspace.ForLane), string(workspace.ForVerification), workspace.TrashFolder} {
		all := workspace.Surplus(filepath.Join(repo.Spares(), folder), 0)
		for i, spare := range all {
			info, err := os.Stat(spare)
			if err == nil && (i < len(all)-retention.Spares || info.ModTime().Before(retention.Before) || folder == workspace.TrashFolder) {
				items = append(items, Item{Kind: Workspace, Bytes: Size(spare), free: func(context.Context) error { return workspace.Discard(spare) }})
			}
		}
	}
	return items
}

func oldLogs(repo store.Repo, before time.Time) ([]Item, error) {
	ids, err := repo.RunIDs()
	if err != nil {
		return nil, err
	}
	var items []Item
	for _, id := range ids {
		run := repo.Run(id)
		ended, err := run.Ended()
		if err != nil {
			return nil, err
		} else if ended == nil || !ended.EndedAt.Before(before) {
			continue
		}
		jobs, err := process.Jobs(run.Dir())
		if err != nil {
			return nil, err
		} else if len(jobs) == 0 {
			continue
		}
		item := Item{Kind: Logs, Run: id, free: func(context.Context) (err error) {
			for _, job := range jobs {
				err = errors.Join(err, os.RemoveAll(job.Dir))
			}
			return err
		}}
		for _, job := range jobs {
			item.Bytes += Size(job.Dir)
		}
		items = append(items, item)
	}
	return items, nil
}

// ErrInUse says that a run cannot be dropped as things stand.
var ErrInUse = errors.New("cannot be dropped")

// Drop gives the item for all of one run: its record, logs and refs, and its
// result branch unless the user has put work of their own on it.
func Drop(ctx context.Context, checkout git.Checkout, run store.Run) (Item, error) {
	repo := checkout.Repo
	item := Item{Kind: Run, Repository: repo.Dir, Run: run.ID, Bytes: Size(run.Dir())}
	ended, err := run.Ended()
	if err != nil {
		return item, err
	} else if ended == nil {
		return item, fmt.Errorf("the run %s %w: it has not ended", run.ID, ErrInUse)
	}
	prefixes, results := []string{run.Refs()}, []git.Ref(nil)
	all, err := run.Results()
	if err != nil {
		return item, err
	}
	for _, result := range all {
		results = append(results, git.Ref{Name: git.BranchPrefix + result.Branch, Hash: result.Commit})
		prefixes = append(prefixes, git.BranchPrefix+result.Branch)
	}
	refs, err := repo.Refs(ctx, prefixes...)
	if err != nil {
		return item, err
	}
	for _, ref := range refs {
		if branch, isBranch := strings.CutPrefix(ref.Name, git.BranchPrefix); isBranch {
			if !slices.Contains(results, ref) {
				continue
			}
			if at, err := repo.CheckoutOf(ctx, branch, checkout); at != nil || err != nil {
				return item, errors.Join(fmt.Errorf("the run %s %w: its branch %s is checked out", run.ID, ErrInUse, branch), err)
			}
		}
		item.Refs = append(item.Refs, ref.Name)
	}
	item.free = func(ctx context.Context) error {
		if err := repo.DeleteRefs(ctx, item.Refs...); err != nil || !statefile.Exists(run.Dir()) {
			return err
		}
		// Out of the way first, so that a crash leaves no half of a run.
		doomed := filepath.Join(run.Repo.Spares(), workspace.TrashFolder, fmt.Sprintf("run-%d", time.Now().UnixNano()))
		if err := errors.Join(os.MkdirAll(filepath.Dir(doomed), 0o700), os.Rename(run.Dir(), doomed)); err != nil {
			return err
		}
		return workspace.RemoveAll(doomed)
	}
	return item, nil
}

// Size counts the bytes of the files under a folder.
func Size(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil // an estimate: what cannot be read is not counted
	})
	return bytes
}
