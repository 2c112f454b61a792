package statefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestWriteReplacesPrivatelyAndLeavesNoLitter(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	path := filepath.Join(dir, "x.json")
	if err := errors.Join(Write(path, "a long first value"), Write(path, "second")); err != nil {
		t.Fatal(err)
	}
	if err := Write(path, func() {}); err == nil {
		t.Error("a value without JSON was written")
	}
	if got, err := Require[string](path); err != nil || *got != "second" {
		t.Errorf("read %v, %v", got, err)
	}
	if names, _ := Names(dir); !slices.Equal(names, []string{"x.json"}) {
		t.Errorf("the folder has %q", names)
	}
	for path, want := range map[string]fs.FileMode{dir: 0o700, path: 0o600} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v, want mode %v", path, info, err, want)
		}
	}
}

func TestAbsentIsNotDamaged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.json")
	if got, err := Read[int](path); got != nil || err != nil || Exists(path) {
		t.Errorf("Read of an absent file = %v, %v", got, err)
	}
	if _, err := Require[int](path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Require of an absent file: %v", err)
	}
	if err := WriteBytes(path, nil); err != nil {
		t.Fatal(err)
	}
	if _, err := Once(path, func() (int, error) { return 1, nil }); err == nil || !strings.Contains(err.Error(), path+" is damaged") {
		t.Errorf("Once on an empty file: %v", err)
	}
}

func TestOnceRemembersTheFirstSuccess(t *testing.T) {
	path, broken := filepath.Join(t.TempDir(), "x.json"), errors.New("broken")
	if _, err := Once(path, func() (int, error) { return 9, broken }); !errors.Is(err, broken) {
		t.Fatalf("error = %v", err)
	}
	for n := range 2 {
		if got, err := Once(path, func() (int, error) { return n, nil }); got != 0 || err != nil {
			t.Errorf("call %d gave %d, %v, want 0", n, got, err)
		}
	}
}

func TestNumbers(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "launches")
	if got, err := Numbers(dir); got != nil || err != nil {
		t.Errorf("an absent folder has %v, %v", got, err)
	}
	for _, name := range []string{"10", "9", "1", "2.partial"} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := Numbers(dir); err != nil || !slices.Equal(got, []int{1, 9, 10}) {
		t.Errorf("got %v, %v", got, err)
	}
}
