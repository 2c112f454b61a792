package supervisor

import (
	"bytes"
	"os"
	"syscall"
	"time"
)

// processID names one process for good: a pid may be used again, but not with the same start time.
type processID struct {
	pid     int
	started uint64
}

type processInfo struct {
	processID
	parent int
}

const pollInterval = 10 * time.Millisecond

// endAll sends TERM to every process of the step and, after the grace period,
// KILL. It returns when none is left.
func (s *step) endAll(grace time.Duration) {
	self, deadline := os.Getpid(), time.Now().Add(grace)
	warned := false
	for {
		select {
		case <-s.reaped:
			if adoptsOrphans {
				return
			}
			time.Sleep(pollInterval)
		case <-time.After(pollInterval):
		}
		processes := family(func(p processInfo) bool {
			if adoptsOrphans || p.parent == self {
				return p.parent == self
			}
			marked, _ := hasMarker(p.pid, s.marker)
			return marked
		})
		if len(processes) == 0 && !adoptsOrphans {
			KillOrphans(s.marker) // any that this look missed
			return
		}
		overdue, firstRound := time.Now().After(deadline), !warned
		for _, p := range processes {
			switch {
			case overdue:
				p.signal(syscall.SIGKILL)
			case !firstRound: // what starts after TERM is the step cleaning up
			default:
				warned = true
				p.signal(syscall.SIGTERM)
				p.signal(syscall.SIGCONT)
			}
		}
	}
}

// KillOrphans kills what is left of a job whose supervisor died, and returns
// when it is gone. It knows the processes by their marker and never by a stored pid.
func KillOrphans(marker string) {
	// Another's process may stay unreadable for good, so doubt is bounded.
	const maxDoubts = 100
	// One clean look is not enough: a process may have forked and gone while it was taken.
	for clean, doubts := 0, 0; ; time.Sleep(pollInterval) {
		reached, doubtful := false, false
		orphans := family(func(p processInfo) bool {
			marked, sure := hasMarker(p.pid, marker)
			doubtful = doubtful || !sure
			return marked
		})
		for _, p := range orphans {
			reached = p.signal(syscall.SIGKILL) || reached
		}
		switch {
		case reached:
			clean = 0
		case doubtful && doubts < maxDoubts:
			clean, doubts = 0, doubts+1
		case clean == 1:
			return
		default:
			clean++
		}
	}
}

// family lists the living processes that isRoot accepts, with all their descendants.
func family(isRoot func(processInfo) bool) []processInfo {
	var members []processInfo
	children := map[int][]processInfo{}
	for _, p := range listProcesses() {
		if isRoot(p) {
			members = append(members, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].pid]...)
	}
	return members
}

// hasMarker is not sure of a process that is changing its program or exiting, which shows no environment.
func hasMarker(pid int, marker string) (marked, sure bool) {
	environment, sure := environmentOf(pid)
	return bytes.Contains(environment, []byte(MarkerVariable+"="+marker+"\x00")), sure
}

// signal reports whether the signal was delivered.
func (p processID) signal(signal syscall.Signal) bool {
	// Take the handle first and check the identity after: on Linux it pins the process.
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return false
	}
	defer handle.Release() //nolint:errcheck // nothing to do about it
	now, alive := inspect(p.pid)
	return alive && now.processID == p && handle.Signal(signal) == nil
}
