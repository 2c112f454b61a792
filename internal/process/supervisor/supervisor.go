// Package supervisor is the small process that runs one job and outlives the
// engine. It runs the job's steps in turn until one fails. For each it holds the
// deadline, keeps output and exit status in files, and ends every process.
//
// Any program that imports this package is a supervisor when started as Name.
// It takes over during package initialization, before the hundreds of packages
// of the Temporal server have run theirs, which is most of what the program
// costs to start. Go initializes a package as soon as its imports are ready, so
// keep these few: fmt, encoding/json and even strings would each put it behind two hundred others.
package supervisor

import (
	"io"
	"os"
	"syscall"
)

func init() {
	if len(os.Args) != 2 || os.Args[0] != Name { // the argument is the job's folder, for those who read ps
		return
	}
	if err := supervise(); err != nil {
		_, _ = os.Stderr.WriteString(err.Error() + "\n")
		os.Exit(1)
	}
	_ = syscall.Close(lockFD) // now, since it takes a while for a process of this size to go
	os.Exit(0)
}

func supervise() error {
	syscall.CloseOnExec(lockFD)
	syscall.CloseOnExec(controlFD)
	orders, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	marker, specs, err := decodeOrders(orders)
	if err != nil {
		return err
	}
	stop := make(chan struct{})
	go func() {
		if n, _ := os.NewFile(controlFD, ControlFile).Read(make([]byte, 1)); n > 0 {
			close(stop)
		}
	}()
	for _, spec := range specs {
		select {
		case <-stop:
			return nil
		default:
		}
		s := &step{spec: spec, marker: marker, stop: stop, status: make(chan int, 1), reaped: make(chan struct{})}
		if exit, err := s.supervise(); err != nil || !exit.Passed() {
			return err
		}
	}
	return nil
}
