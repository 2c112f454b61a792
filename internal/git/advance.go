package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"lanes/internal/text"
)

// advanceFile, in a git directory, is locked during an Advance and says so in
// words. If it has words and no lock, an Advance was cut short.
const advanceFile = "lanes-landing"

// ErrMoved says that a ref no longer holds what the caller saw.
var ErrMoved = errors.New("the ref has moved")

// Advance moves one of the user's refs from old to to. It calls meanwhile with
// the ref locked, and leaves the ref as it is if that fails.
func (r Repo) Advance(ctx context.Context, name string, old, to Hash, reason string, meanwhile func() error) error {
	marker := flock.New(filepath.Join(r.Dir, advanceFile))
	if _, err := marker.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer marker.Close()
	cutShort, err := os.ReadFile(marker.Path())
	if err == nil {
		err = os.WriteFile(marker.Path(), []byte(reason+"\n"), 0o600)
	}
	if err != nil {
		return err
	}
	err = r.advance(ctx, name, old, to, reason, meanwhile)
	// Git has waited for these in vain. Only after a crash of its own does Lanes take them to be left over.
	if _, failed := errors.AsType[*Error](err); failed && len(cutShort) > 0 && ctx.Err() == nil {
		if err = errors.Join(os.RemoveAll(r.lockOf(name)), os.RemoveAll(r.lockOf("HEAD"))); err == nil {
			err = r.advance(ctx, name, old, to, reason, meanwhile)
		}
	}
	if failure, failed := errors.AsType[*Error](err); ctx.Err() != nil || failed && failure.wasKilled() {
		return err
	}
	return errors.Join(err, os.Truncate(marker.Path(), 0))
}

func (r Repo) advance(ctx context.Context, name string, old, to Hash, reason string, meanwhile func() error) error {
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
