package backend

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/report"
	"lanes/internal/text"
)

// transcript is what an agent's events say, in terms that are the same for all agents.
type transcript struct {
	// agent names the program, and login says how to log in to it.
	agent, login string

	session     string
	sessionGone bool
	falseStart  bool
	metered     bool
	usage       record.Usage
	// ended says that the agent has finished its turn, well or not.
	ended bool
	// answer is what should be the report.
	answer string
	// fault is what went wrong and was not overcome.
	fault *fault
}

type fault struct {
	kind     faultKind
	message  string
	resetsAt time.Time
}

type faultKind int

const (
	otherFault faultKind = iota
	badLogin
	limited
	// badReport is for an agent that checks the report itself and has given up.
	badReport
)

func faultOfStatus(status int) faultKind {
	switch status {
	case http.StatusUnauthorized:
		return badLogin
	case http.StatusTooManyRequests:
		return limited
	}
	return otherFault
}

// result judges the launch.
func (t transcript) result(remains Remains) (Result, error) {
	result := Result{Session: t.session, SessionGone: t.sessionGone, FalseStart: t.falseStart, Metered: t.metered, Usage: t.usage}
	switch {
	case t.fault != nil:
		t.blame(&result)
	case !t.ended:
		stderr, err := stderrOf(remains)
		result.Failure = failure(record.AgentError, withLastLine(fmt.Sprintf("%s exited with code %d and no result", t.agent, remains.Exit.Code), stderr))
		return result, err
	case remains.Exit.Cause == process.Exited && remains.Exit.Code != 0:
		result.Failure = failure(record.AgentError, fmt.Sprintf("%s exited with code %d", t.agent, remains.Exit.Code))
	case strings.TrimSpace(t.answer) == "":
		result.Failure = failure(record.NoReport, t.agent+" ended without a report")
	default:
		if len(t.answer) <= report.MaxBytes {
			result.Answer = []byte(unfenced(t.answer))
		}
		if own, err := reportIn(t.answer, remains.Task.Role.Reviews); err != nil {
			t.fault = &fault{kind: badReport, message: err.Error()}
			t.blame(&result)
		} else {
			result.Report, result.Concluded = own, true
		}
	}
	return result, nil
}

func (t transcript) blame(result *Result) {
	message := text.Line(t.fault.message, 300)
	switch t.fault.kind {
	case badLogin:
		result.Failure, result.Doomed = failure(record.AgentError, t.agent+" failed: "+message+"; "+t.login), true
	case limited:
		result.Failure, result.Doomed = failure(record.AgentError, t.agent+" hit a limit: "+message), true
		result.Limit = &Limit{ResetsAt: t.fault.resetsAt}
	case badReport:
		result.Failure, result.Malformed = failure(record.NoReport, t.agent+"'s report cannot be read: "+message), message
	case otherFault:
		result.Failure = failure(record.AgentError, t.agent+" failed: "+message)
	}
}

// reportIn reads an agent's last message. Unlike a script, an agent has to
// state its status: else any JSON object would be a success.
func reportIn(message string, needsVerdict bool) (*report.Report, error) {
	if len(message) > report.MaxBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", report.MaxBytes)
	}
	data := []byte(unfenced(message))
	if !bytes.HasPrefix(data, []byte("{")) {
		return nil, fmt.Errorf("it is not a JSON object but %q", text.Line(message, 200))
	}
	own, err := report.Parse(data)
	if err != nil {
		return nil, err
	}
	var stated struct {
		Status  string  `json:"status"`
		Summary *string `json:"summary"`
	}
	switch err := json.Unmarshal(data, &stated); {
	case err != nil:
		return nil, err
	case stated.Status == "":
		return nil, errors.New("it has no status")
	case stated.Summary == nil:
		return nil, errors.New("it has no summary")
	case needsVerdict && own.Status == report.Success && own.Verdict == "":
		return nil, errors.New("it has no verdict")
	}
	return own, nil
}

// unfenced gives the Markdown code block with which a message ends, as models
// like to write one, or else the whole message.
func unfenced(message string) string {
	message = strings.TrimSpace(message)
	body, closed := strings.CutSuffix(message, "\n```")
	opening := strings.LastIndex("\n"+body, "\n```")
	if !closed || opening < 0 {
		return message
	}
	_, block, _ := strings.Cut(body[opening:], "\n")
	return cmp.Or(strings.TrimSpace(block), message)
}
