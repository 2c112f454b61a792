package store

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// Kind is what a file or folder of a run is to other machines.
type Kind int

// The kinds.
const (
	// Private stays where it was made: secrets, and what only this machine can use.
	Private Kind = iota
	// Manifest travels exactly, since its hash is its name.
	Manifest
	// Log is a file of a job's step, which only people read elsewhere.
	Log
	// State is all else.
	State
)

// FirstFile is the path of the submission that a run began with. It never changes, and no other run has the same.
const FirstFile = "executions/1/" + submissionFile

var (
	privatePath = regexp.MustCompile(`(^|/)(\.|executions/\d+/(env|keys|notifications|checkout\.json)(/|$)|lanes/[^/]+/\d+/_)`)
	logPath     = regexp.MustCompile(`(^|/)(lanes|verify)/.*/\d+/(state|label|output|stderr)$`)
	outcomePath = regexp.MustCompile(`(^|/)executions/\d+/(merges|rounds)/\d+$`)
)

// IsOutcome reports whether a path from the folder of a run is that of a merge's or a round's outcome, which is stored once.
func IsOutcome(name string) bool { return outcomePath.MatchString(name) }

// RecordPath is the path of the execution's record from the folder of its run.
func (e Execution) RecordPath() string { return fmt.Sprintf("executions/%d/%s", e.Number, recordFile) }

// KindOf takes a path from the folder of a run, with slashes.
func KindOf(name string) Kind {
	switch {
	case !filepath.IsLocal(name) || privatePath.MatchString(name):
		return Private
	case logPath.MatchString(name):
		return Log
	case path.Base(path.Dir(name)) == "manifests" && strings.HasSuffix(name, ".json"):
		return Manifest
	}
	return State
}

// Whole gives the run that travels as one: for a round its loop.
func (r Run) Whole() Run {
	id, _ := SplitID(r.ID)
	return r.Repo.Run(id)
}

// SyncFile has what this machine last saw of the run on the remote.
func (r Run) SyncFile() string { return r.Repo.path("sync", r.ID+".json") }

// HasUnsaved reports whether a launch has left files that are under no ref, and so on this machine alone.
func (r Run) HasUnsaved() bool {
	for _, pattern := range []string{"lanes/*/*/_*/*", "rounds/*/lanes/*/*/_*/*"} {
		if found, _ := fs.Glob(os.DirFS(r.Dir()), pattern); found != nil { // the patterns are valid
			return true
		}
	}
	return false
}
