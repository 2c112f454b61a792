package testsuite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// instantAgent stands for Claude Code, for Lanes and its peer alike: it writes the file that its task names, commits and gives a result.
const instantAgent = `#!/bin/sh
case "$*" in *--version*) echo 2.0.0; exit;; esac
n=$({ echo "$*"; cat; } | sed -n 's/.*Write the file f\([0-9]*\).*/\1/p' | head -n 1)
if test -e "$MARKS/together"; then
  echo $n >> "$MARKS/together"
  until test $(wc -l < "$MARKS/together") -ge 8; do sleep 0.02; done
fi
echo $n > f$n && git add f$n && git commit -qm "Write f$n"
echo '{"type":"result","is_error":false,"result":"Done.","structured_output":{"status":"success","summary":"Done."},"usage":{"input_tokens":1,"output_tokens":1}}'
`

// worktreeScript is the same work done by hand, with no checks.
const worktreeScript = `set -e
base=$(git rev-parse HEAD)
for i in 1 2 3 4 5 6 7 8; do
  git worktree add -q -b l$i ../worktree$i $base
  (cd ../worktree$i; echo $i > f$i; git add f$i; git commit -qm l$i)
  git merge -q --no-edit l$i
  git worktree remove ../worktree$i
done`

// race has Lanes, the script and Ralphy do the same eight tasks, each in a copy of one repository.
type race struct {
	lanes, script, ralphy *world
	plan, tasks           string
	runs                  int
}

func newRace(b *testing.B, fill func(*world)) *race {
	ralphy := must(filepath.Abs("../.tools/peers/node_modules/ralphy-cli/bin.js"))
	if _, err := os.Stat(ralphy); err != nil {
		b.Skip("needs Ralphy: run `scripts/install-tools.sh peers`")
	}
	r := &race{lanes: emptyWorld(b), script: emptyWorld(b), ralphy: emptyWorld(b)}
	for _, w := range []*world{r.lanes, r.script, r.ralphy} {
		w.needConfinement()
		w.need("node", "which")
		fill(w)
		w.git("gc", "-q")
		w.git("tag", "base")
		check(b, os.WriteFile(filepath.Join(w.bin, "claude"), []byte(instantAgent), 0o755))
	}
	check(b, os.Symlink(ralphy, filepath.Join(r.ralphy.bin, "ralphy")))
	r.ralphy.write(".git/info/exclude", "tasks.yaml\n") // else it stashes the file while it writes to it, and fails now and then
	plan := "goal: Write eight files\nverify: test -s f8\nconcurrency: 8\ntasks:\n"
	r.tasks = "tasks:\n"
	for i := 1; i <= 8; i++ {
		plan += fmt.Sprintf("  - {id: l%d, description: Write the file f%[1]d, files_in_scope: f%[1]d, acceptance: test -s f%[1]d}\n", i)
		r.tasks += fmt.Sprintf("  - {title: Write the file f%d, parallel_group: 1}\n", i)
	}
	r.plan = r.lanes.plan(plan)
	return r
}

func (w *world) wantEightFiles(rev string) {
	w.t.Helper()
	equal(w.t, "the work in "+rev, w.git("show", rev+":f1", rev+":f2", rev+":f3", rev+":f4", rev+":f5", rev+":f6", rev+":f7", rev+":f8"), "1\n2\n3\n4\n5\n6\n7\n8")
}

func (r *race) runLanes() time.Duration {
	r.runs++
	id := fmt.Sprint("r", r.runs)
	syscall.Sync() // what one has left unwritten is not charged to the next
	took := timed(func() { r.lanes.lanes("run", r.plan, "--yes", "--id", id).exits(0) })
	r.lanes.wantEightFiles("lanes/" + id)
	return took
}

// runPeer times a command that is to leave the work on main, and then puts the repository back as it was, untimed.
func (w *world) runPeer(name string, args ...string) (time.Duration, error) {
	w.t.Helper()
	defer w.backToBase()
	cmd := w.command(name, args...)
	var out []byte
	var err error
	syscall.Sync()
	took := timed(func() { out, err = cmd.CombinedOutput() })
	if err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", name, err, out)
	}
	w.wantEightFiles("main")
	return took, nil
}

func (w *world) backToBase() {
	w.t.Helper()
	for _, litter := range []string{".ralphy-worktrees", ".ralphy-sandboxes"} {
		check(w.t, os.RemoveAll(filepath.Join(w.repo, litter)))
	}
	w.git("worktree", "prune")
	w.git("reset", "-q", "--hard", "base")
	for branch := range strings.FieldsSeq(w.git("for-each-ref", "--format=%(refname:short)", "refs/heads")) {
		if branch != "main" {
			w.git("branch", "-qD", branch)
		}
	}
}

func (r *race) runScript() time.Duration {
	took, err := r.script.runPeer("sh", "-c", worktreeScript)
	check(r.script.t, err)
	return took
}

// runRalphy gives it a network with only loopback. Now and then it fails to make one of its
// worktrees; such a run is repeated, and its time is not held against it.
func (r *race) runRalphy(together bool) (took time.Duration) {
	w := r.ralphy
	var err error
	for range 3 {
		if together {
			w.release("together")
		}
		w.write("tasks.yaml", r.tasks)
		took, err = w.runPeer("bwrap", "--dev-bind", "/", "/", "--unshare-net", "ralphy", "--yaml", "tasks.yaml", "--parallel", "--max-parallel", "8", "--no-browser")
		if err == nil {
			break
		}
		w.t.Log("a run of Ralphy failed")
	}
	check(w.t, err)
	return took
}

// BenchmarkPeers times Lanes, the script and Ralphy in turn, and gives the medians and their ratios.
func BenchmarkPeers(b *testing.B) {
	oneFile := func(w *world) {
		w.git("init", "-q", "-b", "main")
		w.commit("README.md", "hello\n")
	}
	goSource := func(w *world) { w.copyProject(filepath.Join(goSays("env", "GOROOT"), "src")) }
	for _, c := range []struct {
		name  string
		fill  func(*world)
		first bool
	}{{"one-file", oneFile, false}, {"go-source", goSource, false}, {"go-source-first-run", goSource, true}} {
		b.Run(c.name, func(b *testing.B) {
			r := newRace(b, c.fill)
			if !c.first {
				r.runLanes()
			}
			var lanes, script, ralphy []time.Duration
			for b.Loop() {
				if c.first { // no engine, no pool, and all eight alive at once
					r.lanes.lanes("engine", "stop").exits(0)
					r.lanes.state = filepath.Join(r.lanes.root, fmt.Sprint("state", r.runs))
					r.lanes.release("together")
				} else {
					script = append(script, r.runScript())
				}
				lanes, ralphy = append(lanes, r.runLanes()), append(ralphy, r.runRalphy(c.first))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(lanes), "s/lanes")
			b.ReportMetric(median(ralphy), "s/ralphy")
			b.ReportMetric(median(lanes)/median(ralphy), "lanes/ralphy")
			if script != nil {
				b.ReportMetric(median(script), "s/script")
				b.ReportMetric(median(lanes)/median(script), "lanes/script")
			}
		})
	}
}

func timed(action func()) time.Duration {
	began := time.Now()
	action()
	return time.Since(began)
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}
