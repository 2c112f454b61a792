package home

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"lanes/internal/statefile"
)

// migration brings a home from one format to the next. A crash may make it run
// again on its own half-done work.
type migration func(Home) error

// migrations[n] leads from format n+1 to format n+2. The format covers all
// that a home stores, the schema of Temporal's database included.
var migrations []migration

type format struct {
	Version int `json:"version"`
}

func (h Home) formatFile() string { return filepath.Join(h.Dir, "format.json") }

// CheckFormat refuses a home that a newer Lanes has written.
func (h Home) CheckFormat() error {
	_, err := h.storedFormat(migrations)
	return err
}

// HasCurrentFormat reports whether the home can be read as it is.
func (h Home) HasCurrentFormat() bool {
	stored, err := h.storedFormat(migrations)
	return err == nil && stored != nil && stored.Version == len(migrations)+1
}

func (h Home) storedFormat(steps []migration) (*format, error) {
	stored, err := statefile.Read[format](h.formatFile())
	switch current := len(steps) + 1; {
	case stored == nil:
	case stored.Version > current:
		err = fmt.Errorf("the state in %s has format %d, and this version of Lanes reads up to format %d; use a newer Lanes, or set %s to another folder",
			h.Dir, stored.Version, current, Variable)
	case stored.Version < 1:
		err = fmt.Errorf("%s is damaged: it names no format", h.formatFile())
	}
	return stored, err
}

// Migrate brings the home to the current format, after a backup. The caller holds the engine's lock.
func (h Home) Migrate() error { return h.migrate(migrations) }

func (h Home) migrate(steps []migration) error {
	stored, err := h.storedFormat(steps)
	if err != nil {
		return err
	}
	if stored == nil {
		return statefile.Write(h.formatFile(), format{Version: len(steps) + 1})
	}
	for version := stored.Version; version <= len(steps); version++ {
		backup := filepath.Join(h.Dir, "backups", fmt.Sprintf("format-%d", version))
		if err := h.backUp(backup); err != nil {
			return fmt.Errorf("back up the state before migrating it: %w", err)
		}
		if err := steps[version-1](h); err != nil {
			return fmt.Errorf("migrate the state from format %d (a backup is in %s): %w", version, backup, err)
		}
		if err := statefile.Write(h.formatFile(), format{Version: version + 1}); err != nil {
			return err
		}
	}
	return nil
}

var (
	// notState are the folders with earlier backups, or with files that lanes have written.
	notState  = regexp.MustCompile(`^backups$|^(worker/|landings/)?(work|repos/[^/]+/pool)$|/lanes/[^/]+/\d+/_[^/]+$`)
	stateFile = regexp.MustCompile(`\.json$|\.db[^/]*$|/(digests|merges|rounds|stopped)/[^/]+$`)
)

// backUp copies what a migration may rewrite: the database and the JSON files
// of runs. It leaves out workspaces, logs and the environments of open runs.
func (h Home) backUp(backup string) error {
	if statefile.Exists(backup) {
		return nil // from before a crash; what is here now may be half migrated
	}
	draft := backup + ".partial"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	err := filepath.WalkDir(h.Dir, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, h.Dir+"/")
		switch {
		case err != nil:
			return err
		case entry.IsDir() && notState.MatchString(name):
			return fs.SkipDir
		case entry.Type().IsRegular() && stateFile.MatchString(name):
			return copyDurably(path, filepath.Join(draft, name))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return os.Rename(draft, backup)
}

func copyDurably(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer out.Close()
	if _, err := io.Copy(out, in); err != nil {
		return err
	}
	return out.Sync()
}
