package testsuite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestScopeIsEnforcedOnTheRealDiff(t *testing.T) {
	w := newWorld(t)
	w.commit("in/kept", "1\n", "in/moved", "2\n", "in/secret/key", "3\n", "out/file", "4\n")
	cases := []struct{ id, run, outside string }{
		{"adds", "echo 1 > out/new", "out/new"},
		{"deletes", "rm out/file", "out/file"},
		{"renames-out", "mv in/moved out/moved", "out/moved"},
		{"renames-in", "git mv out/file in/file", "out/file"},
		{"changes-mode", "chmod +x out/file", "out/file"},
		{"links", "ln -s ../in/kept out/link", "out/link"},
		{"writes-through-link", "ln -s ../out in/door; echo 5 > in/door/file", "out/file"},
		{"folder-to-link", "rm -r out; ln -s in out", "out, out/file"},
		{"file-to-folder", "rm out/file; mkdir out/file; echo 1 > out/file/x", "out/file, out/file/x"},
		{"commits", "echo 5 > out/file; git commit -qam hidden", "out/file"},
		{"assumes-unchanged", "git update-index --assume-unchanged out/file; echo 5 > out/file", "out/file"},
		{"excludes", "echo out/new >> .git/info/exclude; echo 1 > out/new", "out/new"},
		{"keeps-time-and-size", "cp -p out/file $TMPDIR/f; echo 5 > out/file; touch -r $TMPDIR/f out/file", "out/file"},
		{"removes-git", "rm -rf .git; echo 5 > out/file", "out/file"},
		{"nests-a-repository", "git init -q out/sub; echo 1 > out/sub/x", "out/sub/x"},
		{"carved-out", "echo 5 > in/secret/key", "in/secret/key"},
		{"same-prefix", "echo 1 > inside", "inside"},
		{"odd-name", `echo 1 > "$(printf 'out/-a b\n:(*)\377')"`, `"out/-a b\n:(*)\xff"`},
	}
	plan := "goal: Stray\nverify: 'true'\ntasks:\n"
	for _, c := range cases {
		plan += fmt.Sprintf("  - {id: %s, run: %q, files_in_scope: in, files_out_of_scope: in/secret, acceptance: 'true'}\n", c.id, c.run)
	}
	run := w.run(1, plan)
	for _, c := range cases {
		lane := run.Lane(c.id)
		equal(t, c.id, string(lane.Reason)+": "+lane.Detail, "out_of_scope: wrote "+c.outside)
	}
	equal(t, "result", run.Result, nil)
}

func TestAnyChangeInScopeReachesTheResult(t *testing.T) {
	w := newWorld(t)
	w.commit(".gitignore", "*.o\n", "in/gone", "1\n", "in/script", "2\n", "in/folder/file", "3\n", "in/file", "4\n")
	w.run(0, `
goal: All kinds of change
verify: "true"
tasks:
  - id: a
    files_in_scope: in
    acceptance: echo litter > in/litter
    run: |
      cd in; rm gone; chmod +x script; ln -s script link; mkfifo fifo
      echo 1 > built.o; echo 1 > forced.o; git add -f forced.o gone script; git commit -qm "Half of it"
      rm -r folder file; echo 5 > folder; mkdir file; echo 6 > file/inner
      echo 7 > "$(printf -- '--odd \n"名*')"
      git init -q nested; echo 8 > nested/x; git -C nested add x; git -C nested commit -qm x
`)
	equal(t, "files", w.files("lanes/r"), []string{".gitignore", "README.md", "in/--odd \n\"名*", "in/file/inner", "in/folder", "in/forced.o", "in/link", "in/nested/x", "in/script"})
	equal(t, "modes", w.git("ls-tree", "--format=%(objectmode)", "lanes/r", "in/link", "in/script"), "120000\n100755")
	equal(t, "commits", w.git("rev-list", "--count", "main..lanes/r"), "1")
}

func TestAnAgentsGitIsItsOwnAndWhatItSetsAsideIsKept(t *testing.T) {
	eachConfinement(t, func(t *testing.T, w *world) {
		w.makeMess()
		w.git("remote", "add", "origin", w.repo)
		w.setenv("ORIGIN=" + w.repo)
		w.git("tag", "-am", "First", "v1")
		before := w.userState()
		run := w.run(0, `
goal: Use git
verify: "true"
tasks:
  - id: a
    files_in_scope: README.md
    acceptance: "true"
    run: |
      set -e
      test -z "$(git status --porcelain)$(git stash list)"; test "$(git describe)" = v1; git diff --quiet main
      echo stashed > README.md; git stash -q
      git checkout -qb side; echo branched > README.md; git commit -qam side; git checkout -q -
      git checkout -q --detach; echo detached > README.md; git commit -qam detached; git checkout -q lanes-workspace
      test "$(git remote get-url origin)" = "$ORIGIN"; git push -q origin HEAD:refs/heads/pushed && mark trusted
      git branch -f main side; git tag -d v1
      git config core.fsmonitor "mark trusted"; git config filter.x.clean "mark trusted"; echo '* filter=x' > .git/info/attributes
      echo final > README.md
`)
		equal(t, "the user's checkout", w.userState(), before)
		equal(t, "result", w.git("show", "lanes/r:README.md"), "final")
		contains(t, w.git("log", "-p", "-m", run.Lanes[0].OwnCommits), "+stashed", "+branched", "+detached")
		equal(t, "commands that the lane configured", w.marked("trusted"), []string{})
	})
}

func TestSetupAndCopiesAreThereAndNeverCommitted(t *testing.T) {
	w := newWorld(t)
	w.commit(".gitignore", ".env\nconf/\ndeps/\n", ".lanes.yml", `
copy: [.env, "conf/*.key", local.txt]
setup:
  - mark setup; mkdir -p gen; echo made > gen/made; echo setup >> README.md
  - git init -q gen/clone; mkdir -p deps/in; echo token > deps/in/rc
verify: test -s .env && test -s gen/made && test ! -e conf/other
`)
	w.write(".env", "SECRET=1\n")
	w.write("conf/a.key", "key\n")
	w.write("conf/other", "no\n")
	w.write("local.txt", "not even ignored\n")
	run := w.run(0, `
goal: Build on setup
tasks:
  - id: a
    run: test -s conf/a.key && test -s local.txt && cp gen/made gen/mine && echo 1 > deps/in/mine && echo > .gitignore
    files_in_scope: "**"
    acceptance: test -s gen/made
`)
	equal(t, "files", run.Lanes[0].Files, []string{".gitignore", "deps/in/mine", "gen/mine"})
	equal(t, "runs of setup", w.marked("setup"), []string{"a", "_verify"})
	equal(t, "copies left in the pool", must(filepath.Glob(filepath.Join(w.state, "repos/*/pool/*/*/tree/.env"))), nil)
}

func TestAFailedSetupStartsNoLane(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, "goal: Fail early\nsetup: echo no network; false\ntasks: [{id: a, role: reviewer, run: mark start}]")
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "failed setup_failed"})
	equal(t, "evidence", run.Lanes[0].Checks[0].Tail, "no network")
	equal(t, "starts", w.marked("start"), []string{})
}

func TestAPooledWorkspaceComesBackCleanButForItsCache(t *testing.T) {
	w := newWorld(t)
	w.commit(".gitignore", "*.o\nnode_modules\n", "src/a", "1\n", "src/b", "2\n", ".lanes.yml", "cache: '**/node_modules/'\n")
	w.run(1, `
goal: Leave a mess
verify: "true"
tasks:
  - id: a
    files_in_scope: nothing
    acceptance: "true"
    run: |
      mkdir -p node_modules web/node_modules locked/in; echo 1 > node_modules/m; echo 1 > web/node_modules/m; echo 1 > web/x.o
      echo 1 > locked/in/x.o; chmod 500 locked/in; mkfifo src/fifo; mkdir src/.git; echo 9 > src/a; rm src/b; touch $TMPDIR/old
      git stash -q; echo 8 > src/a; chmod 500 src
`)
	w.record(0, "run", "--yes", w.plan("goal: Look\ntasks: [{id: a, role: reviewer, run: 'mark seen $(ls -A . src web $TMPDIR | grep -v :) $(cat src/* */m */*/m) $(git stash list)'}]"))
	equal(t, "what the next lane saw", w.marked("seen"),
		[]string{".git .gitignore .lanes.yml README.md node_modules src web a b node_modules 1 2 1 1"})
	equal(t, "workspaces", len(must(filepath.Glob(filepath.Join(w.state, "repos/*/pool/lane/*")))), 1)
}

func TestAWorkspaceThatHasLongBeenCleanIsStillSwept(t *testing.T) {
	w := newWorld(t)
	w.commit(".gitignore", "*.o\n", "a/b/c/kept", "1\n", "a/b/c/dropped", "2\n", "a/d/kept", "3\n")
	look := func(litter string) {
		w.record(0, "run", "--yes", w.plan(fmt.Sprintf("goal: Look %d\ntasks: [{id: a, role: reviewer, run: 'mark seen a/b/c/* a/d/*; %s'}]", len(w.marked("seen")), litter)))
	}
	look("")
	look("")
	look("cp -pr a/b/c $TMPDIR; echo 1 > a/b/c/x.o; touch -r $TMPDIR/c a/b/c")
	look("")
	look("cp -pr a/d $TMPDIR; echo 1 > $TMPDIR/d/y.o; rm -r a/d; mv $TMPDIR/d a")
	w.git("rm", "-q", "a/b/c/dropped")
	w.commit(".gitattributes", "* -text\n") // so that git no longer knows of the file
	look("")
	equal(t, "what each lane saw", w.marked("seen"), append(slices.Repeat([]string{"a/b/c/dropped a/b/c/kept a/d/kept"}, 5), "a/b/c/kept a/d/kept"))
}

func TestAChangeThatKeepsTimeAndSizeShowsInACopiedWorkspace(t *testing.T) {
	w := newWorld(t)
	for i := range 600 { // enough for a workspace to be copied from the checkout
		w.write(fmt.Sprint("f", i), "1\n")
	}
	w.git("add", ".")
	w.git("commit", "-qm", "Fill")
	const rewrite = `cp -p %[1]s $TMPDIR/f; echo 2 > %[1]s; touch -r $TMPDIR/f %[1]s`
	run := w.run(0, fmt.Sprintf(`
goal: Keep the time
verify: "true"
concurrency: 1
tasks:
  - {id: a, run: '%s', files_in_scope: f1, acceptance: '%s'}
  - {id: b, run: cat f1 f2 > seen, files_in_scope: seen, acceptance: "true"}
`, fmt.Sprintf(rewrite, "f1"), fmt.Sprintf(rewrite, "f2")))
	equal(t, "the lane's files", run.Lanes[0].Files, []string{"f1"})
	equal(t, "what the next lane saw", w.git("show", "lanes/r:seen"), "1\n1")
}

func TestRepositoriesAsPeopleHaveThem(t *testing.T) {
	t.Parallel()
	moveTo := func(w *world, name string) string { return filepath.Join(w.root, name) }
	for name, arrange := range map[string]func(*world){
		"subfolder": func(w *world) {
			w.commit("deep/er/file", "1\n", ".lanes.yml", "setup: 'true'\n")
			w.repo = filepath.Join(w.repo, "deep", "er")
		},
		"linked worktree": func(w *world) {
			w.git("worktree", "add", "-qb", "feature", moveTo(w, "linked"))
			w.repo = moveTo(w, "linked")
			w.commit("feature", "1\n")
		},
		"odd paths": func(w *world) {
			odd := moveTo(w, `my #1 repo?x=%41 "é":`)
			check(w.t, os.Rename(w.repo, odd))
			w.repo, w.state = odd, odd+" state"
		},
		"no identity": func(w *world) { check(w.t, os.Remove(filepath.Join(w.home, ".gitconfig"))) },
		"shallow clone": func(w *world) {
			w.commit("second", "1\n")
			w.git("clone", "-q", "--depth=1", "file://"+w.repo, moveTo(w, "shallow"))
			w.repo = moveTo(w, "shallow")
		},
		"sparse checkout": func(w *world) {
			w.commit("a/1", "1\n", "b/2", "2\n")
			w.git("sparse-checkout", "set", "a")
		},
		"separate git directory": func(w *world) { w.git("init", "-q", "--separate-git-dir", moveTo(w, "elsewhere.git")) },
		"sha256": func(w *world) {
			check(w.t, os.RemoveAll(filepath.Join(w.repo, ".git")))
			w.git("init", "-q", "--object-format=sha256")
			w.commit("README.md", "hello\n")
		},
		"hooks, signing and line endings": func(w *world) {
			for _, hook := range []string{"reference-transaction", "post-checkout", "post-index-change"} {
				check(w.t, os.WriteFile(filepath.Join(w.repo, ".git/hooks", hook), []byte("#!/bin/sh\nexit 1\n"), 0o755))
			}
			w.git("config", "--global", "commit.gpgsign", "true")
			w.git("config", "core.autocrlf", "true")
		},
		"state through a symlink": func(w *world) {
			check(w.t, os.Symlink(w.root, moveTo(w, "link")))
			w.state = moveTo(w, "link/state")
		},
		"default state folder": func(w *world) { w.state = "" },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			arrange(w)
			base, files := w.git("rev-parse", "HEAD"), len(strings.Fields(w.git("ls-tree", "-r", "--full-tree", "--name-only", "HEAD")))
			run := w.run(0, `
goal: Work anywhere
verify: test $(git ls-files | wc -l) = `+strconv.Itoa(files+2)+` && test -z "$(git status --porcelain)"
tasks:
  - {id: a, run: git log > $TMPDIR/log && echo 1 > f1 && git add f1 && git commit -qm one, files_in_scope: f1, acceptance: test -s README.md}
  - {id: b, run: echo 2 > f2, files_in_scope: f2, acceptance: "true"}
`, "--land")
			equal(t, "base", string(run.Base), base)
			equal(t, "HEAD after landing", w.git("rev-parse", "HEAD"), string(run.Result.Commit))
			equal(t, "changes", w.git("diff", "--name-only", base, "HEAD"), "f1\nf2")
			equal(t, "git status", w.git("-c", "core.hooksPath=/dev/null", "status", "--porcelain"), "")
		})
	}
}

func TestSubmodulesAreThereAndNotToBeWritten(t *testing.T) {
	w := newWorld(t)
	library := filepath.Join(w.root, "library")
	w.git("clone", "-q", w.repo, library)
	for _, path := range []string{"vendor/lib", "vendor/unused"} {
		w.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, path)
	}
	w.git("commit", "-qm", "Add submodules")
	w.git("submodule", "deinit", "-q", "vendor/unused")
	run := w.run(1, `
goal: Use a submodule
verify: test "$(cat vendor/lib/README.md)" = hello
concurrency: 1
tasks:
  - {id: edits, run: echo mine > vendor/lib/README.md, files_in_scope: vendor/lib, acceptance: "true"}
  - {id: fills, run: echo mine > vendor/unused/new, files_in_scope: vendor/unused, acceptance: "true"}
  - {id: reads, run: cp vendor/lib/README.md copy, files_in_scope: copy, acceptance: test -z "$(ls vendor/unused)"}
`, "--land")
	equal(t, "outcomes", outcomes(run), map[string]string{"edits": "failed out_of_scope", "fills": "failed out_of_scope", "reads": "success"})
	contains(t, run.Lane("edits").Detail, "submodule vendor/lib")
	equal(t, "the work is kept", []string{w.git("show", run.Lane("edits").Ref+":vendor/lib/README.md"), w.git("show", run.Lane("fills").Ref+":vendor/unused/new")}, []string{"mine", "mine"})
	equal(t, "landed", w.read("copy")+w.git("status", "--porcelain"), "hello\n")
}

func TestRunsFollowAMovedRepositoryAndNotACopy(t *testing.T) {
	w := newWorld(t)
	w.run(0, writers(1, "verify: 'true'"))
	moved, copied := filepath.Join(w.root, "moved"), filepath.Join(w.root, "copied")
	check(t, w.command("cp", "-r", w.repo, copied).Run())
	original := w.repo
	w.repo = copied
	w.lanes("list").exits(0).says("no runs")
	w.lanes("run", w.plan(writers(1, "verify: 'true'")), "--yes", "--id", "r").exits(2).says("exists already")
	check(t, os.Rename(original, moved))
	w.repo = moved
	w.lanes("land", "r").exits(0)
	equal(t, "landed", w.read("f1"), "1\n")
}

func TestGitsOwnConversionsAreNobodysWork(t *testing.T) {
	w := newWorld(t)
	w.commit("old.txt", "committed with\r\nCRLF\r\n", "x.sh", "true\n")
	w.commit(".gitattributes", "*.txt text\n")
	run := w.run(1, `
goal: Change line endings
verify: test $(wc -c < x.sh) = 5
concurrency: 1
tasks:
  - {id: crlf, run: echo '*.sh text eol=crlf' >> .gitattributes, files_in_scope: .gitattributes, acceptance: "true"}
  - {id: a, run: echo 1 > a, files_in_scope: a, acceptance: "true"}
`)
	equal(t, "outcomes", outcomes(run), map[string]string{"crlf": "failed verify_failed", "a": "success"})
	equal(t, "changes", w.git("diff", "--name-only", "main", "lanes/r"), "a")
}

func TestAFileWithOtherLineEndsThanItsAttributesIsNobodysWork(t *testing.T) {
	for _, rule := range []string{"* text=auto", "* -text", "* binary", "*.txt\ttext\r", "*.txt eol=lf", "[attr]prose text\n*.txt prose", "* text=auto eol=crlf"} {
		t.Run(rule, func(t *testing.T) {
			w := newWorld(t)
			w.commit("old.txt", "committed with\r\nCRLF\r\n", ".gitattributes", "")
			w.write(".gitattributes", rule+"\n")
			w.git("commit", "-qm", "Rule", ".gitattributes")
			run := w.run(0, "goal: Touch\nverify: 'true'\ntasks: [{id: a, run: 'touch -t 202001010000 old.txt; echo 1 > a', files_in_scope: a, acceptance: 'true'}]")
			equal(t, "its files", run.Lanes[0].Files, []string{"a"})
		})
	}
}

func TestAFileThatTheUsersOwnAttributesConvertIsNobodysWork(t *testing.T) {
	for _, folder := range []string{".config", "xdg"} {
		t.Run(folder, func(t *testing.T) {
			w := newWorld(t)
			w.commit("old.txt", "committed with\r\nCRLF\r\n")
			w.writeAt(filepath.Join(w.home, folder, "git", "attributes"), "*.txt text\n")
			if folder == "xdg" {
				w.setenv("XDG_CONFIG_HOME=" + filepath.Join(w.home, folder))
			}
			run := w.run(0, "goal: Touch\nverify: 'true'\ntasks: [{id: a, run: 'touch -t 202001010000 old.txt; echo 1 > a', files_in_scope: a, acceptance: 'true'}]")
			equal(t, "its files", run.Lanes[0].Files, []string{"a"})
		})
	}
}

func TestAFileThatGitCannotHoldFailsTheLaneAndIsKept(t *testing.T) {
	w := newWorld(t)
	run := w.run(1, "goal: g\nverify: 'true'\ntasks: [{id: a, run: 'echo 1 > a; echo 1 > git~1', files_in_scope: '**', acceptance: 'true'}]")
	contains(t, run.Lanes[0].Detail, "git~1", "its files are kept in")
}

func TestAnOrdinaryUserWithNoAccount(t *testing.T) {
	w := newWorld(t)
	w.needConfinement()
	plan := w.plan(`
goal: Lock things up
verify: test -s closed/file
concurrency: 1
tasks:
  - {id: a, run: mkdir closed; echo 1 > closed/file; echo 1 > a; chmod 000 closed a, files_in_scope: [closed, a], acceptance: "true"}
  - {id: b, run: "! echo 1 >> $HOME/.gitconfig && test ! -e closed && mkdir sub && echo 1 > sub/b", files_in_scope: sub, acceptance: "true"}
`)
	w.becomeOrdinary()
	equal(t, "confined", w.record(0, "run", plan, "--yes", "--land").Confined, true)
	equal(t, "landed", w.files("main"), []string{"README.md", "a", "closed/file", "sub/b"})
}

func TestANewWorkspaceHasTheCommitsFilesWhateverTheCheckoutHas(t *testing.T) {
	w := newWorld(t)
	for i := range 600 {
		w.write(fmt.Sprintf("many/%d/%d", i%7, i), fmt.Sprintln(i))
	}
	for _, name := range []string{"edited", "deleted", "linked", "script", "windows.bat"} {
		w.write(name, "right\n")
	}
	w.write(".gitattributes", "*.bat eol=crlf\n")
	check(t, os.Chmod(filepath.Join(w.repo, "script"), 0o755))
	w.git("add", "-A")
	w.git("commit", "-qm", "Many")
	check(t, w.command("sh", "-ec", "echo wrong > edited; rm deleted linked; mkfifo deleted; ln -s edited linked; chmod -x script").Run())
	run := w.run(0, `
goal: Look
verify: test -x script && test ! -h linked && test $(cat windows.bat | wc -c) = 7 && grep -q 9 many/1/1
tasks:
  - {id: a, run: 'mark seen $(cat edited deleted linked) $(git status --porcelain); echo 9 > many/1/1', files_in_scope: many, acceptance: "true"}
`)
	equal(t, "what it saw, and what it changed", append(w.marked("seen"), run.Lanes[0].Files...), []string{"right right right", "many/1/1"})
}
