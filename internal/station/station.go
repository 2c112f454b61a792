// Package station is what a worker on an outside cluster has that the local
// engine has not: repositories that it reaches through remotes, and a capacity.
package station

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/uuid"

	"lanes/internal/execution"
	"lanes/internal/git"
	"lanes/internal/home"
	"lanes/internal/process"
	"lanes/internal/remote"
	"lanes/internal/statefile"
	"lanes/internal/store"
)

// Station is safe for concurrent use once its repositories are added.
type Station struct {
	Home home.Home
	// Name is the same at each start from this home.
	Name     string
	Backends []string
	// LoseAfter is how long it may be gone before its lanes go to others.
	LoseAfter time.Duration
	Slots     *Slots
	// Repositories are by their ids.
	Repositories map[string]*Repository

	sweeping sync.Mutex
}

// Repository is one that the station serves.
type Repository struct {
	*remote.Remote
	Locality execution.Locality
}

// Open gives the station of a home, with no repository yet.
func Open(h home.Home, host string, capacity int) (*Station, error) {
	name, err := statefile.Once(filepath.Join(h.Dir, "name.json"), func() (string, error) { return host + "-" + uuid.NewString()[:8], nil })
	s := &Station{Home: h, Name: name, Slots: newSlots(capacity), Repositories: map[string]*Repository{}}
	holding, holdingErr := s.Holding()
	for _, held := range holding { // else it would take on lanes that then wait behind these
		s.Slots.expect(held)
	}
	return s, errors.Join(err, holdingErr)
}

// Clone gives the station's own clone of a remote, which fetches what runs need and no more.
func (s *Station) Clone(ctx context.Context, url string, env process.Env) (*remote.Remote, error) {
	name := uuid.NewSHA1(uuid.NameSpaceURL, []byte(git.WithoutLogin(url))) // work that is not pushed yet outlasts a change of token
	checkout, err := git.Init(ctx, filepath.Join(s.Home.Dir, "clones", name.String()), env)
	if err != nil {
		return nil, err
	}
	clone, err := remote.Open(ctx, s.Home, checkout, url)
	if err == nil {
		clone.Redact = func(text string) string { return git.HideLogin(env.Redact(text), url) }
	}
	return clone, err
}

// Serving gives the repository of a run, and refuses any that the station was not told to serve.
func (s *Station) Serving(key store.Key) (*Repository, error) {
	repository := s.Repositories[key.Repo]
	if repository == nil || !store.IsID(key.Run) {
		return nil, fmt.Errorf("the worker %s does not serve the repository of the run %q", s.Name, key.Run)
	}
	return repository, nil
}
