package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"lanes/internal/git"
)

// This file has all that the engine takes from a lane's own git directory. It
// reads that as data, and never runs git in it.

var objectName = regexp.MustCompile(`(?m)^(?:[0-9a-f]+ )?([0-9a-f]{64}|[0-9a-f]{40})\b`)

// ImportCommits copies into the repository the commits that the lane made, and
// gives them. Stashes and other branches hold work that is not in its files.
func (w *Workspace) ImportCommits(ctx context.Context, source *Source, start git.Hash) ([]git.Hash, error) {
	const maxFile, maxCommits = 1 << 20, 64
	files := []string{".git/logs/refs/stash"}
	_ = filepath.WalkDir(filepath.Join(w.Dir(), ".git", git.BranchPrefix), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, strings.TrimPrefix(path, w.Dir()+"/"))
		}
		return nil // a lane may do to its git directory what it likes
	})
	var tips []git.Hash
	for _, file := range append(files, ".git/logs/HEAD") {
		content, err := readUntrusted(w.Dir(), file, maxFile)
		if err != nil {
			return nil, err
		}
		for _, match := range slices.Backward(objectName.FindAllSubmatch(content, -1)) {
			tip := git.Hash(match[1])
			if tip != start && strings.Trim(string(tip), "0") != "" && !slices.Contains(tips, tip) && len(tips) < maxCommits {
				tips = append(tips, tip)
			}
		}
	}
	if tips == nil {
		return nil, nil
	}
	// A FIFO among the objects would hold git for ever.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	return tips, source.Checkout.Repo.Import(ctx, filepath.Join(w.Dir(), ".git", "objects"), start, tips)
}

// forced lists the ignored files that the lane has added with `git add --force`.
// An index that cannot be read has none.
func (t tree) forced(ctx context.Context) []string {
	const maxIndex = 1 << 30
	own, err := os.Lstat(filepath.Join(t.Dir, ".git", "index"))
	given, givenErr := os.Lstat(t.pristine)
	if err != nil || givenErr == nil && own.ModTime().Equal(given.ModTime()) {
		return nil
	}
	lanes := t.Worktree
	lanes.Index = t.pristine + ".lane"
	content, err := readUntrusted(t.Dir, ".git/index", maxIndex)
	if err != nil || os.WriteFile(lanes.Index, content, 0o600) != nil {
		return nil
	}
	paths, _ := lanes.Forced(ctx)
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsLocal(path) })
}
