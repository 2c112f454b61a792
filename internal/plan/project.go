package plan

import (
	"errors"
	"io/fs"

	"lanes/internal/gate"
	"lanes/internal/role"
	"lanes/internal/scope"
	"lanes/internal/yamlfile"
)

// ProjectFile holds a project's defaults, at the root of its repository.
const ProjectFile = ".lanes.yml"

// Project is the content of ProjectFile.
type Project struct {
	Verify []string
	Setup  []string
	Copy   scope.Patterns // ignored files to copy into workspaces
	Cache  scope.Patterns // ignored folders that survive the reuse of a workspace
	Roles  role.Set
	// Gates are read to be validated. A run takes those of its base commit: see ParseGates.
	Gates gate.Set
	// Skipped are the agent files that could not be taken as roles.
	Skipped []error `json:"-"`
	// DelegationPolicy is "ask" if the project wants a person asked whatever their settings say.
	DelegationPolicy string
	PolicyAt         yamlfile.Position `json:"-"`
}

// LoadProject reads a project's defaults. Without a file at path there are none.
// Its roles come on top of those in the agent files under each of agentDirs.
func LoadProject(path string, agentDirs ...string) (Project, error) {
	project := Project{Roles: role.BuiltIn()}
	for _, dir := range agentDirs {
		project.Skipped = append(project.Skipped, project.Roles.AddAgents(dir)...)
	}
	root, err := yamlfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return project, nil
	} else if err != nil {
		return project, err
	}
	var globs patternReader
	err = yamlfile.Fields{
		"delegation_policy": func(v yamlfile.Value) error {
			project.PolicyAt = v.Position
			if yamlfile.OneOf(&project.DelegationPolicy, "ask")(v) != nil {
				return v.Errorf("a repository can only make delegation_policy stricter; write `ask`, or remove it")
			}
			return nil
		},
		"verify": commands(&project.Verify),
		"setup":  commands(&project.Setup),
		"roles":  project.Roles.Read,
		"copy":   globs.into(&project.Copy),
		"cache":  globs.into(&project.Cache),
		"gates":  gates(&project.Gates, &globs),
	}.Read(root)
	return project, err
}
