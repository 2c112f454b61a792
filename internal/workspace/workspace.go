package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/uuid"

	"lanes/internal/git"
	"lanes/internal/statefile"
)

// What a workspace's slot holds. Only tree and scratch are open to what runs in it.
const (
	treeFolder     = "tree"
	scratchFolder  = "scratch"
	indexFolder    = "index" // the engine's own indexes of the tree and its submodules
	portFile       = "port"
	generationFile = "generation"
	clockFile      = "clock"
	copiesFile     = "copies.json"
)

// Workspace is a leased checkout.
type Workspace struct {
	// Port is the first of its PortsPerWorkspace ports.
	Port int

	pool   *Pool
	name   string
	slot   string
	spares string
}

// Generation identifies one reset of a workspace.
type Generation string

func (w *Workspace) path(name ...string) string {
	return filepath.Join(append([]string{w.slot}, name...)...)
}

// Dir is the root of the checkout.
func (w *Workspace) Dir() string { return w.path(treeFolder) }

// Scratch is a folder beside the checkout for files that are no part of the work.
func (w *Workspace) Scratch() string { return w.path(scratchFolder) }

// TempDir is the workspace's TMPDIR.
func (w *Workspace) TempDir() string { return w.path(scratchFolder, "tmp") }

// Exists reports whether the workspace is leased and on disk.
func (w *Workspace) Exists() bool { return statefile.Exists(w.slot) }

// Holds reports whether the workspace is still the one that a Reset gave, and
// not one that was deleted or made anew since.
func (w *Workspace) Holds(generation Generation) bool {
	stored, err := os.ReadFile(w.path(generationFile))
	return err == nil && Generation(stored) == generation && statefile.Exists(w.Dir())
}

// Reset makes the workspace a fresh checkout of commit, but for the source's cache folders.
func (w *Workspace) Reset(ctx context.Context, source *Source, commit git.Hash) (Generation, error) {
	if err := w.forgetContent(); err != nil {
		return "", err
	}
	err := w.root(source).reset(ctx, commit)
	if err != nil && ctx.Err() == nil {
		// Whatever the last holder did to it, an empty one is free of that.
		if err = errors.Join(RemoveAll(w.Dir()), RemoveAll(w.path(indexFolder))); err == nil {
			err = w.root(source).reset(ctx, commit)
		}
	}
	if err != nil {
		return "", fmt.Errorf("check out %s: %w", commit.Short(), err)
	}
	if err := w.copyIn(ctx, source, commit); err != nil {
		return "", err
	}
	if err := os.MkdirAll(w.TempDir(), 0o700); err != nil {
		return "", err
	}
	generation := uuid.NewString()
	return Generation(generation), os.WriteFile(w.path(generationFile), []byte(generation), 0o600)
}

// forgetContent removes what belongs to the last reset and may be secret: scratch files and copies.
func (w *Workspace) forgetContent() error {
	if err := errors.Join(os.RemoveAll(w.path(generationFile)), RemoveAll(w.Scratch())); err != nil {
		return err
	}
	if tree, err := os.OpenRoot(w.Dir()); err == nil {
		defer tree.Close()
		copies, _ := w.copies() // the next reset sweeps away any that stay
		for _, path := range copies {
			_ = tree.Remove(path)
		}
	}
	return os.RemoveAll(w.path(copiesFile))
}

// WriteScratch puts a file into Scratch, or removes it if content is nil.
func (w *Workspace) WriteScratch(name string, content []byte) error {
	path := filepath.Join(w.Scratch(), name)
	// A lane may have left a link of that name, to be written through.
	if err := RemoveAll(path); err != nil || content == nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

// ReadScratch gives a file of Scratch, or nil if there is none.
func (w *Workspace) ReadScratch(name string, limit int64) ([]byte, error) {
	return readUntrusted(w.Scratch(), name, limit)
}

// ReadFile gives a file of the checkout, or nil if there is none.
func (w *Workspace) ReadFile(name string, limit int64) ([]byte, error) {
	return readUntrusted(w.Dir(), name, limit)
}

// readUntrusted reads a file that a lane made. It follows no link out of dir and does not wait on a FIFO.
func readUntrusted(dir, name string, limit int64) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	var file *os.File
	if err == nil {
		defer root.Close()
		file, err = root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, fmt.Errorf("%s is not a plain file of at most %d bytes", name, limit)
	}
	return io.ReadAll(io.LimitReader(file, limit))
}
