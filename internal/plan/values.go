package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"lanes/internal/scope"
	"lanes/internal/text"
	"lanes/internal/yamlfile"
)

func commands(field *[]string) yamlfile.Reader {
	return yamlfile.List(field, func(command *string) yamlfile.Reader { return yamlfile.Parsed(command, ParseCommand) })
}

// sentences reads prose, of which a blank entry counts as absent.
func sentences(field *[]string) yamlfile.Reader {
	return func(v yamlfile.Value) error {
		err := yamlfile.List(field, yamlfile.Text)(v)
		*field = slices.DeleteFunc(*field, func(s string) bool { return s == "" })
		return err
	}
}

// patternReader reads the patterns of one file. Like aliases, braces count at their expanded size.
type patternReader struct{ size int }

func (r *patternReader) into(field *scope.Patterns) yamlfile.Reader {
	return yamlfile.List((*[]scope.Pattern)(field), func(p *scope.Pattern) yamlfile.Reader { return yamlfile.Parsed(p, r.parse) })
}

func (r *patternReader) parse(written string) (scope.Pattern, error) {
	pattern, err := parsePattern(written)
	if r.size += pattern.Size(); r.size > yamlfile.MaxSize {
		err = errors.New("with their braces expanded the patterns are larger than the limit of 1 MiB; use wildcards")
	}
	return pattern, err
}

// ParseCommand refuses a shell command that cannot be what its author meant.
func ParseCommand(command string) (string, error) {
	switch command = strings.TrimSpace(command); {
	case command == "":
		return "", errors.New("the command is empty; write one, or `true` to do nothing")
	case len(command) > maxCommand:
		return "", errors.New("the command is longer than the limit of 100 KiB; put it in a script")
	case strings.HasPrefix(command, "-"), strings.HasPrefix(command, "+"):
		return "", fmt.Errorf("%q is not a command; put a test such as [ -f x ] in quotes, or YAML reads it as a list", text.Head(command, 60))
	}
	return command, nil
}

// The names that start otherwise are left for the engine's own refs and folders.
var idShape = regexp.MustCompile(`^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]*$`)

// ParseID accepts the id of a task or a run if it is safe in a ref name and a path.
func ParseID(id string) (string, error) {
	switch {
	case len(id) > maxIDLength:
		return "", fmt.Errorf("%q is longer than the limit of %d bytes; shorten it", text.Head(id, 40), maxIDLength)
	case !idShape.MatchString(id):
		return "", fmt.Errorf("%q cannot name a branch or a folder; start with a letter or digit, and use only those and . _ -", id)
	case strings.Contains(id, ".."), strings.HasSuffix(id, "."), strings.HasSuffix(id, ".lock"):
		return "", fmt.Errorf(`%q cannot name a branch; it must not contain ".." or end in "." or ".lock"`, id)
	}
	return id, nil
}

// parsePattern refuses what is surely several patterns written as one.
func parsePattern(written string) (scope.Pattern, error) {
	if strings.Contains(written, "\n") || strings.Contains(strings.ReplaceAll(written, `\,`, ""), ", ") {
		return scope.Pattern{}, fmt.Errorf(`%q is one pattern; write several as a list, [a, b], and a comma in a name as \,`, text.Head(written, 60))
	}
	return scope.Parse(written)
}
