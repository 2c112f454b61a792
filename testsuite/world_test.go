package testsuite

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"lanes/internal/confine"
	"lanes/internal/workspace"
)

// patience is how long a test waits for an event before it calls that a hang. Nothing is timed by it.
const patience = 2 * time.Minute

// tools are all that a world has on its PATH, so no agent of this machine is ever found.
var tools = strings.Fields("git sh basename sed uname cat chmod cp cut dd env grep head ln ls mkdir mkfifo mv rm sleep sort tail test touch tr wc")

// optionalTools are there if this machine has them.
var optionalTools = strings.Fields("bwrap flock setsid")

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

// plan writes a plan outside the repository and gives its path.
func (w *world) plan(content string) string {
	file := must(os.CreateTemp(w.root, "plan-*.yml"))
	check(w.t, file.Close())
	w.writeAt(file.Name(), content)
	return file.Name()
}

func (w *world) settings(content string) { w.writeAt(filepath.Join(w.state, "config.yml"), content) }

// writers gives a plan of n lanes, of which l1 writes f1 and so on.
func writers(n int, head string) string {
	var plan strings.Builder
	plan.WriteString("goal: Write some files\n" + head + "\ntasks:\n")
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&plan, "  - {id: l%[1]d, run: 'echo %[1]d > f%[1]d', files_in_scope: f%[1]d, acceptance: test -s f%[1]d}\n", i)
	}
	return plan.String()
}
