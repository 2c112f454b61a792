package mockmodel

import (
	"fmt"
	"io"
	"slices"
)

var openCode = dialect{
	read: func(path string) Step { return Step{Tool: "read", Input: object{"filePath": path}} },
	write: func(path, content string) Step {
		return Step{Tool: "write", Input: object{"filePath": path, "content": content}}
	},
	shell: func(command string) Step {
		return Step{Tool: "bash", Input: object{"command": command, "description": "Run a command"}}
	},
}

// messages is the Anthropic Messages protocol, for Claude Code and OpenCode.
func messages(w io.Writer, request Request, step Step, n int) {
	if !slices.Contains(request.ToolNames(), reportTool) {
		step = openCode.translate(step)
	}
	send := sender(w)
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": step.Text}, "end_turn"
	if step.Tool != "" {
		block = object{"type": "tool_use", "id": fmt.Sprintf("toolu_%d", n), "name": step.Tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": encode(step.Input)}, "tool_use"
	}
	send("message_start", object{"message": object{
		"id": fmt.Sprintf("msg_%d", n), "type": "message", "role": "assistant", "model": request.Model, "content": []any{},
		"usage": object{"input_tokens": InputTokens, "output_tokens": 1},
	}})
	send("content_block_start", object{"index": 0, "content_block": block})
	send("content_block_delta", object{"index": 0, "delta": delta})
	send("content_block_stop", object{"index": 0})
	send("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}})
	send("message_stop", object{})
}
