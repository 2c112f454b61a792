package mockmodel

import "encoding/json"

// The tools that steps are written in. They are Claude Code's; for other CLIs they are translated.
const (
	readTool   = "Read"
	writeTool  = "Write"
	shellTool  = "Bash"
	reportTool = "StructuredOutput"
	mcpPrefix  = "mcp__"
)

// Step is one answer of the model.
type Step struct {
	// Tool is called with Input. Without a tool, the model says Text and ends its turn.
	Tool  string
	Input map[string]any
	Text  string
	// Status, if set, is an HTTP error to answer with instead.
	Status int
	// Hang makes the server say nothing until the client goes away.
	Hang bool
}

// Read is the step that reads a file.
func Read(path string) Step { return Step{Tool: readTool, Input: map[string]any{"file_path": path}} }

// Write is the step that writes a file.
func Write(path, content string) Step {
	return Step{Tool: writeTool, Input: map[string]any{"file_path": path, "content": content}}
}

// Bash is the step that runs a shell command.
func Bash(command string) Step {
	return Step{Tool: shellTool, Input: map[string]any{"command": command}}
}

// Lanes is the step that calls a tool of the MCP server "lanes", in Claude Code or Codex.
func Lanes(tool string, input map[string]any) Step {
	return Step{Tool: mcpPrefix + "lanes__" + tool, Input: input}
}

// Report is the step that ends a lane with a report.
func Report(fields map[string]any) Step { return Step{Tool: reportTool, Input: fields} }

// Done reports success.
func Done(summary string) Step {
	return Report(map[string]any{"status": "success", "summary": summary})
}

// Say ends the turn with a message, which may be empty.
func Say(text string) Step { return Step{Text: text} }

// Fail answers with an HTTP error.
func Fail(status int) Step { return Step{Status: status} }

// Hang never answers.
func Hang() Step { return Step{Hang: true} }

// dialect is how a CLI other than Claude Code is told to use each tool.
type dialect struct {
	read  func(path string) Step
	write func(path, content string) Step
	shell func(command string) Step
}

func (d dialect) translate(step Step) Step {
	field := func(name string) string {
		value, _ := step.Input[name].(string)
		return value
	}
	switch step.Tool {
	case readTool:
		return d.read(field("file_path"))
	case writeTool:
		return d.write(field("file_path"), field("content"))
	case shellTool:
		return d.shell(field("command"))
	case reportTool:
		return Say(encode(step.Input))
	}
	return step
}

func encode(value any) string {
	data, _ := json.Marshal(value) // only plain values
	return string(data)
}
