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

// A log that outgrows maxLog keeps its first and last keptOfLog bytes, and grows on from there.
const maxLog, keptOfLog = 64 << 20, 4 << 20

// dropMiddle gives the log's new size.
func dropMiddle(log *os.File, size int64) int64 {
	tail := make([]byte, keptOfLog)
	if _, err := log.ReadAt(tail, size-keptOfLog); err != nil || log.Truncate(keptOfLog) != nil {
		return size
	}
	note, _ := log.WriteString("\n[lanes: output is left out here]\n")
	n, _ := log.Write(tail)
	return int64(keptOfLog + note + n)
}

// capture gives the end of a pipe whose content goes to the file at path.
func (s *step) capture(path string) (*os.File, error) {
	log, err := os.OpenFile(path, os.O_CREATE|os.O_TRUNC|os.O_RDWR|os.O_APPEND, 0o600)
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
		for size := int64(0); ; {
			n, err := pipe.Read(buffer)
			if err != nil {
				if info, err := log.Stat(); err == nil && info.Size() > 0 {
					_ = s.sync(log) // an agent's outcome is read from its output
				}
				return
			}
			s.spoke.Store(true)
			n, _ = log.Write(buffer[:n]) // on a full disk, drain all the same so that the step can end
			if size += int64(n); size > maxLog {
				size = dropMiddle(log, size)
			}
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
