package report

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

func TestParse(t *testing.T) {
	for data, want := range map[string]Report{
		`{"extra": 1}`: {Status: Success},
		`{"status": "Partial", "verdict": "fail", "confidence": "LOW"}`: {Status: Partial, Verdict: Fail, Confidence: "low"},
		`{"findings": ["a", {"finding": "b", "evidence": "x.go:1"}]}`:   {Status: Success, Findings: []Finding{{"a", ""}, {"b", "x.go:1"}}},
	} {
		if got, err := Parse([]byte(data)); err != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("Parse(%s) = %+v, %v, want %+v", data, got, err, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for data, want := range map[string]string{
		`all done`:            "not a report in JSON",
		`{} {}`:               "not a report in JSON",
		`{"verdict": false}`:  "its verdict cannot be a JSON bool",
		`null`:                "null",
		`{"status": "done"}`:  "[success partial failed]",
		`{"verdict": "LGTM"}`: "[PASS FAIL NEEDS_HUMAN]",
	} {
		if _, err := Parse([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%s): error = %v, want one with %q", data, err, want)
		}
	}
}

func TestSchema(t *testing.T) {
	for _, tt := range []struct {
		report              map[string]any
		needsVerdict, valid bool
	}{
		{map[string]any{"status": "success", "summary": "s"}, false, true},
		{map[string]any{"status": "success", "summary": "s"}, true, false},
		{map[string]any{"status": "success", "summary": "s", "verdict": "FAIL"}, true, true},
		{map[string]any{"status": "done", "summary": "s"}, false, false},
		{map[string]any{"summary": "s"}, false, false},
	} {
		var schema jsonschema.Schema
		if data, err := Schema(tt.needsVerdict); err != nil || json.Unmarshal(data, &schema) != nil {
			t.Fatalf("schema %s: %v", data, err)
		}
		resolved, err := schema.Resolve(nil)
		if err != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(tt.report); (err == nil) != tt.valid {
			t.Errorf("%+v: error = %v", tt, err)
		}
	}
}

func TestCapped(t *testing.T) {
	words := func(n int) string { return strings.TrimSpace(strings.Repeat("w ", n)) }
	short := Report{
		Status: Failed, Verdict: Fail, Confidence: "low", Summary: "s", Findings: []Finding{{"f", "e"}, {"", "evidence alone"}},
		Scope: []string{"a"}, Gaps: []string{"b"}, Risks: []string{"c"}, FollowUp: []string{"d"},
	}
	for name, tt := range map[string]struct {
		full, want Report
		cut        bool
	}{
		"a short one stays whole": {short, short, false},
		"exactly at the limit":    {Report{Summary: words(250)}, Report{Summary: words(250)}, false},
		"what stands first stays": {
			Report{Verdict: Fail, Summary: words(248), Scope: []string{"a"}, Findings: []Finding{{"x y z", "e"}}},
			Report{Verdict: Fail, Summary: words(248), Findings: []Finding{{"x y…", ""}}}, true,
		},
		"text without spaces": {Report{Summary: strings.Repeat("字", 9000), Gaps: []string{"g"}}, Report{Summary: strings.Repeat("字", 2499) + "…"}, true},
	} {
		if got, cut := tt.full.Capped(MaxWords); cut != tt.cut || !reflect.DeepEqual(got, tt.want) {
			t.Errorf("%s: got %+v, cut %v", name, got, cut)
		}
	}
}

func TestDetails(t *testing.T) {
	r := Report{Summary: "s", Findings: []Finding{{"a", "x.go:1"}, {"b", ""}}, Gaps: []string{"c"}, Risks: []string{"d"}, FollowUp: []string{"e"}}
	if got, want := r.Details(), []string{"Finding: a (x.go:1)", "Finding: b", "Gap: c", "Risk: d", "Follow-up: e"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
