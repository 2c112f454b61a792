package testsuite

import (
	"fmt"
	"testing"

	"lanes/testsuite/mockmodel"
)

func TestTwoAgentsWriteAReviewerFailsOneAndItRepairsItselfThroughACrash(t *testing.T) {
	w := newWorld(t)
	w.needConfinement()
	meet := mockmodel.Bash("mark writing; await go")
	claude := w.withClaude(mockmodel.Script{
		"server": {meet, mockmodel.Write("server.txt", "port 80\n"), mockmodel.Done("Wrote the server.")},
		"review": {
			mockmodel.Report(map[string]any{"status": "success", "verdict": "FAIL", "at_fault": []string{"client"}, "summary": "The client has the wrong port."}),
			mockmodel.Report(map[string]any{"status": "success", "verdict": "PASS", "summary": "They agree."}),
		},
	})
	codex := w.withCodex(mockmodel.Script{"client": {
		mockmodel.Write("client.txt", "port 81\n"), mockmodel.Done("Wrote the first draft."),
		mockmodel.Bash("await mend; echo port 80 > client.txt"), mockmodel.Done("Mended the port."),
	}})
	attached := w.start("run", "--yes", "--json", "--id", "r", w.plan(`
goal: Agree on a port
verify: test "$(cat client.txt)" = "$(cat server.txt)"
tasks:
  - {id: server, backend: claude, description: Write the server., attempts: 2, files_in_scope: server.txt, acceptance: test -s server.txt}
  - {id: client, backend: codex, description: Write the client., attempts: 2, files_in_scope: client.txt, acceptance: test -s client.txt}
  - {id: review, backend: claude, description: Do they agree?, role: reviewer, depends_on: [server, client]}
`))
	w.awaitMarks("writing", 1)
	w.eventually("Codex to work while Claude Code does", func() bool { return len(codex.Requests("client")) == 2 })
	w.killEngine()
	w.release("go")
	w.eventually("the repair to begin", func() bool { return len(codex.Requests("client")) == 3 })
	w.killEngine()
	w.release("mend")

	run := attached.exits(0).record()
	equal(t, "result", w.git("show", "lanes/r:client.txt", "lanes/r:server.txt"), "port 80\nport 80")
	history := map[string]string{}
	for _, lane := range run.Lanes {
		history[lane.ID] = fmt.Sprint(launchStatuses(&lane), " ", contextOf(&lane))
	}
	equal(t, "launches", history, map[string]string{
		"server": "[success] none", "client": "[failed success] CURRENT applied", "review": "[success success] CLEAN applied",
	})
	wantSent(t, nthRequest(t, codex, "client", 2), "Wrote the first draft.", "The client has the wrong port.")
	omits(t, nthRequest(t, claude, "review", 1).Body, "The client has the wrong port.")
	equal(t, "Codex's tokens, counted once", run.Lane("client").Usage.OutputTokens, 4*mockmodel.OutputTokens)
	w.wantNoProcesses()
}
