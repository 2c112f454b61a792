package supervisor

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
)

// A process shows no environment while it changes its program, which this one does all the time.
func TestKillOrphansFindsAProcessBetweenTwoPrograms(t *testing.T) {
	const again = `exec /bin/sh -c "$0" "$0"`
	for round := range 100 {
		marker := t.Name() + strconv.Itoa(os.Getpid())
		orphan := exec.Command("/bin/sh", "-c", again, again)
		orphan.Env = []string{MarkerVariable + "=" + marker}
		if err := orphan.Start(); err != nil {
			t.Fatal(err)
		}
		KillOrphans(marker)
		_, alive := inspect(orphan.Process.Pid)
		_ = orphan.Process.Signal(syscall.SIGTERM)
		_ = orphan.Wait() // its status is looked at below
		if signal := orphan.ProcessState.Sys().(syscall.WaitStatus).Signal(); alive || signal != syscall.SIGKILL {
			t.Fatalf("round %d: alive afterwards: %v; ended by: %v", round, alive, signal)
		}
	}
}
