package client

import (
	"fmt"
	"regexp"
	"strings"

	"lanes/internal/preflight"
	"lanes/internal/store"
	"lanes/internal/text"
)

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>&#|~!@:]")

// summaryOf is the run's line in the Temporal UI, which takes Markdown of up to 400 bytes.
func summaryOf(manifest *preflight.Manifest) string {
	return markup.ReplaceAllString(text.Line(text.Safe(manifest.Plan.Goal), 80), `\$0`)
}

// detailsOf is the run's receipt for the Temporal UI. It is indented, and so shown as the text that it is.
func detailsOf(id string, manifest *preflight.Manifest, submission *store.Submission) string {
	const maxLanes, maxDetails = 40, 4500 // characters, of which the UI takes 20,000 bytes
	lines := []string{"Goal: " + text.Line(manifest.Plan.Goal, 500)}
	tasks := submission.ToRun(manifest.Plan)
	for _, task := range tasks[:min(len(tasks), maxLanes)] {
		lines = append(lines, fmt.Sprintf("Child: %s — %s: %s", task.Role.Name, task.ID, text.Line(task.Summary(), 60)))
	}
	if len(tasks) > maxLanes {
		lines = append(lines, fmt.Sprintf("And %d more.", len(tasks)-maxLanes))
	}
	for _, command := range manifest.Plan.Verify {
		lines = append(lines, "Verify: "+text.Line(command, 200))
	}
	if manifest.Loop != nil {
		lines = append(lines, "Until: "+text.Line(manifest.Loop.Until, 200))
	}
	receipt := text.Head(text.Safe(strings.Join(lines, "\n")), maxDetails-300)
	receipt += fmt.Sprintf("\nWork Mode: %s\nBase: %s\nDigest: %s\nMore: lanes status %s", manifest.WorkMode, manifest.Base, submission.Digest, id)
	return "    " + strings.ReplaceAll(receipt, "\n", "\n    ")
}
