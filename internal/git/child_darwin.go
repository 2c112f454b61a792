package git

import "syscall"

// endWithParent has nothing to work with on macOS: git finishes its one step.
func endWithParent() *syscall.SysProcAttr { return nil }
