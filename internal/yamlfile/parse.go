// Package yamlfile reads the YAML that people write (plans, project defaults
// and settings) into typed fields, with errors that give file, line and mend.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// MaxSize bounds a file in bytes, with each alias counted at its expanded size.
const MaxSize = 1 << 20

// Position is a line of a file.
type Position struct {
	File string
	Line int
}

// Errorf gives an error that starts with the position.
func (p Position) Errorf(format string, args ...any) error {
	return placedError{p, fmt.Errorf(format, args...)}
}

type placedError struct {
	at    Position
	cause error
}

func (e placedError) Error() string {
	return fmt.Sprintf("%s:%d: %v", e.at.File, max(e.at.Line, 1), e.cause)
}

func (e placedError) Unwrap() error { return e.cause }

// Unplaced drops the position from an error about text that is in no file yet.
func Unplaced(err error) error {
	if placed, ok := errors.AsType[placedError](err); ok {
		return placed.cause
	}
	return err
}

// Read parses the file at path.
func Read(path string) (Value, error) {
	file, err := os.Open(path)
	if err != nil {
		return Value{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return Value{}, err
	}
	return Parse(path, data)
}

// Parse parses data, which errors call name. An empty file gives an empty value.
func Parse(name string, data []byte) (Value, error) {
	top := Position{File: name, Line: 1}
	if len(data) > MaxSize {
		return Value{}, top.Errorf("the file is larger than the limit of 1 MiB; split it")
	}
	root := Value{Position: top, node: Null().node, name: "the file"}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Value{}, syntaxError(name, data, err)
		}
		for _, node := range document.Content {
			switch next := root.child(root.name, node); {
			case next.IsEmpty():
			case root.IsEmpty():
				root = next
			default:
				return Value{}, next.Errorf("a second YAML document starts here; keep one in a file")
			}
		}
	}
	_, err := expandedSize(name, root.node, map[*yaml.Node]int{})
	return root, err
}

// syntaxHints add the mend to the parser's words for the usual slips.
var syntaxHints = []struct{ symptom, mend string }{
	{"unknown anchor", `put a pattern that starts with * in quotes, as in "*.go"`},
	{"alphabetic or numeric", `put a value that starts with * or & in quotes`},
	{"cannot start any token", "indent with spaces, not tabs, and put a value that starts with @, % or ` in quotes"},
	{"tab character", "indent with spaces, not tabs"},
	{"mapping values are not allowed", `check the indentation, and put a value that contains ": " in quotes`},
	{"end of stream", "close the quote or bracket"},
	{"expected ',' or", "close the bracket, and put an entry with brackets or quotes in it in quotes"},
	{"UTF-", "save the file as UTF-8"},
	{"control characters", "remove them"},
	{"", "check the indentation, and put a value with brackets or quotes in it in quotes"},
}

// pastedSpace finds such a space where YAML needs a real one: in the indentation or after a key.
var pastedSpace = regexp.MustCompile(`^[ -]*(\w+:)?[\x{a0}\x{3000}]`)

func syntaxError(name string, data []byte, err error) error {
	at, message := Position{File: name}, err.Error()
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		at.Line, message = load.Mark.Line, load.Message
		if at.Line == 0 { // errors of encoding have only an offset
			at.Line = 1 + bytes.Count(data[:min(load.Mark.Index, len(data))], []byte("\n"))
		} else if unclosed := strings.Contains(message, "end of stream") || strings.Contains(message, "expected ',' or"); unclosed && load.ContextMark.Line > 0 {
			at.Line = load.ContextMark.Line
		}
	}
	// The parser takes a no-break space for a letter, and stumbles on that line or the next.
	lines := bytes.Split(data, []byte("\n"))
	for line := max(at.Line-1, 1); line <= min(at.Line, len(lines)); line++ {
		if pastedSpace.Match(lines[line-1]) {
			return Position{File: name, Line: line}.Errorf("not valid YAML: the line has a no-break or full-width space; replace it with an ordinary one")
		}
	}
	for _, hint := range syntaxHints {
		if strings.Contains(message, hint.symptom) {
			message += "; " + hint.mend
			break
		}
	}
	return at.Errorf("not valid YAML: %s", message)
}

// expandedSize refuses a document whose aliases blow it up, without expanding them.
func expandedSize(file string, node *yaml.Node, sizes map[*yaml.Node]int) (int, error) {
	at := Position{File: file, Line: node.Line}
	if node.Kind == yaml.AliasNode {
		size, complete := sizes[node.Alias]
		if !complete {
			return 0, at.Errorf("the alias *%s is inside its own anchor; write the value out", node.Value)
		}
		return size, nil
	}
	size := len(node.Value) + 1
	for _, child := range node.Content {
		childSize, err := expandedSize(file, child, sizes)
		if err != nil {
			return 0, err
		}
		if size += childSize; size > MaxSize {
			at.Line = child.Line
			return 0, at.Errorf("with its aliases expanded the file is larger than the limit of 1 MiB; split it")
		}
	}
	if node.Anchor != "" {
		sizes[node] = size
	}
	return size, nil
}
