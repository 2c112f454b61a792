// Package mockmodel is a scripted model server on loopback, for running real
// agent CLIs in tests with no account. It speaks the Anthropic Messages, OpenAI
// Responses and Gemini protocols, and puts each step in the terms of the CLI that asks.
package mockmodel

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
)

// Script gives the steps of each lane, by its id. The last step repeats.
type Script map[string][]Step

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
	routes.HandleFunc("POST /v1/messages", s.speak(messages))
	routes.HandleFunc("POST /v1/responses", s.speak(responses))
	routes.HandleFunc("POST /v1beta/models/{call}", s.speak(generateContent))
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
	if title == nil || len(request.ToolNames()) == 0 || len(s.script[title[1]]) == 0 {
		return Say("Nothing to add."), 0 // a side call, such as for a session's title
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	lane := title[1]
	s.requests[lane] = append(s.requests[lane], request)
	steps, n := s.script[lane], len(s.requests[lane])
	return steps[min(n, len(steps))-1], n
}

type object = map[string]any

// protocol sends a step as the answer to a lane's nth request.
type protocol func(w io.Writer, request Request, step Step, n int)

func (s *Server) speak(answer protocol) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, err := readRequest(r)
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
			// The fields of all three providers' errors.
			_, _ = io.WriteString(w, encode(object{"type": "error", "error": object{"type": "api_error", "code": step.Status, "message": http.StatusText(step.Status)}}))
		default:
			w.Header().Set("Content-Type", "text/event-stream")
			answer(w, request, step, n)
		}
	}
}

// sender gives a function that sends named server-sent events.
func sender(w io.Writer) func(kind string, event object) {
	return func(kind string, event object) {
		event["type"] = kind
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encode(event)) // the agent may have been killed
	}
}
