package testsuite

import (
	"path/filepath"
	"testing"
)

func TestGCFreesSparesAndLogsAndDropsWorkOnlyByName(t *testing.T) {
	w := newWorld(t)
	w.run(1, flakyPlan)
	w.record(0, "run", w.plan(gatedPlan), "--yes", "--detach", "--id", "open")
	w.awaitMarks("start", 5)
	refs := w.git("for-each-ref", "refs/lanes/r", "refs/heads")
	spares := func() int { return len(must(filepath.Glob(w.state + "/repos/*/pool/*/*"))) }
	before := spares()

	w.lanes("gc").exits(0).says("Nothing to free")
	w.lanes("gc", "--dry-run", "--older-than", "0s").exits(0).says("Would free", "spare workspace", "logs of r")
	equal(t, "spares after a dry run", spares(), before)
	w.lanes("logs", "r", "a").exits(0).says("mark start")

	omits(t, w.lanes("gc", "--older-than", "0s").exits(0).says("Freed").all(), "logs of open")
	equal(t, "spares", spares(), 0)
	w.lanes("logs", "r", "a").exits(0).says("no logs")
	equal(t, "refs", w.git("for-each-ref", "refs/lanes/r", "refs/heads"), refs)
	w.setenv("FIXED_B=1", "FIXED_C=1")
	w.lanes("retry", "r").exits(0)

	w.lanes("gc", "--drop", "open").exits(1).says("has not ended")
	w.release("go")
	w.lanes("wait", "open").exits(0)
	w.git("checkout", "-q", "lanes/r")
	w.lanes("gc", "--drop", "r").exits(1).says("checked out")
	w.git("checkout", "-q", "main")
	w.lanes("gc", "--drop", "r").exits(0)
	equal(t, "refs of the dropped run", w.git("for-each-ref", "refs/lanes/r", "refs/heads/lanes/r"), "")
	w.lanes("status", "r").exits(2)
	w.lanes("land", "open").exits(0)
	w.run(0, writers(1, "verify: 'true'")) // the id is free again
}
