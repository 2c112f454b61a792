package testsuite

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"lanes/internal/record"
)

var (
	crashKills = flag.Int("kills", 25, "how many kills TestCrashes makes at least")
	crashSeed  = flag.Uint64("seed", 1, "seed of the moments and victims in TestCrashes")
)

// crashPlan has lanes in parallel, in a chain and in overlap, and one for each way to be left out.
const crashPlan = `
goal: Survive
setup: echo made > made
verify: test ! -e breaks/log && sleep 0.1 && mark verified $(git rev-parse HEAD)
tasks:
  - &task {id: a, run: work a, files_in_scope: a, acceptance: test -s made && sleep 0.05}
  - {<<: *task, id: b, run: work b, files_in_scope: b}
  - {<<: *task, id: red, run: work red, files_in_scope: red, acceptance: "false"}
  - {<<: *task, id: breaks, run: work breaks, files_in_scope: breaks}
  - {<<: *task, id: on-both, run: work c; cat a/log b/log >> c/log, files_in_scope: c, depends_on: [a, b]}
  - {<<: *task, id: overlaps, run: work a; echo more >> README.md, files_in_scope: [a, README.md]}
`

// workScript appends, so that doubled work shows. Its lock shows a doubled
// process, and its token file is work that only an interrupted launch leaves.
const workScript = `#!/bin/sh
exec 9> "$MARKS/lock-$LANES_LANE"; flock -n 9 || mark doubled
mark start; mkdir -p "$1"
token=$(cat /proc/sys/kernel/random/uuid); echo "$LANES_LANE" >> "$1/log"; touch "$1/$token"; mark wrote "$token"
setsid await never &
sleep 0.2
mark removing "$token"; rm "$1/$token"
`

// gitSpy tells the test of each git command that Lanes runs.
const gitSpy = `#!/bin/sh
if test "$GIT_OPTIONAL_LOCKS" = 0; then
  words=; for word; do case $word in -c|*=*|*/*|????????????????????*) ;; *) words="$words $word";; esac; done
  echo $words 1<> "$MARKS/git"
fi
exec %s "$@"
`

// steps are the git commands by which a step is known to be under way.
var steps = []struct{ name, command string }{
	{"workspace", "read-tree --reset"}, {"snapshot", "ls-files -z --modified"}, {"snapshot", "update-index --add"}, {"snapshot", "write-tree"},
	{"merge", "merge-tree"}, {"merge", "commit-tree"}, {"ref update", "update-ref --no-deref"},
	{"landing", "update-ref -m"}, {"landing", "diff-index"}, {"landing", "read-tree -m"},
}

type victim string

const (
	command     victim = "command"
	theEngine   victim = "engine"
	both        victim = "command and engine"
	supervisors victim = "supervisors"
	everything  victim = "everything"
)

// TestCrashes runs a plan again and again while it kills at random, and holds each run to the promises.
func TestCrashes(t *testing.T) {
	reference := serialWorld(t)
	reference.needProcessList()
	t.Parallel()
	undisturbed := newCrashRound(reference, rand.New(rand.NewPCG(0, 0)), 0)
	undisturbed.play(0)

	tally, kills := map[string]int{}, 0
	for number := uint64(1); kills < *crashKills && !t.Failed(); number++ {
		t.Run(fmt.Sprint("round ", number), func(t *testing.T) {
			round := newCrashRound(serialWorld(t), rand.New(rand.NewPCG(*crashSeed, number)), number)
			round.play(1 + round.random.IntN(12))
			round.checkPromises(undisturbed)
			for _, kill := range round.kills {
				tally[string(kill.victim)]++
				tally["during "+kill.moment]++
			}
			kills += len(round.kills)
			tally["runs"]++
		})
	}
	t.Logf("%d kills: %v", kills, tally)
}

type kill struct {
	victim victim
	moment string
}

type crashRound struct {
	*world
	random  *rand.Rand
	victims []victim
	moved   bool // whether main moves before the landing
	// commands has the git commands as they start.
	commands chan string

	kills   []kill
	before  map[string]string
	outcome *record.Run
}

func newCrashRound(w *world, random *rand.Rand, number uint64) *crashRound {
	r := &crashRound{world: w, random: random, commands: make(chan string, 10000), moved: random.IntN(2) == 0}
	w.need("flock", "setsid")
	r.victims = []victim{command, theEngine, theEngine, both}
	if number%2 == 0 {
		r.victims = []victim{theEngine, both, supervisors, everything, everything}
	}
	if random.IntN(2) == 0 {
		w.unconfine()
	}
	w.git("init", "-q", "-b", "main")
	w.commit("README.md", "hello\n")
	w.makeMess()
	check(w.t, os.WriteFile(filepath.Join(w.bin, "work"), []byte(workScript), 0o755))

	spy, fifo := filepath.Join(w.bin, "git"), filepath.Join(w.marks, "git")
	script := fmt.Sprintf(gitSpy, must(os.Readlink(spy)))
	check(w.t, os.Remove(spy))
	check(w.t, os.WriteFile(spy, []byte(script), 0o755))
	check(w.t, syscall.Mkfifo(fifo, 0o600))
	lines := must(os.OpenFile(fifo, os.O_RDWR, 0))
	w.t.Cleanup(func() { _ = lines.Close() })
	go func() {
		for scanner := bufio.NewScanner(lines); scanner.Scan(); {
			r.commands <- scanner.Text()
		}
	}()
	return r
}

// play sees the run to its end, with up to so many kills.
func (r *crashRound) play(kills int) {
	args := []string{"run", r.plan(crashPlan), "--id", "r", "--land", "--json"}
	r.lanes(args...).exits(3)
	if r.moved {
		r.write("moved", "1\n")
		r.git("add", "moved")
		r.git("commit", "-qm", "Move on", "moved")
	}
	r.before = r.userState()
	r.killEngine()
	r.lanes("wait", "r").exits(3)
	equal(r.t, "promise 1: starts before approval", r.marked("start"), []string{})
	r.lanes("approve", "r").exits(0)

	attached := r.start("wait", "r", "--json")
	for len(r.kills) < kills {
		moment := r.awaitMoment(attached, kills-len(r.kills))
		if moment == "" {
			break
		}
		who := r.victims[r.random.IntN(len(r.victims))]
		if hit := r.strike(who, attached); hit {
			r.kills = append(r.kills, kill{who, moment})
		}
		if who != theEngine && who != supervisors {
			<-attached.done
			attached = r.start("wait", "r", "--json")
		}
	}
	if attached.wait().code() != 1 {
		r.t.Fatalf("after the kills %v:\n%s", r.kills, attached.all())
	}
	r.outcome = attached.record()
}

// awaitMoment waits for a random time or step, and gives "" if the run ends first.
func (r *crashRound) awaitMoment(attached *invocation, left int) string {
	for len(r.commands) > 0 {
		<-r.commands
	}
	var timer <-chan time.Time
	step := steps[r.random.IntN(len(steps))]
	switch spawns := len(r.marked("start")); {
	case step.name == "landing" && left > 3, r.random.IntN(4) == 0: // the landing comes last, so keep it for last
		timer = time.After(time.Duration(r.random.IntN(700)) * time.Millisecond)
	case spawns < 6 && r.random.IntN(4) == 0:
		for len(r.marked("start")) == spawns {
			select {
			case <-attached.done:
				return ""
			case <-time.After(time.Millisecond):
			}
		}
		return "spawn"
	}
	for {
		select {
		case <-timer:
			return "any moment"
		case <-attached.done:
			return ""
		case line := <-r.commands:
			if timer == nil && strings.HasPrefix(line, step.command) {
				time.Sleep(time.Duration(r.random.IntN(3000)) * time.Microsecond)
				return step.name
			}
		}
	}
}

// strike reports whether there was anything to kill.
func (r *crashRound) strike(who victim, attached *invocation) (hit bool) {
	for _, p := range r.processes() {
		isCommand := p.pid == attached.cmd.Process.Pid
		if who == everything || who == supervisors && p.isSupervisor() ||
			p.isEngine() && (who == theEngine || who == both) || isCommand && (who == command || who == both) {
			p.signal(syscall.SIGKILL)
			hit = true
		}
	}
	if who == everything {
		r.killAll()
	}
	return hit
}

func (r *crashRound) checkPromises(undisturbed *crashRound) {
	t, run := r.t, r.outcome
	defer func() {
		if t.Failed() {
			t.Logf("kills: %v\n%s", r.kills, r.lanes("status", "r").all())
		}
	}()
	equal(t, "promises 2 and 4: outcomes", outcomes(run), map[string]string{
		"a": "success", "b": "success", "on-both": "success", "overlaps": "success", "red": "failed acceptance_failed", "breaks": "failed verify_failed",
	})
	if !run.Landed() {
		t.Fatalf("not landed: %+v", run.Landing)
	}
	equal(t, "the tree of an undisturbed run", r.git("rev-parse", "lanes/r^{tree}"), undisturbed.git("rev-parse", "lanes/r^{tree}"))
	equal(t, "one copy of each change", r.read("a/log")+r.read("c/log")+r.read("README.md"), "a\noverlaps\non-both\na\nb\nhello\nmore\n")
	equal(t, "commits", r.git("rev-list", "--count", "--no-merges", "--grep=Lanes-Run", "main"), "4")

	moves := strings.Fields(r.git("log", "-g", "--format=%H", "lanes/r") + " " + r.git("log", "-g", "--format=%H", "--grep-reflog=lanes land", "main"))
	equal(t, "moves of the result branch and of main", len(moves), 2)
	for _, commit := range moves {
		if !slices.Contains(r.marked("verified"), commit) {
			t.Errorf("promise 3: a branch pointed at %s, which never passed", commit)
		}
	}

	r.checkStarts()
	saved := r.git("log", "--glob=refs/lanes/r", "--name-only", "--format=")
	for _, token := range r.marked("wrote") {
		if !slices.Contains(r.marked("removing"), token) && !strings.Contains(saved, token) {
			t.Errorf("promise 6: the file %s is under no ref", token)
		}
	}

	after := r.userState()
	for _, landed := range []string{"index", "HEAD", "branches", "worktrees", "file README.md", "file a/log", "file b/log", "file c/log"} {
		r.before[landed] = after[landed]
	}
	equal(t, "promise 7: the user's checkout", after, r.before)
	equal(t, "promise 7: uncommitted work", r.git("status", "--porcelain"), "M  notes.txt\n M todo.txt\n?? untracked.txt")
	equal(t, "locks in the user's git directory", append(must(filepath.Glob(r.repo+"/.git/*.lock")), must(filepath.Glob(r.repo+"/.git/refs/heads/*.lock"))...), nil)
	r.git("fsck", "--no-dangling")
	r.wantNoProcesses()
	equal(t, "workspaces in use", must(filepath.Glob(r.state+"/work/*")), nil)
}

func (r *crashRound) checkStarts() {
	equal(r.t, "promise 5: doubled processes", r.marked("doubled"), []string{})
	losses := len(slices.DeleteFunc(slices.Clone(r.kills), func(k kill) bool { return k.victim != supervisors && k.victim != everything }))
	for _, lane := range r.outcome.Lanes {
		starts := len(slices.DeleteFunc(r.marked("start"), func(id string) bool { return id != lane.ID }))
		interrupted := len(slices.DeleteFunc(slices.Clone(lane.Launches), func(l record.Launch) bool { return l.Status != record.LaunchInterrupted }))
		if lane.Attempts != 1 || len(lane.Launches) != interrupted+1 || interrupted > losses || starts < 1 || starts > interrupted+1 {
			r.t.Errorf("promise 5: %s started %d times in the launches %+v, with %d kills of supervisors", lane.ID, starts, lane.Launches, losses)
		}
	}
}
