package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Init makes an empty repository with a working tree at root, or opens the one that is there.
func Init(ctx context.Context, root string, env []string) (Checkout, error) {
	if err := (call{env: Unbound(env)}).do(ctx, "init", "--quiet", "--template=", "--", root); err != nil {
		return Checkout{}, err
	}
	return Discover(ctx, root, Unbound(env))
}

// RemoteURL gives the address of a named remote, or "" if there is none. A path is made absolute.
func (c Checkout) RemoteURL(ctx context.Context, name string) string {
	out, err := c.call().run(ctx, "remote", "get-url", "--", name)
	if url := strings.TrimSpace(out); err == nil && url != "" {
		return AbsoluteURL(c.Root, url)
	}
	return ""
}

// AbsoluteURL joins a remote's address to dir if it is a relative path.
func AbsoluteURL(dir, url string) string {
	if first, _, _ := strings.Cut(url, "/"); filepath.IsAbs(url) || strings.Contains(first, ":") {
		return url
	}
	return filepath.Join(dir, url)
}

// Fetch brings refs from a remote, and deletes those under the refspecs' targets that it no longer has.
func (r Repo) Fetch(ctx context.Context, url string, refspecs ...string) error {
	c := r.call()
	c.config = waitForLock
	return c.do(ctx, append([]string{"fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance", "--", url}, refspecs...)...)
}

// RemoteRefs lists the refs of a remote that match a pattern.
func (r Repo) RemoteRefs(ctx context.Context, url, pattern string) ([]Ref, error) {
	out, err := r.call().run(ctx, "ls-remote", "--refs", "--", url, pattern)
	var refs []Ref
	for line := range strings.Lines(out) {
		hash, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		refs = append(refs, Ref{Name: name, Hash: Hash(hash)})
	}
	return refs, err
}

// Move changes a ref that has to hold Old. An empty hash stands for no ref.
type Move struct {
	Name     string
	Old, New Hash
}

// Push makes all the moves on a remote, or none.
func (r Repo) Push(ctx context.Context, url string, moves []Move) error {
	args, refspecs := []string{"push", "--quiet", "--atomic", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"}, []string{"--", url}
	for _, move := range moves {
		args, refspecs = append(args, fmt.Sprintf("--force-with-lease=%s:%s", move.Name, move.Old)), append(refspecs, fmt.Sprintf("%s:%s", move.New, move.Name))
	}
	return r.call().do(ctx, append(args, refspecs...)...)
}

// MoveRefs makes all the moves here, or none.
func (r Repo) MoveRefs(ctx context.Context, moves []Move) error {
	if len(moves) == 0 {
		return nil
	}
	var script strings.Builder
	for _, move := range moves {
		switch {
		case move.New == "":
			fmt.Fprintf(&script, "delete %s\x00%s\x00", move.Name, move.Old)
		case move.Old == "":
			fmt.Fprintf(&script, "create %s\x00%s\x00", move.Name, move.New)
		default:
			fmt.Fprintf(&script, "update %s\x00%s\x00%s\x00", move.Name, move.New, move.Old)
		}
	}
	c := r.call().reading(script.String())
	c.config = waitForLock
	return c.do(ctx, "update-ref", "--no-deref", "-z", "--stdin")
}

// CommitFiles points ref at a commit that has these files on top of those of parent, if there is one.
func (r Repo) CommitFiles(ctx context.Context, ref string, parent Hash, message string, files map[string][]byte) (Hash, error) {
	var stream strings.Builder
	fmt.Fprintf(&stream, "reset %s\ncommit %[1]s\nmark :1\ncommitter Lanes <lanes@localhost> %d +0000\ndata %d\n%s\n", ref, time.Now().Unix(), len(message), message)
	if parent != "" {
		fmt.Fprintf(&stream, "from %s\n", parent)
	}
	for path, content := range files {
		fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", Quote(path), len(content), content)
	}
	return r.call().reading(stream.String()+"\nget-mark :1\n").hash(ctx, "fast-import", "--quiet", "--force")
}

// EachBlob calls take with the content of each file in turn.
func (r Repo) EachBlob(ctx context.Context, files []File, take func(File, []byte) error) error {
	if len(files) == 0 {
		return nil
	}
	var names strings.Builder
	for _, file := range files {
		fmt.Fprintln(&names, file.Hash)
	}
	out, in := io.Pipe()
	defer out.Close()
	c := r.call().reading(names.String())
	c.stdout = in
	go func() { in.CloseWithError(c.do(ctx, "cat-file", "--batch=%(objectsize)")) }()
	blobs := bufio.NewReader(out)
	for _, file := range files {
		header, err := blobs.ReadString('\n')
		if err != nil {
			return err
		}
		size, err := strconv.Atoi(strings.TrimSpace(header))
		if err != nil {
			return fmt.Errorf("git has no content for %s", file.Path)
		}
		content := make([]byte, size+1) // with the line break after it
		if _, err := io.ReadFull(blobs, content); err != nil {
			return err
		}
		if err := take(file, content[:size]); err != nil {
			return err
		}
	}
	return nil
}
