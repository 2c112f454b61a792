package plan

import "lanes/internal/yamlfile"

// Source is where a plan or a task stands in its file.
type Source struct {
	yamlfile.Position
	keys map[string]yamlfile.Entry
}

// Of gives the position of a key, or that of the whole if the key is not written.
func (s Source) Of(key string) yamlfile.Position {
	if entry, written := s.keys[key]; written {
		return entry.Position
	}
	return s.Position
}

// ofItem gives the position of the nth entry of a list.
func (s Source) ofItem(key string, n int) yamlfile.Position {
	return s.keys[key].Value.Items()[n].Position
}
