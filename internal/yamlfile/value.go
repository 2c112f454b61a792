package yamlfile

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"lanes/internal/text"
)

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"
)

// Value is one node of a file, with aliases resolved.
type Value struct {
	Position
	node *yaml.Node
	name string // the key that it stands under, for errors
}

// Reader takes a value into a field.
type Reader func(Value) error

// Fields gives the reader for each key that a mapping may have.
type Fields map[string]Reader

func (v Value) child(name string, node *yaml.Node) Value {
	at := Position{File: v.File, Line: node.Line}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return Value{Position: at, node: node, name: name}
}

// IsEmpty reports whether nothing is written here.
func (v Value) IsEmpty() bool { return v.node.Kind == yaml.ScalarNode && v.node.Tag == nullTag }

// IsList reports whether v is a YAML sequence.
func (v Value) IsList() bool { return v.node.Kind == yaml.SequenceNode }

// Items gives the entries of a list. A lone value counts as a list of one.
func (v Value) Items() []Value {
	items := []Value{v}
	if v.IsList() {
		items = make([]Value, len(v.node.Content))
		for i, node := range v.node.Content {
			items[i] = v.child(v.name, node)
		}
	}
	return slices.DeleteFunc(items, Value.IsEmpty)
}

// Entry is one key of a mapping, with its value.
type Entry struct {
	Position
	Key   string
	Value Value
}

// Entries gives the keys of a mapping, those merged in with << included.
func (v Value) Entries() ([]Entry, error) {
	if v.IsEmpty() {
		return nil, nil
	}
	if v.node.Kind != yaml.MappingNode {
		return nil, v.Errorf("%s must be a mapping of `key: value` lines", v.name)
	}
	var entries, merged []Entry
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.child("a key", pair[0])
		entry := Entry{Position: key.Position, Key: key.node.Value, Value: v.child(key.node.Value, pair[1])}
		if key.node.Tag == mergeTag {
			for _, source := range entry.Value.Items() {
				more, err := source.Entries()
				if err != nil {
					return nil, err
				}
				merged = append(merged, more...)
			}
			continue
		}
		if first, repeated := lines[entry.Key]; repeated {
			return nil, entry.Errorf("the key %q is already on line %d; keep one", entry.Key, first)
		}
		lines[entry.Key] = entry.Line
		entries = append(entries, entry)
	}
	for _, entry := range merged {
		if _, overridden := lines[entry.Key]; !overridden {
			lines[entry.Key] = entry.Line
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// Read passes each value of a mapping to its reader, and refuses other keys.
// A key with nothing after it counts as absent.
func (f Fields) Read(v Value) error {
	entries, err := v.Entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		read, known := f[entry.Key]
		if !known {
			return entry.Errorf("unknown key %q; %s", text.Head(entry.Key, 60), text.Suggest(entry.Key, slices.Collect(maps.Keys(f))))
		}
		if entry.Value.IsEmpty() {
			continue
		}
		if err := read(entry.Value); err != nil {
			return err
		}
	}
	return nil
}

// Text gives a scalar as it is written, so that 007 and true stay what they look like.
func (v Value) Text() (string, error) {
	switch node := v.node; {
	case node.Kind == yaml.MappingNode:
		return "", v.Errorf(`%s must be text, not a mapping; put text that contains ": " or starts with { in quotes`, v.name)
	case node.Kind != yaml.ScalarNode:
		return "", v.Errorf("%s must be text, not a list; put text that starts with [ in quotes", v.name)
	case v.isTagged():
		return "", v.tagError()
	case strings.ContainsRune(node.Value, 0):
		return "", v.Errorf("%s contains a NUL character; remove it", v.name)
	}
	return strings.TrimSpace(v.node.Value), nil
}

// isTagged matters because YAML would drop the "!" of `! grep x`, and with it turn the check around.
func (v Value) isTagged() bool {
	return v.node.Tag == "!" || v.node.Style&yaml.TaggedStyle != 0 && v.node.Tag != "!!str" && v.node.Tag != "!!seq"
}

func (v Value) tagError() error {
	return v.Errorf("YAML reads the leading ! of %s as a tag; put the whole value in quotes", v.name)
}

// Parsed reads text through parse, and gives parse's error a position.
func Parsed[T any](field *T, parse func(string) (T, error)) Reader {
	return func(v Value) error {
		s, err := v.Text()
		if err != nil {
			return err
		}
		if *field, err = parse(s); err != nil {
			return v.Errorf("%s: %w", v.name, err)
		}
		return nil
	}
}

// List reads one value or a list of them, each with the reader that item makes.
func List[T any](field *[]T, item func(*T) Reader) Reader {
	return func(v Value) error {
		if v.isTagged() {
			return v.tagError()
		}
		items := v.Items()
		*field = make([]T, len(items))
		for i, value := range items {
			if err := item(&(*field)[i])(value); err != nil {
				return err
			}
		}
		return nil
	}
}

// Text reads a scalar.
func Text(field *string) Reader {
	return func(v Value) (err error) {
		*field, err = v.Text()
		return err
	}
}

// checked reads text that valid accepts, and else says what is wanted.
func checked(wanted string, valid func(string) bool) Reader {
	return func(v Value) error {
		s, err := v.Text()
		if err == nil && !valid(s) {
			return v.Errorf("%s is %q; %s", v.name, text.Head(s, 60), wanted)
		}
		return err
	}
}

// OneOf reads one of a fixed set of words.
func OneOf[T ~string](field *T, choices ...T) Reader {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return checked("use one of: "+strings.Join(words, ", "), func(s string) bool {
		*field = T(s)
		return slices.Contains(words, s)
	})
}

// Bool reads true or false.
func Bool(field *bool) Reader {
	return checked("write true or false", func(s string) bool {
		*field = strings.EqualFold(s, "true")
		return *field || strings.EqualFold(s, "false")
	})
}

// Count reads a whole number from 1 up.
func Count(field *int) Reader {
	return checked("write a whole number, 1 or more", func(s string) bool {
		n, err := strconv.Atoi(s)
		*field = n
		return err == nil && n >= 1
	})
}

// Amount reads a number above 0.
func Amount(field *float64) Reader {
	return checked("write a number above 0, such as 2.50", func(s string) bool {
		n, err := strconv.ParseFloat(s, 64)
		*field = n
		return err == nil && n > 0 && !math.IsInf(n, 0)
	})
}

// Duration reads a length of time.
func Duration(field *time.Duration) Reader {
	return checked("write a time with its unit, such as 90s, 15m or 2h", func(s string) bool {
		d, err := time.ParseDuration(strings.ReplaceAll(s, " ", ""))
		*field = d
		return err == nil && d > 0
	})
}
