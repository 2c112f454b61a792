package testsuite

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"lanes/internal/record"
)

// Commands in a world's plans can use these, to tell the test and to wait for it.
const (
	markScript = `#!/bin/sh
name=$1; shift; echo "${*:-$LANES_LANE}" >> "$MARKS/$name"
`
	awaitScript = `#!/bin/sh
until test -e "$MARKS/$1"; do sleep 0.02; done
`
)

// marked gives the lines that commands have left under a name with `mark`.
func (w *world) marked(name string) []string {
	content, _ := os.ReadFile(filepath.Join(w.marks, name)) // none yet
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
}

// release lets the commands that `await` a name go on.
func (w *world) release(name string) { w.writeAt(filepath.Join(w.marks, name), "") }

func (w *world) awaitMarks(name string, n int) {
	w.t.Helper()
	w.eventually(fmt.Sprintf("%d marks of %q", n, name), func() bool { return len(w.marked(name)) >= n })
}

func (w *world) eventually(what string, happened func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (w *world) awaitLane(run, lane string, status record.LaneStatus) {
	w.t.Helper()
	w.eventually(lane+" to be "+string(status), func() bool { return w.record(0, "status", run).Lane(lane).Status == status })
}
