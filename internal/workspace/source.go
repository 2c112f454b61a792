package workspace

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"lanes/internal/git"
	"lanes/internal/scope"
)

// Source is the repository that workspaces are filled from. It remembers what
// all of them need, so make one for a run. It is safe for concurrent use.
type Source struct {
	// Checkout is the user's: copies and submodules come from there.
	Checkout git.Checkout
	// Identity is for the commits that an agent makes in its workspace.
	Identity git.Identity
	// Copy are the untracked files of the checkout to copy into each workspace.
	Copy scope.Patterns
	// Cache are the untracked paths that a reset leaves in place.
	Cache scope.Patterns

	listings   memo[git.Hash, *listing]
	verbatim   memo[git.Hash, []git.File]
	converts   memo[string, bool]
	template   memo[struct{}, gitDirTemplate]
	untracked  memo[struct{}, []string]
	submodules memo[string, *Source]
}

// converting finds an attribute by which a file can come back into git as another than it came out. With text=auto none does.
var converting = regexp.MustCompile(`(?m)^[^#].*\s(text|crlf|ident|(crlf|eol|filter|working-tree-encoding)=\S*)\r?(\s|$)`)

// Converts reports whether git may convert files of the commit on their way in
// and out. A checkout of it can then differ from it before anyone has touched it.
func (s *Source) Converts(ctx context.Context, commit git.Hash) (bool, error) {
	listed, err := s.list(ctx, commit)
	if err != nil {
		return false, err
	}
	template, err := s.gitDir(ctx, commit)
	if err != nil || template["info/attributes"] != "" || strings.Contains(template["config"], "attributesfile") {
		return true, err
	}
	return s.converts.get(listed.attributes, func() (converts bool, err error) {
		converts = converting.Match(s.Checkout.Repo.DefaultAttributes())
		err = s.Checkout.Repo.EachBlob(ctx, listed.attributeFiles, func(_ git.File, content []byte) error {
			converts = converts || converting.Match(content)
			return nil
		})
		return converts, err
	})
}

// submodule gives the source of a submodule, or nil if the user has not checked it out.
func (s *Source) submodule(ctx context.Context, folder string) (*Source, error) {
	return s.submodules.get(folder, func() (*Source, error) {
		root := filepath.Join(s.Checkout.Root, folder)
		if !git.HoldsRepository(root) {
			return nil, nil
		}
		checkout, err := git.Discover(ctx, root, s.Checkout.Repo.Env)
		return &Source{Checkout: checkout, Identity: s.Identity}, err
	})
}

// memo remembers the last few results of a slow function, and no failures.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	const capacity = 8
	m.mu.Lock()
	defer m.mu.Unlock()
	if value, known := m.values[key]; known {
		return value, nil
	}
	value, err := compute()
	if err == nil {
		if m.values == nil || len(m.values) == capacity {
			m.values = map[K]V{}
		}
		m.values[key] = value
	}
	return value, err
}
