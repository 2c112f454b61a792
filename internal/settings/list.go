package settings

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"lanes/internal/text"
	"lanes/internal/yamlfile"
)

// Key is the way to a setting through the file's mappings.
type Key []string

// A dot before a digit belongs to a name, as in gpt-5.5. Any other needs quotes to do so.
const keyPart = `"[^"]+"|[^."\s]+(?:\.\d[^."\s]*)*`

var (
	keyParts = regexp.MustCompile(keyPart)
	keyShape = regexp.MustCompile(`^(?:` + keyPart + `)(?:\.(?:` + keyPart + `))*$`)
)

// ParseKey reads a dotted key. It does not know which keys there are.
func ParseKey(written string) (Key, error) {
	if !keyShape.MatchString(written) {
		return nil, fmt.Errorf("%q is not a key; write one such as max_lanes or backends.claude.tiers.strong.model", text.Head(written, 60))
	}
	key := keyParts.FindAllString(written, -1)
	for i := range key {
		key[i] = strings.Trim(key[i], `"`)
	}
	return key, nil
}

func (k Key) String() string {
	parts := slices.Clone(k)
	for i, part := range parts {
		if keyParts.FindString(part) != part || i > 0 && strings.IndexAny(part, "0123456789") == 0 {
			parts[i] = `"` + part + `"`
		}
	}
	return strings.Join(parts, ".")
}

// MarshalText gives the dotted form.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// Covers reports whether other is k or lies under it.
func (k Key) Covers(other Key) bool { return len(other) >= len(k) && slices.Equal(k, other[:len(k)]) }

// ByDefault is the origin of a value that no file gives.
const ByDefault = "default"

// Entry is one setting as it holds.
type Entry struct {
	Key Key `json:"key"`
	// Value is text or a list of texts, and nil if there is none.
	Value any `json:"value"`
	// Origin is ByDefault, or FILE:LINE.
	Origin string `json:"origin"`
}

// Entries are settings in the order in which to show them.
type Entries []Entry

// With gives the entries with those that a file has in place of their namesakes.
func (e Entries) With(written ...yamlfile.Leaf) Entries {
	e = slices.Clone(e)
	for _, leaf := range written {
		entry := Entry{leaf.Path, leaf.Data, fmt.Sprintf("%s:%d", leaf.File, leaf.Line)}
		if at := slices.IndexFunc(e, func(usual Entry) bool { return usual.Key.Covers(entry.Key) }); at >= 0 {
			e[at] = entry
		} else {
			e = append(e, entry)
		}
	}
	return e
}

// Under gives the entries that a key covers.
func (e Entries) Under(key Key) Entries {
	return slices.DeleteFunc(slices.Clone(e), func(entry Entry) bool { return !key.Covers(entry.Key) })
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// Defaults lists the settings of a user who has no file. They are taken from
// Settings, where each field is named after its key, so that a new one needs no second mention.
func Defaults() Entries {
	usual, _ := read(yamlfile.Null(), "") // there is nothing in it to refuse
	var entries Entries
	for field, value := range reflect.ValueOf(usual).Fields() {
		entry := Entry{Key: Key{strings.ToLower(wordStart.ReplaceAllString(field.Name, "${1}_$2"))}, Origin: ByDefault}
		if value.Kind() == reflect.Map || entry.Key.Check() != nil {
			continue
		}
		if d, ok := value.Interface().(time.Duration); ok && d%time.Minute == 0 {
			entry.Value = fmt.Sprintf("%dm", d/time.Minute)
		} else if !value.IsZero() || value.Kind() == reflect.Bool {
			entry.Value = fmt.Sprint(value)
		}
		entries = append(entries, entry)
	}
	return entries
}

// Check fails unless the loader knows the key.
func (k Key) Check() error { return File{}.checkAlone(k, yamlfile.Null()) }
