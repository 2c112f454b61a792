package mockmodel

import (
	"fmt"
	"io"
	"strings"
)

// codex is for its default models, whose one tool runs a script that calls the others.
var codex = dialect{
	read: func(path string) Step { return script("exec_command", object{"cmd": "cat " + path, "login": false}) },
	write: func(path, content string) Step {
		lines := strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
		return script("apply_patch", "*** Begin Patch\n*** Add File: "+path+"\n+"+lines+"\n*** End Patch\n")
	},
	shell: func(command string) Step { return script("exec_command", object{"cmd": command, "login": false}) },
}

func script(tool string, argument any) Step {
	return Step{Tool: "exec", Text: fmt.Sprintf("text(await tools.%s(%s))", tool, encode(argument))}
}

// responses is the OpenAI Responses protocol, for Codex.
func responses(w io.Writer, _ Request, step Step, n int) {
	if step = codex.translate(step); strings.HasPrefix(step.Tool, mcpPrefix) {
		step = script(step.Tool, step.Input)
	}
	send, id := sender(w), fmt.Sprintf("resp_%d", n)
	send("response.created", object{"response": object{"id": id}})
	item := object{"type": "message", "role": "assistant", "id": fmt.Sprintf("msg_%d", n), "content": []object{{"type": "output_text", "text": step.Text}}}
	if step.Tool != "" {
		item = object{"type": "custom_tool_call", "call_id": fmt.Sprintf("call_%d", n), "name": step.Tool, "input": step.Text}
	}
	send("response.output_item.done", object{"output_index": 0, "item": item})
	send("response.completed", object{"response": object{
		"id": id, "usage": object{"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens},
	}})
}
