package testsuite

import (
	"bytes"
	"fmt"
	"html"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markup "github.com/yuin/goldmark/renderer/html"
)

func TestTheReportOfAnExecutionNeverChanges(t *testing.T) {
	w := newWorld(t)
	w.commit(".lanes.yml", "gates: {sums: {when: a, run: 'echo gate saw $((6*7))'}}")
	plan := w.plan(`
goal: Report on two lanes
verify: echo verify saw $((5*5))
tasks:
  - {id: a, run: echo 1 > a, files_in_scope: a, acceptance: echo a saw $((3*3))}
  - {id: b, run: echo 1 > b, files_in_scope: b, acceptance: 'echo b saw $((4*4)); test -n "$FIXED" || exit 7; await go'}
`)
	w.lanes("run", plan, "--id", "r").exits(3)
	w.lanes("report", "r").exits(1).says("has not ended")
	w.lanes("approve", "r").exits(0)
	run := w.record(1, "wait", "r")
	first := w.lanes("report", "r").exits(0).stdout.String()
	contains(t, first, "## Run `r`: partial", string(run.Base), run.Digest, string(run.Result.Commit), "Approved by `tester",
		"| `a` | success | 1 | 1 | `"+string(run.Lane("a").Commit), "| `b` | failed (acceptance_failed) | 1 | 1 | `"+string(run.Lane("b").Commit),
		"verify saw 25", "`gate sums` passed", "gate saw 42", "a saw 9", "**failed** with exit code 7", "b saw 16")
	omits(t, first, w.root)
	equal(t, "the JSON", w.record(0, "report", "r"), run)

	w.setenv("FIXED=1")
	w.lanes("retry", "r", "--detach").exits(0)
	w.lanes("report", "r").exits(1).says("--execution 1")
	w.release("go")
	w.lanes("wait", "r").exits(0)
	w.lanes("land", "r").exits(0)
	w.lanes("gc", "--older-than", "0s").exits(0).says("logs of r")

	w.lanes("report", "r").exits(0).says("## Run `r`: success", "Execution 3", "was landed on `main`", "gate saw 42")
	equal(t, "the first report", w.lanes("report", "r", "--execution", "1").exits(0).stdout.String(), first)
	w.lanes("report", "r", "--execution", "4").exits(2).says("3 executions")
	w.lanes("report", "nothing").exits(2).says("no run")
}

func TestTheReportOfADeclinedRunSaysSo(t *testing.T) {
	w := newWorld(t)
	w.lanes("run", w.plan(writers(1, "verify: 'true'")), "--id", "r").exits(3)
	w.lanes("decline", "r")
	w.lanes("wait", "r").exits(1)
	report := w.lanes("report", "r").exits(0).says("declined", "Declined by `tester", "Not approved", "Result: none").all()
	omits(t, report, "Approved by", "verified")
}

func TestTextInAReportStaysText(t *testing.T) {
	w := newWorld(t)
	const output = "```\n# EVIL\n````` \n~~~\n| EVIL | b |\n</code></pre><script>EVIL</script> <!-- @EVIL [EVIL](x) https://EVIL.example"
	w.writeAt(filepath.Join(w.marks, "output"), output+"\n\x1b[2J\r```\rEVIL")
	w.writeAt(filepath.Join(w.marks, "name"), "`EVIL` | <b> @EVIL\n# ``EVIL\\")
	w.setenv("USER=`@EVIL <i>")
	w.run(1, "goal: \"@EVIL\\n```\\n# EVIL\"\n"+`
verify: "cat $MARKS/output # `+"```"+` | @EVIL"
tasks:
  - {id: a, run: 'cat $MARKS/output; touch "$(cat $MARKS/name)"', files_in_scope: "**", acceptance: cat $MARKS/output}
  - {id: b, run: 'touch "2$(cat $MARKS/name)"', files_in_scope: b, acceptance: "true"}
`)
	report := w.lanes("report", "r").exits(0).stdout.String()
	omits(t, report, "\x1b", "\r")
	var page bytes.Buffer
	check(t, goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markup.WithUnsafe())).Convert([]byte(report), &page))
	contains(t, html.UnescapeString(page.String()), output)
	outsideCode := regexp.MustCompile(`(?s)<code[ >].*?</code>`).ReplaceAllString(page.String(), "")
	omits(t, outsideCode, "EVIL", "@", "`", "<b>", "<i>", "<h1>")
	contains(t, outsideCode, "<td>failed (out_of_scope)</td>", "<h3>Lane : failed (out_of_scope)</h3>")
}

func TestTheReportOfALoopHasItsRoundsAndItsCondition(t *testing.T) {
	w := newWorld(t)
	run := w.loop(0, fmt.Sprintf(counting, countTo(2), "echo 1 >> n"), "echo until saw $((6*7)); "+countTo(2))
	w.lanes("report", "r").exits(0).says("### 2 rounds", "| 1 | failed | `"+string(run.Rounds[0].Commit)+"` | **no** |",
		"| 2 | success | `"+string(run.Result.Commit)+"` | yes |", "`until` passed", "until saw 42")
	omits(t, w.lanes("report", "r@2").exits(0).says("Approved with the loop `r`").all(), "Not approved")
}

func TestTheReportOfATaskHasItsAnswerAndWhatWasLeftUndone(t *testing.T) {
	w := newWorld(t)
	w.withPlanner("", strings.Replace(twoReviews, "test-engineer", "oracle", 1))
	w.record(0, "do", "Look", "--yes", "--id", "r")
	w.lanes("report", "r").exits(0).says("- Routing: ELIGIBLE", "Not done, for lack of a role: `oracle: ", "### Answer, from `security`")
}
