package git

import "syscall"

// endWithParent keeps the git of a killed engine from working on beside that of the next.
func endWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
}
