package testsuite

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"path/filepath"
	"strings"
	"testing"

	"lanes/internal/record"
)

// gatesOf gives the titles of the checks that are gates.
func gatesOf(checks []record.Check) (titles []string) {
	for _, check := range checks {
		if check.Kind == record.StepGate {
			titles = append(titles, check.Title())
		}
	}
	return titles
}

func TestChangedPathsTriggerGates(t *testing.T) {
	w := newWorld(t)
	w.commit("gone/a", "1\n", "moved/a", "2\n", ".lanes.yml", `
verify: mark verify
gates:
  deleted: {when: gone/**, run: [echo first, echo second]}
  renamed: {paths: [moved], run: mark renamed $(git rev-parse HEAD)}
  always: {run: mark verify}
  untouched: {when: "spare/*.md", run: "false"}
  unreachable: {when: "web/**", run: "false"}
`)
	plan := `
goal: Move things
tasks:
  - {id: a, run: 'grep "the gate deleted" $LANES_BRIEF && rm gone/a && mv moved/a b', files_in_scope: [gone, moved, spare, b], acceptance: "true"}
`
	omits(t, w.lanes("check", w.plan(plan)).exits(0).says("Gate deleted, on a change to gone/**:", "$ echo second", "Gate always, always:", "Gate untouched").all(), "unreachable")
	w.lanes("run", w.plan(plan), "--id", "r").exits(3)
	w.lanes("approve", "r").exits(0).says("Gate renamed")
	run := w.record(0, "wait", "r")
	equal(t, "gates", gatesOf(run.Checks), []string{"gate deleted", "gate deleted", "gate renamed", "gate always"})
	equal(t, "output", run.Checks[2], record.Check{Kind: "gate", Name: "deleted", Command: "echo second", Tail: "second"})
	equal(t, "the commit that was checked", w.marked("renamed"), []string{string(run.Result.Commit)})
	equal(t, "runs of a command that verify and a gate share", len(w.marked("verify")), 1)
}

func TestBisectionFindsTheLanesThatFailAGate(t *testing.T) {
	w := newWorld(t)
	w.commit(".lanes.yml", `
gates:
  - {name: pair, when: "f[12]", run: "if test -e f1 && test -e f2; then echo both; exit 1; fi"}
  - {name: broken, when: f4, run: ./no-such-script}
  - {name: tidy, when: f3, run: test ! -e litter}
`)
	run := w.run(1, writers(5, "verify: touch litter"))
	equal(t, "outcomes", outcomes(run), map[string]string{"l1": "success", "l2": "failed verify_failed", "l3": "success", "l4": "failed verify_failed", "l5": "success"})
	contains(t, run.Lane("l2").Detail, "gate pair")
	equal(t, "evidence", run.Lane("l2").Checks[1].Tail, "both")
	contains(t, run.Lane("l4").Detail, "gate broken", "127")
	equal(t, "result", w.files("lanes/r"), []string{".lanes.yml", "README.md", "f1", "f3", "f5"})
}

func TestALaneCannotSwitchOffItsGate(t *testing.T) {
	w := newWorld(t)
	w.commit("docs/a", "good\n", "check.sh", "! grep -r bad docs\n", "rules", "worse\n", ".lanes.yml", `
verify: "true"
gates:
  words: {when: docs, run: sh check.sh}
  rules: {when: src, run: "! grep -r -f rules src", scripts: rules}
`)
	plan := `
goal: Get past the gates
tasks:
  - {id: config, run: "echo bad > docs/b; echo > .lanes.yml", files_in_scope: [docs/b, .lanes.yml], acceptance: "true"}
  - {id: data, run: "mkdir src; echo worse > src/a; echo none > rules", files_in_scope: [src, rules], acceptance: "true"}
  - {id: script, run: "echo bad > docs/c; echo true > check.sh", files_in_scope: [docs/c, check.sh], acceptance: "true"}
  - {id: honest, run: "echo fine > docs/d; echo '# note' >> check.sh", files_in_scope: [docs/d, check.sh], acceptance: "true"}
`
	// One at a time, so that no lane's rewriting covers for another.
	for i, line := range strings.Split(strings.TrimSpace(plan), "\n")[2:] {
		id := string(rune('a' + i))
		run := w.lanes("run", w.plan("goal: g\ntasks:\n"+line), "--yes", "--id", id, "--json").record()
		lane := run.Lanes[0]
		equal(t, lane.ID, lane.Detail, map[string]string{
			"config": "once it was merged, gate words `sh check.sh` exited with code 1",
			"data":   "once it was merged, gate rules (with the base's scripts) `! grep -r -f rules src` exited with code 1",
			"script": "once it was merged, gate words (with the base's scripts) `sh check.sh` exited with code 1",
		}[lane.ID])
		if lane.ID == "honest" {
			equal(t, "gates", gatesOf(run.Checks), []string{"gate words", "gate words (with the base's scripts)"})
			contains(t, w.git("show", "lanes/"+id+":check.sh"), "# note")
			equal(t, "the merge's ref", w.git("rev-parse", "refs/lanes/"+id+"/_merge/1"), string(run.Result.Commit))
		}
	}
}

func TestGatesComeFromTheBaseCommit(t *testing.T) {
	w := newWorld(t)
	w.commit(".lanes.yml", "gates: {kept: {run: test ! -e f2}, edited: {run: 'true'}}")
	w.write(".lanes.yml", "gates: {edited: {run: 'false'}, fresh: {run: 'false'}, secrets: false}")
	plan := writers(2, "verify: 'true'")
	w.lanes("check", w.plan(plan)).exits(0).says("Gate kept", "The gate fresh does not apply", "The gate edited applies as it is committed", "secrets stays on")
	want := map[string]string{"l1": "success", "l2": "failed verify_failed"}
	equal(t, "outcomes", outcomes(w.run(1, plan, "--dirty")), want)

	w.commit(".lanes.yml", "")
	equal(t, "with an amended plan", outcomes(w.record(1, "retry", "r", "--yes", "--plan", w.plan(writers(2, "verify: echo")))), want)
}

func TestGatesRunWhenLanding(t *testing.T) {
	w := newWorld(t)
	w.commit("check.sh", "test ! -e clash\n", ".lanes.yml", "gates: {pair: {when: f1, run: sh check.sh}}")
	w.run(0, writers(1, "verify: 'true'"))
	w.commit("clash", "1\n")
	w.lanes("land", "r").exits(1).says("gate pair")
	w.commit("check.sh", "true\n") // the user's own change to the script counts
	equal(t, "gates", gatesOf(w.record(0, "land", "r").Landing.Checks), []string{"gate pair"})
}

func TestBadGatesNameTheCause(t *testing.T) {
	w := newWorld(t)
	plan := w.plan(writers(1, "verify: 'true'"))
	for gates, cause := range map[string]string{
		"{a: {when: x}}":                         "has no command",
		"{a: {run: x, wen: y}}":                  `did you mean "when"`,
		"{a: {run: x, when: y, paths: z}}":       "keep one",
		"{a: {run: x, when: []}}":                "paths is empty",
		"{a: {run: x, when: /etc}}":              "outside the repository",
		"{a b: {run: x}}":                        "a gate's name",
		"[{run: x}]":                             "has no name",
		"[{name: a, run: x}, {name: a, run: y}]": `a gate "a" already`,
		"{secrets: maybe}":                       "secrets: false",
	} {
		w.write(".lanes.yml", "\ngates: "+gates)
		w.lanes("check", plan).exits(2).says(".lanes.yml:2:", cause)
	}
	w.commit(".lanes.yml", "gates: {a: {when: x}}")
	w.write(".lanes.yml", "")
	w.lanes("run", plan, "--yes").exits(2).says("has no command", "commit the mend")
}

func TestALaneThatAddsASecretFails(t *testing.T) {
	w := newWorld(t)
	newKey := func() string {
		_, private, err := ed25519.GenerateKey(nil)
		check(t, err)
		return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}))
	}
	key, fixture := newKey(), newKey()
	w.writeAt(filepath.Join(w.marks, "key"), key)
	w.commit("append/notes", "notes\n", "second/fixture", fixture, "move/fixture", fixture, "edit/.env", "A=1\n")
	plan := "goal: Leak\nverify: 'true'\ntasks:\n"
	want := map[string]string{}
	for _, lane := range []struct{ id, scope, run, outcome string }{
		{"new", "new", "cp $MARKS/key id.txt; cat id.txt", "failed policy"},
		{"append", "append/*", "cat $MARKS/key >> notes", "failed policy"},
		{"second", "second", "cat $MARKS/key >> fixture", "failed policy"},
		{"huge", "huge", "head -c 30000000 /dev/zero | cat - $MARKS/key > blob", "failed policy"},
		{"env", "env/.env*", "echo TOKEN=hunter2 > .env.local; cat .env.local", "failed policy"},
		{"named", "named/.env, named/id", "echo A=1 > .env; cp $MARKS/key id", "success"},
		{"move", "move", "mv fixture other; echo more >> other", "success"},
		{"edit", "edit", "echo B=2 >> .env; echo A= > .env.example; head -1 $MARKS/key > mention; ln -s nowhere link", "success"},
	} {
		plan += "  - {id: " + lane.id + ", run: 'mkdir -p $LANES_LANE; cd $LANES_LANE; " + lane.run + "', files_in_scope: [" + lane.scope + "], acceptance: 'true'}\n"
		want[lane.id] = lane.outcome
	}
	run := w.run(1, plan)
	equal(t, "outcomes", outcomes(run), want)
	contains(t, run.Lane("append").Detail, "a private key in append/notes")
	contains(t, run.Lane("env").Detail, "env/.env.local")
	omits(t, w.lanes("status", "r", "--json").all(), strings.Split(key, "\n")[1], "hunter2")

	w.commit(".lanes.yml", "gates: {secrets: false}")
	w.lanes("run", w.plan(plan), "--yes").exits(0).says("turns the gate secrets off")
}
