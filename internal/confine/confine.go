// Package confine keeps what runs in a workspace away from the user's checkout,
// home and secrets, with bubblewrap. All else is as in the user's shell.
package confine

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"lanes/internal/process"
	"lanes/internal/text"
)

// Access is how a path looks from inside.
type Access string

// The kinds of access. Of two rules for one path the later kind in this list holds.
const (
	ReadOnly Access = "read-only"
	Writable Access = "writable"
	Hidden   Access = "hidden"
)

var precedence = []Access{ReadOnly, Writable, Hidden}

// Rule sets the access to a path and all under it. The rule for the longest path holds.
type Rule struct {
	Path   string `json:"path"`
	Access Access `json:"access"`
}

// Rules gives each of the paths the same access.
func Rules(access Access, paths ...string) []Rule {
	rules := make([]Rule, len(paths))
	for i, path := range paths {
		rules[i] = Rule{Path: path, Access: access}
	}
	return rules
}

// Sandbox is the confinement of a run, or the reason why it has none.
type Sandbox struct {
	Program string `json:"program,omitempty"`
	Rules   []Rule `json:"rules,omitempty"`
	// Unavailable says why the run is unconfined. It is empty if the run is confined.
	Unavailable string `json:"unavailable,omitempty"`
}

// Active reports whether the sandbox confines anything.
func (s Sandbox) Active() bool { return s.Program != "" }

var isolation = []string{
	"--dev-bind", "/", "/",
	// Its own pids hide the engine. The sandbox lasts as long as any process in it,
	// so that each has its grace period when the supervisor ends them.
	"--unshare-pid", "--proc", "/proc",
	// Else a script's `kill 0` would hit bubblewrap too.
	"--new-session",
	// Root could otherwise undo the mounts.
	"--cap-drop", "ALL",
}

// Detect finds out whether bubblewrap works for this user, and gives a sandbox
// with the rules for the user's home. The caller adds its own.
func Detect(ctx context.Context, env process.Env) Sandbox {
	if runtime.GOOS != "linux" {
		return Sandbox{Unavailable: "bubblewrap runs only on Linux"}
	}
	program := env.LookPath("bwrap")
	if program == "" {
		return Sandbox{Unavailable: "bubblewrap (bwrap) is not on PATH"}
	}
	probe := exec.CommandContext(ctx, program, append(slices.Clone(isolation), "/bin/sh", "-c", ":")...)
	probe.Dir = "/"
	if out, err := probe.CombinedOutput(); err != nil {
		return Sandbox{Unavailable: "bubblewrap does not work here: " + text.Line(cmp.Or(string(out), err.Error()), 200)}
	}
	return Sandbox{Program: program, Rules: homeRules(env)}
}

// Wrapper gives what goes before a command line to run it in dir, inside the sandbox with more rules added.
// With nests, the command can start a sandbox of its own in there.
func (s Sandbox) Wrapper(dir string, nests bool, more ...Rule) []string {
	if !s.Active() {
		return nil
	}
	line := append([]string{s.Program}, isolation...)
	if nests && os.Geteuid() == 0 {
		// Root needs this to enter a user namespace, as any other user may. The mounts below stay locked in there.
		line = append(line, "--cap-add", "CAP_SETFCAP")
		// It may not mount another /proc, though. Codex then goes without one, but only with the bubblewrap that it ships.
		more = append(slices.Clone(more), Rules(Hidden, s.Program)...)
	}
	var seal []string
	for _, m := range mounts(slices.Concat(s.Rules, more)) {
		switch {
		case m.Access == Writable:
			line = append(line, "--bind", m.Path, m.Path)
		case m.Access == ReadOnly:
			line = append(line, "--ro-bind", m.Path, m.Path)
		case m.isFolder:
			// Sealed last, once the mounts inside it have their places.
			line, seal = append(line, "--tmpfs", m.Path), append(seal, "--remount-ro", m.Path)
		default:
			line = append(line, "--dev-bind", os.DevNull, m.Path)
		}
	}
	return slices.Concat(line, seal, []string{"--chdir", dir, "--"})
}

type mount struct {
	Rule
	isFolder bool
}

// mounts gives the rules that have an effect, outermost first.
func mounts(rules []Rule) []mount {
	var all []mount
	for _, rule := range rules {
		path, err := filepath.EvalSymlinks(rule.Path)
		if err != nil || path == "/" {
			continue
		}
		if info, err := os.Stat(path); err == nil {
			all = append(all, mount{Rule{path, rule.Access}, info.IsDir()})
		}
	}
	slices.SortFunc(all, func(a, b mount) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), slices.Index(precedence, b.Access)-slices.Index(precedence, a.Access))
	})
	all = slices.CompactFunc(all, func(a, b mount) bool { return a.Path == b.Path })
	// Each mount slows every start, so leave out those that change nothing.
	var needed []mount
	for _, m := range all {
		around := Writable
		for _, outer := range needed {
			if strings.HasPrefix(m.Path, outer.Path+"/") {
				around = outer.Access
			}
		}
		if m.Access != around {
			needed = append(needed, m)
		}
	}
	return needed
}
