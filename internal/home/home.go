// Package home locates LANES_HOME, the folder with all state, and keeps its format current.
package home

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"lanes/internal/process"
)

// Variable names the folder, if the user has chosen one.
const Variable = "LANES_HOME"

const settingsName = "config.yml"

// Home is where one engine keeps its state.
type Home struct {
	Dir string
	// SettingsFile is the user's settings. It may not exist.
	SettingsFile string
}

// Locate gives the home for an environment, and creates nothing.
func Locate(env process.Env) (Home, error) {
	dir := env.Get(Variable)
	if dir == "" {
		return Default(env)
	}
	dir, err := filepath.Abs(dir)
	return Home{Dir: dir, SettingsFile: filepath.Join(dir, settingsName)}, err
}

// Default gives the home of a user who has not set Variable.
func Default(env process.Env) (Home, error) {
	base := func(variable, fallback string) string {
		if dir := env.Get(variable); filepath.IsAbs(dir) {
			return filepath.Join(dir, "lanes")
		}
		return filepath.Join(env.Get("HOME"), fallback, "lanes")
	}
	h := Home{Dir: base("XDG_STATE_HOME", ".local/state"), SettingsFile: filepath.Join(base("XDG_CONFIG_HOME", ".config"), settingsName)}
	// A relative settings file would be read from the repository, which could then approve its own runs.
	if !filepath.IsAbs(h.Dir) || !filepath.IsAbs(h.SettingsFile) {
		return Home{}, fmt.Errorf("neither HOME nor %s is set, so there is no place for state and settings; set one", Variable)
	}
	return h, nil
}

// Create makes the folder, private to the user, and gives the home by its real path.
func (h Home) Create() (Home, error) {
	if err := os.MkdirAll(h.Dir, 0o700); err != nil {
		return h, fmt.Errorf("cannot make the state folder (set %s to choose another): %w", Variable, err)
	}
	dir, err := filepath.EvalSymlinks(h.Dir)
	if err != nil {
		return h, err
	}
	h.Dir = dir
	if err := os.Chmod(dir, 0o700); err != nil {
		return h, fmt.Errorf("cannot make the state folder private (set %s to choose another): %w", Variable, err)
	}
	return h, nil
}

// CheckSpace fails if the disk under the home is as good as full.
func (h Home) CheckSpace() error {
	const needed = 256 << 10
	var disk syscall.Statfs_t
	if syscall.Statfs(h.Dir, &disk) != nil || disk.Blocks == 0 {
		return nil //nolint:nilerr // it cannot be told
	}
	free := disk.Bavail
	if os.Geteuid() == 0 {
		free = disk.Bfree
	}
	if free*uint64(disk.Bsize) < needed {
		return fmt.Errorf("the disk with %s is full; free some space (`lanes gc` can), and open runs go on", h.Dir)
	}
	return nil
}

// Engine is the folder of the engine's database, keys and log.
func (h Home) Engine() string { return filepath.Join(h.Dir, "engine") }

// Repositories is the folder with the runs and spare workspaces of each repository.
func (h Home) Repositories() string { return filepath.Join(h.Dir, "repos") }

// Limits is the folder with what is known of the backends' rate and usage limits.
func (h Home) Limits() string { return filepath.Join(h.Dir, "limits") }

// Workspaces is the folder of the workspaces that are in use.
func (h Home) Workspaces() string { return filepath.Join(h.Dir, "work") }

// Worker is the home of the worker for an outside cluster, which shares nothing with the engine.
func (h Home) Worker() Home {
	return Home{Dir: filepath.Join(h.Dir, "worker"), SettingsFile: h.SettingsFile}
}
