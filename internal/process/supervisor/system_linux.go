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

func inspect(pid int) (p processInfo, alive bool) {
	// The fields of proc_pid_stat(5), counted from the one after the name, which may hold anything.
	const state, parent, threads, startTime = 0, 1, 17, 19
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= startTime || string(fields[state]) == "Z" && string(fields[threads]) == "1" {
		return p, false
	}
	p.pid = pid
	p.parent, _ = strconv.Atoi(string(fields[parent]))
	p.started, _ = strconv.ParseUint(string(fields[startTime]), 10, 64)
	return p, true
}

func environmentOf(pid int) []byte {
	environment, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return environment
}
