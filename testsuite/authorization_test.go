package testsuite

import (
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"lanes/internal/record"
	"lanes/workflows"
)

const guardedPlan = `
goal: Ask first
setup: mark process setup
verify: mark process verify
tasks:
  - {id: a, description: Write a file., run: mark process run; echo 1 > a, files_in_scope: a, acceptance: mark process acceptance}
`

func TestNothingStartsBeforeTheDigestIsApproved(t *testing.T) {
	w := newWorld(t)
	asked := w.lanes("run", w.plan(guardedPlan), "--id", "r").exits(3)
	lines := strings.Split(asked.stdout.String(), "\n")
	equal(t, "receipt", lines[:4], []string{
		"Routing: ELIGIBLE", "Child: `delegated-executor` — a: Write a file.",
		"Root: Check each lane's diff, merge those that pass, and verify the result.", "Work Mode: write-capable",
	})
	contains(t, lines[4], "➡️ Dispatch Authorization: Start 1 lane")

	waiting := w.record(3, "wait", "r")
	w.lanes("approve", "r", "--digest", strings.Repeat("0", 64)).exits(1).says("has the digest " + waiting.Digest)
	w.lanes("decline", "r", "--digest", waiting.Digest[:4]).exits(1)
	for _, signal := range []any{record.Authorization{Choice: record.Approve}, record.Authorization{Digest: waiting.Digest}, "yes", nil} {
		check(t, w.temporal().SignalWorkflow(t.Context(), w.workflowID("r", 1), "", workflows.AuthorizeSignal, signal))
	}
	w.killEngine()
	w.lanes("retry", "r").exits(1).says("has not ended")
	w.lanes("land", "r").exits(1)
	equal(t, "status", w.record(0, "status", "r").Status, record.RunWaiting)
	equal(t, "processes before approval", w.marked("process"), []string{})

	w.commit("later", "The branch may move meanwhile.")
	w.lanes("approve", "r", "--digest", waiting.Digest[:12]).exits(0).says("$ mark process setup", "$ mark process run", "$ mark process verify", waiting.Digest)
	run := w.record(0, "wait", "r")
	equal(t, "effects", effects(run), "wrong_digest wrong_digest wrong_digest malformed malformed malformed accepted")
	equal(t, "the result is on the base that was approved", w.files("lanes/r"), []string{"README.md", "a"})
	equal(t, "processes", w.marked("process"), []string{"setup", "run", "acceptance", "setup", "verify", "acceptance"})
}

func effects(run *record.Run) string {
	var all []string
	for _, decision := range run.Decisions {
		all = append(all, string(decision.Effect))
	}
	return strings.Join(all, " ")
}

func TestRepeatedAndLateDecisionsChangeNothing(t *testing.T) {
	w := newWorld(t)
	w.run(0, "goal: Wait\ntasks: [{id: a, role: reviewer, run: mark start; await go}]", "--detach")
	w.lanes("approve", "r").exits(0)
	w.lanes("decline", "r").exits(1).says("lanes cancel r")
	w.release("go")
	equal(t, "effects", effects(w.record(0, "wait", "r")), "accepted repeated late")
	equal(t, "starts", len(w.marked("start")), 1)
}

func TestADeclineStartsNothingAndCannotBeGotAround(t *testing.T) {
	w := newWorld(t)
	path := w.plan(guardedPlan)
	id := w.record(3, "run", path).ID
	declined := w.record(0, "decline", id)
	equal(t, "status", string(declined.Status)+" "+outcomes(declined)["a"], "declined declined")
	w.lanes("wait", id).exits(1)
	w.lanes("approve", id).exits(1).says("ended as declined")
	w.lanes("retry", id, "--yes").exits(1).says("without an approval")
	w.lanes("retry", id, "--yes", "--plan", path).exits(1).says("without an approval")
	equal(t, "refs", w.git("for-each-ref", "refs/lanes"), "")

	again := w.record(3, "run", path)
	equal(t, "the same plan is a new run, and asks again", again.ID, id+"-2")
	equal(t, "status after a cancel", w.record(0, "cancel", again.ID).Status, record.RunCancelled)
	w.record(3, "run", path, "--id", id)
	equal(t, "processes", w.marked("process"), []string{})
	w.record(0, "run", path, "--id", id, "--yes")
}

func TestOnlyTheUsersSettingsCanWaiveTheQuestion(t *testing.T) {
	w := newWorld(t)
	w.lanes("run", w.plan("delegation_policy: auto"+guardedPlan)).exits(2).says(`unknown key "delegation_policy"`)
	w.write(".lanes.yml", "delegation_policy: auto\n")
	w.lanes("run", w.plan(guardedPlan)).exits(2).says(".lanes.yml:1:")
	w.write(".lanes.yml", "")
	w.settings("delegation_policy: auto\n")
	w.lanes("run", w.plan(guardedPlan)).exits(0).says("➡️ Dispatch: Starting 1 lane")
}

// terminal is the program on a pseudo-terminal.
type terminal struct {
	*invocation
	keys io.Writer
	w    *world
}

func (w *world) onTerminal(args ...string) terminal {
	keys, screen, err := pty.Open()
	check(w.t, err)
	defer screen.Close()
	w.t.Cleanup(func() { _ = keys.Close() })
	i := &invocation{t: w.t, cmd: w.command(w.program, args...), done: make(chan struct{})}
	i.cmd.Stdin, i.cmd.Stdout, i.cmd.Stderr = screen, screen, screen
	i.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	go func() { _, _ = io.Copy(&i.stdout, keys) }() // ends with an error when the program does
	return terminal{i.begin(), keys, w}
}

func (t terminal) shows(text string) terminal {
	t.t.Helper()
	t.w.eventually("the terminal to show "+text, func() bool { return strings.Contains(t.all(), text) })
	return t
}

func (t terminal) press(keys string) terminal {
	must(io.WriteString(t.keys, keys))
	return t
}

func TestOnATerminalTheCommandsAreShownBeforeTheQuestion(t *testing.T) {
	w := newWorld(t)
	path := w.plan(guardedPlan)
	asking := w.onTerminal("run", path, "--id", "no").shows("[y/n]")
	before, _, _ := strings.Cut(asking.all(), "Dispatch Authorization")
	contains(t, before, "Ask first", "MAY WRITE", "$ mark process setup", "$ mark process run; echo 1 > a", "$ mark process acceptance", "$ mark process verify", "Digest: ")
	asking.press("\n").shows("Answer y or n").press("n\n").exits(1)
	equal(t, "status", w.record(0, "status", "no").Status, record.RunDeclined)

	w.onTerminal("run", path, "--id", "r").shows("[y/n]").press("\x04").exits(3)
	w.onTerminal("run", path, "--id", "r").shows("[y/n]").press("\x03").shows("lanes approve r").exits(3)
	w.onTerminal("approve", "r").shows("[y/n]").press("n\n").exits(3)
	equal(t, "processes", w.marked("process"), []string{})
	w.onTerminal("approve", "r").shows("[y/n]").press("y\n").exits(0)
	w.lanes("wait", "r").exits(0)
	w.onTerminal("run", path, "--id", "yes").shows("[y/n]").press("y\n").shows("Result: lanes/yes").exits(0)
}

func TestCtrlCDetaches(t *testing.T) {
	w := newWorld(t)
	running := w.onTerminal("run", w.plan("goal: Wait\ntasks: [{id: a, role: reviewer, run: mark start; echo first; await go; echo second}]"), "--yes", "--id", "r")
	w.awaitMarks("start", 1)
	running.press("\x03").shows("lanes wait r").shows("lanes cancel r").exits(130)
	logs := w.onTerminal("logs", "r", "a", "-f").shows("first\r\n")
	w.release("go")
	logs.shows("first\r\nsecond").exits(0)
	w.lanes("wait", "r").exits(0)
	equal(t, "starts", len(w.marked("start")), 1)
}
