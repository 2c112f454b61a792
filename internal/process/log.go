package process

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"lanes/internal/process/supervisor"
	"lanes/internal/statefile"
)

// Jobs lists the jobs under dir that have started, in the order of their paths.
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
		case Job{Dir: path}.Started():
			jobs = append(jobs, Job{Dir: path})
		}
		return nil
	})
	return jobs, err
}

// Started reports whether the job's command was ever started.
func (j Job) Started() bool { return statefile.Exists(j.path(supervisor.StateFile)) }

const labelFile = "label.json"

// Label says what a job is to someone who reads its log.
type Label struct {
	Kind    string `json:"kind"`
	Command string `json:"command"`
}

// Label gives the job's label, which is empty if a power cut took it.
func (j Job) Label() Label {
	if label, _ := statefile.Read[Label](j.path(labelFile)); label != nil {
		return *label
	}
	return Label{}
}

// Exit gives the job's recorded end, or nil if there is none.
func (j Job) Exit() (*Exit, error) {
	_, exit, err := supervisor.ReadState(j.Dir)
	return exit, err
}

// Output is the file with what the job has printed.
func (j Job) Output() string { return j.path(supervisor.OutputFile) }

// Stderr is the file with its error output, if the Spec keeps that apart.
func (j Job) Stderr() string { return j.path(supervisor.StderrFile) }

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
