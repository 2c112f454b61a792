package process

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"lanes/internal/process/supervisor"
	"lanes/internal/statefile"
)

// Jobs lists the jobs under dir that were ever launched, in the order of their paths.
func Jobs(dir string) ([]Job, error) {
	var jobs []Job
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || !entry.IsDir():
			return err
		case strings.HasPrefix(entry.Name(), "_") && path != dir: // saved files of a lane, whatever their names
			return fs.SkipDir
		}
		job := Job{Dir: path}
		if info, err := os.Lstat(job.path(supervisor.ControlFile)); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
			jobs = append(jobs, job)
			return fs.SkipDir
		}
		return nil
	})
	return jobs, err
}

// Step is what one command of a job has left on disk.
type Step struct{ dir string }

// Step gives a step by its position, from 0.
func (j Job) Step(i int) Step { return Step{dir: j.path(strconv.Itoa(i + 1))} }

// Steps lists the steps that have started.
func (j Job) Steps() (steps []Step) {
	for step := j.Step(0); step.Started(); step = j.Step(len(steps)) {
		steps = append(steps, step)
	}
	return steps
}

func (s Step) path(name string) string { return filepath.Join(s.dir, name) }

// Started reports whether the step's command was ever started.
func (s Step) Started() bool { return statefile.Exists(s.path(supervisor.StateFile)) }

// Label gives that of the step's Spec, or "" if a power cut took it.
func (s Step) Label() string {
	label, _ := os.ReadFile(s.path(supervisor.LabelFile))
	return string(label)
}

// Exit gives the step's recorded end, or nil if there is none.
func (s Step) Exit() (*Exit, error) {
	_, exit, err := supervisor.ReadState(s.dir)
	return exit, err
}

// Output is the file with what the step has printed.
func (s Step) Output() string { return s.path(supervisor.OutputFile) }

// Stderr is the file with its error output, if the Spec keeps that apart.
func (s Step) Stderr() string { return s.path(supervisor.StderrFile) }

// Tail gives at most the last limit bytes of a log, which may be absent.
func Tail(path string, limit int64) (tail string, cut bool, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	} else if err != nil {
		return "", false, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", false, err
	}
	data, err := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-limit), limit))
	return strings.ToValidUTF8(string(data), "\uFFFD"), info.Size() > limit, err
}

// Mark has a folder count as a job's, whose files have come from another machine.
func (j Job) Mark() error {
	if err := syscall.Mkfifo(j.path(supervisor.ControlFile), 0o600); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
