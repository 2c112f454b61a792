package engine

import (
	"io"
	"os"
	"os/exec"
	"syscall"

	"lanes/internal/process"
)

// Detach starts this program in a session of its own, with a short input, and gives its pid. The files become its descriptors from 3 on.
func Detach(env process.Env, args []string, input io.Reader, files ...*os.File) (pid int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	cmd := &exec.Cmd{Path: self, Args: append([]string{self}, args...), Env: env, ExtraFiles: files, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	keepInheritedFiles()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	if _, err := io.Copy(stdin, input); err != nil {
		return 0, err
	}
	return cmd.Process.Pid, stdin.Close()
}
