package yamlfile

import (
	"maps"
	"slices"
	"strings"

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
