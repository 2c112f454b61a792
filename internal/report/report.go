// Package report defines the one shape in which every lane reports. A report
// is the lane's own word: it can fail a lane, and never passes one.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"lanes/internal/text"
)

// Limits on a report.
const (
	// MaxWords bounds what goes into the record and into other lanes' briefs, unless a policy says otherwise.
	MaxWords = 250
	// MaxBytes bounds what is read at all.
	MaxBytes = 1 << 20
)

// Status is how the lane says that it went.
type Status string

// The statuses.
const (
	Success Status = "success"
	Partial Status = "partial"
	Failed  Status = "failed"
)

// Confidence is how sure the lane says that it is.
type Confidence string

// The degrees of confidence.
const (
	High   Confidence = "high"
	Medium Confidence = "medium"
	Low    Confidence = "low"
)

// Verdict is a reviewer's judgement.
type Verdict string

// The verdicts. Only Pass keeps a writer.
const (
	Pass       Verdict = "PASS"
	Fail       Verdict = "FAIL"
	NeedsHuman Verdict = "NEEDS_HUMAN"
)

var (
	statuses    = []Status{Success, Partial, Failed}
	confidences = []Confidence{High, Medium, Low}
	verdicts    = []Verdict{Pass, Fail, NeedsHuman}
)

// Report is what a lane says of its work.
type Report struct {
	Status     Status     `json:"status" jsonschema:"Whether you did all of the task. A finished review is a success whatever its verdict."`
	Verdict    Verdict    `json:"verdict,omitempty" jsonschema:"For reviewers: whether the work may be kept."`
	AtFault    []string   `json:"at_fault,omitempty" jsonschema:"With the verdict FAIL on several lanes: the ids of those at fault, if the others may be kept."`
	Confidence Confidence `json:"confidence,omitempty"`
	Summary    string     `json:"summary" jsonschema:"Two or three sentences: what you did or found."`
	Scope      []string   `json:"scope,omitempty" jsonschema:"What you inspected."`
	Findings   []Finding  `json:"findings,omitempty"`
	Gaps       []string   `json:"gaps,omitempty" jsonschema:"What you could not do or find out, and what blocked you."`
	Risks      []string   `json:"risks,omitempty"`
	FollowUp   []string   `json:"follow_up,omitempty"`
}

// Finding is one claim with its support.
type Finding struct {
	Finding  string `json:"finding"`
	Evidence string `json:"evidence,omitempty" jsonschema:"A file and line, or a command with the last lines of its real output."`
}

// UnmarshalJSON also takes a bare sentence, as scripts write it.
func (f *Finding) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &f.Finding) == nil {
		return nil
	}
	type fields Finding
	return json.Unmarshal(data, (*fields)(f))
}

// Schema gives the JSON Schema that an agent's report has to meet.
func Schema(needsVerdict bool) ([]byte, error) {
	schema, err := jsonschema.For[Report](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[Status]():     enum(statuses),
		reflect.TypeFor[Confidence](): enum(confidences),
		reflect.TypeFor[Verdict]():    enum(verdicts),
	}})
	if err != nil {
		return nil, err
	}
	if needsVerdict {
		schema.Required = append(schema.Required, "verdict")
	}
	return json.Marshal(schema)
}

func enum[T ~string](values []T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, string(value))
	}
	return schema
}

// Parse reads a report. Every field may be left out; the status is then Success.
func Parse(data []byte) (*Report, error) {
	var r *Report
	err := json.Unmarshal(data, &r)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return nil, fmt.Errorf("its %s cannot be a JSON %s", wrong.Field, wrong.Value)
	} else if err != nil {
		return nil, fmt.Errorf("it is not a report in JSON: %w", err)
	} else if r == nil {
		return nil, errors.New("it is null")
	}
	if r.Status = Status(strings.ToLower(string(r.Status))); r.Status == "" {
		r.Status = Success
	}
	r.Verdict = Verdict(strings.ToUpper(string(r.Verdict)))
	r.Confidence = Confidence(strings.ToLower(string(r.Confidence)))
	return r, errors.Join(oneOf("status", r.Status, statuses), oneOf("verdict", r.Verdict, verdicts), oneOf("confidence", r.Confidence, confidences))
}

func oneOf[T ~string](field string, value T, allowed []T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("its %s is %q, not one of %v", field, text.Head(string(value), 40), allowed)
}

// Capped gives the report within so many words, and whether anything was cut. What
// stands first keeps its words: the summary, then findings, gaps and risks.
func (r Report) Capped(maxWords int) (capped Report, cut bool) {
	left := maxWords
	take := func(s string) string {
		kept := ""
		if left > 0 {
			kept = text.Words(s, left)
		}
		left -= text.CountWords(kept)
		cut = cut || kept != s
		return kept
	}
	takeAll := func(items []string) (kept []string) {
		for _, item := range items {
			if item = take(item); item != "" {
				kept = append(kept, item)
			}
		}
		return kept
	}
	capped = Report{Status: r.Status, Verdict: r.Verdict, AtFault: r.AtFault, Confidence: r.Confidence, Summary: take(r.Summary)}
	for _, f := range r.Findings {
		if f = (Finding{take(f.Finding), take(f.Evidence)}); f != (Finding{}) {
			capped.Findings = append(capped.Findings, f)
		}
	}
	capped.Gaps, capped.Risks = takeAll(r.Gaps), takeAll(r.Risks)
	capped.FollowUp, capped.Scope = takeAll(r.FollowUp), takeAll(r.Scope)
	return capped, cut
}

// Words counts them as Capped does.
func (r Report) Words() (n int) {
	for _, f := range r.Findings {
		n += text.CountWords(f.Finding) + text.CountWords(f.Evidence)
	}
	for _, s := range slices.Concat([]string{r.Summary}, r.Gaps, r.Risks, r.FollowUp, r.Scope) {
		n += text.CountWords(s)
	}
	return n
}

// Details gives all but the summary, a line each.
func (r Report) Details() []string {
	var lines []string
	for _, f := range r.Findings {
		if f.Evidence != "" {
			f.Finding += " (" + f.Evidence + ")"
		}
		lines = append(lines, "Finding: "+f.Finding)
	}
	for _, part := range []struct {
		label string
		items []string
	}{{"Gap", r.Gaps}, {"Risk", r.Risks}, {"Follow-up", r.FollowUp}} {
		for _, item := range part.items {
			lines = append(lines, part.label+": "+item)
		}
	}
	return lines
}
