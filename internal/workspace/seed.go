package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"lanes/internal/git"
	"lanes/internal/statefile"
)

// seed fills a new tree from the user's checkout, as far as that has the commit's files.
func (t tree) seed(ctx context.Context, pristine git.Worktree, commit git.Hash, listed *listing) error {
	const worthIt = 500 // files
	if len(listed.files) < worthIt || statefile.Exists(t.pristine) {
		return nil
	}
	if entries, err := os.ReadDir(t.Dir); len(entries) > 0 || err != nil {
		return err
	}
	files, err := t.source.verbatim.get(commit, func() ([]git.File, error) { return pristine.Verbatim(ctx, commit) })
	if err != nil {
		return err
	}
	if err := pristine.Seed(ctx, t.source.Checkout.Root, files); err != nil {
		return err
	}
	var names []byte
	for _, file := range files {
		names = append(append(names, file.Path...), 0)
	}
	return os.WriteFile(t.seedNote(), names, 0o600)
}

// seedNote lists the seeded files. Its change time is the end of the seeding.
func (t tree) seedNote() string { return t.pristine + ".seeded" }

// expose gives their true time to the files that were changed in the very second of the seeding, and kept
// their old time. Git compares whole seconds, and does not doubt a seeded file as it does one that it has just written.
func (t tree) expose() error {
	names, err := os.ReadFile(t.seedNote())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	const clockLag = 100 * time.Millisecond // of the file system's
	seeded := time.Unix(0, changeTime(t.seedNote()))
	secondIsOver := time.Now().Add(-clockLag).Unix() > seeded.Unix()
	for name := range strings.SplitSeq(string(names), "\x00") {
		var stat unix.Stat_t
		if unix.Lstat(filepath.Join(t.Dir, name), &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		changed := time.Unix(stat.Ctim.Unix())
		if changed.After(seeded) && changed.Unix() == seeded.Unix() && stat.Mtim.Nano() < seeded.UnixNano() && git.IsRealFolder(t.Dir, filepath.Dir(name)) {
			if err := root.Chtimes(name, changed, changed); err != nil {
				return err
			}
		}
	}
	if secondIsOver {
		return os.Remove(t.seedNote())
	}
	return nil
}

// Touched is the worktree's, with nothing hidden from it.
func (t tree) Touched(ctx context.Context) ([]string, error) {
	if err := t.expose(); err != nil {
		return nil, err
	}
	return t.Worktree.Touched(ctx)
}

// Modified is the worktree's, with nothing hidden from it.
func (t tree) Modified(ctx context.Context) ([]string, error) {
	if err := t.expose(); err != nil {
		return nil, err
	}
	return t.Worktree.Modified(ctx)
}
