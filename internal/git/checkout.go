package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// DefaultIdentity signs commits where the user has told git no name.
var DefaultIdentity = Identity{Name: "Lanes", Email: "lanes@localhost"}

// ErrNoRepository says that a folder is in no git repository.
var ErrNoRepository = errors.New("not a git repository")

// Checkout is one of the user's own working trees. Only FastForward changes it.
type Checkout struct {
	Repo Repo
	// Root is the top of the working tree.
	Root string
	// GitDir holds its HEAD and index. It differs from Repo.Dir in a linked worktree.
	GitDir string
}

// Discover finds the checkout that dir lies in.
func Discover(ctx context.Context, dir string, env []string) (Checkout, error) {
	out, err := call{dir: dir, env: env}.run(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
	if errors.Is(err, exec.ErrNotFound) {
		return Checkout{}, errors.New("git is not on PATH; install git 2.39 or later")
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		switch {
		case strings.Contains(failure.Stderr, "not a git repository"):
			return Checkout{}, fmt.Errorf("%s is %w; go to your project, or run `git init` and commit", dir, ErrNoRepository)
		case strings.Contains(failure.Stderr, "must be run in a work tree"):
			return Checkout{}, fmt.Errorf("%s is a bare repository or a git directory; go to a checkout of it", dir)
		}
	}
	if err != nil {
		return Checkout{}, err
	}
	lines := strings.Split(strings.TrimSuffix(out, "\n"), "\n")
	if len(lines) != 3 {
		return Checkout{}, fmt.Errorf("cannot locate the repository of %q: its path has a line break in it, or git is older than 2.39", dir)
	}
	return Checkout{Repo: Repo{Dir: lines[2], Env: Unbound(env)}, Root: lines[0], GitDir: lines[1]}, nil
}

func (c Checkout) call() call {
	return call{dir: c.Root, env: c.Repo.Env}.with("GIT_DIR="+c.GitDir, "GIT_WORK_TREE="+c.Root)
}

// CheckVersion fails if git is too old for Lanes.
func (c Checkout) CheckVersion(ctx context.Context) error {
	out, err := c.call().run(ctx, "version")
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(out, "git version %d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 39 {
		return fmt.Errorf("found %s; install git 2.39 or later", strings.TrimSpace(out))
	}
	return nil
}

// Head gives the commit that is checked out and its branch, which is empty on a detached HEAD.
func (c Checkout) Head(ctx context.Context) (commit Hash, branch string, err error) {
	out, err := c.call().run(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
	if err != nil {
		if saidNo(c.call().do(ctx, "rev-parse", "--quiet", "--verify", "HEAD")) {
			err = errors.New("this repository has no commits yet, and lanes start from one; make a first commit")
		}
		return "", "", err
	}
	lines := strings.Split(out, "\n")
	if branch, onBranch := strings.CutPrefix(lines[1], BranchPrefix); onBranch {
		return Hash(lines[0]), branch, nil
	}
	return Hash(lines[0]), "", nil
}

// Identity gives the author that the user has configured, or else DefaultIdentity.
func (c Checkout) Identity(ctx context.Context) Identity {
	configured := c.call()
	configured.config = []string{"user.useConfigOnly=true"}
	out, err := configured.run(ctx, "var", "GIT_AUTHOR_IDENT")
	if err != nil {
		return DefaultIdentity
	}
	name, rest, _ := strings.Cut(out, " <")
	email, _, _ := strings.Cut(rest, ">")
	return Identity{Name: name, Email: email}
}

// Uncommitted lists the paths that are staged, changed or new, without touching the index.
func (c Checkout) Uncommitted(ctx context.Context) ([]string, error) {
	entries, err := c.call().fields(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
	for i, entry := range entries {
		entries[i] = entry[len("XY "):]
	}
	return entries, err
}

// Capture gives the tree of head with paths as they are in the working tree now.
func (c Checkout) Capture(ctx context.Context, head Hash, paths []string) (Hash, error) {
	dir, err := os.MkdirTemp("", "lanes-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	scratch := c.withIndex(filepath.Join(dir, "index"))
	if err := scratch.do(ctx, "read-tree", string(head)); err != nil {
		return "", err
	}
	// An untracked repository is no part of this one.
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return strings.HasSuffix(path, "/") })
	if err := scratch.stage(ctx, paths); err != nil {
		return "", err
	}
	return scratch.hash(ctx, "write-tree")
}

func (c Checkout) withIndex(index string) call {
	scratch := c.call().with("GIT_INDEX_FILE=" + index)
	scratch.config = []string{"core.splitIndex=false"}
	return scratch
}

// Untracked lists the files that git does not track, ignored ones included. It
// leaves out each folder that holds no tracked file unless enter accepts it.
func (c Checkout) Untracked(ctx context.Context, enter func(folder string) bool) ([]string, error) {
	entries, err := c.call().fields(ctx, "ls-files", "-z", "--others", "--directory")
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		folder, isFolder := strings.CutSuffix(entry, "/")
		if !isFolder {
			files = append(files, entry)
			continue
		}
		err := filepath.WalkDir(filepath.Join(c.Root, folder), func(file string, d fs.DirEntry, err error) error {
			path := strings.TrimPrefix(file, c.Root+"/")
			switch {
			case err != nil:
				return err
			case !d.IsDir():
				files = append(files, path)
			case d.Name() == ".git" || !enter(path):
				return fs.SkipDir
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Location is a working tree of a repository and the branch that it has checked out, if any.
type Location struct {
	Root   string
	Branch string
}

// Checkouts lists the user's working trees.
func (r Repo) Checkouts(ctx context.Context) ([]Location, error) {
	fields, err := r.call().fields(ctx, "worktree", "list", "--porcelain", "-z")
	var locations []Location
	for _, field := range fields {
		if root, ok := strings.CutPrefix(field, "worktree "); ok {
			locations = append(locations, Location{Root: root})
		} else if branch, ok := strings.CutPrefix(field, "branch "+BranchPrefix); ok {
			locations[len(locations)-1].Branch = branch
		}
	}
	return locations, err
}

// CheckoutOf gives the working tree that has a branch checked out, or nil. It
// looks at known first: git cannot list the main tree of a separate git directory.
func (r Repo) CheckoutOf(ctx context.Context, branch string, known Checkout) (*Checkout, error) {
	if _, current, err := known.Head(ctx); err == nil && current == branch {
		return &known, nil
	}
	locations, err := r.Checkouts(ctx)
	if err != nil {
		return nil, err
	}
	for _, at := range locations {
		if _, err := os.Stat(at.Root); err != nil {
			continue // deleted, and not yet pruned
		}
		checkout, err := Discover(ctx, at.Root, r.Env)
		if at.Branch == branch {
			return &checkout, err
		}
		// A rebase detaches HEAD, and moves the branch back when it ends.
		for _, state := range []string{"rebase-merge", "rebase-apply"} {
			name, _ := os.ReadFile(filepath.Join(checkout.GitDir, state, "head-name"))
			if err == nil && strings.TrimSpace(string(name)) == BranchPrefix+branch {
				return nil, &BlockedError{fmt.Sprintf("%s is being rebased in %s; finish or abort that", branch, at.Root)}
			}
		}
	}
	return nil, nil
}

// Setting is one line of git's configuration.
type Setting struct{ Key, Value string }

// Settings gives the configuration whose keys match a regular expression.
func (r Repo) Settings(ctx context.Context, keys string) ([]Setting, error) {
	entries, err := r.call().fields(ctx, "config", "-z", "--get-regexp", keys)
	if saidNo(err) {
		return nil, nil
	}
	settings := make([]Setting, len(entries))
	for i, entry := range entries {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		settings[i] = Setting{Key: key, Value: value}
	}
	return settings, err
}

// DefaultAttributes gives the rules that git reads from the user's and the system's files, though no setting names them.
func (r Repo) DefaultAttributes() []byte {
	env := map[string]string{}
	for _, entry := range r.Env {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	var rules []byte
	for _, file := range []string{filepath.Join(cmp.Or(env["XDG_CONFIG_HOME"], env["HOME"]+"/.config"), "git", "attributes"), "/etc/gitattributes"} {
		content, _ := os.ReadFile(file) // git too passes over one that it cannot read
		rules = append(append(rules, content...), '\n')
	}
	return rules
}

// Ignores reports whether a path from the root is ignored, and not tracked.
func (c Checkout) Ignores(ctx context.Context, path string) bool {
	return c.call().with("GIT_LITERAL_PATHSPECS=0").do(ctx, "check-ignore", "--quiet", "--", "./"+path) == nil
}
