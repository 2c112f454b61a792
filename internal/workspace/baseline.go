package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"lanes/internal/git"
)

// Baseline is the state of a workspace before a lane works in it.
type Baseline struct {
	// Commit is what the workspace was reset to.
	Commit git.Hash `json:"commit"`
	// Made has a fingerprint of each file as setup left it. Unlike a tree, these need no ref to outlast a `git gc`.
	Made []string `json:"made,omitempty"`
	// Repositories are the nested ones that setup made, each with a final slash.
	Repositories []string `json:"repositories,omitempty"`
	// Ignored are the ignored files and folders that setup made, and Before a time by which it had made them.
	Ignored []string `json:"ignored,omitempty"`
	Before  int64    `json:"before,omitempty"`
}

// RecordBaseline notes how the workspace differs from commit, through setup if
// there was one or through git's conversions, so that none of it counts as a lane's work.
func (w *Workspace) RecordBaseline(ctx context.Context, source *Source, commit git.Hash, setUp bool) (Baseline, error) {
	root, baseline := w.root(source), Baseline{Commit: commit}
	paths, err := w.touched(ctx, root, baseline)
	if err != nil {
		return baseline, err
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		if isRepository(path) {
			baseline.Repositories = append(baseline.Repositories, path)
		}
		return isRepository(path)
	})
	changes, err := root.record(ctx, commit, paths)
	if err != nil {
		return baseline, err
	}
	for _, change := range changes {
		baseline.Made = append(baseline.Made, fingerprint(change))
	}
	slices.Sort(baseline.Made)
	if _, err = root.writtenSubmodules(ctx, commit, true); err != nil || !setUp {
		return baseline, err
	}
	if baseline.Ignored, err = root.Ignored(ctx); err != nil || len(baseline.Ignored) == 0 {
		return baseline, err
	}
	slices.Sort(baseline.Ignored)
	// The file system's own clock, once it has moved on from setup's last write.
	time.Sleep(10 * time.Millisecond)
	err = os.WriteFile(w.path(clockFile), []byte{0}, 0o600)
	baseline.Before = changeTime(w.path(clockFile))
	return baseline, err
}

func fingerprint(change git.Change) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%s %s %s", change.New.Mode, change.New.Hash, change.Path)))
}

// wasIgnored reports whether a file is ignored output of setup's that has not
// changed since. Only a lane that changes the rules brings such a file to light.
func (b Baseline) wasIgnored(root, path string) bool {
	for end := 1; end <= len(path); end++ {
		if end == len(path) || path[end-1] == '/' {
			if _, listed := slices.BinarySearch(b.Ignored, path[:end]); listed {
				return changeTime(filepath.Join(root, path)) < b.Before
			}
		}
	}
	return false
}

// changeTime is the one time of a file that no program can set.
func changeTime(path string) int64 {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return math.MaxInt64
	}
	return stat.Ctim.Nano()
}

// Fingerprint changes whenever a tracked file of the workspace does.
func (w *Workspace) Fingerprint(ctx context.Context, source *Source) (string, error) {
	paths, err := w.root(source).Modified(ctx)
	if len(paths) == 0 {
		return "", err
	}
	sum := sha256.New()
	for _, path := range paths {
		sum.Write(fmt.Appendf(nil, "%s\x00%d\x00", path, changeTime(filepath.Join(w.Dir(), path))))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}
