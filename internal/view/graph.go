package view

import (
	"fmt"
	"strings"
	"unicode"

	"lanes/internal/plan"
	"lanes/internal/text"
)

// Mermaid draws a plan as a flowchart: writers are boxes, readers are rounded, and a dotted arrow is an overlap of scopes.
func Mermaid(view Plan) string {
	var graph strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&graph, "  "+format+"\n", args...) }
	graph.WriteString("flowchart LR\n")
	node := map[string]string{} // an id such as "end" is a word of Mermaid's
	for i, lane := range view.Lanes {
		node[lane.ID] = fmt.Sprintf("n%d", i+1)
		shape := `%s(["%s<br/>%s, %s"])`
		if lane.Writes {
			shape = `%s["%s<br/>%s, %s"]`
		}
		line(shape, node[lane.ID], label(lane.ID), label(lane.Role), label(lane.Backend))
	}
	needed := map[string]bool{}
	for _, lane := range view.Lanes {
		for _, id := range lane.DependsOn {
			line("%s --> %s", node[id], node[lane.ID])
			needed[id] = true
		}
		for _, id := range lane.After {
			line("%s -.-> %s", node[id], node[lane.ID])
		}
	}
	if view.WorkMode != plan.ReadOnly {
		line(`merge{{"merge and verify<br/>%s"}}`, label(strings.Join(view.Verify, "; ")))
		for _, lane := range view.Lanes {
			if !needed[lane.ID] {
				line("%s --> merge", node[lane.ID])
			}
		}
	}
	return graph.String()
}

// label writes all that Mermaid, Markdown or HTML could act on as an entity.
func label(s string) string {
	var escaped strings.Builder
	for _, r := range text.Safe(text.Line(s, 64)) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -./", r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, "#%d;", r)
		}
	}
	return escaped.String()
}
