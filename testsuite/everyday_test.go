package testsuite

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lanes/internal/doctor"
)

// script puts a shell script on the world's PATH.
func (w *world) script(name, body string) {
	path := filepath.Join(w.bin, name)
	check(w.t, os.RemoveAll(path)) // it may be a link to a program of this machine
	check(w.t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
}

func TestARunMayBeNamedByItsStartOrLeftOut(t *testing.T) {
	w := newWorld(t)
	w.lanes("wait").exits(2).says("no runs yet")
	w.record(0, "run", w.plan(writers(1, "verify: 'true'")), "--yes", "--id", "fix")
	w.record(0, "run", w.plan(writers(1, "verify: 'true'")), "--yes", "--id", "fix-lint")
	w.record(0, "run", w.plan(writers(2, "verify: 'true'")), "--yes", "--id", "fix-tests")

	equal(t, "a whole id that starts others", w.record(0, "status", "fix").ID, "fix")
	equal(t, "a start", w.record(0, "status", "fix-l").ID, "fix-lint")
	equal(t, "none", w.record(0, "wait").ID, "fix-tests")
	w.lanes("land", "fix-").exits(2).says("several runs: fix-lint, fix-tests")
	w.lanes("land", "").exits(2).says("no run")
	w.lanes("diff").exits(0).says("f1", "f2")
	omits(t, w.lanes("diff", "l2").exits(0).says("f2").all(), "f1")
	w.lanes("report").exits(0).says("fix-tests")
	w.lanes("logs", "l2").exits(0).says("echo 2 > f2")
	w.lanes("logs", "fix-l").exits(0).says("echo 1 > f1")
	w.lanes("logs").exits(2).says("l1, l2, verify")
	w.lanes("logs", "verifx").exits(2).says(`no run "verifx"`, `fix-tests has no lane "verifx"; use one of: l1, l2`)
	w.lanes("staus").exits(2).says("\tstatus\n\nSee `lanes --help`")
	for _, harmful := range []string{"approve", "decline", "cancel", "retry", "land"} {
		w.lanes(harmful).exits(2).says("usage")
	}
	w.lanes("gc", "--drop", "fix-l").exits(2).says("no run")

	w.lanes("engine", "stop").exits(0)
	for typed, want := range map[string]string{
		"land fix-": "fix-lint fix-tests", "logs fix-t ": "l1 l2 verify", "retry fix-tests l1 ": "l2", "gc --drop fix-l": "fix-lint", "land fix ": "",
		"logs ": "fix fix-lint fix-tests l1 l2 verify", "diff l": "l1 l2", "status l": "", "config max_": "max_lanes", "config unset max_": "max_lanes",
		"do --backend cl": "claude", "plan --role rev": "reviewer", "followup --context h": "handoff",
	} {
		offered, _, _ := strings.Cut(w.lanes(append([]string{"__complete"}, strings.Split(typed, " ")...)...).exits(0).stdout.String(), ":")
		equal(t, "completion of "+typed, strings.Join(strings.Fields(offered), " "), want)
	}
	equal(t, "an engine after completing", w.engine().Running, false)
	w.lanes("--version").exits(0).says("lanes version ")
}

func TestARunThatWaitsSaysUntilWhen(t *testing.T) {
	w := newWorld(t)
	w.setenv("TZ=UTC")
	run := w.record(3, "run", w.plan(writers(1, "verify: 'true'")))
	w.lanes("status").exits(0).says("waits for your decision until " + run.CreatedAt.AddDate(0, 0, 7).UTC().Format("2006-01-02 15:04"))
}

func TestTheGraphKeepsAPlansTextAsText(t *testing.T) {
	w := newWorld(t)
	graph := w.lanes("check", "--graph", w.plan(`
goal: g
verify: test "<b>" %% x
tasks:
  - {id: end, run: "true", files_in_scope: a, acceptance: "true"}
  - {id: a__b, run: "true", files_in_scope: a, acceptance: "true"}
  - {id: look, role: reviewer, description: Look., depends_on: a__b}
`)).exits(0).says("claude is not on PATH").stdout.String()
	equal(t, "graph", graph, `flowchart LR
  n1["end<br/>delegated-executor, command"]
  n2["a#95;#95;b<br/>delegated-executor, command"]
  n3(["look<br/>reviewer, claude"])
  n1 -.-> n2
  n2 --> n3
  merge{{"merge and verify<br/>test #34;#60;b#62;#34; #37;#37; x"}}
  n1 --> merge
  n3 --> merge
`)
}

func TestDoctorGivesTheMendForEachFault(t *testing.T) {
	w := newWorld(t)
	examine := func(code int) map[string]doctor.Check {
		var report doctor.Report
		w.lanes("doctor", "--json").exits(code).decode(&report)
		checks := map[string]doctor.Check{}
		for _, check := range report.Checks {
			checks[check.Name] = check
			equal(t, "a mend for "+check.Name, check.Mend != "", check.Status != doctor.OK)
		}
		return checks
	}
	w.unconfine()
	w.script("codex", "echo codex-cli 99.0.0")
	w.script("gemini", "echo 0.1.0")
	w.script("opencode", "echo broken install >&2; exit 1")
	checks := examine(0)
	for name, want := range map[string]string{
		"git": "ok 2.", "engine": "with Temporal 1.", "disk": "are free", "confinement": "install the package bubblewrap",
		"claude": "or `lanes config backend codex`", "codex": "ok 99.0.0", "gemini": "warning 0.1.0 is older", "opencode": "broken install",
	} {
		contains(t, string(checks[name].Status)+" "+checks[name].Detail+" "+checks[name].Mend, want)
	}

	equal(t, "the project", checks["project"].Status, doctor.Absent)
	w.repo = w.home
	checks = examine(0)
	equal(t, "outside a repository", []doctor.Status{checks["repository"].Status, checks["project"].Status}, []doctor.Status{doctor.Warning, ""})

	w.settings("confinement: required")
	equal(t, "required confinement", examine(1)["confinement"].Status, doctor.Failed)
	w.settings("max_lanes: many")
	w.script("git", "echo git version 2.30.1")
	w.lanes("doctor").exits(1).says("config.yml:1", "found git version 2.30.1", "Install git 2.39")
}

func TestLandPROpensAPullRequestAndMovesNothingHere(t *testing.T) {
	w := newWorld(t)
	w.run(1, `
goal: --web $(mark injected)
verify: "true"
tasks:
  - {id: a, run: echo 1 > a, files_in_scope: a, acceptance: "true"}
  - {id: b, run: 'test -e "$MARKS/mended" && echo 1 > b', files_in_scope: b, acceptance: "true"}
`)
	w.lanes("land", "r", "--pr").exits(2).says("needs GitHub's gh")
	w.script("gh", `
if [ "$2" = create ] && [ -e "$MARKS/body" ]; then echo 'a pull request for branch "lanes/r" into branch "main" already exists:' >&2; exit 1; fi
for word; do mark gh "$word"; done; cat > "$MARKS/body"; echo https://example.com/pull/1`)
	w.lanes("land", "r", "--pr").exits(1).says("no remote")
	remote := filepath.Join(w.root, "remote.git")
	w.git("init", "-q", "--bare", remote)
	w.git("remote", "add", "forge", remote)
	w.git("push", "-q", "forge", "main")
	w.script("pre-push", "mark hook pre-push")
	check(t, os.Symlink(filepath.Join(w.bin, "pre-push"), filepath.Join(w.repo, ".git/hooks/pre-push")))
	pushed := func() string { return w.git("--git-dir", remote, "rev-parse", "lanes/r") }
	body := func() string { return string(must(os.ReadFile(filepath.Join(w.marks, "body")))) }
	before := w.userState()

	w.lanes("land", "r", "--pr").exits(0).says("Opened a pull request into main", "https://example.com/pull/1")
	equal(t, "gh's arguments", w.marked("gh"), []string{"pr", "create", "--head", "lanes/r", "--base", "main", "--title", "--web $(mark injected)", "--body-file", "-"})
	equal(t, "body", body(), w.lanes("report", "r").stdout.String())
	equal(t, "pushed", pushed(), w.git("rev-parse", "lanes/r"))
	equal(t, "hooks", w.marked("hook"), []string{"pre-push"})
	equal(t, "the user's state", w.userState(), before)

	w.release("mended")
	result := w.record(0, "retry", "r").Result
	w.lanes("land", "r", "--pr").exits(0).says("Updated the pull request")
	equal(t, "pushed after a retry", pushed(), string(result.Commit))
	equal(t, "body after a retry", body(), w.lanes("report", "r").stdout.String())

	theirs := w.git("commit-tree", "-m", "Theirs", "-p", "lanes/r", "lanes/r^{tree}")
	w.git("push", "-q", "forge", theirs+":refs/heads/lanes/r")
	w.lanes("land", "r", "--pr").exits(1).says("no result of this run")
	equal(t, "another's commit", pushed(), theirs)
}

func TestTheEndingHasTheLastLinesOfACommandLane(t *testing.T) {
	w := newWorld(t)
	ending := w.lanes("run", "--yes", w.plan(`
goal: g
verify: "true"
tasks:
  - {id: broken, run: 'echo "x.go:3: undefined"; echo FAIL; exit 2', files_in_scope: a, acceptance: "true"}
  - {id: stuck, run: echo connecting; await never, timeout: 2s, files_in_scope: b, acceptance: "true"}
  - {id: refused, run: echo one; echo two; echo 1 > c, files_in_scope: c, acceptance: "false"}
`)).exits(1).says("broken printed:\n  x.go:3: undefined\n  FAIL\n", "stuck printed:\n  connecting\n").all()
	omits(t, ending, "refused printed")
}
