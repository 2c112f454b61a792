package testsuite

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lanes/internal/record"
	"lanes/testsuite/mockmodel"
)

const (
	twoReviews = `"decision": "ELIGIBLE", "read_only": true, "root": "Die Befunde abwägen.", "tasks": [
		{"id": "security", "role": "security-auditor", "description": "Prüfe die Sicherheit.", "success_criteria": ["Belegt."]},
		{"id": "tests", "role": "test-engineer", "description": "Finde Lücken.", "success_criteria": ["Belegt."]}]`
	oneWriter = `"decision": "ELIGIBLE", "verify": ["test -s a"], "tasks": [
		{"id": "a", "role": "minion", "description": "Write a.", "files_in_scope": ["a"], "acceptance": ["test -s a"]}]`
	overlapping = `"decision": "ELIGIBLE", "verify": ["true"], "tasks": [
		{"id": "a", "role": "minion", "description": "Write a.", "files_in_scope": ["**"], "acceptance": ["true"]},
		{"id": "b", "role": "minion", "description": "Write b.", "files_in_scope": ["b"], "acceptance": ["true"]}]`
)

// withPlanner has the stand-in give these drafts in turn, and the last from then on. Before each it runs a command.
func (w *world) withPlanner(before string, drafts ...string) {
	w.writeAt(filepath.Join(w.marks, "drafts"), strings.ReplaceAll(strings.Join(drafts, "\r"), "\n", "")+"\r")
	w.withStandIn(`case $LANES_LANE in
  _planner) ` + before + `
    report success ",$(tr '\r' '\n' < $MARKS/drafts | head -n $launch | tail -n 1)";;
  a) echo $launch >> a; report success;;
  *) report success ',"verdict":"PASS","confidence":"high","findings":[{"finding":"Seen by '$LANES_LANE'."}]';;
esac`)
}

func TestASentenceBecomesLanesAndEndsInOneAnswer(t *testing.T) {
	w := newWorld(t)
	w.commit(".lanes.yml", "setup: mark setup\n")
	w.git("checkout", "-qb", "feature")
	w.commit("auth.go", "package auth\n")
	w.withPlanner("cp ../scratch/branch.patch $MARKS/patch", twoReviews)

	asked := w.lanes("do", "Prüfe diesen Branch", "--id", "r").exits(3)
	if !strings.HasPrefix(asked.all(), "Routing: ELIGIBLE\nChild: `security-auditor` — security: Prüfe die Sicherheit.\n") {
		t.Errorf("the receipt is not the first output:\n%s", asked.all())
	}
	asked.says("Root: Die Befunde abwägen.", "Work Mode: read-only", "➡️ Dispatch Authorization:")
	equal(t, "what ran before the approval", append(w.marked("launches"), w.marked("setup")...), []string{"_planner new"})
	contains(t, w.brief("_planner"), "> Prüfe diesen Branch", "- security-auditor (reviews, strong)", "branch.patch")
	contains(t, strings.Join(w.marked("patch"), "\n"), "+package auth")

	w.lanes("approve", "r").exits(0)
	w.lanes("wait", "r").exits(0).says("Answer, from answer:", "Finding: Seen by answer.")
	contains(t, w.brief("answer"), "Seen by security.", "Seen by tests.")
	run := w.record(0, "do", "Prüfe diesen Branch")
	equal(t, "the run, its tokens and the planner's", []any{run.ID, run.Usage.InputTokens, run.Routing.Usage.InputTokens}, []any{"r", int64(40), int64(10)})
	equal(t, "launches", len(w.marked("launches")), 4)
	omits(t, w.git("for-each-ref"), "_planner")
}

func TestPlanLaunchesNothingAndIsNotPaidForTwice(t *testing.T) {
	w := newWorld(t)
	w.withPlanner("", oneWriter)
	file := filepath.Join(w.root, "plan.yml")
	var planned struct {
		Routing record.Routing
		Plan    string
	}
	w.lanes("plan", "Write a", "-o", file, "--json").exits(0).decode(&planned)
	equal(t, "the route and the file", []any{planned.Routing.Decision, planned.Plan}, []any{record.Eligible, string(must(os.ReadFile(file)))})
	equal(t, "the plan on stdout", w.lanes("plan", "Write a").exits(0).stdout.String(), planned.Plan)
	w.lanes("check", file).exits(0).says("minion", "test -s a")
	w.lanes("list").says("no runs yet")
	equal(t, "refs", w.git("for-each-ref", "--format=%(refname)"), "refs/heads/main")

	run := w.record(0, "do", "Write a", "--yes", "--land")
	equal(t, "launches", w.marked("launches"), []string{"_planner new", "a new"})
	equal(t, "the work, the answer and the tokens", []any{w.read("a"), run.Answer.Lane, run.Usage.InputTokens}, []any{"1\n", "a", int64(20)})
}

func TestABadDraftGetsOneCorrection(t *testing.T) {
	w := newWorld(t)
	w.withPlanner("", overlapping, oneWriter, overlapping)
	w.record(0, "do", "Write a", "--yes")
	equal(t, "launches", w.marked("launches"), []string{"_planner new", "_planner resumed", "a new"})
	contains(t, w.brief("_planner"), "the scopes of a and b can overlap")

	run := w.record(1, "do", "Write b", "--yes")
	equal(t, "the run and its launches", []any{run.Status, len(w.marked("launches"))}, []any{record.RunFailed, 5})
	contains(t, run.Lanes[0].Detail, "can overlap")
}

func TestAPlannerThatWritesHasFailed(t *testing.T) {
	w := newWorld(t)
	w.withPlanner("echo 1 > sneaked", oneWriter)
	equal(t, "outcomes", outcomes(w.record(1, "do", "Write a", "--yes")), map[string]string{"_planner": "failed out_of_scope"})
}

func TestAVagueTaskComesBackAsAQuestion(t *testing.T) {
	w := newWorld(t)
	w.withPlanner("", `"decision": "ROOT_ONLY", "question": "Better in what way?"`)
	w.lanes("do", "Make it better", "--yes").exits(3).says("Better in what way?")
	w.lanes("plan", "Make it better").exits(3).says("Better in what way?")
	equal(t, "launches", w.marked("launches"), []string{"_planner new"})
}

func TestPlanningOutlivesACrashAndCanBeCancelled(t *testing.T) {
	w := newWorld(t)
	w.withPlanner("await $LANES_RUN", oneWriter)
	asking := w.start("do", "Write a", "--yes", "--id", "r")
	w.awaitMarks("launches", 1)
	asking.kill()
	w.killEngine()
	equal(t, "the phase", w.record(0, "status", "r").Phase, record.PhasePlanning)
	w.lanes("approve", "r").exits(1).says("no plan to approve yet")
	w.killEngine()
	w.release("r")
	w.record(0, "wait", "r")
	equal(t, "launches", w.marked("launches"), []string{"_planner new", "a new"})

	w.record(0, "do", "Write a again", "--yes", "--id", "s", "--detach")
	w.awaitMarks("launches", 3)
	equal(t, "the cancelled run", w.record(0, "cancel", "s").Status, record.RunCancelled)
	w.wantNoProcesses()
}

func TestWordsCanOnlyMakeThePolicyStricter(t *testing.T) {
	w := newWorld(t)
	w.settings("delegation_policy: auto")
	wish := oneWriter + `, "show_first": true`
	w.withPlanner("", oneWriter, wish, wish, oneWriter)
	w.lanes("do", "one").exits(0).says("➡️ Dispatch: ")
	w.lanes("do", "two, but show me first").exits(3)
	w.lanes("do", "two, but show me first").exits(3)
	w.lanes("do", "three, but show me first", "--yes").exits(0)
	w.lanes("do", "four", "--ask").exits(3)
	w.write(".lanes.yml", "delegation_policy: ask\n")
	w.lanes("do", "five").exits(3)
	w.settings("")
	w.write(".lanes.yml", "delegation_policy: auto\n")
	w.lanes("do", "six").exits(2).says("can only make delegation_policy stricter")
}

func TestFactsRouteWithoutAPlanner(t *testing.T) {
	w := newWorld(t)
	w.lanes("do", "Write a").exits(2).says("npm install -g @anthropic-ai/claude-code")
	w.withStandIn(`echo 1 > a; report success`)
	w.lanes("do", " \n").exits(2).says("the task is empty")
	w.lanes("do", "Write a", "--role", "dba").exits(2).says(`no role "dba"`)
	w.lanes("plan", "delegation_context: delegated-subagent\ngoal: x", "--json").exits(0).says(`"decision": "BYPASS"`)
	w.lanes("do", "Write a", "--solo").exits(2).says("--verify")
	w.lanes("do", "Write a", "--solo", "--verify", "test -s a", "--yes").exits(0).says("Routing: ROOT_ONLY", "Child: `primary-agent`", "Answer, from task")
	w.setenv("LANES_LANE=outer")
	w.lanes("do", "Write b", "--yes").exits(1).says("BYPASS")
	equal(t, "launches", w.marked("launches"), []string{"task new"})
}

func TestThePlanCanBeEditedAtTheQuestion(t *testing.T) {
	w := newWorld(t)
	w.withPlanner("", oneWriter)
	// The first edit breaks the plan, and the second mends it.
	w.setenv(`EDITOR=sed -i -e 's/^verfy:/verify:/;t' -e 's/^verify:/verfy:/' -e 's/Write a\./Write it well./'`)
	w.onTerminal("do", "Write a", "--id", "r").shows("e(dit)").press("e\n").shows("Edit it again?").press("y\n").
		shows("| Write it well.").press("y\n").exits(0)
	contains(t, w.brief("a"), "Write it well.")
	equal(t, "the tokens", w.record(0, "status", "r").Usage.InputTokens, 20)
}

func TestConformanceOfAPlanner(t *testing.T) {
	eachAgent(t, func(t *testing.T, cli agentCLI) {
		w := newWorld(t)
		w.commit(cli.traps...)
		draft := func(fields string) mockmodel.Step {
			var answer map[string]any
			check(t, json.Unmarshal([]byte(`{"status": "success", "summary": "Why.", "read_only": false, "show_first": false, `+fields+"}"), &answer))
			return mockmodel.Report(answer)
		}
		model := cli.install(w, mockmodel.Script{"_planner": {draft(overlapping), draft(oneWriter)}})
		w.lanes("plan", "Write a", "--backend", cli.backend).exits(0).says("role: minion", "backend: "+cli.backend)
		first := nthRequest(t, model, "_planner", 0)
		equal(t, "its tools, and the repository's hooks", append(w.marked("trap"), strings.Join(first.ToolNames(), " ")), []string{cli.readerTools})
		wantSent(t, first, "Direct work is the default.", "show_first")
		wantSent(t, nthRequest(t, model, "_planner", 1), "can overlap")
	})
}
