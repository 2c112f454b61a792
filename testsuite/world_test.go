package testsuite

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lanes/internal/confine"
	"lanes/internal/record"
	"lanes/internal/workspace"
)

// patience is how long a test waits for an event before it calls that a hang. Nothing is timed by it.
const patience = 2 * time.Minute

// tools are all that a world has on its PATH, so no agent of this machine is ever found.
var tools = strings.Fields("git sh basename sed uname cat chmod cp cut dd env grep head ln ls mkdir mkfifo mv rm sleep sort tail test touch tr wc")

// optionalTools are there if this machine has them.
var optionalTools = strings.Fields("bwrap flock setsid")

// Commands in a world's plans can use these, to tell the test and to wait for it.
const (
	markScript = `#!/bin/sh
name=$1; shift; echo "${*:-$LANES_LANE}" >> "$MARKS/$name"
`
	awaitScript = `#!/bin/sh
until test -e "$MARKS/$1"; do sleep 0.02; done
`
)

type world struct {
	t       testing.TB
	program string
	root    string
	// repo is where commands run.
	repo, home, state, bin, marks string
	env                           []string
	user                          *syscall.Credential
}

// newWorld gives a world whose repository has one commit on main.
func newWorld(t testing.TB) *world {
	t.Helper()
	w := emptyWorld(t)
	w.git("init", "-q", "-b", "main")
	w.commit("README.md", "hello\n")
	return w
}

func emptyWorld(t testing.TB) *world {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	return serialWorld(t)
}

func serialWorld(t testing.TB) *world {
	t.Helper()
	path, err := program()
	check(t, err)
	root := must(filepath.EvalSymlinks(must(os.MkdirTemp("", "lanes-")))) //nolint:usetesting // short, for the sockets that agents make in it
	w := &world{t: t, program: path, root: root}
	for name, dir := range map[string]*string{"repo": &w.repo, "home": &w.home, "bin": &w.bin, "marks": &w.marks} {
		*dir = filepath.Join(root, name)
		check(t, os.Mkdir(*dir, 0o755))
	}
	w.state = filepath.Join(root, "state")
	w.env = []string{"PATH=" + w.bin, "HOME=" + w.home, "MARKS=" + w.marks, "GIT_CONFIG_NOSYSTEM=1", "USER=tester"}
	for _, tool := range slices.Concat(tools, optionalTools) {
		if !w.link(tool) && !slices.Contains(optionalTools, tool) {
			lacks(t, tool)
		}
	}
	check(t, os.WriteFile(filepath.Join(w.bin, "mark"), []byte(markScript), 0o755))
	check(t, os.WriteFile(filepath.Join(w.bin, "await"), []byte(awaitScript), 0o755))
	w.writeAt(filepath.Join(w.home, ".gitconfig"), "[user]\nname = Tester\nemail = tester@example.com\n")
	t.Cleanup(w.close)
	return w
}

func (w *world) close() {
	if w.t.Failed() {
		log, _ := os.ReadFile(filepath.Join(w.state, "engine", "engine.log"))
		w.t.Logf("the end of the engine's log:\n%s", log[max(0, len(log)-3000):])
	}
	w.lanes("engine", "stop")
	w.killAll()
	check(w.t, workspace.RemoveAll(w.root))
}

// link puts a program of this machine on the world's PATH.
func (w *world) link(tool string) bool {
	path, err := exec.LookPath(tool)
	return err == nil && os.Symlink(path, filepath.Join(w.bin, tool)) == nil
}

// need skips the test unless the tools are, or can be put, on the world's PATH.
func (w *world) need(tools ...string) {
	w.t.Helper()
	for _, tool := range tools {
		if _, err := os.Stat(filepath.Join(w.bin, tool)); err != nil && !w.link(tool) {
			lacks(w.t, tool)
		}
	}
}

func (w *world) needConfinement() {
	w.t.Helper()
	if sandbox := confine.Detect(w.t.Context(), w.env); !sandbox.Active() {
		lacks(w.t, "confinement: "+sandbox.Unavailable)
	}
}

func (w *world) unconfine() { check(w.t, os.RemoveAll(filepath.Join(w.bin, "bwrap"))) }

// eachConfinement runs a test in a world with bubblewrap and in one without.
func eachConfinement(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	t.Parallel()
	t.Run("confined", func(t *testing.T) {
		w := newWorld(t)
		w.needConfinement()
		test(t, w)
	})
	t.Run("unconfined", func(t *testing.T) {
		w := newWorld(t)
		w.unconfine()
		test(t, w)
	})
}

// becomeOrdinary has a test that runs as root go on as a user who is not in /etc/passwd.
func (w *world) becomeOrdinary() {
	if os.Geteuid() != 0 {
		return
	}
	const id = 54321
	w.user = &syscall.Credential{Uid: id, Gid: id}
	check(w.t, os.Chmod(filepath.Dir(w.program), 0o755))
	check(w.t, filepath.WalkDir(w.root, func(path string, _ os.DirEntry, err error) error { return errors.Join(err, os.Lchown(path, id, id)) }))
}

func (w *world) setenv(entries ...string) { w.env = append(w.env, entries...) }

func (w *world) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = w.repo, slices.Clone(w.env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: w.user}
	if w.state != "" {
		cmd.Env = append(cmd.Env, "LANES_HOME="+w.state)
	}
	return cmd
}

func (w *world) git(args ...string) string {
	w.t.Helper()
	cmd := w.command("git", args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("git %q: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// files lists the paths in a commit.
func (w *world) files(rev string) []string {
	w.t.Helper()
	return strings.Split(strings.TrimSuffix(w.git("ls-tree", "-r", "-z", "--name-only", rev), "\x00"), "\x00")
}

func (w *world) writeAt(path, content string) {
	w.t.Helper()
	check(w.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(w.t, os.WriteFile(path, []byte(content), 0o644))
}

func (w *world) write(name, content string) { w.writeAt(filepath.Join(w.repo, name), content) }

func (w *world) read(name string) string {
	w.t.Helper()
	content, err := os.ReadFile(filepath.Join(w.repo, name))
	check(w.t, err)
	return string(content)
}

// commit takes pairs of name and content.
func (w *world) commit(pairs ...string) {
	w.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		w.write(pair[0], pair[1])
		w.git("add", "--", pair[0])
	}
	w.git("commit", "-qm", "Add "+pairs[0])
}

// plan writes a plan outside the repository and gives its path.
func (w *world) plan(content string) string {
	file := must(os.CreateTemp(w.root, "plan-*.yml"))
	check(w.t, file.Close())
	w.writeAt(file.Name(), content)
	return file.Name()
}

func (w *world) settings(content string) { w.writeAt(filepath.Join(w.state, "config.yml"), content) }

// marked gives the lines that commands have left under a name with `mark`.
func (w *world) marked(name string) []string {
	content, _ := os.ReadFile(filepath.Join(w.marks, name)) // none yet
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
}

// release lets the commands that `await` a name go on.
func (w *world) release(name string) { w.writeAt(filepath.Join(w.marks, name), "") }

func (w *world) awaitMarks(name string, n int) {
	w.t.Helper()
	w.eventually(fmt.Sprintf("%d marks of %q", n, name), func() bool { return len(w.marked(name)) >= n })
}

func (w *world) eventually(what string, happened func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (w *world) awaitLane(run, lane string, status record.LaneStatus) {
	w.t.Helper()
	w.eventually(lane+" to be "+string(status), func() bool { return w.record(0, "status", run).Lane(lane).Status == status })
}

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

// outcomes gives "status" or "status reason" for each lane.
func outcomes(run *record.Run) map[string]string {
	all := map[string]string{}
	for _, lane := range run.Lanes {
		all[lane.ID] = strings.TrimSpace(string(lane.Status) + " " + string(lane.Reason))
	}
	return all
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t testing.TB, whole string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(whole, part) {
			t.Errorf("%q is missing from:\n%s", part, whole)
		}
	}
}

func omits(t testing.TB, whole string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(whole, part) {
			t.Errorf("%q must not be in:\n%.2000s", part, whole)
		}
	}
}

func sorted(items []string) []string { return slices.Sorted(slices.Values(items)) }

// writers gives a plan of n lanes, of which l1 writes f1 and so on.
func writers(n int, head string) string {
	var plan strings.Builder
	plan.WriteString("goal: Write some files\n" + head + "\ntasks:\n")
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&plan, "  - {id: l%[1]d, run: 'echo %[1]d > f%[1]d', files_in_scope: f%[1]d, acceptance: test -s f%[1]d}\n", i)
	}
	return plan.String()
}

// userState is all that only `lanes land` may change.
func (w *world) userState() map[string]string {
	w.t.Helper()
	state := map[string]string{
		"index":     string(must(os.ReadFile(filepath.Join(w.git("rev-parse", "--absolute-git-dir"), "index")))),
		"HEAD":      w.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"),
		"stash":     w.git("stash", "list", "--format=%H"),
		"branches":  w.git("for-each-ref", "refs/heads/*", "refs/tags"),
		"worktrees": w.git("worktree", "list", "--porcelain"),
		"config":    w.git("config", "--local", "--list"),
	}
	for name := range strings.SplitSeq(w.git("ls-files", "--cached", "--others"), "\n") {
		content, _ := os.ReadFile(filepath.Join(w.repo, name)) // deleted files count as empty
		state["file "+name] = string(content)
	}
	return state
}

// makeMess gives the checkout a stash, a staged change, an unstaged one and an untracked file.
func (w *world) makeMess() {
	w.commit("notes.txt", "notes\n", "todo.txt", "list\n")
	w.git("branch", "other")
	w.write("notes.txt", "stashed\n")
	w.git("stash", "-q")
	w.write("notes.txt", "staged\n")
	w.git("add", "notes.txt")
	w.write("todo.txt", "unstaged\n")
	w.write("untracked.txt", "mine\n")
}
