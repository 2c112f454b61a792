package testsuite

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"lanes/internal/record"
)

func TestEightLanesGiveEightCommitsAndLeaveTheCheckoutAlone(t *testing.T) {
	eachConfinement(t, func(t *testing.T, w *world) {
		w.makeMess()
		before := w.userState()

		run := w.run(0, writers(8, "verify: mark verify && test -s f1 && test -s f8"))

		equal(t, "status", run.Status, record.RunSuccess)
		equal(t, "result", run.Result.Branch+" "+string(run.Result.Commit), "lanes/r "+w.git("rev-parse", "lanes/r"))
		var want []string
		for i := 1; i <= 8; i++ {
			want = append(want, fmt.Sprintf("Tester r l%d", i))
			equal(t, "content", w.git("show", fmt.Sprintf("lanes/r:f%d", i)), strconv.Itoa(i))
		}
		log := w.git("log", "--reverse", "--format=%an %(trailers:valueonly,separator=%x20)", "main..lanes/r")
		equal(t, "commits", strings.Split(log, "\n"), want)
		equal(t, "runs of verify", len(w.marked("verify")), 1)
		equal(t, "the user's checkout", w.userState(), before)
		equal(t, "notes.txt, which has uncommitted changes", w.git("show", "lanes/r:notes.txt"), "notes")
		equal(t, "warnings", run.Warnings, nil)
		w.wantNoProcesses()
	})
}

func TestOnlyHonestWorkIsKept(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, `
goal: Sort the honest from the rest
verify: "true"
concurrency: 6
tasks:
  - {id: honest, run: echo 1 > honest, files_in_scope: honest, acceptance: test -s honest}
  - {id: liar, run: echo All done and tested., files_in_scope: liar, acceptance: "true"}
  - {id: stray, run: echo 1 > stray; echo 1 > README.md, files_in_scope: stray, acceptance: "true"}
  - {id: red, run: echo 1 > red, files_in_scope: red, acceptance: ["true", echo not yet; exit 3, mark unreached]}
  - {id: hangs, run: echo 1 > hangs; await never, timeout: 2s, files_in_scope: hangs, acceptance: "true"}
  - {id: crashes, run: echo 1 > crashes; echo oops; exit 7, files_in_scope: crashes, acceptance: "true"}
  - {id: dependent, run: mark unreached, depends_on: red, files_in_scope: dependent, acceptance: "true"}
`)
	equal(t, "status", run.Status, record.RunPartial)
	equal(t, "outcomes", outcomes(run), map[string]string{
		"honest": "success", "liar": "failed no_changes", "stray": "failed out_of_scope", "red": "failed acceptance_failed",
		"hangs": "timed_out timeout", "crashes": "failed agent_error", "dependent": "skipped dependency",
	})
	equal(t, "result", w.files("lanes/r"), []string{"README.md", "honest"})
	equal(t, "README.md", w.git("show", "lanes/r:README.md"), "hello")
	for _, id := range []string{"stray", "red", "hangs", "crashes"} {
		equal(t, "ref", run.Lane(id).Ref, "refs/lanes/r/"+id+"/1")
		equal(t, "the work of "+id, w.git("show", run.Lane(id).Ref+":"+id), "1")
	}
	equal(t, "the work of liar", w.git("diff", "main", run.Lane("liar").Ref), "")
	equal(t, "detail", run.Lane("stray").Detail, "wrote README.md")
	equal(t, "checks", run.Lane("red").Checks[1], record.Check{Kind: "acceptance", Command: "echo not yet; exit 3", ExitCode: 3, Tail: "not yet"})
	contains(t, run.Lane("crashes").Detail, "code 7", "oops")
	equal(t, "commands that must not run", w.marked("unreached"), []string{})
	w.wantNoProcesses()

	w.lanes("status").exits(0).says("Run r: partial, 1 of 7", "not yet", "lanes retry r")
	w.lanes("list").exits(0).says("partial", "Sort the honest")
	w.lanes("wait", "r").exits(1)
	w.lanes("logs", "r", "red").exits(0).says("run: echo 1 > red", "acceptance: echo not yet", "not yet\n")
	w.lanes("logs", "r", "verify").exits(0).says("acceptance: test -s honest")
	w.lanes("logs", "r", "read").exits(2).says(`did you mean "red"`)
	w.lanes("diff", "r", "stray").exits(0).says("-hello", "+++ b/stray")
	w.lanes("diff", "r", "dependent").exits(1).says("no work")
	omits(t, w.lanes("diff", "r").exits(0).says("+++ b/honest").all(), "stray")
	w.lanes("status", "nothing").exits(2).says(`no run "nothing"`)
}

func TestTheRecordHasTheFieldsOfTheContract(t *testing.T) {
	w := newWorld(t)
	var run map[string]any
	w.lanes("run", w.plan(writers(1, "verify: 'false'")), "--yes", "--json").exits(1).decode(&run)
	has := func(object any, keys string) {
		for key := range strings.FieldsSeq(keys) {
			if _, found := object.(map[string]any)[key]; !found {
				t.Errorf("%q is missing from %v", key, object)
			}
		}
	}
	has(run, "id status work_mode digest base result lanes")
	lane := run["lanes"].([]any)[0].(map[string]any)
	has(lane, "id status reason detail attempts ref files summary checks usage")
	has(lane["checks"].([]any)[0], "command exit_code tail")
	equal(t, "usage", lane["usage"], any(map[string]any{"input_tokens": 0.0, "output_tokens": 0.0, "usd": nil}))
	equal(t, "result", run["result"], nil)
	equal(t, "id", run["id"], any("write-some-files-"+run["digest"].(string)[:4]))
}

func TestADependentStartsFromItsDependenciesAndWaitsForNoOther(t *testing.T) {
	w := newWorld(t)
	run := w.run(0, `
goal: No waves
verify: "true"
tasks:
  - {id: slow, run: await joined; echo slow > slow, files_in_scope: slow, acceptance: "true"}
  - {id: join, run: cat root left right > join; test ! -e slow && mark joined, depends_on: [left, right], files_in_scope: join, acceptance: "true"}
  - {id: root, run: echo root > root, files_in_scope: root, acceptance: "true"}
  - {id: left, run: test -s root && echo left > left, depends_on: root, files_in_scope: left, acceptance: "true"}
  - {id: right, run: echo right > right, files_in_scope: right, acceptance: "true"}
`)
	equal(t, "join", w.git("show", "lanes/r:join"), "root\nleft\nright")
	equal(t, "its own files", run.Lane("join").Files, []string{"join"})
	equal(t, "commits", w.git("rev-list", "--count", "main..lanes/r"), "5")
}

func TestOverlappingWritersRunInTurn(t *testing.T) {
	w := newWorld(t)
	plan := `
goal: Share a file
verify: "true"
tasks:
  - {id: a, run: mkdir -p src; echo a >> src/log, files_in_scope: "src/**", acceptance: "true"}
  - {id: b, run: echo b >> src/log, files_in_scope: "**/log", acceptance: "false"}
  - {id: c, run: echo c >> src/log, files_in_scope: ./src/, acceptance: "true"}
`
	w.lanes("check", w.plan(plan)).exits(0).says("b runs after a", "c runs after b")
	equal(t, "outcomes", outcomes(w.run(1, plan)), map[string]string{"a": "success", "b": "failed acceptance_failed", "c": "success"})
	equal(t, "log", w.git("show", "lanes/r:src/log"), "a\nc")
}

func TestConcurrencyIsBoundedInARunAndAcrossRuns(t *testing.T) {
	w := newWorld(t)
	w.settings("max_lanes: 3")
	plan := "goal: Count\nconcurrency: 2\ntasks:\n"
	for i := range 4 {
		plan += fmt.Sprintf("  - {id: l%d, role: synthesizer, run: mark log +$LANES_RUN; await go; mark log -$LANES_RUN}\n", i)
	}
	path := w.plan(plan)
	first, second := w.start("run", path, "--yes", "--id", "a"), w.start("run", path, "--yes", "--id", "b")
	w.awaitMarks("log", 3)
	w.release("go")
	first.exits(0)
	second.exits(0)
	now, peak := map[string]int{}, map[string]int{}
	for _, event := range w.marked("log") {
		for _, key := range []string{event[1:], "all"} {
			now[key] += map[byte]int{'+': 1, '-': -1}[event[0]]
			peak[key] = max(peak[key], now[key])
		}
	}
	equal(t, "most lanes in all, and in one run", []int{peak["all"], max(peak["a"], peak["b"])}, []int{3, 2})
}

func TestCommandsGetTheSubmittersEnvironmentAndTheirOwn(t *testing.T) {
	w := newWorld(t)
	w.lanes("list").exits(0) // so the engine comes from another shell
	w.setenv("MINE=a b\nc", "TEMPORAL_API_KEY=k", "AGENT_COLLAB_HUMAN_KEYS_JSON={}", "GIT_DIR="+filepath.Join(w.repo, ".git"))
	const probe = `printf %s "$MINE" > $MARKS/mine; env > $MARKS/env-$LANES_LANE; cat > $TMPDIR/stdin; cp $TMPDIR/stdin $MARKS/stdin-$LANES_LANE;
      cp $LANES_BRIEF $MARKS/brief-$LANES_LANE; mark both; until test $(wc -l < $MARKS/both) = 2; do sleep 0.02; done`
	w.run(0, fmt.Sprintf("goal: Look around\ndecided: ['Tabs, $(not) spaces']\ntasks:\n  - id: a\n    role: synthesizer\n    run: %s\n  - id: b\n    role: synthesizer\n    run: %[1]s\n", probe))

	equal(t, "a variable", w.marked("mine"), []string{"a b", "c"})
	env := map[string]map[string]string{"a": {}, "b": {}}
	for lane := range env {
		for _, line := range w.marked("env-" + lane) {
			name, value, _ := strings.Cut(line, "=")
			env[lane][name] = value
		}
		equal(t, "names", []string{env[lane]["LANES_RUN"], env[lane]["LANES_LANE"], env[lane]["LANES_ATTEMPT"]}, []string{"r", lane, "1"})
		omits(t, strings.Join(slices.Collect(maps.Keys(env[lane])), " "), "TEMPORAL_", "HUMAN_KEYS", "GIT_DIR")
		equal(t, "stdin", w.marked("stdin-"+lane), w.marked("brief-"+lane))
		contains(t, strings.Join(w.marked("brief-"+lane), "\n"), "Look around", "Tabs, $(not) spaces", "delegation_context: delegated-subagent")
	}
	if apart := must(strconv.Atoi(env["a"]["LANES_PORT"])) - must(strconv.Atoi(env["b"]["LANES_PORT"])); apart > -10 && apart < 10 {
		t.Errorf("the ports of two lanes are %d apart", apart)
	}
	if env["a"]["TMPDIR"] == env["b"]["TMPDIR"] {
		t.Error("two lanes share a TMPDIR")
	}
}

func TestReportsCanFailALaneAndReachItsDependentsCapped(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, `
goal: Report
tasks:
  - id: wordy
    role: synthesizer
    run: |
      words=start; for i in 1 2 3 4 5 6 7 8 9; do words="$words $words"; done
      echo "{\"summary\": \"$words finish\"}" > $LANES_REPORT
  - {id: reader, role: synthesizer, depends_on: wordy, run: cat > $MARKS/brief}
  - id: partial
    role: synthesizer
    run: |
      echo '{"status": "partial", "summary": "Half of it."}' > $LANES_REPORT
  - {id: garbled, role: synthesizer, run: echo yes > $LANES_REPORT}
  - {id: fifo, role: synthesizer, run: mkfifo $LANES_REPORT}
  - {id: scribbler, role: synthesizer, run: echo 1 > note}
`)
	equal(t, "outcomes", outcomes(run), map[string]string{
		"wordy": "success", "reader": "success", "partial": "failed agent_error",
		"garbled": "failed no_report", "fifo": "failed no_report", "scribbler": "failed out_of_scope",
	})
	equal(t, "result and mode", fmt.Sprint(run.Result, " ", run.WorkMode), "<nil> read-only")
	equal(t, "words in the record", len(strings.Fields(run.Lane("wordy").Summary)), 250)
	brief := strings.Join(w.marked("brief"), "\n")
	contains(t, brief, "> start start")
	omits(t, brief, "start finish")
	w.lanes("logs", "r", "wordy").exits(0).says("start finish")
}

func TestAWriterIsKeptOnlyIfEachReviewerPassesIt(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, `
goal: Review
verify: "true"
tasks:
  - {id: a, run: echo 1 > a, files_in_scope: a, success_criteria: Looks right}
  - {id: b, run: echo 1 > b, files_in_scope: b, acceptance: "true"}
  - {id: c, run: echo 1 > c, files_in_scope: c, acceptance: "true"}
  - {id: on-b, run: echo 1 > d; mark built, depends_on: b, files_in_scope: d, acceptance: "true"}
  - {id: passes, role: reviewer, depends_on: [a, b], run: test -s a && test -s b}
  - id: objects
    role: reviewer
    depends_on: b
    run: |
      await built; echo '{"verdict": "FAIL"}' > $LANES_REPORT
  - {id: crashes, role: reviewer, depends_on: c, run: exit 1}
`)
	equal(t, "outcomes", outcomes(run), map[string]string{
		"a": "success", "b": "failed review_failed", "c": "failed review_failed", "on-b": "skipped dependency",
		"passes": "success", "objects": "success", "crashes": "failed agent_error",
	})
	equal(t, "result", w.files("lanes/r"), []string{"README.md", "a"})
}

func TestAFurtherAttemptGetsTheEvidenceAndARefOfItsOwn(t *testing.T) {
	w := newWorld(t)
	run := w.run(0, `
goal: Try again
verify: "true"
tasks:
  - {id: a, attempts: 3, run: cat > $MARKS/brief; echo $LANES_ATTEMPT >> f, files_in_scope: f, acceptance: echo saw $(cat f); grep -q 2 f}
`)
	equal(t, "attempts", run.Lanes[0].Attempts, 2)
	equal(t, "work", []string{w.git("show", "refs/lanes/r/a/1:f"), w.git("show", "lanes/r:f")}, []string{"1", "2"})
	contains(t, strings.Join(w.marked("brief"), "\n"), "acceptance_failed", "> saw 1")
}

func TestTheSamePlanAttachesToItsRun(t *testing.T) {
	w := newWorld(t)
	const plan = "goal: Once\nverify: 'true'\ntasks:\n  - {id: a, run: mark start; echo 1 > a, files_in_scope: a, acceptance: 'true'}\n"
	path := w.plan(plan)
	var racers []*invocation
	for range 4 {
		racers = append(racers, w.start("run", path, "--yes", "--json"))
	}
	id := racers[0].exits(0).record().ID
	for _, racer := range racers {
		equal(t, "id", racer.exits(0).record().ID, id)
	}
	equal(t, "id of the plan saved otherwise", w.record(0, "run", w.plan("\ufeff# comment\r\n"+strings.ReplaceAll(plan, "\n", "\r\n")), "--yes").ID, id)
	equal(t, "starts", len(w.marked("start")), 1)

	w.lanes("run", w.plan(writers(1, "verify: 'true'")), "--yes", "--id", id).exits(2).says("in use")
	w.record(0, "run", path, "--yes", "--id", "again")
	w.commit("new", "base")
	w.record(0, "run", path, "--yes")
	equal(t, "starts with a new id and a new base", len(w.marked("start")), 3)
}

func TestUncommittedChangesReachReadersAndDirtyRuns(t *testing.T) {
	w := newWorld(t)
	w.makeMess()
	before := w.userState()
	const sees = "grep -q staged notes.txt && grep -q unstaged todo.txt && test -s untracked.txt"
	w.lanes("run", w.plan("goal: Read\ntasks: [{id: a, role: reviewer, run: "+sees+"}]"), "--yes").exits(0).says("see your uncommitted changes")
	writer := w.plan("goal: Write\nverify: 'true'\ntasks: [{id: a, run: " + sees + " && echo 1 > a, files_in_scope: a, acceptance: 'true'}]")
	w.lanes("run", writer, "--yes").exits(1).says("leave out your uncommitted changes", "--dirty")
	run := w.record(0, "run", writer, "--yes", "--dirty")
	equal(t, "files", run.Lanes[0].Files, []string{"a"})
	equal(t, "the result", w.git("show", run.Result.Branch+":todo.txt"), "unstaged")
	equal(t, "the user's checkout", w.userState(), before)
}
