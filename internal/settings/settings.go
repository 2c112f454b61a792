// Package settings reads the user's own choices. Only they can grant
// authorization or loosen confinement, and no lane can read or write them.
package settings

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"lanes/internal/recall"
	"lanes/internal/role"
	"lanes/internal/yamlfile"
)

// DelegationPolicy says whether a run waits for approval.
type DelegationPolicy string

// The delegation policies.
const (
	Ask  DelegationPolicy = "ask"
	Auto DelegationPolicy = "auto"
	// Never asks too, and has no task split among lanes.
	Never DelegationPolicy = "never"
)

// Confinement says whether lanes run in a sandbox.
type Confinement string

// The values of `confinement`.
const (
	ConfineIfPossible Confinement = "auto"
	ConfineRequired   Confinement = "required"
	ConfineOff        Confinement = "off"
)

// Model is what a tier means to one backend. Empty fields leave the choice to the backend.
type Model struct {
	Name   string `json:"name,omitempty"`
	Effort string `json:"effort,omitempty"`
}

// Backend is what the user has set for one backend.
type Backend struct {
	Tiers map[role.Tier]Model
	// Program is set for a backend that the user defines.
	Program Program
	Prices  Prices
}

// Prices are dollars for a million tokens, for an agent that tells its tokens and not their cost.
type Prices struct {
	Input  float64 `json:"input"`
	Output float64 `json:"output"`
}

// Program is an agent that Lanes does not know, as a shell command.
type Program struct {
	Command string `json:"command"`
	// Writable are the paths of its own state.
	Writable []string `json:"writable,omitempty"`
}

// Settings are the user's choices, with the defaults filled in.
type Settings struct {
	DelegationPolicy DelegationPolicy
	// Backend runs the agent tasks that name none.
	Backend     string
	Backends    map[string]Backend
	ContextMode recall.Mode
	// MaxLanes bounds the lanes that run at once, across all runs.
	MaxLanes    int
	Confinement Confinement
	// Writable are more paths that confined lanes may write.
	Writable []string
	// Notify is a shell command that gets the record when a run ends or needs a person.
	Notify string
	// IdleExit is how long an engine with no open run stays.
	IdleExit time.Duration
}

// Programs gives the backends that the user defines, by their names.
func (s Settings) Programs() map[string]Program {
	programs := map[string]Program{}
	for name, backend := range s.Backends {
		if backend.Program.Command != "" {
			programs[name] = backend.Program
		}
	}
	return programs
}

// Load reads the settings at path. Without a file there, all are at their
// defaults. A ~ in a path stands for userHome.
func Load(path, userHome string) (Settings, error) {
	root, err := yamlfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		root = yamlfile.Null()
	} else if err != nil {
		return Settings{}, err
	}
	return read(root, userHome)
}

func read(root yamlfile.Value, userHome string) (Settings, error) {
	s := Settings{
		DelegationPolicy: Ask, Backend: "claude", Backends: map[string]Backend{},
		ContextMode: recall.Ask, MaxLanes: 16, Confinement: ConfineIfPossible, IdleExit: 15 * time.Minute,
	}
	absolute := func(written string) (string, error) {
		if written == "~" || strings.HasPrefix(written, "~/") {
			if userHome == "" {
				return "", errors.New("HOME is not set, so ~ stands for nothing; write a path that starts with /")
			}
			written = userHome + written[1:]
		}
		if !filepath.IsAbs(written) {
			return "", errors.New("write a path that starts with / or ~/")
		}
		return filepath.Clean(written), nil
	}
	paths := func(field *[]string) yamlfile.Reader {
		return yamlfile.List(field, func(path *string) yamlfile.Reader { return yamlfile.Parsed(path, absolute) })
	}
	err := yamlfile.Fields{
		"delegation_policy": yamlfile.OneOf(&s.DelegationPolicy, Ask, Auto, Never),
		"backend":           yamlfile.Text(&s.Backend),
		"backends":          func(v yamlfile.Value) error { return s.readBackends(v, paths) },
		"context_mode":      yamlfile.OneOf(&s.ContextMode, recall.Off, recall.Ask, recall.Auto),
		"max_lanes":         yamlfile.Count(&s.MaxLanes),
		"confinement":       yamlfile.OneOf(&s.Confinement, ConfineIfPossible, ConfineRequired, ConfineOff),
		"writable":          paths(&s.Writable),
		"notify":            yamlfile.Text(&s.Notify),
		"idle_exit":         yamlfile.Duration(&s.IdleExit),
	}.Read(root)
	return s, err
}

func (s *Settings) readBackends(v yamlfile.Value, paths func(*[]string) yamlfile.Reader) error {
	entries, err := v.Entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		backend := Backend{Tiers: map[role.Tier]Model{}}
		tiers := yamlfile.Fields{}
		for _, tier := range role.Tiers {
			tiers[string(tier)] = func(v yamlfile.Value) error {
				var model Model
				err := yamlfile.Fields{"model": yamlfile.Text(&model.Name), "effort": yamlfile.Text(&model.Effort)}.Read(v)
				backend.Tiers[tier] = model
				return err
			}
		}
		fields := yamlfile.Fields{"tiers": tiers.Read, "command": yamlfile.Text(&backend.Program.Command), "writable": paths(&backend.Program.Writable)}
		fields["prices"] = yamlfile.Fields{"input": yamlfile.Amount(&backend.Prices.Input), "output": yamlfile.Amount(&backend.Prices.Output)}.Read
		if err := fields.Read(entry.Value); err != nil {
			return err
		}
		if backend.Program.Command == "" && len(backend.Program.Writable) > 0 {
			return entry.Errorf("only a backend with a `command` has its own `writable`; move that to the top")
		}
		s.Backends[entry.Key] = backend
	}
	return nil
}
