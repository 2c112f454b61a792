package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"lanes/internal/git"
)

// workBranch is the branch that a workspace has checked out.
const workBranch = git.BranchPrefix + "lanes-workspace"

// gitDirTemplate is the content, by file name, that all private git directories of a source share.
type gitDirTemplate map[string]string

// writeGitDir gives the tree a git directory of its own that borrows the
// repository's objects. An agent may commit, stash and move branches in it and
// touches nothing of the user's. Writing the files is many times faster than `git init`.
func (t tree) writeGitDir(ctx context.Context, commit git.Hash) error {
	template, err := t.source.gitDir(ctx, commit)
	if err != nil {
		return err
	}
	dir := filepath.Join(t.Dir, ".git")
	for _, folder := range []string{"objects/info", "refs/heads", "info"} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o777); err != nil {
			return err
		}
	}
	for name, content := range template {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(dir, workBranch), []byte(commit+"\n"), 0o666); err != nil {
		return err
	}
	return git.CopyIndex(t.Index, filepath.Join(dir, "index"))
}

func (s *Source) gitDir(ctx context.Context, commit git.Hash) (gitDirTemplate, error) {
	return s.template.get(struct{}{}, func() (gitDirTemplate, error) { return s.makeTemplate(ctx, commit) })
}

func (s *Source) makeTemplate(ctx context.Context, commit git.Hash) (gitDirTemplate, error) {
	repo := s.Checkout.Repo
	// Builds ask `git describe`, and reviewers compare with main.
	refs, err := repo.Refs(ctx, "refs/heads", "refs/tags", "refs/remotes")
	if err != nil {
		return nil, err
	}
	var packed strings.Builder
	for _, ref := range refs {
		if !strings.HasPrefix(ref.Name, git.BranchPrefix+"lanes/") && ref.Name != workBranch {
			fmt.Fprintf(&packed, "%s %s\n", ref.Hash, ref.Name)
		}
	}
	// These decide whether a file looks changed, and where a partial clone gets what it lacks.
	settings, err := repo.Settings(ctx, `^(core\.(autocrlf|eol|ignorecase|precomposeunicode|excludesfile|attributesfile)|filter\..*|remote\..*\.(url|fetch|promisor|partialclonefilter))$`)
	if err != nil {
		return nil, err
	}
	for _, setting := range settings {
		if remote, isURL := strings.CutSuffix(setting.Key, ".url"); isURL && strings.HasPrefix(remote, "remote.") {
			settings = append(settings, git.Setting{Key: remote + ".pushurl", Value: "/dev/null/lanes-do-not-push"})
		}
	}
	settings = append(settings,
		git.Setting{Key: "user.name", Value: s.Identity.Name}, git.Setting{Key: "user.email", Value: s.Identity.Email},
		git.Setting{Key: "commit.gpgsign", Value: "false"}, // the keys are out of reach, and these commits are not kept
		git.Setting{Key: "core.fsmonitor", Value: "false"}, git.Setting{Key: "gc.auto", Value: "0"},
	)
	if len(commit) == 2*sha256.Size {
		settings = append(settings, git.Setting{Key: "core.repositoryformatversion", Value: "1"}, git.Setting{Key: "extensions.objectformat", Value: "sha256"})
	}
	template := gitDirTemplate{
		"HEAD":                    "ref: " + workBranch + "\n",
		"config":                  formatConfig(settings),
		"objects/info/alternates": filepath.Join(repo.Dir, "objects") + "\n",
	}
	if packed.Len() > 0 {
		template["packed-refs"] = packed.String()
	}
	for _, name := range []string{"shallow", "info/exclude", "info/attributes"} {
		if content, err := os.ReadFile(filepath.Join(repo.Dir, name)); err == nil {
			template[name] = string(content)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return template, nil
}

func formatConfig(settings []git.Setting) string {
	var config strings.Builder
	for _, setting := range settings {
		dot := strings.LastIndexByte(setting.Key, '.')
		section, subsection, nested := strings.Cut(setting.Key[:dot], ".")
		if nested {
			section += " " + git.Quote(subsection)
		}
		fmt.Fprintf(&config, "[%s]\n\t%s = %s\n", section, setting.Key[dot+1:], git.Quote(setting.Value))
	}
	return config.String()
}
