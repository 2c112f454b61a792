package testsuite

import (
	"os"
	"path/filepath"
	"testing"
)

func TestHarnessFilesAreThePlanAndStayOutOfGit(t *testing.T) {
	w := newWorld(t)
	w.commit("sub/file", "")
	w.write(".git/info/exclude", "*.mine")
	w.withPlanner("", oneWriter)
	root := w.repo
	w.repo = filepath.Join(root, "sub")
	w.lanes("run").exits(2).says(".coord/plan.yml")
	drafted := w.plan(w.lanes("plan", "Write a").exits(0).stdout.String())
	w.lanes("plan", "Write a", "--harness").exits(0).says(".ai/task_001_a.md\n.coord/plan.yml")
	equal(t, "the plan", w.lanes("check", "--json").exits(0).all(), w.lanes("check", drafted, "--json").all())
	w.lanes("run", "", "--yes").exits(2).says("is empty")
	w.record(0, "run", "--yes")
	contains(t, w.brief("a"), "# Task: a — Write a.")

	w.repo = root
	contains(t, w.read(".coord/plan.yml"), "schema_version: 2", "slug: a", "task_packet: .ai/task_001_a.md")
	contains(t, w.read(".ai/task_001_a.md"), "May write: a\n", "exits 0: test -s a\n", "## Return contract")
	w.write("x.mine", "")
	w.write(".ai/notes.md", "")
	equal(t, "what git sees", w.git("status", "--porcelain", "-uall"), "?? .ai/notes.md")
}

func TestHarnessLosesNoFile(t *testing.T) {
	w := newWorld(t)
	w.withPlanner("", oneWriter)
	outside := filepath.Join(w.root, "outside")
	w.writeAt(outside, "not ours")
	w.write(".coord/plan.yml", "second")
	w.write(".coord/plan.yml.1", "first")
	check(t, os.Mkdir(filepath.Join(w.repo, ".ai"), 0o755))
	check(t, os.Symlink(outside, filepath.Join(w.repo, ".ai/task_001_a.md")))

	var written struct{ Files []string }
	w.lanes("plan", "Write a", "--harness", "--json").exits(0).decode(&written)
	equal(t, "the files", written.Files, []string{".ai/task_001_a.md.1", ".ai/task_001_a.md", ".coord/plan.yml.2", ".coord/plan.yml"})
	equal(t, "what was there", []string{w.read(".coord/plan.yml.1"), w.read(".coord/plan.yml.2"), w.read("../outside")}, []string{"first", "second", "not ours"})
	excluded := w.read(".git/info/exclude")
	w.lanes("plan", "Write a", "--harness", "--json").exits(0).decode(&written)
	equal(t, "the files of the same plan", written.Files, []string{".ai/task_001_a.md", ".coord/plan.yml"})
	equal(t, "the excludes", w.read(".git/info/exclude"), excluded)

	check(t, os.RemoveAll(filepath.Join(w.repo, ".coord")))
	check(t, os.Symlink(w.home, filepath.Join(w.repo, ".coord")))
	w.lanes("plan", "Write a", "--harness").exits(2).says(".coord is a link")
	equal(t, "files behind the link", must(filepath.Glob(w.home+"/plan*")), nil)
}

func TestALegacyPlanIsRefusedWithTheStepsToConvertIt(t *testing.T) {
	w := newWorld(t)
	const tasks = "tasks:\n  - {id: T1, agent: codex, description: x}\n  - {id: T2, agent: gemini, description: y}\n"
	w.write(".coord/plan.yml", "goal: Old\ncreated_utc: today\nbudget: {duration_min: 5}\n"+tasks)
	w.lanes("run", "--yes").exits(2).says("legacy plan", "line 2: rename `created_utc`", "line 3: replace `duration_min`",
		"line 5: replace `agent: codex` with `role: delegated-executor`", "line 6: replace `agent: gemini` with a `role` of your choice", "schema_version: 2")
	w.lanes("check", w.plan("schema_version: 2\ngoal: New\n"+tasks)).exits(2).says(`unknown key "agent"`)
}
