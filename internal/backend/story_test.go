package backend

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAStoryIsTheSameInPiecesOfAnySize(t *testing.T) {
	stream := `not an event
{"type":"message","role":"assistant","content":"I will "}
{"type":"message","role":"assistant","content":"look."}
{"type":"tool_use","tool_name":"read_file","parameters":{"file_path":"/work/a.go"}}
{"type":"tool_result","status":"success","output":"` + strings.Repeat("x", maxEvent) + `"}
{"type":"tool_result","status":"error","output":7,"error":{"message":"no such file"}}
{"type":"message","role":"assistant","content":"Bye."}`
	want := []Deed{
		{Kind: Said, Text: "not an event"}, {Kind: Said, Text: "I will look."}, {Kind: Called, Tool: "read_file", Text: "a.go"},
		{Kind: Failed, Text: "no such file"}, {Kind: Said, Text: "Bye."},
	}
	for _, size := range []int{7, 4096, len(stream)} {
		var got []Deed
		story := NewStory("gemini", regexp.MustCompile("/work/"), func(deed Deed) { got = append(got, deed) })
		for piece := range slices.Chunk([]byte(stream), size) {
			_, _ = story.Write(piece)
		}
		story.End()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("in pieces of %d (-want +got):\n%s", size, diff)
		}
	}
}
