package plan

import (
	"fmt"
	"slices"
	"strings"

	"lanes/internal/text"
	"lanes/internal/yamlfile"
)

// legacyAgents says what became of each `agent` of a legacy task.
var legacyAgents = map[string]string{
	"claude": "`role: primary-agent`, or `role: reviewer` for an independent review",
	"codex":  "`role: delegated-executor`",
}

// legacyKeys says what to do about the other keys that version 2 has dropped.
var legacyKeys = map[string]string{
	"created_utc":    "rename `created_utc` to `created_at`",
	"context_policy": "remove `context_policy`",
}

// refuseLegacy recognizes a plan from before schema version 2 by keys that only such a plan has.
// Whatever else is wrong with the file is left to its reader.
func refuseLegacy(root yamlfile.Value) error {
	var steps []string
	for _, entry := range entriesOf(root) {
		if step, dropped := legacyKeys[entry.Key]; dropped {
			steps = append(steps, fmt.Sprintf("line %d: %s", entry.Line, step))
		}
		switch entry.Key {
		case "schema_version":
			if version, _ := entry.Value.Text(); version == schemaVersion {
				return nil
			}
		case "budget":
			for _, limit := range entriesOf(entry.Value) {
				if limit.Key == "duration_min" {
					steps = append(steps, fmt.Sprintf("line %d: replace `duration_min` with `time`, which takes a unit, as in 75m", limit.Line))
				}
			}
		case "tasks":
			steps = append(steps, agentSteps(entry.Value)...)
		}
	}
	if len(steps) == 0 {
		return nil
	}
	steps = append(steps, "set `schema_version: 2`", "if a task writes, add `verify:` with a command that checks the merged result")
	return root.Errorf("this is a legacy plan, from before schema version 2; to convert it:\n  - %s", strings.Join(steps, "\n  - "))
}

// agentSteps gives a step for each agent that the tasks name.
func agentSteps(tasks yamlfile.Value) (steps []string) {
	var agents []string
	lines := map[string][]string{}
	for _, task := range tasks.Items() {
		for _, entry := range entriesOf(task) {
			if agent, err := entry.Value.Text(); entry.Key == "agent" && err == nil {
				if !slices.Contains(agents, agent) {
					agents = append(agents, agent)
				}
				lines[agent] = append(lines[agent], fmt.Sprint(entry.Line))
			}
		}
	}
	for _, agent := range agents {
		role, known := legacyAgents[agent]
		if !known {
			role = "a `role` of your choice (see `lanes roles`)"
		}
		name := text.Line(agent, 40)
		steps = append(steps, fmt.Sprintf("line %s: replace `agent: %s` with %s; add `backend: %[2]s` to keep that agent", text.List(lines[agent], 8), name, role))
	}
	return steps
}

func entriesOf(v yamlfile.Value) []yamlfile.Entry {
	entries, _ := v.Entries() // what is not a mapping has none
	return entries
}
