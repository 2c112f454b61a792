package backend

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// Deed is one thing in an agent's stream that a person wants to know of.
type Deed struct {
	Kind DeedKind
	// Tool is set for Called, and Text is then what it was called on.
	Tool, Text string
}

// DeedKind sorts deeds.
type DeedKind int

// The kinds of deed.
const (
	Said DeedKind = iota
	Called
	// Returned is what a tool gave.
	Returned
	Failed
	// saying is a piece of a message. A Story puts them together.
	saying
)

// narrator is a Backend whose output is a stream of events. It gives what is in one line of that.
type narrator interface {
	narrate(line []byte) []Deed
}

// deedsOf gives a line that is no event as it is. A field of an unexpected type costs only that field.
func deedsOf[Event any](line []byte, tell func(*Event) []Deed) []Deed {
	if !json.Valid(line) {
		return []Deed{{Kind: Said, Text: string(line)}}
	}
	event := new(Event)
	_ = json.Unmarshal(line, event)
	return tell(event)
}

// called names a call by the argument that says most.
func called(tool string, input map[string]any) Deed {
	for _, key := range []string{"command", "pattern", "file_path", "filePath", "path", "dir_path", "query", "url", "summary"} {
		if value, isText := input[key].(string); isText {
			return Deed{Kind: Called, Tool: tool, Text: value}
		}
	}
	deed := Deed{Kind: Called, Tool: tool}
	if all, err := json.Marshal(input); err == nil && len(input) > 0 {
		deed.Text = string(all)
	}
	return deed
}

// said gives a report as a call, which is what it is for Claude Code.
func said(message string) Deed {
	if own, err := reportIn(message, false); err == nil {
		return Deed{Kind: Called, Tool: "Report", Text: strings.TrimSpace(fmt.Sprint(own.Status, " ", own.Verdict)) + ": " + own.Summary}
	}
	return Deed{Kind: Said, Text: message}
}

func returned(output string, failed bool) Deed {
	if failed {
		return Deed{Kind: Failed, Text: output}
	}
	return Deed{Kind: Returned, Text: output}
}

type claudeStory struct {
	Type, Subtype, Error, Result string
	IsError                      bool `json:"is_error"`
	Errors                       []string
	Message                      struct {
		Content []struct {
			Type, Text, Name string
			Input            map[string]any
			IsError          bool `json:"is_error"`
			// Content is text, or a list of blocks.
			Content json.RawMessage
		}
	}
}

func (claude) narrate(line []byte) []Deed {
	return deedsOf(line, func(event *claudeStory) (deeds []Deed) {
		switch {
		case event.Subtype == "api_retry":
			return []Deed{{Kind: Failed, Text: "the API failed (" + event.Error + "); trying again"}}
		case event.Type == "result" && event.IsError:
			return []Deed{{Kind: Failed, Text: cmp.Or(event.Result, strings.Join(event.Errors, "; "), event.Subtype)}}
		}
		for _, block := range event.Message.Content {
			switch {
			case block.Type == "text" && event.Type == "assistant":
				deeds = append(deeds, Deed{Kind: Said, Text: block.Text})
			case block.Type == "tool_use" && block.Name == "StructuredOutput":
				own, _ := json.Marshal(block.Input) // it was JSON
				deeds = append(deeds, said(string(own)))
			case block.Type == "tool_use":
				deeds = append(deeds, called(block.Name, block.Input))
			case block.Type == "tool_result":
				var output string
				var blocks []struct{ Text string }
				if json.Unmarshal(block.Content, &output) != nil && json.Unmarshal(block.Content, &blocks) == nil && len(blocks) > 0 {
					output = blocks[0].Text
				}
				deeds = append(deeds, returned(output, block.IsError))
			}
		}
		return deeds
	})
}

type codexStory struct {
	Type, Message string
	Error         struct{ Message string }
	Item          struct {
		Type, Text, Message, Command, Tool, Query, Status string
		Output                                            string `json:"aggregated_output"`
		Changes                                           []struct{ Path, Kind string }
	}
}

func (codex) narrate(line []byte) []Deed {
	return deedsOf(line, func(event *codexStory) (deeds []Deed) {
		item := event.Item
		switch strings.TrimSpace(event.Type + " " + item.Type) {
		case "item.started command_execution":
			return []Deed{{Kind: Called, Tool: "Shell", Text: item.Command}}
		case "item.completed command_execution":
			return []Deed{returned(item.Output, item.Status != "completed")}
		case "item.completed file_change":
			for _, change := range item.Changes {
				deeds = append(deeds, Deed{Kind: Called, Tool: "Patch", Text: change.Kind + " " + change.Path})
			}
		case "item.started mcp_tool_call", "item.completed web_search":
			return []Deed{{Kind: Called, Tool: cmp.Or(item.Tool, "Search"), Text: item.Query}}
		case "item.completed agent_message":
			return []Deed{said(item.Text)}
		case "error", "turn.failed", "item.completed error":
			return []Deed{{Kind: Failed, Text: cmp.Or(event.Message, event.Error.Message, item.Message)}}
		}
		return deeds
	})
}

type geminiStory struct {
	Type, Role, Content, Message, Status, Output string
	Tool                                         string `json:"tool_name"`
	Parameters                                   map[string]any
	Error                                        struct{ Message string }
}

func (gemini) narrate(line []byte) []Deed {
	return deedsOf(line, func(event *geminiStory) []Deed {
		switch {
		case event.Type == "message" && event.Role == "assistant":
			return []Deed{{Kind: saying, Text: event.Content}}
		case event.Type == "tool_use":
			return []Deed{called(event.Tool, event.Parameters)}
		case event.Type == "tool_result":
			return []Deed{returned(cmp.Or(event.Error.Message, event.Output), event.Status != "success")}
		case event.Type == "error", event.Type == "result" && event.Status != "success":
			return []Deed{{Kind: Failed, Text: cmp.Or(event.Error.Message, event.Message, event.Status)}}
		}
		return nil
	})
}

type opencodeStory struct {
	Type string
	Part struct {
		Text, Tool string
		State      struct {
			Output, Error string
			Input         map[string]any
		}
	}
	Error struct {
		Name string
		Data struct{ Message string }
	}
}

func (opencode) narrate(line []byte) []Deed {
	return deedsOf(line, func(event *opencodeStory) []Deed {
		switch state := event.Part.State; event.Type {
		case "text":
			return []Deed{said(event.Part.Text)}
		case "tool_use": // it tells of a call only once that is over
			return []Deed{called(event.Part.Tool, state.Input), returned(cmp.Or(state.Error, state.Output), state.Error != "")}
		case "error":
			return []Deed{{Kind: Failed, Text: cmp.Or(event.Error.Data.Message, event.Error.Name)}}
		}
		return nil
	})
}
