package testsuite

import (
	"bytes"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"lanes/internal/engine"
	"lanes/internal/process/supervisor"
)

type proc struct {
	pid  int
	args []string
}

func (p proc) isEngine() bool {
	return len(p.args) > 2 && p.args[1] == "engine" && p.args[2] == "serve"
}
func (p proc) isSupervisor() bool { return p.args[0] == supervisor.Name }

func (p proc) signal(signal syscall.Signal) { _ = syscall.Kill(p.pid, signal) } // it may have ended by itself

func (w *world) needProcessList() {
	if runtime.GOOS != "linux" {
		lacks(w.t, "/proc")
	}
}

// processes lists those that this world has started, which all have its HOME.
func (w *world) processes() []proc {
	entries, _ := os.ReadDir("/proc") // see needProcessList
	var found []proc
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		environment, _ := os.ReadFile("/proc/" + entry.Name() + "/environ")
		if bytes.Contains(environment, []byte("HOME="+w.home+"\x00")) {
			args, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
			found = append(found, proc{pid, strings.Split(string(args), "\x00")})
		}
	}
	return found
}

// killAll is a reboot.
func (w *world) killAll() {
	w.eventually("all processes to die", func() bool {
		all := w.processes()
		for _, p := range all {
			p.signal(syscall.SIGKILL)
		}
		return len(all) == 0
	})
}

func (w *world) signalAll(signal syscall.Signal, matches func(proc) bool) {
	for _, p := range w.processes() {
		if matches(p) {
			p.signal(signal)
		}
	}
}

func (w *world) engine() (status engine.Status) {
	w.t.Helper()
	w.lanes("engine", "status", "--json").exits(0).decode(&status)
	return status
}

func (w *world) killEngine() {
	w.t.Helper()
	pid := w.engine().PID
	if pid == 0 {
		w.t.Fatal("no engine runs")
	}
	proc{pid: pid}.signal(syscall.SIGKILL)
	w.eventually("the engine to die", func() bool { return w.engine().PID != pid })
}

// wantNoProcesses fails if a process of a lane is there. A supervisor that has
// recorded its job's end may take a moment to go.
func (w *world) wantNoProcesses() {
	w.t.Helper()
	if left := slices.DeleteFunc(w.processes(), func(p proc) bool { return p.isEngine() || p.isSupervisor() || p.args[0] == "" }); len(left) > 0 {
		w.t.Errorf("processes are left: %v", left)
	}
	w.awaitNoSupervisor()
}

func (w *world) awaitNoSupervisor() {
	w.t.Helper()
	w.eventually("the supervisors to go", func() bool { return !slices.ContainsFunc(w.processes(), proc.isSupervisor) })
}
