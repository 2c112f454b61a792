package settings

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"lanes/internal/yamlfile"
)

// File is the settings file, for showing and changing. It may not exist.
type File struct {
	Path string
	// UserHome is what a ~ stands for.
	UserHome string
}

// Written lists the values in the file, valid or not.
func (f File) Written() ([]yamlfile.Leaf, error) {
	root, err := yamlfile.Read(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return root.Leaves()
}

// Set gives a key a value. Several make a list, and so does one in YAML's brackets where the key takes that.
func (f File) Set(ctx context.Context, key Key, texts ...string) error {
	if err := key.Check(); err != nil {
		return err
	}
	value := yamlfile.Literal(texts...)
	if len(texts) == 1 && strings.IndexAny(texts[0], "[{") == 0 {
		if flow, err := yamlfile.Parse("the value", []byte(texts[0])); err == nil && !f.takesOnlyText(key, value, flow) {
			value = flow
		}
	}
	return f.change(ctx, func(before []byte) ([]byte, error) {
		after, err := yamlfile.Set(f.Path, before, key, value)
		if err != nil {
			return nil, err
		}
		fault := f.check(after)
		if fault != nil && f.check(before) != nil {
			fault = f.checkAlone(key, value) // a file with two faults is mended one at a time
		}
		return after, yamlfile.Unplaced(fault)
	})
}

// takesOnlyText tells a command such as `[ -f x ]` from a list.
func (f File) takesOnlyText(key Key, literal, flow yamlfile.Value) bool {
	return f.checkAlone(key, flow) != nil && f.checkAlone(key, literal) == nil
}

// Unset removes a key with all under it. That may be one which the loader refuses.
func (f File) Unset(ctx context.Context, key Key) error {
	return f.change(ctx, func(before []byte) ([]byte, error) {
		after, err := yamlfile.Unset(f.Path, before, key)
		switch {
		case err != nil:
			return nil, err
		case bytes.Equal(after, before):
			return after, key.Check()
		case f.check(before) == nil:
			return after, yamlfile.Unplaced(f.check(after))
		}
		return after, nil
	})
}

func (f File) check(data []byte) error {
	root, err := yamlfile.Parse(f.Path, data)
	if err == nil {
		_, err = read(root, f.UserHome)
	}
	return err
}

// checkAlone asks the loader about a file that has only this key.
func (f File) checkAlone(key Key, value yamlfile.Value) error {
	data, err := yamlfile.Set(f.Path, nil, key, value)
	if err != nil {
		return err
	}
	return yamlfile.Unplaced(f.check(data))
}

// change replaces the file in one step. A symlink stays, and its target is replaced.
func (f File) change(ctx context.Context, edit func([]byte) ([]byte, error)) error {
	path := followLinks(f.Path)
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// The file itself cannot hold the lock, since each change makes a new one.
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", dir, err)
	}
	defer lock.Close()
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	after, err := edit(before)
	if err != nil || bytes.Equal(after, before) {
		return err
	}
	if err := renameio.WriteFile(path, after, 0o600, renameio.WithTempDir(dir)); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// followLinks differs from filepath.EvalSymlinks in that the target need not exist yet.
func followLinks(path string) string {
	const maxLinks = 40 // reading a longer chain fails
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}
