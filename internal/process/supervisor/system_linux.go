package supervisor

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

// adoptsOrphans says that a process that detaches from a job becomes the
// supervisor's child, so that having no child means that nothing is left.
const adoptsOrphans = true

// becomeReaper gives the attributes with which to start the job.
func becomeReaper() *syscall.SysProcAttr {
	const setChildSubreaper = 36
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0) // there since Linux 3.4
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

func listProcesses() []processInfo {
	entries, _ := os.ReadDir("/proc")
	var processes []processInfo
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, alive := inspect(pid); alive {
				processes = append(processes, p)
			}
		}
	}
	return processes
}

// status is the fields of proc_pid_stat(5), counted from the one after the name, which may hold anything.
type status [][]byte

const (
	stateField, parentField, flagsField, threadsField, startTimeField = 0, 1, 6, 17, 19
	codeStartField, environmentStartField, environmentEndField        = 23, 47, 48
)

// statusOf gives nil for a process that has gone.
func statusOf(pid int) status {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	s := status(bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(s) <= environmentEndField || string(s[stateField]) == "Z" && s.number(threadsField) == 1 {
		return nil
	}
	return s
}

func (s status) number(field int) uint64 {
	n, _ := strconv.ParseUint(string(s[field]), 10, 64)
	return n
}

func inspect(pid int) (p processInfo, alive bool) {
	s := statusOf(pid)
	if s == nil {
		return p, false
	}
	return processInfo{processID{pid, s.number(startTimeField)}, int(s.number(parentField))}, true
}

// environmentOf is sure if it has read all that a fully loaded program has, or may read none of it.
func environmentOf(pid int) (environment []byte, sure bool) {
	const kernelThread = 0x200000 // PF_KTHREAD
	environment, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	switch s := statusOf(pid); {
	case s == nil:
		return nil, false
	case os.IsPermission(err) || s.number(flagsField)&kernelThread != 0:
		return nil, true
	default:
		return environment, s.number(codeStartField) != 0 && uint64(len(environment)) == s.number(environmentEndField)-s.number(environmentStartField)
	}
}
