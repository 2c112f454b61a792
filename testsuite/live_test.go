package testsuite

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
	"mvdan.cc/sh/v3/syntax"

	"lanes/internal/record"
	"lanes/testsuite/mockmodel"
)

// pane is a terminal of 80 by 24 in a tmux of the world's own.
type pane struct{ w *world }

// inPane runs lanes there, with the given variables, and then prints its exit code.
func (w *world) inPane(variables string, args ...string) pane {
	w.t.Helper()
	w.need("tmux")
	line := variables
	for _, word := range append([]string{w.program}, args...) {
		line += " " + must(syntax.Quote(word, syntax.LangPOSIX))
	}
	p := pane{w}
	p.tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", "trap : INT; "+line+`; echo "[exit $?]"; cat`)
	return p
}

func (p pane) tmux(args ...string) string {
	p.w.t.Helper()
	out, err := p.w.command("tmux", append([]string{"-u", "-f", "/dev/null", "-S", filepath.Join(p.w.root, "tmux")}, args...)...).CombinedOutput()
	if err != nil {
		p.w.t.Fatalf("tmux %q: %v\n%s", args, err, out)
	}
	return string(out)
}

// shows waits until the screen has all the parts, however they are spaced, and gives it with what has scrolled out.
func (p pane) shows(parts ...string) string {
	p.w.t.Helper()
	var screen string
	defer func() { p.w.t.Logf("the screen:\n%s", screen) }()
	p.w.eventually("the screen to show "+strings.Join(parts, ", "), func() bool {
		screen = p.tmux("capture-pane", "-p")
		words := strings.Join(strings.Fields(screen), " ")
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(words, part) })
	})
	return p.tmux("capture-pane", "-p", "-S", "-")
}

func (p pane) isColored() bool { return strings.Contains(p.tmux("capture-pane", "-p", "-e"), "\x1b[") }

// overlong gives the lines that the terminal had to break by itself.
func (p pane) overlong() (lines []string) {
	for line := range strings.Lines(p.tmux("capture-pane", "-p", "-J", "-S", "-")) {
		if line = strings.TrimRight(line, " \n"); uniseg.StringWidth(line) > 80 {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestOnlyCommandsRunOverTheEdgeOfATerminal(t *testing.T) {
	w := newWorld(t)
	w.write("untracked", "for a note")
	long := strings.Repeat("several words ", 7) + "end"
	p := w.inPane("", "run", w.plan(`
goal: `+long+`
verify: "true"
tasks:
  - {id: a, description: `+long+`, run: echo `+long+`; echo 1 > a, files_in_scope: a, acceptance: [test -s a, ": `+long[:60]+`"]}
  - {id: b, run: echo `+long[:60]+`, role: code-mapper}
`))
	p.shows("[y/n]")
	p.tmux("send-keys", "y", "Enter")
	p.shows("[exit 0]")
	equal(t, "overlong lines", p.overlong(), []string{"  $ echo " + long + "; echo 1 > a"})
}

func TestTheLiveTableFollowsEachPhaseAndGivesWayToTheEnding(t *testing.T) {
	w := newWorld(t)
	w.withClaude(mockmodel.Script{"agent": {mockmodel.Write("agent", "1"), mockmodel.Bash("await agent"), mockmodel.Done("Wrote it.")}})
	p := w.inPane("", "run", "--yes", "--id", "r", w.plan(`
goal: Show a run
verify: echo all of it; await verify
tasks:
  - {id: agent, description: Write., files_in_scope: agent, acceptance: await check}
  - {id: noisy, run: 'printf "\033[2J\033]0;title\007loud\n"; await noisy; echo 1 > noisy', files_in_scope: noisy, acceptance: echo it is wrong; exit 1}
  - {id: last, run: echo 1 > last, depends_on: agent, files_in_scope: last, acceptance: "true"}
`))
	p.shows("0/3 done, 2 running, 1 pending", "agent delegated-executor claude working", " tok", "Bash await agent", `\x1b[2J\x1b]0;title\x07loud`, "needs agent")
	equal(t, "color", p.isColored(), true)
	w.release("agent")
	p.shows("claude acceptance", "$0.0", "$ await check")
	w.release("check")
	w.release("noisy")
	p.shows("3/3 done (1 not successful)", "Merging and verifying.", "all of it")
	w.release("verify")
	ending := p.shows("[exit 1]")
	contains(t, ending, "Dispatch: Starting 3 lanes", "it is wrong", "from: agent, last", "Next: lanes logs r noisy", "lanes land r")
	omits(t, ending, "PHASE", "Ctrl-C")
}

func TestTheLiveTableFitsTwoHundredLanesWithoutColor(t *testing.T) {
	w := newWorld(t)
	plan := strings.Replace(writers(199, "verify: 'true'"), "tasks:\n", "tasks:\n  - {id: "+strings.Repeat("界", 20)+", run: await go, role: code-mapper}\n", 1)
	plan = strings.ReplaceAll(plan, "run: 'echo", "run: 'await go; echo")
	w.lanes("run", w.plan(plan), "--id", "r", "--yes", "--detach").exits(0)
	p := w.inPane("NO_COLOR=1", "wait")
	screen := p.shows("0/200 done, 4 running, 196 pending", "界界…", "more:", "Ctrl-C detaches")
	equal(t, "lines, with those that have scrolled out", strings.Count(screen, "\n"), 24)
	equal(t, "color", p.isColored(), false)
	p.tmux("resize-window", "-x", "120", "-y", "40")
	p.shows("l25 ")
	p.tmux("send-keys", "C-c")
	omits(t, p.shows("Detached", "[exit 130]"), "PHASE")
	equal(t, "status", w.record(0, "status").Status, record.RunRunning)
}

func TestTheLiveTableSaysWhatALoopWaitsFor(t *testing.T) {
	w := newWorld(t)
	p := w.inPane("", "loop", w.plan(writers(1, "verify: 'true'")), "--until", "echo not yet; await until; false", "--every", "1h", "--yes")
	p.shows("round 1 of 10", "Is the loop done?", "not yet")
	w.release("until")
	p.shows("Round 1: success, verified", "The next round starts at")
}

func TestWithoutATerminalEachChangeIsOnePlainLine(t *testing.T) {
	w := newWorld(t)
	w.setenv("TERM=xterm")
	run := w.start("run", "--yes", w.plan(strings.Replace(writers(1, "verify: await verify"), "'echo", "'await go; echo", 1)))
	w.eventually("the start", func() bool { return strings.Contains(run.all(), "l1: running") })
	w.release("go")
	w.eventually("the merge", func() bool { return strings.Contains(run.all(), "Merging") })
	w.release("verify")
	equal(t, "progress", run.exits(0).stderr.String(), "l1: running\nl1: success\nMerging and verifying.\n")
}

func TestLogsTellAnAgentsStepsOrGiveItsEvents(t *testing.T) {
	eachAgent(t, func(t *testing.T, cli agentCLI) {
		w := newWorld(t)
		cli.install(w, mockmodel.Script{"a": {mockmodel.Write("a.txt", "1"), mockmodel.Bash("echo lower | tr a-z A-Z"), mockmodel.Done("Wrote a.")}})
		w.run(0, "{goal: g, setup: echo prepared, verify: 'true', tasks: [{id: a, description: Write., backend: "+cli.backend+", files_in_scope: a.txt, acceptance: echo accepted}]}")
		logs := w.lanes("logs", "a").exits(0).says("\nprepared\n", " a.txt\n", "echo lower | tr", "  │ LOWER\n", "• Report success: Wrote a.\n", "\naccepted\n").all()
		t.Log(logs)
		omits(t, logs, `"type":`)
		w.lanes("logs", "r", "a", "--raw").exits(0).says(`"type":`)
	})
}

func TestTheLiveTableShowsThePlannerAtWork(t *testing.T) {
	w := newWorld(t)
	w.withPlanner("await go;", oneWriter)
	p := w.inPane("", "do", "write the file a with a number in it", "--yes")
	p.shows("● planner", "working")
	w.release("go")
	omits(t, p.shows("Result: lanes/", "[exit 0]"), "● planner")
}

func TestLogsFollowALoopFromRoundToRound(t *testing.T) {
	w := newWorld(t)
	w.lanes("loop", "--id", "r", "--yes", "--detach", "--until", "grep -q 3 a", w.plan(`
goal: Count
verify: await go; echo checked $(cat a)
tasks: [{id: a, run: echo $LANES_ROUND | tr -d '\n' > a; echo wrote $LANES_ROUND; mark wrote, files_in_scope: a, acceptance: "true"}]
`)).exits(0)
	w.awaitMarks("wrote", 1)
	logs := w.start("logs", "r", "verify", "-f")
	w.eventually("the first round", func() bool { return strings.Contains(logs.all(), "await go") })
	w.release("go")
	told := slices.DeleteFunc(strings.Split(logs.exits(0).all(), "\n"), func(line string) bool { return strings.HasPrefix(line, "==> [") })
	equal(t, "logs", told, []string{
		"==> round 1, which is r@1", "checked 1", "==> round 2, which is r@2", "checked 2", "==> round 3, which is r@3", "checked 3", "",
	})
	omits(t, w.lanes("logs", "a").exits(0).says("round 3, which is r@3", "wrote 3").all(), "wrote 2")
}
