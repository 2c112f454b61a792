package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"lanes/internal/statefile"
)

// takeSpare moves the most recently used spare into place, or makes an empty workspace.
func (w *Workspace) takeSpare() error {
	if err := os.MkdirAll(filepath.Dir(w.slot), 0o700); err != nil {
		return err
	}
	spares, err := statefile.Names(w.spares)
	if err != nil {
		return err
	}
	for i := len(spares) - 1; i >= 0; i-- {
		if os.Rename(filepath.Join(w.spares, spares[i]), w.slot) == nil { // else Discard was faster
			return nil
		}
	}
	return os.Mkdir(w.slot, 0o700)
}

// Surplus lists the spares in a folder of one use, less the newest keep.
func Surplus(spares string, keep int) []string {
	names, _ := statefile.Names(spares) // a folder that cannot be read has nothing to give up
	names = names[:max(0, len(names)-keep)]
	for i, name := range names {
		names[i] = filepath.Join(spares, name)
	}
	return names
}

// Discard deletes a spare, unless a lease takes it first.
func Discard(spare string) error {
	trash := filepath.Join(filepath.Dir(filepath.Dir(spare)), TrashFolder)
	if err := os.MkdirAll(trash, 0o700); err != nil {
		return err
	}
	claimed := filepath.Join(trash, uuid.NewString())
	if err := os.Rename(spare, claimed); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return RemoveAll(claimed)
}

// TrashFolder lies beside the spares of each use, and holds those that are being deleted.
const TrashFolder = "trash"

// RemoveAll is os.RemoveAll that also gets through read-only folders, which Go's module cache has.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(folder string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(folder, 0o700) // the removal below reports what stays in the way
		}
		return nil
	})
	return os.RemoveAll(path)
}
