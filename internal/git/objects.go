package git

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Mode is the kind of an entry in a tree.
type Mode string

// The modes that Lanes treats apart.
const (
	Absent     Mode = "000000"
	Executable Mode = "100755"
	Gitlink    Mode = "160000"
)

// Entry is what a tree holds at a path.
type Entry struct {
	Mode Mode
	Hash Hash
}

// File is an entry with its path.
type File struct {
	Path string
	Entry
}

// Change is one path that differs between two trees. A rename is two changes.
type Change struct {
	Path     string
	Old, New Entry
}

// Paths gives the path of each change.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}

// Identity is who a commit is by.
type Identity struct {
	Name  string `json:"name"`
	Email string `json:"email"`
}

// Stamp is all of a commit but its content. Equal stamps on equal content give
// equal commits, which is what makes a repeated step find its earlier work.
type Stamp struct {
	By      Identity
	At      time.Time
	Message string
}

// Commit writes a commit of tree, which may also be given as a commit that has it.
func (r Repo) Commit(ctx context.Context, tree Hash, stamp Stamp, parents ...Hash) (Hash, error) {
	args := []string{"commit-tree", "--no-gpg-sign", string(tree) + "^{tree}"}
	for _, parent := range parents {
		args = append(args, "-p", string(parent))
	}
	c := r.call().reading(stamp.Message)
	for _, who := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		c = c.with(who+"NAME="+stamp.By.Name, who+"EMAIL="+stamp.By.Email, fmt.Sprintf("%sDATE=@%d +0000", who, stamp.At.Unix()))
	}
	return c.hash(ctx, args...)
}

// Changes lists how two commits or trees differ.
func (r Repo) Changes(ctx context.Context, from, to Hash) ([]Change, error) {
	return r.call().changes(ctx, "diff-tree", "-r", string(from), string(to))
}

func (c call) changes(ctx context.Context, command string, args ...string) ([]Change, error) {
	fields, err := c.fields(ctx, append([]string{command, "-z", "--raw", "--no-renames", "--ignore-submodules=none"}, append(args, "--")...)...)
	var changes []Change
	for ; len(fields) >= 2; fields = fields[2:] {
		changes = append(changes, parseChange(fields[0], fields[1]))
	}
	return changes, err
}

// parseChange takes ":oldmode newmode oldhash newhash status".
func parseChange(line, path string) Change {
	raw := strings.Fields(line[1:])
	return Change{Path: path, Old: Entry{Mode(raw[0]), Hash(raw[2])}, New: Entry{Mode(raw[1]), Hash(raw[3])}}
}

// Files lists all that a commit holds.
func (r Repo) Files(ctx context.Context, commit Hash) ([]File, error) {
	fields, err := r.call().fields(ctx, "ls-tree", "-r", "-z", "--full-tree", string(commit))
	files := make([]File, len(fields))
	for i, field := range fields {
		info, path, _ := strings.Cut(field, "\t") // mode type hash
		files[i] = File{Path: path, Entry: Entry{Mode(info[:len(Absent)]), Hash(info[strings.LastIndexByte(info, ' ')+1:])}}
	}
	return files, err
}

// Apply gives the tree of onto with the new side of each change put in, whole file by whole file.
func (r Repo) Apply(ctx context.Context, onto Hash, changes []Change) (Hash, error) {
	dir, err := os.MkdirTemp("", "lanes-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	c := Worktree{Repo: r, Dir: dir, Index: filepath.Join(dir, "index")}.call()
	if err := c.do(ctx, "read-tree", string(onto)); err != nil {
		return "", err
	}
	if err := c.setEntries(ctx, changes); err != nil {
		return "", err
	}
	return c.hash(ctx, "write-tree")
}

func (c call) setEntries(ctx context.Context, changes []Change) error {
	lines := make([]string, len(changes))
	for i, change := range changes {
		lines[i] = fmt.Sprintf("%s %s\t%s", change.New.Mode, change.New.Hash, change.Path)
	}
	return c.reading(joinFields(lines)).do(ctx, "update-index", "-z", "--index-info")
}

// Merge merges two commits in the object store. It gives the tree, or else the paths that conflict.
func (r Repo) Merge(ctx context.Context, ours, theirs Hash) (tree Hash, conflicts []string, err error) {
	fields, err := r.call().fields(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", string(ours), string(theirs))
	switch {
	case saidNo(err) && len(fields) > 1:
		return "", fields[1:], nil
	case err != nil:
		return "", nil, err
	}
	return Hash(fields[0]), nil, nil
}

// Pick is Merge for only what differs between from and to, however the three are related.
func (r Repo) Pick(ctx context.Context, onto, from, to Hash) (tree Hash, conflicts []string, err error) {
	// Git 2.39 cannot be told the merge base, so give both sides a commit that has from as its parent.
	sides := []Hash{onto, to}
	for i, side := range sides {
		if sides[i], err = r.Commit(ctx, side, Stamp{By: DefaultIdentity, At: time.Unix(0, 0), Message: "side"}, from); err != nil {
			return "", nil, err
		}
	}
	return r.Merge(ctx, sides[0], sides[1])
}

// Contains reports whether commit is tip or one of its ancestors.
func (r Repo) Contains(ctx context.Context, tip, commit Hash) (bool, error) {
	err := r.call().do(ctx, "merge-base", "--is-ancestor", string(commit), string(tip))
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

// CheckComplete fails if an object that tip adds to base is missing.
func (r Repo) CheckComplete(ctx context.Context, base, tip Hash) error {
	return r.call().do(ctx, "rev-list", "--objects", "--quiet", string(tip), "^"+string(base), "--")
}

// Patch writes the difference between two commits, in a form that git apply takes.
func (r Repo) Patch(ctx context.Context, w io.Writer, from, to Hash, binary bool) error {
	args := []string{"diff-tree", "--patch", "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv"}
	if binary {
		args = append(args, "--binary")
	}
	c := r.call()
	c.stdout, c.config = w, []string{"core.quotePath=false"}
	return c.do(ctx, append(args, string(from), string(to), "--")...)
}

// Import copies from a store that the repository does not trust all that the tips
// add to base. Every object is hashed again on the way in.
func (r Repo) Import(ctx context.Context, objects string, base Hash, tips []Hash) error {
	pack, err := os.CreateTemp("", "lanes-pack-")
	if err != nil {
		return err
	}
	defer os.Remove(pack.Name())
	defer pack.Close()
	export := r.call().with("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + Quote(objects))
	export.stdout = pack
	var revisions strings.Builder
	for _, tip := range append([]Hash{"^" + base}, tips...) {
		revisions.WriteString(string(tip) + "\n")
	}
	if err := export.reading(revisions.String()).do(ctx, "pack-objects", "--revs", "--stdout", "-q"); err != nil {
		return err
	}
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	}
	unpack := r.call()
	unpack.stdin = pack
	return unpack.do(ctx, "unpack-objects", "-q")
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Quote writes s the way that git reads it in a configuration or alternates file.
func Quote(s string) string { return `"` + quoteEscaper.Replace(s) + `"` }

// TreeOf gives the tree of a commit.
func (r Repo) TreeOf(ctx context.Context, commit Hash) (Hash, error) {
	return r.call().hash(ctx, "rev-parse", "--verify", string(commit)+"^{tree}")
}
