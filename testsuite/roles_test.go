package testsuite

import (
	"path/filepath"
	"strings"
	"testing"

	"lanes/internal/record"
)

func TestRolesComeFromLanesFromAgentFilesAndFromTheProject(t *testing.T) {
	w := newWorld(t)
	w.writeAt(filepath.Join(w.home, ".claude/agents/docs.md"), "---\nname: docs\nmodel: opus\n---\nFrom the home.\n")
	w.writeAt(filepath.Join(w.home, ".codex/agents/scout.toml"), "description = 'Looks'\nsandbox_mode = 'read-only'\ndeveloper_instructions = '''\nScout ahead.'''\n")
	w.commit(
		".claude/agents/docs.md", "\ufeff---\r\nname: docs\r\ndescription: Use when: docs change\r\ntools: Read, Edit\r\nmodel: haiku\r\n---\r\nWrite plainly.\r\n",
		".claude/agents/looker.md", "---\ntools:\n  - Read\n  - TodoWrite\n---\nOnly look.\n",
		".claude/agents/reviewer.md", "---\nname: reviewer\n---\nReview our way.\n",
		".claude/agents/broken.md", "No front matter.\n",
		".lanes.yml", "roles:\n  minion: {tier: standard}\n  linguist: {reviews: true, instructions: Check the grammar.}\n",
	)
	var roles []struct {
		Name, Tier, Instructions string
		Writes, Reviews          bool
	}
	w.lanes("roles", "--json").exits(0).says("broken.md is not usable").decode(&roles)
	got := map[string][]any{}
	for _, r := range roles {
		got[r.Name] = []any{r.Writes, r.Reviews, r.Tier, r.Instructions}
	}
	equal(t, "roles", len(roles), 17+4)
	for name, want := range map[string][]any{
		"docs": {true, false, "cheap", "Write plainly."}, "scout": {false, false, "standard", "Scout ahead."},
		"looker": {false, false, "standard", "Only look."}, "reviewer": {false, true, "strong", "Review our way."},
		"linguist": {false, true, "standard", "Check the grammar."},
	} {
		equal(t, name, got[name], want)
	}
	equal(t, "an override keeps the rest", got["minion"][:3], []any{true, false, "standard"})
	w.lanes("roles").exits(0).says("security-auditor", "built in", ".lanes.yml")

	run := w.run(1, `
goal: Use them
verify: "true"
tasks:
  - {id: a, role: docs, run: echo 1 > a, files_in_scope: a, acceptance: "true"}
  - {id: b, role: linguist, run: "false", depends_on: a}
  - {id: c, role: looker, run: echo 1 > c}
`)
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "failed review_failed", "b": "failed agent_error", "c": "failed out_of_scope"})
	w.write(".lanes.yml", "roles:\n  mine: {writes: true}\n")
	w.lanes("roles").exits(2).says(".lanes.yml:2: the role mine has no `instructions`")
}

func TestASynthesizerRunsWithWhatThereIsAndAgainOnceThereIsMore(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, `
goal: Gather
verify: "true"
tasks:
  - {id: good, role: code-mapper, run: echo Found it.}
  - {id: flaky, role: code-mapper, run: echo Half a thought $LANES_ATTEMPT; test $LANES_ATTEMPT = 2}
  - {id: skipped, role: code-mapper, run: "true", depends_on: flaky}
  - {id: sum, role: synthesizer, run: cat > $MARKS/brief, depends_on: [good, flaky, skipped]}
  - {id: writer, run: mark start; echo 1 > a, depends_on: sum, files_in_scope: a, acceptance: "true"}
`)
	equal(t, "outcomes", outcomes(run), map[string]string{"good": "success", "flaky": "failed agent_error", "skipped": "skipped dependency", "sum": "success", "writer": "success"})
	brief := strings.Join(w.marked("brief"), "\n")
	contains(t, brief, "> Found it.", "no report of theirs: flaky, skipped")
	omits(t, brief, "> Half a thought")

	equal(t, "the result after a retry", w.record(0, "retry", "r").Result, run.Result)
	contains(t, strings.Join(w.marked("brief"), "\n"), "> Half a thought 2")
	equal(t, "starts of the writer", len(w.marked("start")), 1)
}

func TestAReportIsShownByItsConfidence(t *testing.T) {
	w := newWorld(t)
	plan := "goal: Tell\ntasks:\n"
	for _, confidence := range []string{"high", "medium", "low"} {
		plan += strings.ReplaceAll(`  - id: X
    role: research-worker
    run: |
      echo '{"confidence": "X", "summary": "summary-X", "findings": ["finding-X"], "gaps": ["gap-X"], "risks": ["risk-X"]}' > $LANES_REPORT
`, "X", confidence)
	}
	shown := w.lanes("run", w.plan(plan), "--yes").exits(0).stdout.String()
	_, shown, _ = strings.Cut(shown, "lanes succeeded")
	contains(t, shown, "summary-high", "finding-medium", "gap-medium", "risk-low", "leads and not as conclusions")
	omits(t, shown, "finding-high", "risk-medium")
}

func TestAReviewerCanLeaveTheVerdictToAPerson(t *testing.T) {
	w := newWorld(t)
	plan := `
goal: Ask
verify: "true"
tasks:
  - &writer {id: a, run: echo 1 > $LANES_LANE, files_in_scope: a, acceptance: "true"}
  - {<<: *writer, id: b, files_in_scope: b}
  - {<<: *writer, id: c, files_in_scope: c}
  - &reviewer
    id: on-a
    role: reviewer
    depends_on: a
    run: |
      echo '{"verdict": "NEEDS_HUMAN", "summary": "A matter of taste."}' > $LANES_REPORT
  - {<<: *reviewer, id: on-b, depends_on: b}
  - {<<: *reviewer, id: on-c, depends_on: c}
`
	w.run(3, plan)
	for _, lane := range []string{"on-a", "on-b", "on-c"} {
		w.awaitLane("r", lane, record.LaneWaiting)
	}
	w.killEngine()
	equal(t, "the result after --yes again", w.run(3, plan).Result, nil)
	w.lanes("approve", "r").exits(2).says("lanes approve r on-a")
	w.lanes("approve", "r", "a").exits(1).says("not waiting")
	w.lanes("approve", "r", "on-a", "--digest", "another digest").exits(1)
	w.lanes("approve", "r", "on-a").exits(0).says("A matter of taste.")
	w.lanes("decline", "r", "on-a").exits(1)
	w.lanes("decline", "r", "on-b").exits(0)
	w.lanes("cancel", "r", "on-c").exits(0)

	equal(t, "outcomes", outcomes(w.record(1, "wait", "r")), map[string]string{
		"a": "success", "on-a": "success", "b": "failed review_failed", "on-b": "declined", "c": "failed review_failed", "on-c": "cancelled",
	})
	equal(t, "result", w.files("lanes/r"), []string{"README.md", "a"})
	w.record(3, "retry", "r", "b")
	equal(t, "after a cancel", outcomes(w.record(0, "cancel", "r"))["b"], "failed review_failed")
}
