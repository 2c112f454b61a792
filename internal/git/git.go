// Package git is the only place that runs the git program. It parses machine
// formats only, and keeps names from users and agents out of git's options.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"lanes/internal/text"
)

// Hash is the full name of a git object.
type Hash string

// Short is the hash as people read it.
func (h Hash) Short() string { return string(h[:min(len(h), 10)]) }

// Repo is a repository's object store and refs, apart from any checkout.
type Repo struct {
	// Dir is the git directory that all worktrees of the repository share.
	Dir string
	// Env is the environment that git runs in.
	Env []string
}

// Error is a git command that failed.
type Error struct {
	Command  string
	ExitCode int
	Stderr   string
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("git %s failed with exit code %d", e.Command, e.ExitCode)
	}
	return fmt.Sprintf("git %s: %s", e.Command, e.Stderr)
}

// wasKilled reports whether git was ended by a signal, and so may have left its work half done.
func (e *Error) wasKilled() bool { return e.ExitCode < 0 }

// saidNo reports whether err is exit code 1, which many git commands give as an answer and not as a failure.
func saidNo(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.ExitCode == 1
}

// overrides hold for every command, whatever the user has configured: no hook
// or monitor runs, and what is written is on disk before it is reported.
var overrides = []string{
	"core.hooksPath=/dev/null", "core.fsmonitor=false", "submodule.recurse=false", "gc.auto=0",
	"core.fsync=committed,reference", "core.fsyncMethod=fsync", "core.safecrlf=false", "core.warnAmbiguousRefs=false",
	"i18n.commitEncoding=UTF-8", "merge.directoryRenames=false",
}

// repositoryVariables point git at a repository or change how it reads one.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_PREFIX", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE",
	"GIT_IMPLICIT_WORK_TREE", "GIT_CONFIG", "GIT_QUARANTINE_PATH", "GIT_REPLACE_REF_BASE", "GIT_ATTR_SOURCE",
}

// Unbound gives env without the variables that point git at a repository.
func Unbound(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(repositoryVariables, name)
	})
}

// call is the setting in which a git command runs.
type call struct {
	dir    string
	env    []string
	config []string
	stdin  io.Reader
	// skips are the words of a warning by which git says that it passed over a file. They count as a failure.
	skips  string
	stdout io.Writer // if set, the output goes here and is not returned
}

func (r Repo) call() call {
	return call{dir: r.Dir, env: r.Env}.with("GIT_DIR=" + r.Dir)
}

func (c call) with(env ...string) call {
	c.env = slices.Concat(c.env, env)
	return c
}

func (c call) reading(input string) call {
	c.stdin = strings.NewReader(input)
	return c
}

func (c call) command(ctx context.Context, args ...string) *exec.Cmd {
	var options []string
	for _, setting := range slices.Concat(overrides, c.config) {
		options = append(options, "-c", setting)
	}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	cmd.Dir, cmd.Stdin, cmd.Stdout = c.dir, c.stdin, c.stdout
	cmd.Env = c.with("LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0").env
	cmd.SysProcAttr = endWithParent()
	// On TERM git removes its lock files; on KILL it cannot.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// run gives git's output, also when git fails.
func (c call) run(ctx context.Context, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	if c.stdout == nil {
		c.stdout = &stdout
	}
	cmd := c.command(ctx, args...)
	cmd.Stderr = &stderr
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = &Error{Command: args[0], ExitCode: exit.ExitCode(), Stderr: text.Line(stderr.String(), 1000)}
	} else if err != nil {
		err = fmt.Errorf("run git %s: %w", args[0], err)
	} else if c.skips != "" && strings.Contains(stderr.String(), c.skips) {
		err = &Error{Command: args[0], Stderr: text.Line(stderr.String(), 1000)}
	}
	return stdout.String(), err
}

func (c call) do(ctx context.Context, args ...string) error {
	_, err := c.run(ctx, args...)
	return err
}

func (c call) hash(ctx context.Context, args ...string) (Hash, error) {
	out, err := c.run(ctx, args...)
	return Hash(strings.TrimSpace(out)), err
}

// fields runs a command whose output is separated by NUL.
func (c call) fields(ctx context.Context, args ...string) ([]string, error) {
	out, err := c.run(ctx, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

func joinFields(fields []string) string {
	if len(fields) == 0 {
		return ""
	}
	return strings.Join(fields, "\x00") + "\x00"
}
