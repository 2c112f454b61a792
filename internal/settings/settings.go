// Package settings reads the user's own choices. Only they can grant
// authorization or loosen confinement, and no lane can read or write them.
package settings

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"lanes/internal/role"
	"lanes/internal/yamlfile"
)

// DelegationPolicy says whether a run waits for approval.
type DelegationPolicy string

// The delegation policies.
const (
	Ask  DelegationPolicy = "ask"
	Auto DelegationPolicy = "auto"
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
}

// Settings are the user's choices, with the defaults filled in.
type Settings struct {
	DelegationPolicy DelegationPolicy
	// Backend runs the agent tasks that name none.
	Backend  string
	Backends map[string]Backend
	// MaxLanes bounds the lanes that run at once, across all runs.
	MaxLanes    int
	Confinement Confinement
	// Writable are more paths that confined lanes may write.
	Writable []string
	// IdleExit is how long an engine with no open run stays.
	IdleExit time.Duration
}

// Load reads the settings at path. Without a file there, all are at their
// defaults. A ~ in a path stands for userHome.
func Load(path, userHome string) (Settings, error) {
	s := Settings{
		DelegationPolicy: Ask, Backend: "claude", Backends: map[string]Backend{},
		MaxLanes: 16, Confinement: ConfineIfPossible, IdleExit: 15 * time.Minute,
	}
	root, err := yamlfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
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
	err = yamlfile.Fields{
		"delegation_policy": yamlfile.OneOf(&s.DelegationPolicy, Ask, Auto),
		"backend":           yamlfile.Text(&s.Backend),
		"backends":          s.readBackends,
		"max_lanes":         yamlfile.Count(&s.MaxLanes),
		"confinement":       yamlfile.OneOf(&s.Confinement, ConfineIfPossible, ConfineRequired, ConfineOff),
		"writable":          yamlfile.List(&s.Writable, func(path *string) yamlfile.Reader { return yamlfile.Parsed(path, absolute) }),
		"idle_exit":         yamlfile.Duration(&s.IdleExit),
	}.Read(root)
	return s, err
}

func (s *Settings) readBackends(v yamlfile.Value) error {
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
		if err := (yamlfile.Fields{"tiers": tiers.Read}).Read(entry.Value); err != nil {
			return err
		}
		s.Backends[entry.Key] = backend
	}
	return nil
}
