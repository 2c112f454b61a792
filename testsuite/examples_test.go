package testsuite

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"lanes/internal/record"
	"lanes/testsuite/mockmodel"
)

func verdictOf(verdict, summary string) mockmodel.Step {
	return mockmodel.Report(map[string]any{"status": "success", "verdict": verdict, "summary": summary})
}

// examples has a test for each plan in examples/. It gets a Go module, and what runs the command in the plan's head.
var examples = map[string]func(t *testing.T, w *world, run func(code int) *record.Run){
	"migration.yml": func(t *testing.T, w *world, run func(int) *record.Run) {
		const source = "package %s\n\nimport \"%s\"\n\nvar Read = %s.ReadFile\n"
		script := mockmodel.Script{}
		for _, name := range []string{"api", "store", "worker"} {
			w.commit(name+"/read.go", fmt.Sprintf(source, name, "io/ioutil", "ioutil"))
			script[name] = []mockmodel.Step{mockmodel.Read(name + "/read.go"), mockmodel.Write(name+"/read.go", fmt.Sprintf(source, name, "os", "os")), mockmodel.Done("Replaced it.")}
		}
		script["worker"] = []mockmodel.Step{mockmodel.Write("worker/doc.go", "package worker\n"), mockmodel.Done("Replaced it.")}
		w.withClaude(script)
		ended := run(1)
		equal(t, "outcomes", outcomes(ended), map[string]string{"api": "success", "store": "success", "worker": "failed acceptance_failed"})
		equal(t, "what still has it", w.git("grep", "-l", "ioutil", ended.Result.Branch), ended.Result.Branch+":worker/read.go")
	},
	"review-panel.yml": func(t *testing.T, w *world, run func(int) *record.Run) {
		model := w.withClaude(mockmodel.Script{
			"correctness": {verdictOf("FAIL", "A lock is never released.")}, "security": {verdictOf("PASS", "Input is escaped.")},
			"tests": {mockmodel.Done("Timeouts are untested.")}, "summary": {mockmodel.Done("Mend the lock first.")},
		})
		equal(t, "summary", run(0).Lane("summary").Summary, "Mend the lock first.")
		wantSent(t, nthRequest(t, model, "summary", 0), "A lock is never released.", "Input is escaped.", "Timeouts are untested.")
	},
	"fix-until-green.yml": func(t *testing.T, w *world, run func(int) *record.Run) {
		w.commit("n.go", "package p\n\nconst N = 0\n", "n_test.go", "package p\n\nimport \"testing\"\n\nfunc TestN(t *testing.T) {\n\tif N != 2 {\n\t\tt.Fail()\n\t}\n}\n")
		w.needConfinement() // or the agent may not use the shell
		round := []mockmodel.Step{mockmodel.Bash(`sed -i "s/= .*/= $LANES_ROUND/" n.go`), mockmodel.Done("Raised N.")}
		w.withClaude(mockmodel.Script{"fix": slices.Repeat(round, 2)})
		ended := run(0)
		equal(t, "rounds", len(ended.Rounds), 2)
		contains(t, w.git("show", ended.Result.Branch+":n.go"), "N = 2")
	},
	"feature.yml": func(t *testing.T, w *world, run func(int) *record.Run) {
		model := w.withClaude(mockmodel.Script{
			"limiter": {mockmodel.Write("ratelimit/bucket.go", "package ratelimit\n"), mockmodel.Done("Added it.")}, "review": {verdictOf("PASS", "No race.")},
		})
		ended := run(0)
		equal(t, "files", w.files(ended.Result.Branch), []string{"README.md", "go.mod", "ratelimit/bucket.go"})
		wantSent(t, nthRequest(t, model, "review", 0), "No new dependency.")
		w.lanes("land", "rate-limit").exits(0)
	},
}

func TestExamples(t *testing.T) {
	t.Parallel()
	var names []string
	for _, path := range must(filepath.Glob("../examples/*.yml")) {
		names = append(names, filepath.Base(path))
	}
	// That one is the README's, and has a test of its own.
	equal(t, "examples", names, sorted(append(slices.Collect(maps.Keys(examples)), "inventory.yml")))
	for name, test := range examples {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.withGo()
			w.setenv("GOCACHE=" + goSays("env", "GOCACHE"))
			w.commit("go.mod", "module example.com/p\n\ngo 1.26\n")
			path := must(filepath.Abs("../examples/" + name))
			_, head, _ := strings.Cut(string(must(os.ReadFile(path))), "#   lanes ")
			args := must(shell.Fields(head[:strings.IndexAny(head, "&\n")], nil))
			args[slices.Index(args, "examples/"+name)] = path
			test(t, w, func(code int) *record.Run { return w.record(code, append(args, "--yes")...) })
		})
	}
}
