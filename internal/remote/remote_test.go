package remote

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"lanes/internal/git"
	"lanes/internal/home"
	"lanes/internal/statefile"
	"lanes/internal/store"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// machine is a worker's view of the run r.
type machine struct {
	*Remote
	run store.Run
}

func twoWorkers(t *testing.T) (a, b machine) {
	t.Helper()
	t.Parallel()
	url, env := t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	bare := exec.Command("git", "init", "--quiet", "--bare", url)
	bare.Env = env
	check(bare.Run())
	open := func() machine {
		r := must(Open(t.Context(), home.Home{Dir: t.TempDir()}, must(git.Init(t.Context(), t.TempDir(), env)), url))
		r.Redact = func(text string) string { return text }
		return machine{r, r.Store.Run("r")}
	}
	return open(), open()
}

func (m machine) put(name, content string) {
	check(statefile.WriteBytes(filepath.Join(m.run.Dir(), name), []byte(content)))
}

func (m machine) get(name string) string {
	content, _ := os.ReadFile(filepath.Join(m.run.Dir(), name)) // it may be gone
	return string(content)
}

func TestALateVerificationChangesNoOutcomeAndNoBranch(t *testing.T) {
	const merge, branch = "executions/1/merges/1", git.BranchPrefix + "lanes/r"
	steady, late := twoWorkers(t)
	ctx := t.Context()
	steady.put(store.FirstFile, "submitted")
	steady.put(merge, "stopped")
	steady.put(steady.run.Execution(1).RecordPath(), "cancelled")
	check(steady.Push(ctx, steady.run))
	check(late.Pull(ctx, late.run))
	late.put(merge, "verified")
	must(late.Checkout.Repo.CommitFiles(ctx, branch, "", "Late", nil))
	check(late.Push(ctx, late.run))
	check(steady.Pull(ctx, steady.run))
	for _, m := range []machine{steady, late} {
		if outcome, tip := m.get(merge), must(m.Checkout.Repo.Resolve(ctx, branch)); outcome != "stopped" || tip != "" {
			t.Errorf("the merge is %q, and the branch is at %q", outcome, tip)
		}
	}
}

func TestTheSecondToSubmitAnIDAddsNothingToTheRunOfTheFirst(t *testing.T) {
	const routing = "executions/1/routing.json"
	first, second := twoWorkers(t)
	first.put(store.FirstFile, "first")
	second.put(store.FirstFile, "second")
	second.put(routing, "second")
	for _, m := range []machine{first, second, first} {
		check(m.Push(t.Context(), m.run))
		if got := m.get(store.FirstFile) + m.get(routing); got != "first" {
			t.Errorf("got %q", got)
		}
	}
}

func TestALongLogGoesOnGrowing(t *testing.T) {
	var whole []byte
	for line := 0; len(whole) < 4*maxLog; line++ {
		whole = fmt.Appendln(whole, "line", line)
	}
	var got []byte
	for _, size := range []int{10, maxLog - 1, maxLog + 1000, maxLog + 1000, 2 * maxLog} {
		if got = extend(got, whole[max(0, size-maxLog):size]); !bytes.Equal(got, whole[:size]) {
			t.Fatalf("of %d bytes it has %d", size, len(got))
		}
	}
	end := whole[len(whole)-maxLog:]
	if after := extend(got, end); !bytes.HasPrefix(after, got) || !bytes.HasSuffix(after, end) || !bytes.Contains(after, []byte("stayed on the worker")) {
		t.Error("a gap is not marked between the two parts")
	}
}
