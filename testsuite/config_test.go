package testsuite

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func (w *world) settingsFile() string { return filepath.Join(w.state, "config.yml") }

func (w *world) writtenSettings() string { return string(must(os.ReadFile(w.settingsFile()))) }

// setting gives a value with its origin.
func (w *world) setting(key string) string {
	w.t.Helper()
	var entry struct {
		Value  any
		Origin string
	}
	w.lanes("config", "get", key, "--json").exits(0).decode(&entry)
	return fmt.Sprint(entry.Value, " from ", entry.Origin)
}

func TestConfigShowsWhereEachValueComesFrom(t *testing.T) {
	w := emptyWorld(t)
	w.settings("# mine\nmax_lanes: 3\nbackends:\n  claude: {tiers: {cheap: {model: small}}}\n")
	w.lanes("config").exits(0).says("delegation_policy", "context_mode", "15m", "backends.claude.tiers.cheap.model", w.settingsFile()+":2")
	equal(t, "a written value", w.setting("max_lanes"), "3 from "+w.settingsFile()+":2")
	equal(t, "a default", w.setting("delegation_policy"), "ask from default")
	equal(t, "a backend's default", w.setting("backends.claude.tiers.strong.model"), "opus from default")
	equal(t, "the bare value", w.lanes("config", "max_lanes").exits(0).all(), "3\n")
	w.lanes("config", "get", "backends.claude").exits(0).says("small", "opus")
	w.lanes("config", "get", "max_lane").exits(2).says("max_lanes")
}

func TestConfigShowsTheProjectsStricterPolicy(t *testing.T) {
	w := newWorld(t)
	w.write(".lanes.yml", "verify: make\ndelegation_policy: ask\n")
	w.lanes("config", "delegation_policy", "auto").exits(0).says(".lanes.yml:2")
	equal(t, "under auto", w.setting("delegation_policy"), "ask from "+w.repo+"/.lanes.yml:2")
	w.lanes("config", "delegation_policy", "never").exits(0)
	equal(t, "under never", w.setting("delegation_policy"), "never from "+w.settingsFile()+":1")
}

func TestConfigChangesOneKeyThroughASymlink(t *testing.T) {
	w := newWorld(t)
	dotfile := filepath.Join(w.home, "dotfiles", "lanes.yml")
	const mine = "# mine\nmax_lanes: 3 # a laptop\n\nidle_exit: 1m\n"
	w.writeAt(dotfile, mine)
	check(t, os.Mkdir(w.state, 0o700))
	check(t, os.Symlink("../home/dotfiles/lanes.yml", w.settingsFile()))

	w.lanes("config", "delegation_policy", "auto").exits(0)
	w.lanes("config", "set", "writable", "~/a", "~/b").exits(0)
	w.lanes("config", "set", "backends.mine.command", "[ -f x ]").exits(0)
	w.lanes("config", "set", "backends.mine.writable", "[~/c, ~/d]").exits(0)
	w.lanes("config", "set", "backend", "mine").exits(0)
	equal(t, "the file", string(must(os.ReadFile(dotfile))),
		mine+"delegation_policy: auto\nwritable: [~/a, ~/b]\nbackends:\n  mine:\n    command: '[ -f x ]'\n    writable: [~/c, ~/d]\nbackend: mine\n")
	equal(t, "its mode", must(os.Stat(dotfile)).Mode().Perm(), 0o644)
	w.lanes("run", w.plan(writers(1, "verify: 'true'"))).exits(0).says("Dispatch: ")

	w.lanes("config", "unset", "backends.mine.command").exits(2).says("writable")
	for _, key := range []string{"delegation_policy", "writable", "backends.mine", "backend", "confinement"} {
		w.lanes("config", "unset", key).exits(0)
	}
	equal(t, "the file again", string(must(os.ReadFile(dotfile))), mine)
}

func TestConfigRefusesABadChange(t *testing.T) {
	w := emptyWorld(t)
	w.settings("max_lanes:   3\n")
	for cause, args := range map[string][]string{
		"use one of: ask":    {"delegation_policy", "yes"},
		"delegation_policy":  {"delegation_polcy", "auto"},
		"whole number":       {"set", "max_lanes", "0"},
		"not a list":         {"set", "max_lanes", "1", "2"},
		"not a mapping":      {"set", "max_lanes.more", "1"},
		"is empty":           {"set", "backend", ""},
		`no backend "cluade`: {"set", "backends.cluade.tiers.cheap.model", "x"},
		`no backend "codx`:   {"set", "backend", "codx"},
		"is not a key":       {"set", "a..b", "1"},
		"unknown key":        {"unset", "nothing"},
	} {
		w.lanes(append([]string{"config"}, args...)...).exits(2).says(cause)
	}
	w.setenv("LANES_LANE=l1")
	w.lanes("config", "delegation_policy", "auto").exits(1).says("a lane cannot")
	w.lanes("config", "unset", "max_lanes").exits(1)
	equal(t, "the file", w.writtenSettings(), "max_lanes:   3\n")
}

func TestConfigMendsOneFaultAtATime(t *testing.T) {
	w := emptyWorld(t)
	w.settings("max_lanes: many\ncolour: red\nconfinement: never\n")
	w.lanes("config").exits(2).says("config.yml:1")
	w.lanes("config", "max_lanes", "few").exits(2)
	w.lanes("config", "max_lanes", "2").exits(0).says("more to mend", "colour")
	w.lanes("config", "unset", "colour").exits(0).says("more to mend", "confinement")
	w.lanes("config", "confinement", "off").exits(0)
	equal(t, "the file", w.writtenSettings(), "max_lanes: 2\nconfinement: off\n")
}

func TestConfigLosesNoneOfSeveralChangesAtOnce(t *testing.T) {
	w := emptyWorld(t)
	var changes []*invocation
	for i := range 6 {
		changes = append(changes, w.start("config", fmt.Sprintf("backends.b%d.command", i), "true"))
	}
	for i, change := range changes {
		change.exits(0)
		contains(t, w.writtenSettings(), fmt.Sprintf("b%d:", i))
	}
}
