package plan

import (
	"lanes/internal/role"
	"lanes/internal/yamlfile"
)

const (
	schemaVersion = "2"
	maxIDLength   = 64
	// maxCommand keeps a command under Linux's limit for one argument.
	maxCommand = 100 << 10
)

// Defaults are what a plan takes from outside its own file.
type Defaults struct {
	Project Project
	// Verify comes from the command line and replaces that of the plan and the project.
	Verify []string
	// Backend runs the agent tasks that name none.
	Backend string
	// Budget comes from the command line, and replaces each part of the plan's that it sets.
	Budget Budget
}

// Load reads the plan at path, fills in its defaults and validates it.
func Load(path string, defaults Defaults) (*Plan, error) {
	root, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return fromYAML(root, defaults)
}

// Parse is Load for a plan that is in memory. Errors call it name.
func Parse(name string, data []byte, defaults Defaults) (*Plan, error) {
	root, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	return fromYAML(root, defaults)
}

func fromYAML(root yamlfile.Value, defaults Defaults) (*Plan, error) {
	if err := refuseLegacy(root); err != nil {
		return nil, err
	}
	p := &Plan{
		Verify: defaults.Project.Verify, Setup: defaults.Project.Setup,
		Copy: defaults.Project.Copy, Cache: defaults.Project.Cache,
		Commit: CommitPerLane, Concurrency: DefaultConcurrency,
	}
	roles := defaults.Project.Roles
	if roles == nil {
		roles = role.BuiltIn()
	}
	var version, createdAt string
	err := readMapping(root, &p.Source, yamlfile.Fields{
		"goal":        yamlfile.Text(&p.Goal),
		"verify":      commands(&p.Verify),
		"setup":       commands(&p.Setup),
		"decided":     sentences(&p.Decided),
		"commit":      yamlfile.OneOf(&p.Commit, CommitPerLane, CommitSingle),
		"concurrency": yamlfile.Count(&p.Concurrency),
		"budget": yamlfile.Fields{
			"usd":    yamlfile.Amount(&p.Budget.USD),
			"tokens": yamlfile.Count(&p.Budget.Tokens),
			"time":   yamlfile.Duration(&p.Budget.Time),
		}.Read,
		"schema_version": yamlfile.OneOf(&version, schemaVersion),
		"round":          yamlfile.Count(&p.Round),
		"created_at":     yamlfile.Text(&createdAt),
		"policy_ref":     yamlfile.Text(&p.PolicyRef),
		"checkpoint_ref": yamlfile.Text(&p.CheckpointRef),
		"tasks":          func(v yamlfile.Value) error { return p.readTasks(v, roles) },
	})
	if err != nil {
		return nil, err
	}
	p.Budget = defaults.Budget.Or(p.Budget)
	if len(defaults.Verify) > 0 {
		p.Verify = defaults.Verify
	}
	for i := range p.Tasks {
		p.Tasks[i].fillDefaults(defaults.Backend)
	}
	if err := p.validate(); err != nil {
		return nil, err
	}
	p.promoteReviewers()
	p.addReviewers(roles[role.Reviewer], defaults.Backend)
	return p, nil
}

func (p *Plan) readTasks(list yamlfile.Value, roles role.Set) error {
	if !list.IsList() {
		return list.Errorf("tasks must be a list; start each task with `- id: NAME`")
	}
	items := list.Items()
	if len(items) > MaxTasks {
		return items[MaxTasks].Errorf("the plan has %d tasks, more than the limit of 1,000; split it", len(items))
	}
	p.Tasks = make([]Task, len(items))
	var globs patternReader
	for i, item := range items {
		p.Tasks[i] = newTask(roles[role.Executor])
		if err := p.Tasks[i].read(item, roles, &globs); err != nil {
			return err
		}
	}
	return nil
}

func newTask(r role.Role) Task {
	return Task{Role: r, Attempts: 1, Timeout: DefaultTimeout, IdleTimeout: DefaultIdleTimeout, Context: ContextAuto}
}

func (t *Task) read(v yamlfile.Value, roles role.Set, globs *patternReader) error {
	return readMapping(v, &t.Source, yamlfile.Fields{
		"id":                 yamlfile.Parsed(&t.ID, ParseID),
		"description":        yamlfile.Text(&t.Description),
		"run":                yamlfile.Parsed(&t.Run, ParseCommand),
		"role":               yamlfile.Parsed(&t.Role, roles.Find),
		"backend":            yamlfile.Text(&t.Backend),
		"tier":               yamlfile.OneOf(&t.Tier, role.Tiers...),
		"depends_on":         yamlfile.List(&t.DependsOn, yamlfile.Text),
		"files_in_scope":     globs.into(&t.Scope.In),
		"files_out_of_scope": globs.into(&t.Scope.Out),
		"acceptance":         commands(&t.Acceptance),
		"success_criteria":   sentences(&t.SuccessCriteria),
		"edits":              yamlfile.OneOf(&t.Edits, EditsRequired, EditsOptional, EditsForbidden),
		"attempts":           yamlfile.Count(&t.Attempts),
		"timeout":            yamlfile.Duration(&t.Timeout),
		"idle_timeout":       yamlfile.Duration(&t.IdleTimeout),
		"context":            yamlfile.OneOf(&t.Context, Contexts...),
		"slug":               yamlfile.Text(&t.Slug),
		"task_packet":        yamlfile.Text(&t.TaskPacket),
	})
}

func (t *Task) fillDefaults(backend string) {
	switch {
	case t.Backend != "":
	case t.Run != "":
		t.Backend = CommandBackend
	default:
		t.Backend = backend
	}
	if t.Tier == "" {
		t.Tier = t.Role.Tier
	}
	if t.Edits == EditsForbidden {
		t.Role.Writes = false
	}
	if t.Edits == "" && t.Writes() {
		t.Edits = EditsRequired
	}
}

// readMapping reads the fields, and notes where each key stands for later errors.
func readMapping(v yamlfile.Value, source *Source, fields yamlfile.Fields) error {
	entries, err := v.Entries()
	if err != nil {
		return err
	}
	*source = Source{Position: v.Position, keys: make(map[string]yamlfile.Entry, len(entries))}
	for _, entry := range entries {
		source.keys[entry.Key] = entry
	}
	return fields.Read(v)
}
