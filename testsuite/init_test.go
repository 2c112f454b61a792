package testsuite

import (
	"os"
	"path/filepath"
	"testing"
)

func TestInitWritesDefaultsThatVerifyARun(t *testing.T) {
	w := newWorld(t)
	w.need("make")
	w.commit("Makefile", "test:\n\ttest -s f1\n", "sub/file", "")
	root := w.repo
	w.repo = filepath.Join(root, "sub")
	w.lanes("init").exits(0).says("verify: make test", "No agent CLI")
	w.repo = root
	w.run(0, writers(1, ""))
	contains(t, w.lanes("logs", "r", "verify").exits(0).all(), "make test")

	w.write(".lanes.yml", "verify: mine\n")
	w.lanes("init").exits(0).says("stays as it is")
	equal(t, "the file", w.read(".lanes.yml"), "verify: mine\n")
}

func TestInitWritesNothingThroughALinkOrOutsideARepository(t *testing.T) {
	w := emptyWorld(t)
	w.lanes("init").exits(2).says("not a git repository")
	w.git("init", "-q")
	check(t, os.Symlink(filepath.Join(w.marks, "outside"), filepath.Join(w.repo, ".lanes.yml")))
	w.lanes("init").exits(0).says("stays as it is")
	equal(t, "files outside", len(must(os.ReadDir(w.marks))), 0)
}

func TestInitRegistersWithEachAgent(t *testing.T) {
	configs := map[string]string{"claude": ".claude.json", "codex": ".codex/config.toml", "gemini": ".gemini/settings.json", "opencode": ".config/opencode/opencode.json*"}
	for _, cli := range agentCLIs {
		t.Run(cli.backend, func(t *testing.T) {
			w := newWorld(t)
			cli.install(w, nil)
			config := func() (all string) {
				for _, path := range must(filepath.Glob(filepath.Join(w.home, configs[cli.backend]))) {
					all += string(must(os.ReadFile(path)))
				}
				return all
			}
			w.lanes("init").exits(0).says(cli.backend+" mcp add lanes", "LANES_HOME="+w.state, "No tests were recognized")
			omits(t, config(), w.program)
			w.lanes("init", "--register").exits(0).says(cli.backend + ": registered")
			w.lanes("init", "--register").exits(0)
			contains(t, config(), w.program, w.state)
			equal(t, "changes to the project", w.git("status", "--porcelain"), "?? .lanes.yml")
		})
	}
}

func TestInitReportsARegistrationThatFails(t *testing.T) {
	w := newWorld(t)
	check(t, os.WriteFile(filepath.Join(w.bin, "codex"), []byte("#!/bin/sh\necho 'config is damaged' >&2; exit 3\n"), 0o755))
	w.lanes("init", "--register").exits(1).says("codex: failed", "config is damaged")
}
