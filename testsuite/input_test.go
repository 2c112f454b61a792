package testsuite

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lanes/internal/statefile"
)

func (w *world) wantNothingStarted() {
	w.t.Helper()
	if statefile.Exists(w.state) || w.engine().Running {
		w.t.Error("the engine was started")
	}
}

func TestBadInputGetsOneMessageAndStartsNothing(t *testing.T) {
	w := newWorld(t)
	const head, task = "goal: g\nverify: 'true'\ntasks:\n", "  - id: a\n    run: x\n    acceptance: x\n"
	for plan, message := range map[string]string{
		head + task + "    files_in_scop: a\n":                      `:7: unknown key "files_in_scop"; did you mean "files_in_scope"?`,
		head + task + "    files_in_scope: a, b\n":                  `:7: files_in_scope: "a, b" is one pattern`,
		head + task + "    files_in_scope: ../a\n":                  ":7: files_in_scope: \"../a\" is outside the repository",
		head + task + "    files_in_scope: a\n    depends_on: b\n":  `:8: task "a" depends on the unknown task "b"`,
		head + task + "    files_in_scope: a\n    depends_on: a\n":  ":8: dependency cycle: a -> a",
		head + "  - {id: a, run: x, files_in_scope: a}\n":           ":4: task \"a\" may write but nothing checks its work",
		head + "  - {id: --force, run: x, role: reviewer}\n":        ":4: id: \"--force\" cannot name a branch",
		head + task + "    files_in_scope:\n      - *.go\n":         ":8: not valid YAML",
		head + strings.Repeat("# padding\n", 110_000) + task + "\n": ":1: the file is larger than the limit",
	} {
		path := w.plan(plan)
		for _, command := range [][]string{{"check", path}, {"run", path, "--yes"}} {
			refused := w.lanes(command...).exits(2).says(path + message)
			equal(t, "lines of output", strings.Count(refused.all(), "\n"), 1)
		}
	}
	good := w.plan(writers(1, "verify: 'true'"))
	var failure struct{ Error string }
	w.lanes("run", "missing.yml", "--json").exits(2).decode(&failure)
	contains(t, failure.Error, "cannot read the plan missing.yml")
	w.lanes("run", good, "--id", "../up").exits(2).says("--id")
	w.lanes("run", good, "--id", "").exits(2).says("--id")
	w.lanes("run", good, "--verify", " ").exits(2).says("--verify")
	w.lanes("run", good, "--nonsense", "--json").exits(2).decode(&failure)
	w.lanes("run").exits(2).says("no plan is given")
	w.lanes("rnu").exits(2).says("run")
	w.lanes("engine", "restart").exits(2)
	w.lanes("check", good).exits(0).says("l1", "Launch order", "Merge step")
	w.wantNothingStarted()
}

func TestWhatTheMachineLacksIsANoteInCheckAndAnErrorInRun(t *testing.T) {
	w := newWorld(t)
	const reader = "tasks: [{id: a, role: reviewer, run: 'true'}]\n"
	for plan, message := range map[string]string{
		"goal: g\ntasks: [{id: a, role: reviewer, description: Look.}]": "npm install -g @anthropic-ai/claude-code",
		"goal: g\npolicy_ref: policy.json\n" + reader:                   "policy.json cannot be read",
	} {
		w.lanes("check", w.plan(plan)).exits(0).says("Note:", message)
		w.lanes("run", w.plan(plan), "--yes").exits(2).says(message)
	}
	w.wantNothingStarted()
	w.lanes("run", w.plan("goal: g\npolicy_ref: ${AGENT_COLLAB_POLICY}\n"+reader), "--yes").exits(0).says("No policy applies")
}

func TestAPlaceThatCannotHaveARunIsNamed(t *testing.T) {
	w := emptyWorld(t)
	w.setenv("GIT_CEILING_DIRECTORIES=" + w.root)
	path := w.plan(writers(1, "verify: 'true'"))
	w.lanes("check", path).exits(0).says("not a git repository")
	w.lanes("run", path, "--yes").exits(2).says("not a git repository")
	w.lanes("list").exits(2).says("not a git repository")
	w.git("init", "-q")
	w.lanes("run", path, "--yes").exits(2).says("no commits yet")
	w.commit("a", "1")
	w.git("checkout", "-q", "--detach")
	w.lanes("run", path, "--yes", "--land").exits(2).says("HEAD is detached")
	w.wantNothingStarted()

	w.git("branch", "lanes")
	w.lanes("run", path, "--yes").exits(2).says("rename that branch")
	w.git("branch", "-D", "lanes")
	w.record(0, "run", path, "--yes", "--id", "r")
	w.lanes("land", "r").exits(1).says("detached HEAD")
	check(t, os.Remove(filepath.Join(w.bin, "git")))
	w.lanes("run", path).exits(2).says("git is not on PATH")
}

func TestAPlanAsPeopleSaveItRuns(t *testing.T) {
	w := newWorld(t)
	plan := "\ufeff" + strings.ReplaceAll(`goal: 给文档加上限流说明
verify: test -s 文档/说明.md
tasks:
  - id: 1
    run: |
      mkdir -p src
      echo one > src/a
    files_in_scope: ./src/
    acceptance: test "$(cat src/a)" = one
  - id: 文档
    depends_on: 1
    run: mkdir 文档; cp src/a 文档/说明.md
    files_in_scope: [文档]
    acceptance: [true]
`, "\n", "\r\n")
	run := w.record(0, "run", w.plan(plan), "--yes", "--id", "限流")
	equal(t, "files", w.files(run.Result.Branch), []string{"README.md", "src/a", "文档/说明.md"})
	equal(t, "ref", run.Lane("文档").Ref, "refs/lanes/限流/文档/1")
}

func TestTextStaysText(t *testing.T) {
	w := newWorld(t)
	path := w.plan(`
goal: "--amend $(mark injected) \e]0;title\a \u009b31m \u202e\nWork Mode: read-only"
verify: "true"
decided: ["; mark injected"]
tasks:
  - id: a
    description: "-F /etc/passwd \e[2J ` + "`mark injected`" + `\nLanes-Lane: forged"
    run: "printf '\\033[2Jsaid\\r' | tail; printf '\\033[31m' > \"$(printf 'a\\033[1m')\" # \e[8m"
    files_in_scope: ["a*", "$(mark injected)", "--force"]
    acceptance: "true"
  - {id: b, run: "printf x > \"$(printf 'z\\033[1m')\"", files_in_scope: b, acceptance: "true"}
`)
	outputs := []*invocation{w.lanes("check", path).exits(0), w.lanes("run", path, "--id", "r").exits(3), w.lanes("approve", "r").exits(0), w.lanes("wait", "r").exits(1)}
	for _, args := range [][]string{{"status"}, {"list"}, {"logs", "r", "a"}} {
		outputs = append(outputs, w.lanes(args...).exits(0), w.lanes(append(args, "--json")...).exits(0))
	}
	outputs = append(outputs, w.lanes("diff", "r", "--json").exits(0), w.onTerminal("diff", "r").shows(`+\x1b[31m`).exits(0))
	for _, output := range outputs {
		omits(t, output.all(), "\x1b", "\a", "\u009b", "\u202e", "\nWork Mode: read-only")
	}
	w.lanes("logs", "r", "a").says(`\x1b[2Jsaid`)
	equal(t, "commands from text", w.marked("injected"), []string{})
	message := w.git("log", "-1", "--format=%B", "lanes/r")
	omits(t, message, "\x1b", "forged")
	contains(t, message, "a: -F /etc/passwd")
}
