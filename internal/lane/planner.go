package lane

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"lanes/internal/backend"
	"lanes/internal/record"
	"lanes/internal/report"
	"lanes/internal/routing"
	"lanes/internal/statefile"
	"lanes/internal/text"
)

// DraftFile has the answer of a planner, in the folder of its launch.
const DraftFile = "draft.json"

// judgeDraft turns the result of a planner whose draft cannot be used into a failure.
func (l *launch) judgeDraft(result *backend.Result) error {
	if err := statefile.WriteBytes(l.path(DraftFile), result.Answer); err != nil || result.Failure != nil || result.Report.Status != report.Success {
		return err
	}
	if _, fault := l.x.Manifest.Task.Judge(result.Answer); errors.Is(fault, routing.ErrNoRole) {
		result.Failure = new(record.Failure(record.AgentError, fault.Error()))
	} else if fault != nil {
		result.Malformed = text.Head(fault.Error(), 2000)
		result.Failure = new(record.Failure(record.NoReport, "its plan was refused: "+text.Line(fault.Error(), 600)))
	}
	return nil
}

func (l *launch) plannerBrief(patches []string) (string, error) {
	b := routing.Brief{Request: l.x.Manifest.Task, Patches: patches, Handoff: l.x.Submission.Handoff, Fault: l.state.Malformed}
	if b.Fault != "" && l.state.Session == "" { // it does not remember
		refused, err := os.ReadFile(filepath.Join(l.x.Run().LaunchDir(l.task.ID, l.state.Number-1), DraftFile))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		b.Refused = string(refused)
	}
	return b.Render()
}
