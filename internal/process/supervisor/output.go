package supervisor

import (
	"os"
	"time"
)

// output copies a pipe to a log. A step gets a pipe and not the log itself,
// because `echo x > /dev/stderr` would empty a file.
type output struct {
	pipe *os.File
	done chan struct{}
}

// capture gives the end of a pipe whose content goes to the file at path.
func (s *step) capture(path string) (*os.File, error) {
	log, err := os.OpenFile(path, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	pipe, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o := &output{pipe: pipe, done: make(chan struct{})}
	s.outputs = append(s.outputs, o)
	go func() {
		defer close(o.done)
		defer log.Close()
		defer pipe.Close()
		buffer := make([]byte, 32<<10)
		for {
			n, err := pipe.Read(buffer)
			if err != nil {
				if info, err := log.Stat(); err == nil && info.Size() > 0 {
					_ = s.sync(log) // an agent's outcome is read from its output
				}
				return
			}
			s.spoke.Store(true)
			_, _ = log.Write(buffer[:n]) // on a full disk, drain all the same so that the step can end
		}
	}()
	return writer, nil
}

// finish takes what is left in the pipe. The deadline is for a step that handed
// its output to a process that is not its own, such as a daemon.
func (o *output) finish() {
	_ = o.pipe.SetReadDeadline(time.Now().Add(2 * time.Second))
	<-o.done
}
