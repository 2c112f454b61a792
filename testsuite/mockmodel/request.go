package mockmodel

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
)

// Request is a call that a lane's agent made.
type Request struct {
	Model string
	// Body is all that it sent.
	Body  string
	tools []string
}

// ToolNames lists the tools that the agent offered to the model.
func (r Request) ToolNames() []string { return slices.Sorted(slices.Values(r.tools)) }

// tool is a tool, or a group of them, in any of the protocols.
type tool struct {
	Name         string `json:"name"`
	Type         string `json:"type"`
	Tools        []tool `json:"tools"`
	Declarations []tool `json:"functionDeclarations"`
}

func names(tools []tool) (all []string) {
	for _, t := range tools {
		if inner := slices.Concat(t.Tools, t.Declarations); len(inner) > 0 {
			all = append(all, names(inner)...)
		} else if name := cmp.Or(t.Name, t.Type); name != "" {
			all = append(all, name)
		}
	}
	return all
}

func readRequest(r *http.Request) (Request, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return Request{}, err
	}
	var sent struct {
		Model string `json:"model"`
		Tools []tool `json:"tools"`
		// For some models Codex lists the tools in an item of the input.
		Input []struct {
			Tools []tool `json:"tools"`
		} `json:"input"`
	}
	err = json.Unmarshal(body, &sent)
	for _, item := range sent.Input {
		sent.Tools = append(sent.Tools, item.Tools...)
	}
	inPath, _, _ := strings.Cut(r.PathValue("call"), ":")
	return Request{Model: cmp.Or(sent.Model, inPath), Body: string(body), tools: names(sent.Tools)}, err
}
