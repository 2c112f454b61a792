package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"lanes/internal/client"
	"lanes/internal/record"
	"lanes/internal/view"
)

const redrawPause = 250 * time.Millisecond

// liveTable keeps a run's table on a terminal. It sets no mode and rests the cursor above
// the table, so that neither a kill nor a resize can leave the terminal in disorder.
type liveTable struct {
	terminal *os.File
	meters   client.Meters

	mu       sync.Mutex
	observer *client.Observer
	observed time.Time
	drawn    string
}

// watch gives what shows each change of a run, until end is called: a live table on a terminal, and else a line.
func (a *app) watch(run *client.Run) (changed func(*record.Run), end func()) {
	if kind := os.Getenv("TERM"); !isTerminal(a.err) || kind == "" || kind == "dumb" {
		return a.progress(), func() {}
	}
	table := &liveTable{terminal: a.err, meters: client.Meters{}}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for pause := redrawPause; ; {
			select {
			case <-stop:
				table.show(nil)
				return
			case <-time.After(pause):
			}
			began := time.Now()
			table.draw()
			pause = min(max(redrawPause, 20*time.Since(began)), 5*time.Second) // the lanes need the processor more
		}
	}()
	changed = func(now *record.Run) {
		if observer, err := run.Observe(now); err == nil && !now.Ended() { // an error only leaves the table as it was
			table.mu.Lock()
			defer table.mu.Unlock()
			table.observer, table.observed = observer, time.Now()
		}
	}
	return changed, func() { close(stop); <-stopped }
}

func (t *liveTable) draw() {
	t.mu.Lock()
	observer, observed := t.observer, t.observed
	t.mu.Unlock()
	if observer == nil || !t.inForeground() {
		return
	}
	width, height, err := term.GetSize(int(t.terminal.Fd()))
	if err != nil || width == 0 || height == 0 {
		width, height = 80, 24
	}
	// Terminals differ on what follows a write to the last column.
	screen := view.Screen{Width: width - 1, Height: height - 1, Color: os.Getenv("NO_COLOR") == ""}
	t.show(screen.Frame(observer.Look(t.meters), time.Now(), time.Since(observed)))
}

// inForeground is false after `&` or `bg`, when the screen is the shell's.
func (t *liveTable) inForeground() bool {
	group, err := unix.IoctlGetInt(int(t.terminal.Fd()), unix.TIOCGPGRP)
	return err != nil || group == unix.Getpgrp()
}

// show puts the lines in place of those before.
func (t *liveTable) show(lines []string) {
	const eraseLine, eraseBelow = "\x1b[K", "\x1b[J"
	frame := "\r " + eraseBelow + "\r" // from the screen's very corner, tmux would keep what is erased in its history
	if len(lines) > 0 {
		frame = fmt.Sprintf("\r%s\n%s%s\x1b[%dA\r", eraseLine, strings.Join(lines, eraseLine+"\n"), eraseBelow, len(lines))
	}
	if frame != t.drawn && (lines != nil || t.drawn != "") && t.inForeground() {
		_, _ = t.terminal.WriteString(frame) // there is nowhere to report that to
		t.drawn = frame
	}
}
