package role

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"lanes/internal/statefile"
	"lanes/internal/yamlfile"
)

// agentFormats are the files in which people have defined agents for their CLIs.
var agentFormats = []struct {
	folder, extension string
	parse             func(content []byte) (Role, error)
}{
	{".codex/agents", ".toml", parseCodexAgent},
	{".claude/agents", ".md", parseClaudeAgent},
}

// AddAgents takes in the agent files under dir. It gives those that it cannot
// use, which are no error: they were not written for Lanes.
func (s Set) AddAgents(dir string) (skipped []error) {
	for _, format := range agentFormats {
		names, _ := statefile.Names(filepath.Join(dir, format.folder)) // no folder, no agents
		for _, name := range names {
			if stem, matches := strings.CutSuffix(name, format.extension); matches {
				path := filepath.Join(dir, format.folder, name)
				if err := s.addAgent(path, stem, format.parse); err != nil {
					skipped = append(skipped, fmt.Errorf("%s is not usable as a role: %w", path, err))
				}
			}
		}
	}
	return skipped
}

func (s Set) addAgent(path, stem string, parse func([]byte) (Role, error)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, yamlfile.MaxSize+1))
	if err != nil {
		return err
	} else if len(content) > yamlfile.MaxSize {
		return errors.New("it is larger than the limit of 1 MiB")
	}
	r, err := parse(bytes.TrimPrefix(content, []byte("\ufeff")))
	if err != nil {
		return err
	}
	r.Name, r.Origin, r.Instructions = cmp.Or(r.Name, stem), path, strings.TrimSpace(r.Instructions)
	if !nameShape.MatchString(r.Name) || r.Instructions == "" {
		return errors.New("it needs instructions, and a name of letters, digits and . _ -")
	}
	// A file that happens to be called reviewer.md must not make reviewers writers.
	if own, known := BuiltIn()[r.Name]; known {
		r.Writes, r.Reviews, r.Gathers, r.Tier = own.Writes, own.Reviews, own.Gathers, cmp.Or(r.Tier, own.Tier)
	} else {
		r.MayReview = true
	}
	r.Tier = cmp.Or(r.Tier, Standard)
	s[r.Name] = r
	return nil
}

func parseCodexAgent(content []byte) (Role, error) {
	var agent struct {
		Name         string `toml:"name"`
		Description  string `toml:"description"`
		Instructions string `toml:"developer_instructions"`
		Sandbox      string `toml:"sandbox_mode"`
	}
	err := toml.Unmarshal(content, &agent)
	return Role{Name: agent.Name, Description: agent.Description, Instructions: agent.Instructions, Writes: agent.Sandbox != "read-only"}, err
}

var (
	frontMatter = regexp.MustCompile(`(?s)\A---[ \t]*\n(.*?\n)---[ \t]*\n(.*)`)
	// The front matter is read key by key: Claude Code takes descriptions that are not valid YAML.
	frontMatterKey = regexp.MustCompile(`(?m)^(\w+):(.*(?:\n[ \t-].*)*)`)
	editingTool    = regexp.MustCompile(`\b(Edit|Write|MultiEdit)\b`)
	claudeTiers    = map[string]Tier{"haiku": Cheap, "sonnet": Standard, "opus": Strong}
)

func parseClaudeAgent(content []byte) (Role, error) {
	parts := frontMatter.FindStringSubmatch(strings.ReplaceAll(string(content), "\r\n", "\n"))
	if parts == nil {
		return Role{}, errors.New("it has no front matter between lines of ---")
	}
	keys := map[string]string{}
	for _, match := range frontMatterKey.FindAllStringSubmatch(parts[1], -1) {
		keys[match[1]] = strings.Trim(match[2], " \t\n\"'|>")
	}
	return Role{
		Name: keys["name"], Description: keys["description"], Instructions: parts[2], Tier: claudeTiers[keys["model"]],
		Writes: (keys["tools"] == "" || editingTool.MatchString(keys["tools"])) && !editingTool.MatchString(keys["disallowedTools"]),
	}, nil
}
