package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// BranchPrefix makes a ref of a branch's name.
const BranchPrefix = "refs/heads/"

// waitForLock is how long git waits for a ref that another process holds.
// A lock that is held for longer is taken to be left over from a crash.
var waitForLock = []string{"core.filesRefLockTimeout=1500", "core.packedRefsTimeout=3000"}

// Ref is a ref and what it points at.
type Ref struct {
	Name string
	Hash Hash
}

// Refs lists the refs that have one of the names or lie under one of them.
func (r Repo) Refs(ctx context.Context, prefixes ...string) ([]Ref, error) {
	out, err := r.call().run(ctx, append([]string{"for-each-ref", "--format=%(objectname) %(refname)", "--"}, prefixes...)...)
	var refs []Ref
	for line := range strings.Lines(out) {
		hash, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs = append(refs, Ref{Name: name, Hash: Hash(hash)})
	}
	return refs, err
}

// Resolve gives the commit that a ref or a hash names, or "" if there is none.
func (r Repo) Resolve(ctx context.Context, name string) (Hash, error) {
	hash, err := r.call().hash(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	if saidNo(err) {
		return "", nil
	}
	return hash, err
}

// SetRef points one of Lanes' own refs at a commit, whatever it held.
func (r Repo) SetRef(ctx context.Context, name string, to Hash) error {
	return r.updateOwnRef(ctx, name, string(to))
}

// SwapRef is SetRef for a ref that has to hold old. An empty old means that it must not exist.
func (r Repo) SwapRef(ctx context.Context, name string, old, to Hash) error {
	return r.updateOwnRef(ctx, name, string(to), string(old))
}

func (r Repo) updateOwnRef(ctx context.Context, name string, values ...string) error {
	c := r.call()
	c.config = waitForLock
	args := append([]string{"update-ref", "--no-deref", "-m", "lanes", "--", name}, values...)
	err := c.do(ctx, args...)
	if err != nil && os.Remove(r.lockOf(name)) == nil {
		return c.do(ctx, args...)
	}
	return err
}

func (r Repo) lockOf(ref string) string { return filepath.Join(r.Dir, ref+".lock") }

// DeleteRefs removes refs, all or none.
func (r Repo) DeleteRefs(ctx context.Context, names ...string) error {
	var script strings.Builder
	for _, name := range names {
		fmt.Fprintf(&script, "delete %s\x00\x00", name)
	}
	c := r.call().reading(script.String())
	c.config = waitForLock
	return c.do(ctx, "update-ref", "--no-deref", "-z", "--stdin")
}

// Names gives the names of refs.
func Names(refs []Ref) []string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = ref.Name
	}
	return names
}

// ForkPoint gives the last commit of tip's history that the main branch has too, or "" if none is known.
func (r Repo) ForkPoint(ctx context.Context, tip Hash) (Hash, error) {
	refs, err := r.Refs(ctx, BranchPrefix+"main", BranchPrefix+"master", "refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master")
	if len(refs) == 0 {
		return "", err
	}
	fork, err := r.call().hash(ctx, append([]string{"merge-base", string(tip)}, Names(refs)...)...)
	if saidNo(err) {
		return "", nil
	}
	return fork, err
}
