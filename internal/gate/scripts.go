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
		// Of one that cannot be parsed, the shell says what is wrong.
		if parsed, err := syntax.NewParser().Parse(strings.NewReader(command), ""); err == nil {
			scripts = append(scripts, shell{folder: ".", previous: "."}.scripts(parsed)...)
		}
	}
	return scripts
}

// shell is where a shell stands, and where `cd -` would take it.
type shell struct{ folder, previous string }

// scripts follows a shell through root. A subshell gets a copy, so its cd ends with it.
func (sh shell) scripts(root syntax.Node) (found scope.Patterns) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if node != root && forks(node) {
			found = append(found, sh.scripts(node)...)
			return false
		}
		if pipe, isBinary := node.(*syntax.BinaryCmd); isBinary && pipe.Op == syntax.Pipe {
			found = slices.Concat(found, sh.scripts(pipe.X), sh.scripts(pipe.Y))
			return false
		}
		call, isCall := node.(*syntax.CallExpr)
		if !isCall {
			return true
		}
		if words := slices.DeleteFunc(literals(call.Args), passedOver.MatchString); len(words) > 1 && words[0] == "cd" {
			sh = sh.cd(words[len(words)-1])
		} else if script := scriptOf(words); script != "" {
			// One outside the repository is no pattern, and no lane can change it.
			if pattern, err := scope.Parse(path.Join(sh.folder, script)); err == nil && pattern.String() != "**" {
				found = append(found, pattern)
			}
		}
		return true
	})
	return found
}

func (sh shell) cd(to string) shell {
	if to == "-" {
		to = sh.previous
	} else if !path.IsAbs(to) {
		to = path.Join(sh.folder, to)
	}
	return shell{folder: to, previous: sh.folder}
}

// forks reports whether a part of a command runs in one subshell. A pipe has one for each side.
func forks(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Subshell, *syntax.CmdSubst:
		return true
	case *syntax.Stmt:
		return node.Background
	}
	return false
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
