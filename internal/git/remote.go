package git

import (
	"context"
	"errors"
	"fmt"
	neturl "net/url"
	"path/filepath"
	"regexp"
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

var userInfo = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*://)([^/]*)@`)

// WithoutLogin gives a remote's address without the name and password in it.
func WithoutLogin(url string) string { return userInfo.ReplaceAllString(url, "$1") }

// HideLogin takes out of a text the password in a remote's address, or the token that stands there for a name.
func HideLogin(text, url string) string {
	match := userInfo.FindStringSubmatch(url)
	if match == nil {
		return text
	}
	secret, password, hasPassword := strings.Cut(match[2], ":")
	if !hasPassword && !strings.HasPrefix(url, "http") {
		return text
	}
	text = strings.ReplaceAll(text, match[2]+"@", "")
	const shortest = 8 // anything shorter would be found in ordinary words
	if password != "" && password != "x-oauth-basic" {
		secret = password
	}
	decoded, _ := neturl.PathUnescape(secret) // git shows either form
	for _, form := range []string{secret, decoded} {
		if len(form) >= shortest {
			text = strings.ReplaceAll(text, form, "***")
		}
	}
	return text
}

// remotely runs a command that talks to a remote. Its failure goes into logs and history.
func (r Repo) remotely(ctx context.Context, url string, args ...string) (string, error) {
	c := r.call()
	// By itself git waits for ever for a server that has gone silent.
	c.config = append([]string{"http.lowSpeedLimit=1", "http.lowSpeedTime=60"}, waitForLock...)
	out, err := c.run(ctx, args...)
	if failure, ok := errors.AsType[*Error](err); ok {
		failure.Stderr = HideLogin(failure.Stderr, url)
	}
	return out, err
}

// Fetch brings refs from a remote, and deletes those under the refspecs' targets that it no longer has.
func (r Repo) Fetch(ctx context.Context, url string, refspecs ...string) error {
	_, err := r.remotely(ctx, url, append([]string{"fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance", "--", url}, refspecs...)...)
	return err
}

// RemoteRefs lists the refs of a remote that match a pattern.
func (r Repo) RemoteRefs(ctx context.Context, url, pattern string) ([]Ref, error) {
	out, err := r.remotely(ctx, url, "ls-remote", "--refs", "--", url, pattern)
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
	_, err := r.remotely(ctx, url, append(args, refspecs...)...)
	return err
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

// Tidy packs the objects of a repository that is Lanes' own, once there are many. Those of the last two weeks stay, whether or not a ref has them.
func (r Repo) Tidy(ctx context.Context) error {
	c := r.call()
	c.config = []string{"gc.auto=6700", "gc.autoDetach=false", "gc.pruneExpire=2.weeks.ago"}
	return c.do(ctx, "gc", "--auto", "--quiet")
}
