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
			return p.parent == self || !adoptsOrphans && hasMarker(p.pid, s.marker)
		})
		if len(processes) == 0 && !adoptsOrphans {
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
	for {
		orphans := family(func(p processInfo) bool { return hasMarker(p.pid, marker) })
		reached := false
		for _, p := range orphans {
			reached = p.signal(syscall.SIGKILL) || reached
		}
		if !reached {
			return
		}
		time.Sleep(pollInterval)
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

func hasMarker(pid int, marker string) bool {
	return bytes.Contains(environmentOf(pid), []byte(MarkerVariable+"="+marker+"\x00"))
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
