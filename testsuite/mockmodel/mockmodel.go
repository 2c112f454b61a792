// Package mockmodel is a scripted model server on loopback, for running real
// agent CLIs in tests with no account. It speaks the Anthropic Messages protocol.
package mockmodel

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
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

// Write is the step that writes a file.
func Write(path, content string) Step {
	return Step{Tool: "Write", Input: map[string]any{"file_path": path, "content": content}}
}

// Bash is the step that runs a shell command.
func Bash(command string) Step { return Step{Tool: "Bash", Input: map[string]any{"command": command}} }

// Report is the step that ends a lane with a report.
func Report(fields map[string]any) Step { return Step{Tool: "StructuredOutput", Input: fields} }

// Done reports success.
func Done(summary string) Step {
	return Report(map[string]any{"status": "success", "summary": summary})
}

// Script gives the steps of each lane, by its id. The last step repeats.
type Script map[string][]Step

// Request is a call that a lane's agent made.
type Request struct {
	Model string `json:"model"`
	Tools []struct {
		Name string `json:"name"`
	} `json:"tools"`
	// Body is all that it sent.
	Body string `json:"-"`
}

// ToolNames lists the tools that the agent offered to the model.
func (r Request) ToolNames() []string {
	names := make([]string, len(r.Tools))
	for i, tool := range r.Tools {
		names[i] = tool.Name
	}
	slices.Sort(names)
	return names
}

// Usage is what every answer claims to have consumed.
const (
	InputTokens  = 900
	OutputTokens = 40
)

// Server answers agents by a script.
type Server struct {
	*httptest.Server
	script Script

	mu       sync.Mutex
	requests map[string][]Request
}

// Start starts a server. The caller closes it.
func Start(script Script) *Server {
	s := &Server{script: script, requests: map[string][]Request{}}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/messages", s.messages)
	s.Server = httptest.NewServer(routes)
	return s
}

// Close stops the server, hanging answers included.
func (s *Server) Close() {
	s.CloseClientConnections()
	s.Server.Close()
}

// Requests gives the calls that a lane's agent has made so far.
func (s *Server) Requests(lane string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests[lane])
}

// A brief begins with the id of its lane.
var briefTitle = regexp.MustCompile(`# Lane ([^:\s]+):`)

// next gives the step for a request, and a number that is the lane's alone.
func (s *Server) next(request Request) (Step, int) {
	title := briefTitle.FindStringSubmatch(request.Body)
	if title == nil || len(request.Tools) == 0 || len(s.script[title[1]]) == 0 {
		return Step{Text: "Nothing to add."}, 0 // a side call, such as for a session's title
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	lane := title[1]
	s.requests[lane] = append(s.requests[lane], request)
	steps, n := s.script[lane], len(s.requests[lane])
	return steps[min(n, len(steps))-1], n
}

type object = map[string]any

func (s *Server) messages(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	request := Request{Body: string(body)}
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	switch step, n := s.next(request); {
	case step.Hang:
		<-r.Context().Done()
	case step.Status != 0:
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(step.Status)
		_ = json.NewEncoder(w).Encode(object{"type": "error", "error": object{"type": "api_error", "message": http.StatusText(step.Status)}})
	default:
		w.Header().Set("Content-Type", "text/event-stream")
		stream(w, request.Model, step, n)
	}
}

func stream(w io.Writer, model string, step Step, n int) {
	send := func(kind string, event object) {
		event["type"] = kind
		data, _ := json.Marshal(event)                               // only plain values
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, data) // the agent may have been killed
	}
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": step.Text}, "end_turn"
	if step.Tool != "" {
		input, _ := json.Marshal(step.Input)
		block = object{"type": "tool_use", "id": fmt.Sprintf("toolu_%d", n), "name": step.Tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": string(input)}, "tool_use"
	}
	send("message_start", object{"message": object{
		"id": fmt.Sprintf("msg_%d", n), "type": "message", "role": "assistant", "model": model, "content": []any{},
		"usage": object{"input_tokens": InputTokens, "output_tokens": 1},
	}})
	send("content_block_start", object{"index": 0, "content_block": block})
	send("content_block_delta", object{"index": 0, "delta": delta})
	send("content_block_stop", object{"index": 0})
	send("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}})
	send("message_stop", object{})
}
