// Package statefile reads and writes the small JSON files that hold state.
// A reader sees a whole file or none, also after a power cut.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/google/renameio/v2"
)

// Write stores value at path, private to the user, and makes the folders on the way.
func Write(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return WriteBytes(path, append(data, '\n'))
}

// WriteBytes is Write for content that is already encoded.
func WriteBytes(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(dir)); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// Read loads the value at path. It gives nil if there is no such file.
func Read[T any](path string) (*T, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	value := new(T)
	if err := json.Unmarshal(data, value); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return value, nil
}

// Require is Read for a file that has to exist.
func Require[T any](path string) (*T, error) {
	value, err := Read[T](path)
	if err == nil && value == nil {
		err = fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	return value, err
}

// Once gives the value stored at path, and computes and stores it first if
// there is none. It is how a step that may be repeated remembers its outcome.
func Once[T any](path string, compute func() (T, error)) (T, error) {
	var none T
	if stored, err := Read[T](path); err != nil {
		return none, err
	} else if stored != nil {
		return *stored, nil
	}
	value, err := compute()
	if err != nil {
		return none, err
	}
	return value, Write(path, value)
}

// Exists reports whether anything is at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Names lists the entries of dir. A folder that does not exist has none.
func Names(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// Numbers lists the entries of dir that are named by a number, in rising order.
func Numbers(dir string) ([]int, error) {
	names, err := Names(dir)
	var numbers []int
	for _, name := range names {
		if n, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}
