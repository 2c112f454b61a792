package plan

import (
	"time"

	"go.yaml.in/yaml/v4"

	"lanes/internal/role"
)

// File is a plan as it is written: what it leaves out has its default.
type File struct {
	SchemaVersion int        `yaml:"schema_version,omitempty"`
	Round         int        `yaml:"round,omitempty"`
	Goal          string     `yaml:"goal"`
	PolicyRef     string     `yaml:"policy_ref,omitempty"`
	CheckpointRef string     `yaml:"checkpoint_ref,omitempty"`
	Decided       []string   `yaml:"decided,omitempty"`
	Setup         []string   `yaml:"setup,omitempty"`
	Verify        []string   `yaml:"verify,omitempty"`
	Commit        CommitMode `yaml:"commit,omitempty"`
	Concurrency   int        `yaml:"concurrency,omitempty"`
	Budget        Budget     `yaml:"budget,omitempty"`
	Tasks         []FileTask `yaml:"tasks"`
}

// FileTask is a task of a File.
type FileTask struct {
	ID              string        `yaml:"id"`
	Role            string        `yaml:"role,omitempty"`
	Slug            string        `yaml:"slug,omitempty"`
	Description     string        `yaml:"description,omitempty"`
	Run             string        `yaml:"run,omitempty"`
	TaskPacket      string        `yaml:"task_packet,omitempty"`
	Backend         string        `yaml:"backend,omitempty"`
	Tier            role.Tier     `yaml:"tier,omitempty"`
	DependsOn       []string      `yaml:"depends_on,omitempty,flow"`
	FilesInScope    []string      `yaml:"files_in_scope,omitempty"`
	FilesOutOfScope []string      `yaml:"files_out_of_scope,omitempty"`
	Acceptance      []string      `yaml:"acceptance,omitempty"`
	SuccessCriteria []string      `yaml:"success_criteria,omitempty"`
	Edits           Edits         `yaml:"edits,omitempty"`
	Attempts        int           `yaml:"attempts,omitempty"`
	Timeout         time.Duration `yaml:"timeout,omitempty"`
	IdleTimeout     time.Duration `yaml:"idle_timeout,omitempty"`
	Context         Context       `yaml:"context,omitempty"`
}

// Marshal gives the file as YAML.
func (f File) Marshal() ([]byte, error) {
	return yaml.Dump(f, yaml.WithIndent(2), yaml.WithLineWidth(-1))
}

// Marshal gives YAML that loads as the same plan in the same project.
func (p *Plan) Marshal() ([]byte, error) { return p.File().Marshal() }

// File gives the plan as it would be written.
func (p *Plan) File() File {
	f := File{
		Round: p.Round, Goal: p.Goal, PolicyRef: p.PolicyRef, CheckpointRef: p.CheckpointRef, Decided: p.Decided, Setup: p.Setup, Verify: p.Verify,
		Commit: unless(p.Commit, CommitPerLane), Concurrency: unless(p.Concurrency, DefaultConcurrency), Budget: p.Budget,
	}
	for _, t := range p.Tasks {
		f.Tasks = append(f.Tasks, FileTask{
			ID: t.ID, Role: t.Role.Name, Slug: t.Slug, Description: t.Description, Run: t.Run, TaskPacket: t.TaskPacket,
			Backend: unless(t.Backend, CommandBackend), Tier: unless(t.Tier, t.Role.Tier), DependsOn: t.DependsOn,
			FilesInScope: t.Scope.In.Strings(), FilesOutOfScope: t.Scope.Out.Strings(), Acceptance: t.Acceptance, SuccessCriteria: t.SuccessCriteria,
			Edits: unless(t.Edits, EditsRequired), Attempts: unless(t.Attempts, 1), Timeout: unless(t.Timeout, DefaultTimeout),
			IdleTimeout: unless(t.IdleTimeout, DefaultIdleTimeout), Context: unless(t.Context, ContextAuto),
		})
	}
	return f
}

// unless gives the zero value in place of the usual one.
func unless[T comparable](value, usual T) (written T) {
	if value != usual {
		written = value
	}
	return written
}
