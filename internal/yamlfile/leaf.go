package yamlfile

import (
	"slices"

	"go.yaml.in/yaml/v4"
)

// Leaf is a value that is not a mapping, with the keys that lead to it.
type Leaf struct {
	Position
	Path []string
	// Data is a string, or a list of what Data can be.
	Data any
}

// Leaves lists what is written in and under v, in the order of the file.
func (v Value) Leaves() ([]Leaf, error) {
	entries, err := v.Entries()
	var leaves []Leaf
	for _, entry := range entries {
		if entry.Value.node.Kind != yaml.MappingNode {
			if !entry.Value.IsEmpty() {
				leaves = append(leaves, Leaf{entry.Position, []string{entry.Key}, entry.Value.data()})
			}
			continue
		}
		inner, err := entry.Value.Leaves()
		if err != nil {
			return nil, err
		}
		for _, leaf := range inner {
			leaf.Path = slices.Insert(leaf.Path, 0, entry.Key)
			leaves = append(leaves, leaf)
		}
	}
	return leaves, err
}

func (v Value) data() any {
	if v.node.Kind == yaml.ScalarNode {
		return v.node.Value
	}
	items := []any{}
	for _, node := range v.node.Content {
		items = append(items, v.child(v.name, node).data())
	}
	return items
}
