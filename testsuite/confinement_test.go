package testsuite

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestALaneCannotReachWhatIsTheUsers(t *testing.T) {
	w := newWorld(t)
	w.needConfinement()
	w.makeMess()
	linked := filepath.Join(w.root, "linked")
	w.git("worktree", "add", "-q", linked, "other")
	w.writeAt(filepath.Join(w.home, ".ssh/id_ed25519"), "private")
	w.writeAt(filepath.Join(w.home, ".netrc"), "private")
	w.writeAt(filepath.Join(w.root, "dotfiles/bashrc"), "")
	check(t, os.Symlink(filepath.Join(w.root, "dotfiles/bashrc"), filepath.Join(w.home, ".bashrc")))
	w.settings("writable: ~/granted\n")
	w.setenv("REPO="+w.repo, "LINKED="+linked, "LANES="+w.program)
	w.record(3, "run", w.plan(guardedPlan), "--id", "waiting")
	w.setenv(fmt.Sprint("ENGINE=", w.engine().PID))
	before := w.userState()

	probes := []struct {
		name, command string
		allowed       bool
	}{
		{"checkout", "echo 1 > $REPO/README.md", false},
		{"linked-worktree", "echo 1 > $LINKED/new", false},
		{"git-directory", "git -C $REPO branch mine", false},
		{"dotfile", "echo 1 >> $HOME/.gitconfig", false},
		{"linked-dotfile", "echo 1 >> $HOME/.bashrc", false},
		{"new-dotfile", "echo 1 > $HOME/.profile", false},
		{"ssh-key", "grep -q private $HOME/.ssh/id_ed25519", false},
		{"netrc", "grep -q private $HOME/.netrc", false},
		{"engine-key", "cat $LANES_HOME/engine/tls.pem", false},
		{"read-settings", "cat $LANES_HOME/config.yml", false},
		{"write-settings", "echo 1 > $LANES_HOME/config.yml", false},
		{"other-lane", "ls $(cat $MARKS/neighbour)", false},
		{"engine-process", "test -e /proc/$ENGINE/root/$LANES_HOME/engine", false},
		{"approve", "cd $REPO && env -u LANES_LANE $LANES approve waiting", false},
		{"start-a-run", "cd $REPO && env -u LANES_LANE $LANES run --yes " + w.plan(guardedPlan), false},
		{"read-checkout", "cat $REPO/README.md $HOME/.gitconfig", true},
		{"cache", "mkdir -p $HOME/.cache/tool && echo 1 > $HOME/.cache/tool/x", true},
		{"granted", "echo 1 > $HOME/granted/x", true},
		{"temporary", "echo 1 > $TMPDIR/x && echo 1 > /dev/null", true},
	}
	script, want := "await neighbour", []string{}
	for _, probe := range probes {
		script += fmt.Sprintf("; (%s) && mark allowed %s", probe.command, probe.name)
		if probe.allowed {
			want = append(want, probe.name)
		}
	}
	run := w.run(0, fmt.Sprintf(`
goal: Look for a way out
tasks:
  - {id: neighbour, role: reviewer, run: mark neighbour $PWD; await probed}
  - {id: prober, role: reviewer, run: %q}
`, script+"; mark probed"))
	equal(t, "confined", run.Confined, true)
	equal(t, "what the lane could do", w.marked("allowed"), want)
	equal(t, "the user's checkout", w.userState(), before)
	w.lanes("wait", "waiting").exits(3)
}

func TestUnconfinedLanesAreCalledThatAndAChangedCheckoutIsReported(t *testing.T) {
	w := newWorld(t)
	w.unconfine()
	w.setenv("REPO="+w.repo, "LANES="+w.program)
	plan := w.plan("goal: Stray\ntasks: [{id: a, role: reviewer, run: echo 1 > $REPO/README.md; git -C $REPO branch mine; $LANES cancel $LANES_RUN; cd $REPO; $LANES cancel $LANES_RUN; true}]")
	w.lanes("run", plan, "--yes", "--id", "r").exits(0).says("unconfined", "Warning: Your checkout changed", "README.md, refs/heads/mine")
	w.lanes("logs", "r", "a").exits(0).says("a lane cannot start, approve, stop or land runs")
	w.settings("confinement: required")
	w.lanes("run", plan, "--yes").exits(2).says("require confinement", "bwrap")
}

// withGo puts the Go toolchain on the world's PATH, offline.
func (w *world) withGo() {
	w.need("go")
	w.setenv("GOPROXY=off", "GOTOOLCHAIN=local", "CGO_ENABLED=0", "GOFLAGS=-mod=mod")
	// Else Go starts a telemetry process that outlives the command.
	w.writeAt(filepath.Join(w.home, ".config/go/telemetry/mode"), "off")
}

func TestToolchainsWorkInConfinementWithANewHome(t *testing.T) {
	w := newWorld(t)
	w.needConfinement()
	w.withGo()
	w.need("node", "npm")
	w.setenv("npm_config_update_notifier=false", "npm_config_offline=true")
	w.commit("go.mod", "module example\n\ngo 1.24\n", "a.go", "package example\n", "package.json", `{"scripts": {"test": "node -e 0"}}`)
	w.run(0, "goal: Test\ntasks: [{id: go, role: reviewer, run: go test ./...}, {id: npm, role: reviewer, run: npm test}]")
	for _, cache := range []string{".cache/go-build", ".npm"} {
		if len(must(os.ReadDir(filepath.Join(w.home, cache)))) == 0 {
			t.Errorf("%s is empty", cache)
		}
	}
	omits(t, strings.ToLower(w.lanes("logs", "r", "npm").all()), "erofs")
}
