// Package onboard sets Lanes up: the defaults of a project, and the registration with the user's agents.
package onboard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"lanes/internal/plan"
)

// Defaults are what a project's files suggest for plan.ProjectFile.
type Defaults struct {
	// Kinds names what was recognized.
	Kinds  []string `json:"kinds" yaml:"-"`
	Setup  []string `json:"setup" yaml:"setup,omitempty"`
	Verify []string `json:"verify" yaml:"verify,omitempty"`
	Cache  []string `json:"cache" yaml:"cache,omitempty"`
}

// folder is the root of a project.
type folder string

// has takes the names of files, which may be globs.
func (f folder) has(patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := fs.Glob(os.DirFS(string(f)), pattern) // the patterns are constants
		return len(matches) > 0
	})
}

// read gives nothing for what is not a readable file.
func (f folder) read(name string) []byte {
	path := filepath.Join(string(f), name)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := os.ReadFile(path)
	return content
}

func (f folder) mentions(pattern string, names ...string) bool {
	re := regexp.MustCompile(pattern)
	return slices.ContainsFunc(names, func(name string) bool { return re.Match(f.read(name)) })
}

// Detect looks at the files at the root of a project, and runs nothing.
func Detect(root string) Defaults {
	f, all := folder(root), Defaults{Kinds: []string{}, Setup: []string{}, Verify: []string{}, Cache: []string{}}
	add := func(d Defaults) {
		all.Kinds, all.Setup = append(all.Kinds, d.Kinds...), append(all.Setup, d.Setup...)
		all.Verify, all.Cache = append(all.Verify, d.Verify...), append(all.Cache, d.Cache...)
	}
	for _, detect := range []func(folder) Defaults{goModule, rust, node, python, jvm, ruby, dotnet, elixir, swift} {
		add(detect(f))
	}
	// A task runner often wraps the above with steps that need more than a checkout, so it comes second.
	for _, detect := range []func(folder) Defaults{taskRunner, cmake} {
		if len(all.Verify) == 0 {
			add(detect(f))
		}
	}
	return all
}

// Save makes plan.ProjectFile under root, unless anything is there already.
func (d Defaults) Save(root string) (written bool, err error) {
	path := filepath.Join(root, plan.ProjectFile)
	var content strings.Builder
	content.WriteString("# Defaults for Lanes. `setup` prepares each fresh workspace, and `verify` has to pass on the merged result.\n")
	if len(d.Setup)+len(d.Verify) > 0 {
		encoder := yaml.NewEncoder(&content)
		encoder.SetIndent(2)
		if err := errors.Join(encoder.Encode(d), encoder.Close()); err != nil {
			return false, err
		}
	}
	if len(d.Verify) == 0 {
		content.WriteString("# verify: ./run-tests\n")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	_, err = file.WriteString(content.String())
	if err = errors.Join(err, file.Close()); err != nil {
		return false, errors.Join(fmt.Errorf("write %s: %w", path, err), os.Remove(path))
	}
	return true, nil
}
