package supervisor

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// adoptsOrphans is false: macOS hands a detached process to launchd, so it is found by its marker.
const adoptsOrphans = false

func becomeReaper() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }

func listProcesses() []processInfo {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var processes []processInfo
	for i := range all {
		if p, alive := describe(&all[i]); alive {
			processes = append(processes, p)
		}
	}
	return processes
}

func inspect(pid int) (p processInfo, alive bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return p, false
	}
	return describe(info)
}

func describe(info *unix.KinfoProc) (p processInfo, alive bool) {
	const zombie = 5 // SZOMB
	id := processID{pid: int(info.Proc.P_pid), started: uint64(info.Proc.P_starttime.Nano())}
	return processInfo{processID: id, parent: int(info.Eproc.Ppid)}, info.Proc.P_stat != zombie
}

// environmentOf takes a refusal as final, since that is also the answer for every process of another user.
func environmentOf(pid int) (environment []byte, sure bool) {
	argumentsAndEnvironment, _ := unix.SysctlRaw("kern.procargs2", pid)
	return argumentsAndEnvironment, true
}
