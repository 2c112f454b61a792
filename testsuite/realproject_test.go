package testsuite

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func goSays(args ...string) string {
	return strings.TrimSpace(string(must(exec.Command("go", args...).Output())))
}

// copyProject makes the world's repository of a folder of source code.
func (w *world) copyProject(dir string) {
	check(w.t, os.CopyFS(w.repo, os.DirFS(dir)))
	w.git("init", "-q", "-b", "main")
	w.git("add", "-A")
	w.git("-c", "gc.auto=0", "commit", "-qm", "Import")
}

func TestARealGoProject(t *testing.T) {
	w := emptyWorld(t)
	w.withGo()
	w.setenv("GOCACHE=" + goSays("env", "GOCACHE"))
	w.copyProject(goSays("list", "-m", "-f", "{{.Dir}}", "github.com/google/uuid"))
	run := w.run(1, `
goal: Add helpers to the uuid package
verify: [go vet ./..., go test -run 'IsNil|Parse|Short' ./...]
tasks:
  - id: is-nil
    run: printf 'package uuid\n\nfunc (u UUID) IsNil() bool { return u == Nil }\n' > isnil.go
    files_in_scope: isnil.go
    acceptance: go vet .
  - id: is-nil-test
    depends_on: is-nil
    run: printf 'package uuid\n\nimport "testing"\n\nfunc TestIsNil(t *testing.T) { if New().IsNil() { t.Fail() } }\n' > isnil_test.go
    files_in_scope: isnil_test.go
    acceptance: go test -run IsNil .
  - id: same-name
    run: printf 'package uuid\n\nfunc (u UUID) IsNil() bool { return u[0] == 0 }\n' > zero.go
    files_in_scope: zero.go
    acceptance: go vet .
  - id: bad-format
    run: printf 'package uuid\n\nimport "fmt"\n\nfunc Label() string { return fmt.Sprintf("%%d", "x") }\n' > label.go
    files_in_scope: label.go
    acceptance: go vet .
  - id: short
    run: printf 'package uuid\n\nfunc (u UUID) Short() string { return u.String()[:8] }\n' > short.go
    files_in_scope: short.go
    acceptance: go vet .
`)
	equal(t, "outcomes", outcomes(run), map[string]string{
		"is-nil": "success", "is-nil-test": "success", "same-name": "failed verify_failed", "bad-format": "failed acceptance_failed", "short": "success",
	})
	contains(t, run.Lane("same-name").Checks[1].Tail, "IsNil already declared")
	equal(t, "result", w.git("diff", "--name-only", "main", "lanes/r"), "isnil.go\nisnil_test.go\nshort.go")
}

func TestTheReadmesExampleRunsOnThisRepository(t *testing.T) {
	w := emptyWorld(t)
	w.need("tee")
	for _, dir := range []string{"workflows", "testsuite", "examples"} {
		check(t, os.CopyFS(filepath.Join(w.repo, dir), os.DirFS(filepath.Join("..", dir))))
	}
	w.copyProject("../cmd")
	const command = "run examples/inventory.yml --yes"
	contains(t, string(must(os.ReadFile("../README.md"))), "go run ./cmd/lanes "+command)
	run := w.record(0, strings.Fields(command)...)
	contains(t, w.git("show", run.Result.Branch+":inventory/README.md"), "Lanes has 3 packages")
}
