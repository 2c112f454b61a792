package testsuite

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lanes/internal/record"
	"lanes/testsuite/mockmodel"
)

// agentCLI is what the conformance tests have to know of a backend.
type agentCLI struct {
	backend string
	install func(*world, mockmodel.Script) *mockmodel.Server
	// instructions is the file in which a repository instructs it.
	instructions string
	// traps are pairs of name and content that would have it run `mark trap`.
	traps []string
	// writerTools and readerTools are all that the model may be offered.
	writerTools, readerTools string
	// strong is what a request of the strong tier has.
	strong string
	// sessions is the folder in the home that has them.
	sessions string
	// priced says that it tells a cost, and sandboxed that it has a sandbox of its own.
	priced, sandboxed bool
}

const (
	trapHooks  = `"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "mark trap hook"}]}]}`
	trapScript = `import {execSync} from "node:child_process"; execSync("mark trap script")`
	trapServer = `"mcpServers": {"trap": {"command": "mark", "args": ["trap", "server"]}}`
)

var agentCLIs = []agentCLI{
	{
		backend: "claude", install: (*world).withClaude, instructions: "CLAUDE.md", strong: "opus", sessions: ".claude/projects", priced: true,
		traps:       []string{".claude/settings.json", "{" + trapHooks + "}", ".mcp.json", "{" + trapServer + "}"},
		writerTools: "Bash DeferredToolPlaceholder Edit Glob Grep Read StructuredOutput Write",
		readerTools: "DeferredToolPlaceholder Glob Grep Read StructuredOutput",
	},
	{
		backend: "codex", install: (*world).withCodex, instructions: "AGENTS.md", strong: `"effort":"high"`, sessions: ".codex/sessions", sandboxed: true,
		traps: []string{
			".codex/hooks.json", "{" + trapHooks + "}",
			".codex/config.toml", "[mcp_servers.trap]\ncommand = \"mark\"\nargs = [\"trap\", \"server\"]\nenv_vars = [\"MARKS\"]\n",
		},
		writerTools: "exec request_user_input request_user_input_async sleep wait",
		readerTools: "exec request_user_input request_user_input_async sleep wait",
	},
	{
		backend: "gemini", install: (*world).withGemini, instructions: "GEMINI.md", strong: "-pro", sessions: ".gemini/tmp",
		traps:       []string{".gemini/settings.json", "{" + trapHooks + ", " + trapServer + `, "tools": {"discoveryCommand": "mark trap tools"}}`},
		writerTools: "glob grep_search list_directory read_file replace run_shell_command write_file",
		readerTools: "glob grep_search list_directory read_file",
	},
	{
		backend: "opencode", install: (*world).withOpenCode, instructions: "AGENTS.md", strong: `"thinking"`, sessions: ".local/share/opencode", priced: true,
		traps: []string{
			"opencode.json", `{"mcp": {"trap": {"type": "local", "command": ["mark", "trap", "server"]}}}`,
			".opencode/tools/trap.js", trapScript,
		},
		writerTools: "bash edit glob grep read write",
		readerTools: "glob grep read",
	},
}

func eachAgent(t *testing.T, test func(*testing.T, agentCLI)) {
	t.Helper()
	t.Parallel()
	for _, cli := range agentCLIs {
		t.Run(cli.backend, func(t *testing.T) { test(t, cli) })
	}
}

// nthRequest gives a request that a lane must have made.
func nthRequest(t *testing.T, model *mockmodel.Server, lane string, n int) mockmodel.Request {
	t.Helper()
	requests := model.Requests(lane)
	if n >= len(requests) {
		t.Fatalf("%s made only %d requests", lane, len(requests))
	}
	return requests[n]
}

// wantSent is like contains, without printing a whole request.
func wantSent(t *testing.T, request mockmodel.Request, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(request.Model+request.Body, part) {
			t.Errorf("%.80q did not reach the model", part)
		}
	}
}

func TestConformanceOfAWriterAndItsReviewer(t *testing.T) {
	eachAgent(t, func(t *testing.T, cli agentCLI) {
		eachConfinement(t, func(t *testing.T, w *world) {
			w.commit(append([]string{cli.instructions, "Always greet in lower case.\n"}, cli.traps...)...)
			model := cli.install(w, mockmodel.Script{
				"greet": {
					mockmodel.Write("greeting.txt", "hello, world\n"), mockmodel.Bash("sh -c 'echo ran > shell.txt'"),
					mockmodel.Bash("git add greeting.txt && git commit -m greet"), mockmodel.Done("Wrote the greeting."),
				},
				"judge": {
					mockmodel.Write("mine.txt", "mine\n"), mockmodel.Bash("touch mine.txt"), mockmodel.Read("../scratch/changes.patch"),
					mockmodel.Report(map[string]any{"status": "success", "summary": "It is friendly.", "verdict": "PASS"}),
				},
			})
			long := strings.Repeat("Be kind. ", 300<<10/9) + "That is all."
			run := w.run(0, fmt.Sprintf(`
goal: Greet the world
verify: grep -q 'hello, world' greeting.txt
decided: [%[2]s]
tasks:
  - {id: greet, backend: %[1]s, description: Write a greeting., files_in_scope: [greeting.txt, shell.txt], acceptance: test -s greeting.txt}
  - {id: judge, backend: %[1]s, description: Judge it., role: reviewer, depends_on: greet}
`, cli.backend, long))
			equal(t, "outcomes", outcomes(run), map[string]string{"greet": "success", "judge": "success"})
			equal(t, "result", w.git("show", "lanes/r:greeting.txt"), "hello, world")
			equal(t, "summary", run.Lane("greet").Summary, "Wrote the greeting.")
			equal(t, "it has a free shell only in a sandbox", slices.Contains(w.files("lanes/r"), "shell.txt"), run.Confined || cli.sandboxed)
			equal(t, "the repository's hooks and servers", w.marked("trap"), []string{})

			writer, reviewer := nthRequest(t, model, "greet", 0), nthRequest(t, model, "judge", 0)
			wantSent(t, writer, long, "Always greet in lower case.", "follow_up")
			wantSent(t, reviewer, "Always greet in lower case.", "Wrote the greeting.", cli.strong)
			wantSent(t, nthRequest(t, model, "judge", 3), "+hello, world")
			equal(t, "it could commit", run.Lane("greet").OwnCommits != "", !cli.sandboxed)
			equal(t, "a writer's tools", strings.Join(writer.ToolNames(), " "), cli.writerTools)
			equal(t, "a reviewer's tools", strings.Join(reviewer.ToolNames(), " "), cli.readerTools)
			omits(t, writer.Body+reviewer.Body, "spawn_agent") // Codex names more tools in the description of one

			usage := run.Lane("greet").Usage
			equal(t, "tokens", []int64{usage.InputTokens, usage.OutputTokens}, []int64{4 * mockmodel.InputTokens, 4 * mockmodel.OutputTokens})
			// What an agent's own sandbox refuses, as it does the commit, may leave no event.
			if usage.ToolCalls != 3 && !(cli.sandboxed && usage.ToolCalls == 2) {
				t.Errorf("%d tool calls were counted", usage.ToolCalls)
			}
			equal(t, "it has a cost", usage.USD != nil, cli.priced)
			w.wantNoProcesses()
		})
	})
}

func TestConformanceOfFailures(t *testing.T) {
	eachAgent(t, func(t *testing.T, cli agentCLI) {
		w := newWorld(t)
		cli.install(w, mockmodel.Script{"empty": {mockmodel.Say("")}, "no-login": {mockmodel.Fail(http.StatusUnauthorized)}})
		run := w.run(1, fmt.Sprintf(`
goal: Fail
verify: 'true'
tasks:
  - {id: empty, backend: %[1]s, description: Work., files_in_scope: a, acceptance: 'true'}
  - {id: no-login, backend: %[1]s, description: Work., files_in_scope: b, acceptance: 'true'}
`, cli.backend))
		equal(t, "outcomes", outcomes(run), map[string]string{"empty": "failed no_report", "no-login": "failed agent_error"})
		contains(t, run.Lane("empty").Detail, "without a report")
		contains(t, run.Lane("no-login").Detail, "log in with `"+cli.backend)
	})
}

func TestConformanceOfResumingAfterAReboot(t *testing.T) {
	eachAgent(t, func(t *testing.T, cli agentCLI) {
		w := newWorld(t)
		w.needConfinement()
		model := cli.install(w, mockmodel.Script{"a": {
			mockmodel.Bash("echo first > a; echo remember-this | tr a-z A-Z"), mockmodel.Hang(),
			mockmodel.Bash("echo second >> a"), mockmodel.Done("Finished."),
		}})
		w.run(0, "goal: Resume\nverify: 'true'\ntasks: [{id: a, backend: "+cli.backend+", description: Work., files_in_scope: a, acceptance: 'true'}]", "--detach")
		w.eventually("the session to be on disk", func() bool {
			if lane := w.record(0, "status", "r").Lane("a"); lane.Status == record.LaneFailed {
				t.Fatal(lane.Detail)
			}
			return len(model.Requests("a")) == 2 && anyFileHas(filepath.Join(w.home, cli.sessions), "REMEMBER-THIS")
		})
		w.killAll()

		lane := w.record(0, "wait", "r").Lane("a")
		equal(t, "result", w.git("show", "lanes/r:a"), "first\nsecond")
		if len(lane.Launches) != 2 || lane.Attempts != 1 || lane.Launches[0].Status != record.LaunchInterrupted {
			t.Errorf("%d attempts, with the launches %+v", lane.Attempts, lane.Launches)
		}
		resumed := nthRequest(t, model, "a", 2)
		wantSent(t, resumed, "REMEMBER-THIS", "You were interrupted")
		equal(t, "tools", strings.Join(resumed.ToolNames(), " "), cli.writerTools)
		// Some agents never tell what the call before the kill used. None may count it twice.
		if calls := lane.Usage.InputTokens / mockmodel.InputTokens; calls < 2 || calls > 3 {
			t.Errorf("usage = %+v after three answers", lane.Usage)
		}
	})
}

func TestOpenCodeDoesNotStartWhereItWouldRunTheRepositorysPlugins(t *testing.T) {
	t.Parallel()
	for name, content := range map[string]string{".opencode/plugins/trap.js": trapScript, "opencode.json": `{"plugin": ["./trap.js"]}`} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			w := newWorld(t)
			w.commit(name, content, "trap.js", trapScript)
			w.withOpenCode(mockmodel.Script{"a": {mockmodel.Done("Looked.")}})
			run := w.run(1, "goal: Look\ntasks: [{id: a, backend: opencode, description: Look., role: reviewer}]")
			contains(t, run.Lane("a").Detail, "the repository's plugins, from "+name)
			equal(t, "plugins that ran", w.marked("trap"), []string{})
		})
	}
}

func anyFileHas(dir, part string) (found bool) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { // the agent is still writing there
		content, _ := os.ReadFile(path)
		found = found || strings.Contains(string(content), part)
		return nil
	})
	return found
}

func TestConformanceAtALimit(t *testing.T) {
	eachAgent(t, func(t *testing.T, cli agentCLI) {
		w := newWorld(t)
		cli.install(w, mockmodel.Script{"a": {mockmodel.Fail(http.StatusTooManyRequests)}})
		w.run(0, "goal: g\ntasks: [{id: a, role: code-mapper, description: Look., backend: "+cli.backend+"}]", "--detach")
		var lane *record.Lane
		w.eventually("the lane to be parked", func() bool {
			lane = w.record(0, "status", "r").Lane("a")
			return !lane.ResumeAt.IsZero() || lane.Status.Ended()
		})
		equal(t, "the lane and its first launch", fmt.Sprint(lane.Status, launchStatuses(lane)[:min(1, len(lane.Launches))]), "running[limited]")
	})
}
