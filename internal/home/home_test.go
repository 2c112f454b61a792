package home

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lanes/internal/statefile"
)

func TestLocate(t *testing.T) {
	for env, want := range map[string]Home{
		"HOME=/u":                                    {"/u/.local/state/lanes", "/u/.config/lanes/config.yml"},
		"HOME=/u LANES_HOME=/l/":                     {"/l", "/l/config.yml"},
		"XDG_STATE_HOME=/s XDG_CONFIG_HOME=/c":       {"/s/lanes", "/c/lanes/config.yml"},
		"HOME=/u XDG_STATE_HOME=s XDG_CONFIG_HOME=c": {"/u/.local/state/lanes", "/u/.config/lanes/config.yml"},
		"":                  {},
		"XDG_STATE_HOME=/s": {}, // the settings would be looked for in the current folder
	} {
		if got, err := Locate(strings.Fields(env)); got != want || (err != nil) != (want == Home{}) {
			t.Errorf("Locate(%s) = %v, %v, want %v", env, got, err, want)
		}
	}
}

func TestCreateGivesThePrivateRealFolder(t *testing.T) {
	target, err := filepath.EvalSymlinks(t.TempDir())
	link := filepath.Join(t.TempDir(), "link")
	if err := errors.Join(err, os.Chmod(target, 0o755), os.Symlink(target, link)); err != nil {
		t.Fatal(err)
	}
	h, err := Home{Dir: link}.Create()
	if info, _ := os.Stat(target); err != nil || h.Dir != target || info.Mode().Perm() != 0o700 {
		t.Errorf("got %s with mode %v, %v", h.Dir, info.Mode(), err)
	}
}

type files map[string]string

const format1, format2, format3 = `{"version":1}`, `{"version":2}`, `{"version":3}`

func homeWith(t *testing.T, content files) Home {
	h := Home{Dir: t.TempDir()}
	for name, data := range content {
		if err := statefile.WriteBytes(filepath.Join(h.Dir, name), []byte(data)); err != nil {
			t.Fatal(err)
		}
	}
	return h
}

func wantFiles(t *testing.T, dir string, want files) {
	t.Helper()
	got := files{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		got[name] = strings.TrimSpace(string(data))
		return err
	})
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("files = %v, %v\nwant %v", got, err, want)
	}
}

func rewrite(data string, err error) migration {
	return func(h Home) error {
		return errors.Join(statefile.WriteBytes(filepath.Join(h.Dir, "run.json"), []byte(data)), err)
	}
}

func TestNewHomeStartsAtTheCurrentFormat(t *testing.T) {
	h := homeWith(t, nil)
	for range 2 {
		if err := h.migrate([]migration{rewrite("two", nil)}); err != nil {
			t.Fatal(err)
		}
		wantFiles(t, h.Dir, files{"format.json": format2})
	}
}

func TestUnreadableFormatIsRefusedAndLeftAlone(t *testing.T) {
	for stored, want := range map[string]string{`{"version":999}`: "use a newer Lanes", `{}`: "damaged", `{"vers`: "damaged"} {
		h := homeWith(t, files{"format.json": stored})
		for _, err := range []error{h.CheckFormat(), h.Migrate()} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: error = %v, want one with %q", stored, err, want)
			}
		}
		wantFiles(t, h.Dir, files{"format.json": stored})
	}
}

func TestBackupHoldsStateButNoWorkspacesOrSecrets(t *testing.T) {
	state := files{"format.json": format1, "engine/t.db": "db", "engine/t.db-wal": "wal", "repos/r/runs/a/record.json": "record"}
	maps.Copy(state, files{"repos/r/digests/d": "a", "repos/r/runs/a/executions/1/merges/1": "merge", "worker/repos/r/runs/a/executions/1/rounds/2": "round"})
	all := files{"work/a/package.json": "", "repos/r/pool/1/package.json": "", "repos/r/runs/a/env": "", "backups/format-1.partial/stale.json": ""}
	maps.Copy(all, files{"worker/work/a/package.json": "", "landings/repos/r/pool/1/package.json": "", "repos/r/runs/a/lanes/l/1/_workspace/package.json": ""})
	maps.Copy(all, state)
	h := homeWith(t, all)
	if err := h.migrate([]migration{rewrite("two", nil)}); err != nil {
		t.Fatal(err)
	}
	wantFiles(t, filepath.Join(h.Dir, "backups/format-1"), state)
}

func TestMigrationGoesOnAfterAStepFailsHalfway(t *testing.T) {
	h, full := homeWith(t, files{"format.json": format1, "run.json": "one"}), errors.New("disk full")
	err := h.migrate([]migration{rewrite("two", nil), rewrite("half", full)})
	if !errors.Is(err, full) || !strings.Contains(err.Error(), "backups/format-2") {
		t.Fatalf("error = %v, want the cause and the backup", err)
	}
	if err := h.migrate([]migration{rewrite("", errors.New("a finished step ran again")), rewrite("three", nil)}); err != nil {
		t.Fatal(err)
	}
	wantFiles(t, h.Dir, files{
		"format.json": format3, "run.json": "three",
		"backups/format-1/format.json": format1, "backups/format-1/run.json": "one",
		"backups/format-2/format.json": format2, "backups/format-2/run.json": "two",
	})
}
