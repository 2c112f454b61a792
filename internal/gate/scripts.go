package gate

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"lanes/internal/scope"
)

var (
	interpreter = regexp.MustCompile(`^(\.|source|(ba|da|z|k)?sh|python[\d.]*|node|ruby|perl|php)$`)
	// passedOver are the words before a script that leave it the script. Other flags, such as -c, -m and -n, do not.
	passedOver = regexp.MustCompile(`^(env|exec|\w+=.*|-[eux]+)$`)
)

// ScriptsOf gives the files of the repository that shell commands start: by a
// path, or through an interpreter. Other arguments are what is being checked.
func ScriptsOf(commands []string) (scripts scope.Patterns) {
	for _, command := range commands {
		folder := "."
		for _, words := range calls(command) {
			if len(words) > 1 && words[0] == "cd" {
				folder = path.Join(folder, words[1])
			} else if script := scriptOf(words); script != "" {
				// One outside the repository is no pattern, and no lane can change it.
				if pattern, err := scope.Parse(path.Join(folder, script)); err == nil && pattern.String() != "**" {
					scripts = append(scripts, pattern)
				}
			}
		}
	}
	return scripts
}

// calls gives the words of each simple command in a shell command.
func calls(command string) (all [][]string) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil // the shell says what is wrong with it
	}
	syntax.Walk(parsed, func(node syntax.Node) bool {
		if call, isCall := node.(*syntax.CallExpr); isCall {
			all = append(all, slices.DeleteFunc(literals(call.Args), passedOver.MatchString))
		}
		return true
	})
	return all
}

func scriptOf(words []string) string {
	var script string
	switch {
	case len(words) > 1 && interpreter.MatchString(path.Base(words[0])) && !strings.HasPrefix(words[1], "-"):
		script = words[1]
	case len(words) > 0 && strings.Contains(words[0], "/"):
		script = words[0]
	}
	if path.IsAbs(script) {
		return ""
	}
	return script
}

// literals gives each word without its quotes, or "" if the shell has to work it out.
func literals(words []*syntax.Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i], _ = literal(word.Parts)
	}
	return texts
}

func literal(parts []syntax.WordPart) (text string, known bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text += part.Value
		case *syntax.SglQuoted:
			text += part.Value
		case *syntax.DblQuoted:
			inner, known := literal(part.Parts)
			if !known {
				return "", false
			}
			text += inner
		default:
			return "", false
		}
	}
	return text, true
}
