package testsuite

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func (w *world) git(args ...string) string {
	w.t.Helper()
	cmd := w.command("git", args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("git %q: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// files lists the paths in a commit.
func (w *world) files(rev string) []string {
	w.t.Helper()
	return strings.Split(strings.TrimSuffix(w.git("ls-tree", "-r", "-z", "--name-only", rev), "\x00"), "\x00")
}

func (w *world) writeAt(path, content string) {
	w.t.Helper()
	check(w.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(w.t, os.WriteFile(path, []byte(content), 0o644))
}

func (w *world) write(name, content string) { w.writeAt(filepath.Join(w.repo, name), content) }

func (w *world) read(name string) string {
	w.t.Helper()
	content, err := os.ReadFile(filepath.Join(w.repo, name))
	check(w.t, err)
	return string(content)
}

// commit takes pairs of name and content.
func (w *world) commit(pairs ...string) {
	w.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		w.write(pair[0], pair[1])
		w.git("add", "--", pair[0])
	}
	w.git("commit", "-qm", "Add "+pairs[0])
}

// userState is all that only `lanes land` may change.
func (w *world) userState() map[string]string {
	w.t.Helper()
	state := map[string]string{
		"index":     string(must(os.ReadFile(filepath.Join(w.git("rev-parse", "--absolute-git-dir"), "index")))),
		"HEAD":      w.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"),
		"stash":     w.git("stash", "list", "--format=%H"),
		"branches":  w.git("for-each-ref", "refs/heads/*", "refs/tags"),
		"worktrees": w.git("worktree", "list", "--porcelain"),
		"config":    w.git("config", "--local", "--list"),
	}
	for name := range strings.SplitSeq(w.git("ls-files", "--cached", "--others"), "\n") {
		content, _ := os.ReadFile(filepath.Join(w.repo, name)) // deleted files count as empty
		state["file "+name] = string(content)
	}
	return state
}

// makeMess gives the checkout a stash, a staged change, an unstaged one and an untracked file.
func (w *world) makeMess() {
	w.commit("notes.txt", "notes\n", "todo.txt", "list\n")
	w.git("branch", "other")
	w.write("notes.txt", "stashed\n")
	w.git("stash", "-q")
	w.write("notes.txt", "staged\n")
	w.git("add", "notes.txt")
	w.write("todo.txt", "unstaged\n")
	w.write("untracked.txt", "mine\n")
}
