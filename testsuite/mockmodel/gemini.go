package mockmodel

import (
	"fmt"
	"io"
)

var gemini = dialect{
	read: func(path string) Step { return Step{Tool: "read_file", Input: object{"file_path": path}} },
	write: func(path, content string) Step {
		return Step{Tool: "write_file", Input: object{"file_path": path, "content": content}}
	},
	shell: func(command string) Step { return Step{Tool: "run_shell_command", Input: object{"command": command}} },
}

// generateContent is Gemini's streaming protocol.
func generateContent(w io.Writer, _ Request, step Step, _ int) {
	step = gemini.translate(step)
	part := object{"text": step.Text}
	if step.Tool != "" {
		part = object{"functionCall": object{"name": step.Tool, "args": step.Input}}
	}
	_, _ = fmt.Fprintf(w, "data: %s\n\n", encode(object{ // the agent may have been killed
		"candidates":    []object{{"index": 0, "finishReason": "STOP", "content": object{"role": "model", "parts": []object{part}}}},
		"usageMetadata": object{"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens},
	}))
}
