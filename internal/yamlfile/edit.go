package yamlfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Null gives the value of a key with nothing after it.
func Null() Value { return Value{node: &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag}} }

// Literal gives a value that reads as exactly these texts: a list, unless there is one.
func Literal(texts ...string) Value {
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, s := range texts {
		node := &yaml.Node{Kind: yaml.ScalarNode, Value: s}
		if s == "" || s == "~" || strings.EqualFold(s, "null") {
			node.Style = yaml.DoubleQuotedStyle
		}
		list.Content = append(list.Content, node)
	}
	if len(texts) == 1 {
		return Value{node: list.Content[0]}
	}
	return Value{node: list}
}

// Set gives the file with value under the keys of path. Comments and other keys stay.
func Set(name string, data []byte, path []string, value Value) ([]byte, error) {
	return edit(name, data, path, func(_, mapping *yaml.Node) {
		for i, key := range path {
			at := indexOf(mapping, key)
			if at < 0 {
				at = len(mapping.Content)
				mapping.Content = append(mapping.Content, Literal(key).node, Null().node)
			}
			old, next := mapping.Content[at+1], *value.node
			if i < len(path)-1 {
				if next = (yaml.Node{Kind: yaml.MappingNode}); old.Kind == yaml.MappingNode {
					mapping = old
					continue
				} else if old.Kind == yaml.AliasNode && old.Alias.Kind == yaml.MappingNode {
					next = *unshared(old.Alias)
				}
			}
			// The encoder puts the comment of a block after its key, and any other after the value.
			keyNode := mapping.Content[at]
			comment := cmp.Or(old.LineComment, keyNode.LineComment)
			if keyNode.LineComment = ""; next.Kind != yaml.ScalarNode && next.Style&yaml.FlowStyle == 0 {
				keyNode.LineComment, comment = comment, ""
			}
			next.Anchor, next.LineComment, next.FootComment = old.Anchor, comment, old.FootComment
			*old, mapping = next, old
		}
	})
}

// Unset gives the file without the key at path, and without the mappings which that leaves empty.
func Unset(name string, data []byte, path []string) ([]byte, error) {
	found := false
	edited, err := edit(name, data, path, func(document, root *yaml.Node) {
		var orphans string
		orphans, found = remove(root, path)
		document.FootComment = joinComments(orphans, document.FootComment)
	})
	if err != nil || found {
		return edited, err
	}
	return data, nil
}

// remove gives the comments for which the mapping has no place any more.
func remove(mapping *yaml.Node, path []string) (orphans string, found bool) {
	at := indexOf(mapping, path[0])
	if at < 0 {
		return "", false
	}
	key, value := mapping.Content[at], mapping.Content[at+1]
	if len(path) > 1 {
		if value.Kind == yaml.AliasNode {
			*value = *unshared(value.Alias)
		}
		if value.Kind != yaml.MappingNode {
			return "", false
		} else if orphans, found = remove(value, path[1:]); !found || len(value.Content) > 0 {
			return "", found
		}
	}
	orphans = joinComments(key.HeadComment, orphans, key.FootComment, value.FootComment)
	switch mapping.Content = slices.Delete(mapping.Content, at, at+2); {
	case at < len(mapping.Content):
		mapping.Content[at].HeadComment = joinComments(orphans, mapping.Content[at].HeadComment)
	case at > 0:
		mapping.Content[at-2].FootComment = joinComments(mapping.Content[at-2].FootComment, strings.TrimSpace(orphans))
	default:
		return orphans, true
	}
	return "", true
}

func joinComments(comments ...string) string {
	return strings.Join(slices.DeleteFunc(comments, func(s string) bool { return strings.TrimSpace(s) == "" }), "\n")
}

func indexOf(mapping *yaml.Node, key string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// unshared copies what an alias stands for, so that a change to the copy changes nothing else.
func unshared(node *yaml.Node) *yaml.Node {
	copied := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Alias: node.Alias}
	for _, child := range node.Content {
		copied.Content = append(copied.Content, unshared(child))
	}
	return copied
}

// edit refuses a change that would reach beyond path, as one to an anchor can.
func edit(name string, data []byte, path []string, change func(document, root *yaml.Node)) ([]byte, error) {
	before, err := leavesBeside(name, data, path)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.NewDecoder(bytes.NewReader(data)).Decode(&document); err != nil || len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		// The parser drops the comments of a file that has nothing else.
		comments := slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool { return !strings.HasPrefix(strings.TrimSpace(line), "#") })
		document = yaml.Node{Kind: yaml.DocumentNode, HeadComment: strings.Join(comments, "\n"), Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}
	root := document.Content[0]
	keepBlankLines(root, strings.Split(string(data), "\n"))
	change(&document, root)

	var edited bytes.Buffer
	if len(root.Content) == 0 {
		edited.WriteString(strings.TrimLeft(joinComments(document.HeadComment, document.FootComment)+"\n", "\n"))
	} else {
		encoder := yaml.NewEncoder(&edited)
		encoder.SetIndent(2)
		if err := cmp.Or(encoder.Encode(&document), encoder.Close()); err != nil {
			return nil, err
		}
	}
	if after, err := leavesBeside(name, edited.Bytes(), path); err != nil || !slices.Equal(before, after) {
		return nil, fmt.Errorf("%s shares that value with other keys through an anchor; edit the file by hand", name)
	}
	return edited.Bytes(), nil
}

// leavesBeside spells out all that is neither under path nor on the way there.
func leavesBeside(name string, data []byte, path []string) (others []string, err error) {
	root, err := Parse(name, data)
	if err != nil {
		return nil, err
	}
	leaves, err := root.Leaves()
	for _, leaf := range leaves {
		if n := min(len(path), len(leaf.Path)); !slices.Equal(path[:n], leaf.Path[:n]) {
			others = append(others, fmt.Sprintf("%q %q", leaf.Path, leaf.Data))
		}
	}
	slices.Sort(others)
	return others, err
}

// keepBlankLines turns those between keys, which the parser forgets, into empty comment lines.
func keepBlankLines(mapping *yaml.Node, lines []string) {
	if mapping.Kind != yaml.MappingNode || mapping.Style&yaml.FlowStyle != 0 {
		return
	}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		above := key.Line - 2
		if key.HeadComment != "" {
			above -= 1 + strings.Count(key.HeadComment, "\n")
		}
		// After a foot comment the encoder leaves a line by itself.
		if i > 0 && above >= 0 && above < len(lines) && strings.TrimSpace(lines[above]) == "" && mapping.Content[i-2].FootComment == "" {
			key.HeadComment = "\n" + key.HeadComment
		}
		keepBlankLines(mapping.Content[i+1], lines)
	}
}
