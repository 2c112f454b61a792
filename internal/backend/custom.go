package backend

import (
	"encoding/json"

	"lanes/internal/confine"
	"lanes/internal/record"
	"lanes/internal/settings"
)

// Custom gives the backend for a program that the user's settings define.
func Custom(program settings.Program) Backend { return custom{program} }

// custom is an agent of which Lanes knows only how to start it. It is read like a command.
type custom struct{ settings.Program }

func (custom) Traits() Traits { return Traits{} }

func (c custom) Invoke(launch Launch) (Invocation, error) {
	return Invocation{
		Argv:  Shell(c.Command),
		Env:   []string{"LANES_MODEL=" + launch.Model.Name, "LANES_EFFORT=" + launch.Model.Effort, "LANES_INSTRUCTIONS=" + launch.InstructionsFile},
		Rules: confine.Rules(confine.Writable, c.Writable...),
	}, nil
}

func (custom) Read(remains Remains) (Result, error) {
	// An agent exits 0 whatever it thinks of the work, so as a reviewer it has to say so.
	task := *remains.Task
	reviews := task.Role.Reviews
	task.Role.Reviews, remains.Task = false, &task
	result, err := command{}.Read(remains)
	var told struct {
		Usage record.Usage `json:"usage"`
	}
	if json.Unmarshal(result.Answer, &told) == nil && told.Usage.InputTokens >= 0 && told.Usage.OutputTokens >= 0 && (told.Usage.USD == nil || *told.Usage.USD >= 0) {
		result.Usage = told.Usage
	}
	if err == nil && reviews && result.Failure == nil && result.Report.Verdict == "" {
		result.Failure, result.Malformed = failure(record.NoReport, "it wrote no verdict to LANES_REPORT"), "it has no verdict"
	}
	return result, err
}
