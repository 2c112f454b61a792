package engine

import (
	"os"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/mod/semver"
)

// Build tells one Lanes program from another.
type Build struct {
	Version string `json:"version"`
	// Written is the time of the program's file, which orders builds that have no version.
	Written time.Time `json:"written"`
}

// ThisBuild describes the running program.
var ThisBuild = sync.OnceValue(func() Build {
	build := Build{Version: "(devel)"}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		build.Version = info.Main.Version
	}
	if self, err := os.Executable(); err == nil {
		if info, err := os.Stat(self); err == nil {
			build.Written = info.ModTime().UTC()
		}
	}
	return build
})

// NewerThan reports whether b should take over from an engine of the other build.
func (b Build) NewerThan(other Build) bool {
	if order := semver.Compare(b.Version, other.Version); order != 0 && semver.IsValid(b.Version) && semver.IsValid(other.Version) {
		return order > 0
	}
	return b.Written.After(other.Written)
}
