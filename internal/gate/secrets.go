package gate

import (
	"context"
	"io"
	"maps"
	"path"
	"regexp"
	"strings"

	"lanes/internal/git"
	"lanes/internal/scope"
)

// SecretsName is the name of the built-in gate.
const SecretsName = "secrets"

// Secrets are the files by which a diff adds secrets.
type Secrets struct{ EnvFiles, Keys []string }

// FindSecrets looks at a writer's diff, but for the files that its scope names outright.
// It takes one git process, and a second only if there is a key.
func (s Set) FindSecrets(ctx context.Context, repo git.Repo, changes []git.Change, allowed scope.Scope) (found Secrets, err error) {
	if s.AllowSecrets {
		return found, nil
	}
	var before, after []git.File
	for _, change := range changes {
		if change.Old.Mode.IsFile() {
			before = append(before, git.File{Path: change.Path, Entry: change.Old})
		}
		switch {
		case !change.New.Mode.IsFile() || allowed.In.Name(change.Path):
		case isEnvFile(change.Path) && !change.Old.Mode.IsFile():
			found.EnvFiles = append(found.EnvFiles, change.Path)
		default:
			after = append(after, git.File{Path: change.Path, Entry: change.New})
		}
	}
	suspects, err := findKeys(ctx, repo, after)
	if err != nil || len(suspects) == 0 {
		return found, err
	}
	// A key that was there before, such as a fixture that is moved or edited around, is not added.
	earlier, err := findKeys(ctx, repo, before)
	known := keySet{}
	for _, keys := range earlier {
		maps.Copy(known, keys)
	}
	for _, file := range after {
		if suspects[file.Path].exceeds(known) {
			found.Keys = append(found.Keys, file.Path)
		}
	}
	return found, err
}

// findKeys gives the keys of each file that has any.
func findKeys(ctx context.Context, repo git.Repo, files []git.File) (map[string]keySet, error) {
	found := map[string]keySet{}
	var scanner keyScanner
	return found, repo.ReadBlobs(ctx, files, func(file git.File, content io.Reader) error {
		keys, err := scanner.scan(content)
		if len(keys) > 0 {
			found[file.Path] = keys
		}
		return err
	})
}

var (
	envName     = regexp.MustCompile(`^\.env([._-].+)?$`)
	envTemplate = regexp.MustCompile(`[._-](example|sample|template|tmpl|tpl|dist|schema)s?([._-]|$)`)
)

func isEnvFile(file string) bool {
	name := strings.ToLower(path.Base(file))
	return envName.MatchString(name) && !envTemplate.MatchString(name)
}
