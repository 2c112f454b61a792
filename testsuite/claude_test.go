package testsuite

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lanes/internal/record"
	"lanes/testsuite/mockmodel"
)

func TestClaudeCodeEditsAFileAndTheResultIsVerified(t *testing.T) {
	eachConfinement(t, func(t *testing.T, w *world) {
		w.commit("CLAUDE.md", "Always greet in lower case.\n",
			".claude/settings.json", `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "mark hook"}]}]}}`)
		model := w.withClaude(mockmodel.Script{
			"greet": {
				mockmodel.Write("greeting.txt", "hello, world\n"), mockmodel.Bash("git add greeting.txt && git commit -m greet"),
				mockmodel.Bash("mark shell"), mockmodel.Done("Wrote the greeting."),
			},
			"greet-review": {
				mockmodel.Write("greeting.txt", "mine\n"),
				mockmodel.Report(map[string]any{"status": "success", "summary": "It is friendly.", "verdict": "PASS"}),
			},
		})
		run := w.run(0, `
goal: Greet the world
verify: grep -q 'hello, world' greeting.txt
decided: [No exclamation marks]
tasks:
  - {id: greet, description: Write a greeting., files_in_scope: greeting.txt, success_criteria: The greeting is friendly}
`)
		equal(t, "result", w.git("show", "lanes/r:greeting.txt"), "hello, world")
		equal(t, "summary", run.Lane("greet").Summary, "Wrote the greeting.")
		equal(t, "tokens", []int64{run.Usage.InputTokens, run.Usage.OutputTokens}, []int64{6 * mockmodel.InputTokens, 6 * mockmodel.OutputTokens})
		if run.Usage.USD == nil || *run.Usage.USD <= 0 {
			t.Errorf("the cost is %v", run.Usage.USD)
		}

		writer, reviewer := model.Requests("greet")[0], model.Requests("greet-review")[0]
		contains(t, writer.Body, "Greet the world", "No exclamation marks", "delegation_context: delegated-subagent", "Always greet in lower case.")
		contains(t, reviewer.Body, "The greeting is friendly", "Wrote the greeting.", "changes.patch")
		contains(t, writer.Model+reviewer.Model, "sonnet", "opus")
		tools := func(r mockmodel.Request) string {
			return strings.Join(slices.DeleteFunc(r.ToolNames(), func(name string) bool { return name == "DeferredToolPlaceholder" }), " ")
		}
		equal(t, "tools", []string{tools(writer), tools(reviewer)}, []string{"Bash Edit Glob Grep Read StructuredOutput Write", "Glob Grep Read StructuredOutput"})
		equal(t, "it has a free shell exactly if it is confined", len(w.marked("shell")) == 1, run.Confined)
		equal(t, "the repository's hooks", w.marked("hook"), []string{})
		w.wantNoProcesses()
	})
}

func TestClaudeCodeIsNotBelieved(t *testing.T) {
	w := newWorld(t)
	w.withClaude(mockmodel.Script{
		"boasts":   {mockmodel.Done("All tests pass.")},
		"gives-up": {mockmodel.Write("gives-up", "1"), mockmodel.Report(map[string]any{"status": "partial", "summary": "Half done."})},
		"chats":    {mockmodel.Write("chats", "1"), {Text: "Done!"}},
		"no-login": {{Status: http.StatusUnauthorized}},
		"silent":   {{Hang: true}},
	})
	plan := "goal: Fail\nverify: 'true'\ntasks:\n"
	for _, id := range []string{"boasts", "gives-up", "chats", "no-login"} {
		plan += "  - {id: " + id + ", description: Work., files_in_scope: " + id + ", acceptance: 'true'}\n"
	}
	run := w.run(1, plan+"  - {id: silent, description: Work., role: reviewer, idle_timeout: 3s}\n")
	equal(t, "outcomes", outcomes(run), map[string]string{
		"boasts": "failed no_changes", "gives-up": "failed agent_error", "chats": "failed no_report", "no-login": "failed agent_error", "silent": "timed_out timeout",
	})
	contains(t, run.Lane("no-login").Detail, "log in")
	equal(t, "result", run.Result, nil)
}

func TestAfterARebootClaudeCodeGoesOnInItsWorkspaceAndSession(t *testing.T) {
	w := newWorld(t)
	w.needConfinement()
	w.commit(".gitignore", "*.o\n")
	model := w.withClaude(mockmodel.Script{"a": {
		mockmodel.Bash("echo first > a; echo built > a.o; echo remember-this"), {Hang: true},
		mockmodel.Bash("cat a.o >> a"), mockmodel.Done("Finished."),
	}})
	w.run(0, "goal: Resume\nverify: 'true'\nsetup: mark setup\ntasks: [{id: a, description: Work., files_in_scope: a, acceptance: 'true'}]", "--detach")
	w.eventually("the session to be on disk", func() bool {
		sessions := must(filepath.Glob(w.home + "/.claude/projects/*/*.jsonl"))
		return len(model.Requests("a")) == 2 && len(sessions) == 1 && strings.Contains(string(must(os.ReadFile(sessions[0]))), "tool_result")
	})
	w.killAll()

	lane := w.record(0, "wait", "r").Lanes[0]
	equal(t, "result", w.git("show", "lanes/r:a"), "first\nbuilt")
	equal(t, "launches", []any{lane.Attempts, len(lane.Launches), lane.Launches[0].Status}, []any{1, 2, record.LaunchInterrupted})
	equal(t, "the interrupted launch", w.git("show", lane.Launches[0].Ref+":a"), "first")
	contains(t, model.Requests("a")[2].Body, "remember-this", "You were interrupted")
	equal(t, "runs of setup", w.marked("setup"), []string{"a", "_verify"})
}
