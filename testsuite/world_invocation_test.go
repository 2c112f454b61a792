package testsuite

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"lanes/internal/record"
)

// buffer can be read while a command writes to it.
type buffer struct {
	mu      sync.Mutex
	content bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.content.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.content.String()
}

// invocation is one run of the program.
type invocation struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr buffer
	done           chan struct{}
}

func (w *world) start(args ...string) *invocation {
	w.t.Helper()
	i := &invocation{t: w.t, cmd: w.command(w.program, args...), done: make(chan struct{})}
	i.cmd.Stdout, i.cmd.Stderr = &i.stdout, &i.stderr
	return i.begin()
}

func (i *invocation) begin() *invocation {
	i.t.Helper()
	err := i.cmd.Start()
	check(i.t, err)
	go func() {
		defer close(i.done)
		_ = i.cmd.Wait() // the exit code is looked at
	}()
	return i
}

func (i *invocation) wait() *invocation {
	i.t.Helper()
	return i.waitFor(patience)
}

func (i *invocation) waitFor(patience time.Duration) *invocation {
	i.t.Helper()
	select {
	case <-i.done:
	case <-time.After(patience):
		i.kill()
		i.t.Fatalf("lanes %q hangs:\n%s", i.cmd.Args[1:], i.all())
	}
	return i
}

func (i *invocation) kill() {
	if err := i.cmd.Process.Kill(); !errors.Is(err, os.ErrProcessDone) {
		check(i.t, err)
	}
	<-i.done
}

func (i *invocation) code() int   { return i.cmd.ProcessState.ExitCode() }
func (i *invocation) all() string { return i.stdout.String() + i.stderr.String() }

// exits waits for the command and wants an exit code.
func (i *invocation) exits(code int) *invocation {
	i.t.Helper()
	if i.wait().code() != code {
		i.t.Fatalf("lanes %q exited %d, want %d:\n%s", i.cmd.Args[1:], i.code(), code, i.all())
	}
	return i
}

func (i *invocation) says(parts ...string) *invocation {
	i.t.Helper()
	contains(i.t, i.all(), parts...)
	return i
}

func (i *invocation) decode(value any) {
	i.t.Helper()
	if err := json.Unmarshal([]byte(i.stdout.String()), value); err != nil {
		i.t.Fatalf("stdout of lanes %q is not one JSON document: %v\n%s", i.cmd.Args[1:], err, i.all())
	}
}

func (i *invocation) record() *record.Run {
	i.t.Helper()
	run := new(record.Run)
	i.decode(run)
	return run
}

func (w *world) lanes(args ...string) *invocation {
	w.t.Helper()
	return w.start(args...).wait()
}

// record runs a command with --json, wants an exit code and gives the record that it printed.
func (w *world) record(code int, args ...string) *record.Run {
	w.t.Helper()
	return w.lanes(append(args, "--json")...).exits(code).record()
}

// run approves and runs a plan as the run "r".
func (w *world) run(code int, plan string, flags ...string) *record.Run {
	w.t.Helper()
	return w.record(code, append([]string{"run", w.plan(plan), "--yes", "--id", "r"}, flags...)...)
}
