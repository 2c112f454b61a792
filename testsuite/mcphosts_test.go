package testsuite

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lanes/testsuite/mockmodel"
)

// realHost is an agent CLI as a user would run it without a terminal, with leave to call the tools.
type realHost struct {
	name    string
	install func(*world, mockmodel.Script) *mockmodel.Server
	args    []string
	// passesEnv says that its servers get the whole environment.
	passesEnv bool
}

var realHosts = []realHost{
	{"claude", (*world).withClaude, []string{"-p", "--allowedTools", "mcp__lanes"}, true},
	{"codex", (*world).withCodex, []string{"exec", "-c", `mcp_servers.lanes.default_tools_approval_mode="approve"`, "-c", "mcp_servers.lanes.required=true", "-"}, false},
}

// converse runs a session that the script of the "lane" name drives, and gives all that the model was sent in the end.
func (w *world) converse(h realHost, model *mockmodel.Server, name string, flags ...string) string {
	w.t.Helper()
	session := w.command(filepath.Join(w.bin, h.name), append(flags, h.args...)...)
	session.Stdin, session.WaitDelay = strings.NewReader("# Lane "+name+": go"), time.Second
	i := &invocation{t: w.t, cmd: session, done: make(chan struct{})}
	session.Stdout, session.Stderr = &i.stdout, &i.stderr
	i.begin().exits(0)
	requests := model.Requests(name)
	return requests[len(requests)-1].Body
}

func TestRealHostsDriveARunThroughMCP(t *testing.T) {
	plan := strings.Replace(markingPlan, "mark ran; await go", `echo "${OF_THE_SHELL:-missing}" > seen`, 1)
	plan = strings.Replace(plan, "files_in_scope: a", "files_in_scope: [a, seen]", 1)
	for _, h := range realHosts {
		t.Run(h.name, func(t *testing.T) {
			w := newWorld(t)
			w.setenv("OF_THE_SHELL=passed")
			model := h.install(w, mockmodel.Script{
				"first": {mockmodel.Lanes("submit_plan", arguments{"plan": plan, "id": "r"}), mockmodel.Say("Please approve.")},
				"later": {mockmodel.Lanes("list", arguments{}), mockmodel.Lanes("wait", theRun), mockmodel.Say("Done.")},
			})
			w.lanes("init", "--register").exits(0)

			contains(t, w.converse(h, model, "first"), "Routing: ELIGIBLE", "Dispatch Authorization:", "lanes approve r")
			equal(t, "the run waits", w.record(0, "status", "r").AwaitsAuthorization(), true)
			w.lanes("approve", "r").exits(0)
			contains(t, w.converse(h, model, "later"), "SUCCEEDED", "Run r: success")
			equal(t, "the shell's variable reached the lane", w.git("show", "lanes/r:seen") == "passed", h.passesEnv)
		})
	}
}

func TestCodexPassesOnTheVariablesThatItsSettingsName(t *testing.T) {
	w := newWorld(t)
	w.settings("delegation_policy: auto\n")
	model := w.withCodex(mockmodel.Script{"host": {mockmodel.Lanes("submit_plan", arguments{"plan": markingPlan, "id": "r"}), mockmodel.Say("Started.")}})
	w.lanes("init", "--register").exits(0).says("env_vars")
	w.converse(realHosts[1], model, "host", "-c", `mcp_servers.lanes.env_vars=["MARKS"]`)
	w.awaitMarks("ran", 1)
	w.release("go")
	w.lanes("wait", "r").exits(0)
}

// Codex starts the user's servers in a lane too, without the variables that mark it as one.
func TestALaneCannotDelegateThroughMCP(t *testing.T) {
	eachConfinement(t, func(t *testing.T, w *world) {
		w.settings("delegation_policy: auto\n")
		model := w.withCodex(mockmodel.Script{"look": {
			mockmodel.Lanes("submit_plan", arguments{"plan": markingPlan, "dir": w.repo}), mockmodel.Lanes("submit_task", arguments{"task": "Look."}), mockmodel.Done("Looked."),
		}})
		w.lanes("init", "--register").exits(0)
		config := filepath.Join(w.home, ".codex", "config.toml")
		w.writeAt(config, strings.Replace(string(must(os.ReadFile(config))), "[mcp_servers.lanes]\n", "[mcp_servers.lanes]\ndefault_tools_approval_mode = \"approve\"\nrequired = true\n", 1))
		w.run(0, "goal: Look\ntasks:\n  - {id: look, role: code-mapper, backend: codex, description: Look.}\n")
		contains(t, model.Requests("look")[2].Body, "a lane cannot start", "BYPASS:")
		omits(t, w.lanes("list").all(), "Mark")
	})
}

// A hook stands in for the person at Claude Code's dialog.
func TestClaudeCodeBringsBackTheAnswerToTheQuestion(t *testing.T) {
	w := newWorld(t)
	w.release("go")
	model := w.withClaude(mockmodel.Script{"host": {mockmodel.Lanes("submit_plan", arguments{"plan": markingPlan, "id": "r"}), mockmodel.Lanes("wait", theRun), mockmodel.Say("Done.")}})
	w.lanes("init", "--register").exits(0)
	w.writeAt(filepath.Join(w.marks, "answer"), `{"hookSpecificOutput": {"hookEventName": "Elicitation", "action": "accept", "content": {"decision": "approve"}}}`)
	w.writeAt(filepath.Join(w.home, ".claude", "settings.json"), `{"hooks": {"Elicitation": [{"hooks": [{"type": "command", "command": "cat > $MARKS/question; cat $MARKS/answer"}]}]}}`)
	contains(t, w.converse(realHosts[0], model, "host"), "Dispatch: Starting 1 lane", "Run r: success")
	contains(t, strings.Join(w.marked("question"), "\n"), "Digest: "+w.record(0, "status", "r").Digest)
}

func TestALaneIsNotTiedToTheSessionOfItsHost(t *testing.T) {
	w := newWorld(t)
	w.settings("delegation_policy: auto\n")
	plan := strings.Replace(agents("a"), "verify: 'true'", "verify: env > $MARKS/env", 1)
	model := w.withClaude(mockmodel.Script{
		"host": {mockmodel.Lanes("submit_plan", arguments{"plan": plan, "id": "r"}), mockmodel.Say("Started.")},
		"a":    {mockmodel.Bash("await go; echo 1 > a"), mockmodel.Done("Wrote a.")},
	})
	w.lanes("init", "--register").exits(0)
	w.converse(realHosts[0], model, "host")
	w.release("go")
	w.lanes("wait", "r").exits(0)
	env := strings.Join(w.marked("env"), "\n")
	contains(t, env, "ANTHROPIC_BASE_URL=")
	omits(t, env, "CLAUDE_CODE_MESSAGING", "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_SESSION_ID")
}
