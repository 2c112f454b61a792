// Package store is the layout of runs on disk. Beside it only the backup in package home knows that.
//
//	repos/<repository id>/
//	  location.json, lock, digests/<digest>, pool/
//	  runs/<run>/
//	    manifests/<digest>.json
//	    executions/<n>/       submission.json, env, stopped/, merges/, landing.json, record.json
//	    lanes/<lane>/<n>/     launch.json, the brief, and a job folder for each command
//	    verify/<n>/<trial>/   the same for the verifications of execution n
//	    rounds/<n>/           each round of a loop, laid out as a run
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"lanes/internal/home"
	"lanes/internal/statefile"
)

// idFile, in a repository's git directory, holds its id. A path would not do:
// a repository keeps its runs when it is moved, and a new one at an old path has none.
const idFile = "lanes-id"

// Repo is what a home holds for one repository.
type Repo struct {
	ID  string
	dir string
}

type location struct {
	GitDir string `json:"git_dir"`
	Shared bool   `json:"shared,omitempty"`
}

func repoOf(h home.Home, id string) Repo {
	return Repo{ID: id, dir: filepath.Join(h.Repositories(), id)}
}

// Repos lists the repositories that have used a home.
func Repos(h home.Home) ([]Repo, error) {
	ids, err := statefile.Names(h.Repositories())
	var repos []Repo
	for _, id := range ids {
		if uuid.Validate(id) == nil {
			repos = append(repos, repoOf(h, id))
		}
	}
	return repos, err
}

// Find gives the store of the repository at gitDir, or nil if it has none.
func Find(h home.Home, gitDir string) (*Repo, error) {
	id, err := readID(gitDir)
	if id == "" {
		return nil, err
	}
	repo := repoOf(h, id)
	known, err := repo.GitDir()
	if err != nil || known == gitDir {
		return &repo, err
	}
	if other, _ := readID(known); known != "" && other == id {
		return nil, nil // this one is a copy, and the runs are the original's
	}
	return &repo, statefile.Write(repo.path("location.json"), location{GitDir: gitDir})
}

// Register is Find that makes the store if there is none.
func Register(ctx context.Context, h home.Home, gitDir string) (Repo, error) {
	if repo, err := Find(h, gitDir); repo != nil || err != nil {
		return deref(repo), err
	}
	unlock, err := Lock(ctx, filepath.Join(h.Repositories(), "lock"))
	if err != nil {
		return Repo{}, err
	}
	defer unlock()
	if repo, err := Find(h, gitDir); repo != nil || err != nil {
		return deref(repo), err
	}
	repo := repoOf(h, uuid.NewString())
	if err := statefile.Write(repo.path("location.json"), location{GitDir: gitDir}); err != nil {
		return Repo{}, err
	}
	return repo, statefile.WriteBytes(filepath.Join(gitDir, idFile), []byte(repo.ID+"\n"))
}

// Share gives the store of a repository that several machines know by one id, and has it be at gitDir here.
func Share(h home.Home, id, gitDir string) (Repo, error) {
	repo := repoOf(h, id)
	if known, err := repo.GitDir(); known == gitDir || err != nil {
		return repo, err
	}
	return repo, statefile.Write(repo.path("location.json"), location{GitDir: gitDir, Shared: true})
}

func deref[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func readID(gitDir string) (string, error) {
	path := filepath.Join(gitDir, idFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	id := strings.TrimSpace(string(data))
	if uuid.Validate(id) != nil {
		return "", fmt.Errorf("%s is damaged; remove it, and the repository starts without runs", path)
	}
	return id, nil
}

func (r Repo) path(name ...string) string { return filepath.Join(append([]string{r.dir}, name...)...) }

// GitDir gives where the repository was last seen, or "".
func (r Repo) GitDir() (string, error) {
	known, err := statefile.Read[location](r.path("location.json"))
	return deref(known).GitDir, err
}

// Exists reports whether the repository is still where it was last seen.
func (r Repo) Exists() bool {
	known, _ := statefile.Read[location](r.path("location.json"))
	id, _ := readID(deref(known).GitDir)
	return id == r.ID || deref(known).Shared && statefile.Exists(known.GitDir)
}

// Spares is the folder of the repository's idle workspaces.
func (r Repo) Spares() string { return r.path("pool") }

// Lock keeps other commands from adding or removing runs and executions until unlock is called.
func (r Repo) Lock(ctx context.Context) (unlock func(), err error) { return Lock(ctx, r.path("lock")) }

// Lock takes the lock of a file, among processes and goroutines alike.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file := flock.New(path)
	if _, err := file.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return func() { _ = file.Unlock() }, nil
}

// Run gives the store of a run, which may not exist.
func (r Repo) Run(id string) Run { return Run{Repo: r, ID: id} }

// RunIDs lists the repository's runs.
func (r Repo) RunIDs() ([]string, error) { return statefile.Names(r.path("runs")) }

// RunWithDigest gives the id of the last run that was submitted with a digest, or "".
func (r Repo) RunWithDigest(digest string) (string, error) {
	id, err := statefile.Read[string](r.path("digests", digest))
	return deref(id), err
}
