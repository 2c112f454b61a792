package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"lanes/internal/text"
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
	if exitedWith(err, 1) {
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

// ErrMoved says that a ref no longer holds what the caller saw.
var ErrMoved = errors.New("the ref has moved")

// Advance moves one of the user's refs from old to to. It calls meanwhile with
// the ref locked, and leaves the ref as it is if that fails.
func (r Repo) Advance(ctx context.Context, name string, old, to Hash, reason string, meanwhile func() error) error {
	// A lock that holds this very commit is that of an Advance that was cut short.
	if held, err := os.ReadFile(r.lockOf(name)); err == nil && Hash(bytes.TrimSpace(held)) == to {
		if err := os.Remove(r.lockOf(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	c := r.call()
	c.config = waitForLock
	cmd := c.command(ctx, "update-ref", "-m", reason, "-z", "--stdin")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	script, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	// A write fails only if git has gone, and then Wait says why.
	_, _ = fmt.Fprintf(script, "start\x00update %s\x00%s\x00%s\x00prepare\x00", name, to, old)
	var refusal error
	for lines := bufio.NewScanner(replies); lines.Scan(); {
		if lines.Text() == "prepare: ok" {
			if refusal = meanwhile(); refusal == nil {
				_, _ = fmt.Fprint(script, "commit\x00")
			}
			_ = script.Close() // without a commit, this aborts
		}
	}
	if cmd.Wait() == nil || refusal != nil {
		return refusal
	}
	if now, err := r.Resolve(ctx, name); err == nil && now != old {
		return ErrMoved
	}
	return &Error{Command: "update-ref", ExitCode: cmd.ProcessState.ExitCode(), Stderr: text.Line(stderr.String(), 1000)}
}
