package process

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Env is an environment, as NAME=value entries. Lanes carries the submitter's
// about and never goes by that of the engine.
type Env []string

// Get gives the value of a variable, or "".
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// Without gives the environment less the variables whose names drop accepts.
func (e Env) Without(drop func(name string) bool) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return drop(name)
	})
}

var secretName = regexp.MustCompile(`(?i)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$`)

// Redact replaces in s the value of each variable that is named like a secret.
func (e Env) Redact(s string) string {
	const shortest = 8 // anything shorter would be found in ordinary words
	for _, entry := range e {
		if name, value, _ := strings.Cut(entry, "="); len(value) >= shortest && secretName.MatchString(name) {
			s = strings.ReplaceAll(s, value, "$"+name)
		}
	}
	return s
}

// LookPath finds a program on the environment's PATH, or gives "". Relative
// entries are passed over: in a workspace they would find a lane's own files.
func (e Env) LookPath(program string) string {
	for _, dir := range filepath.SplitList(e.Get("PATH")) {
		if filepath.IsAbs(dir) {
			if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
				return path
			}
		}
	}
	return ""
}
