package preflight

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"lanes/internal/backend"
	"lanes/internal/plan"
	"lanes/internal/process"
	"lanes/internal/routing"
	"lanes/internal/settings"
	"lanes/internal/text"
)

// maxPackets bounds the task packets of a plan together, in bytes.
const maxPackets = 4 << 20

// Source is a plan in a file, or else in memory.
type Source struct{ File, Text string }

// Request is a plan to resolve, and its surroundings.
type Request struct {
	Plan     Source
	Defaults *plan.Defaults
	// Root is the top of the user's checkout, or the working directory outside a repository.
	Root     string
	Env      process.Env
	Settings settings.Settings
}

// Resolution is a valid plan as it would run here.
type Resolution struct {
	Manifest Manifest
	Project  plan.Project
	Policies Policies
	// Notes are what the user should know before approving.
	Notes []string
	// MissingBackends are those that this machine does not have.
	MissingBackends []error
	// Lacks are what else keeps the plan from running on this machine.
	Lacks []error
}

// Resolve reads and validates a plan. The manifest has no base yet: see SetBase.
func Resolve(request Request) (*Resolution, error) {
	var p *plan.Plan
	var err error
	if request.Plan.File == "" {
		p, err = plan.Parse("plan", []byte(request.Plan.Text), *request.Defaults)
	} else {
		p, err = plan.Load(request.Plan.File, *request.Defaults)
	}
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read the plan %s: %w", request.Plan.File, unreadable.Err)
	} else if err != nil {
		return nil, err
	}
	r := resolve(p, request.Root, request.Env, request.Settings)
	if r.Project = request.Defaults.Project; r.Manifest.WorkMode == plan.ReadOnly && !slices.Equal(p.Verify, r.Project.Verify) {
		r.Notes = append(r.Notes, "No lane writes, so there is no merged result and `verify` does not run.")
	}
	return r, r.readPackets(request.Root)
}

// ResolveTask gives the resolution for the planning of a task.
func ResolveTask(task *routing.Request, root string, env process.Env, s settings.Settings) *Resolution {
	r := resolve(task.PlannerPlan(), root, env, s)
	r.Manifest.Task, r.Project = task, task.Defaults.Project
	return r
}

func resolve(p *plan.Plan, root string, env process.Env, s settings.Settings) *Resolution {
	r := &Resolution{Manifest: Manifest{Plan: p, WorkMode: p.WorkMode(), Models: map[string]settings.Model{}, Packets: map[string]string{}, Programs: map[string]settings.Program{}}}
	r.resolveBackends(s)
	r.Manifest.SetPrices(s)
	r.MissingBackends, r.Lacks = r.Manifest.MissingBackends(p.Tasks, env), r.Manifest.Unmetered(p.Tasks)
	r.resolvePolicies(root, env)
	return r
}

// Project gives the defaults and roles that hold in a checkout.
func Project(root string, env process.Env) (plan.Project, error) {
	agentDirs := []string{root}
	if home := env.Get("HOME"); filepath.IsAbs(home) && home != root {
		agentDirs = []string{home, root}
	}
	return plan.LoadProject(filepath.Join(root, plan.ProjectFile), agentDirs...)
}

// MissingBackends names each backend of the tasks that cannot run in env.
func (m *Manifest) MissingBackends(tasks []plan.Task, env process.Env) []error {
	var missing []error
	seen := map[string]bool{}
	for _, task := range tasks {
		if seen[task.Backend] {
			continue
		}
		seen[task.Backend] = true
		lack := m.MissingBackend(task.Backend, env)
		if lack == nil {
			continue
		}
		lack = fmt.Errorf("task %q %w", task.ID, lack)
		if at := task.Source.Of("backend"); at.File != "" { // a stored plan has no file
			lack = at.Errorf("%w", lack)
		}
		missing = append(missing, lack)
	}
	return missing
}

// MissingBackend says why a backend cannot run in env, or gives nil. The words go after those for who needs it.
func (m *Manifest) MissingBackend(name string, env process.Env) error {
	b := m.Backend(name)
	if b == nil {
		return fmt.Errorf("needs the backend %q, which is unknown here; %s", text.Head(name, 60), text.Suggest(name, backend.Names()))
	}
	if traits := b.Traits(); traits.Program != "" && env.LookPath(traits.Program) == "" {
		return fmt.Errorf("needs the backend %s, but %s is not on PATH; install it with `%s`", name, traits.Program, traits.Install)
	}
	return nil
}

func (r *Resolution) resolveBackends(s settings.Settings) {
	for _, task := range r.Manifest.Plan.Tasks {
		if program := s.Backends[task.Backend].Program; program.Command != "" && !task.IsCommand() {
			r.Manifest.Programs[task.Backend] = program
		}
		if b := r.Manifest.Backend(task.Backend); b != nil && !task.IsCommand() {
			usual, chosen := b.Traits().Tiers[task.Tier], s.Backends[task.Backend].Tiers[task.Tier]
			r.Manifest.Models[task.ID] = settings.Model{Name: cmp.Or(chosen.Name, usual.Name), Effort: cmp.Or(chosen.Effort, usual.Effort)}
		}
	}
}

func (r *Resolution) readPackets(root string) error {
	left := int64(maxPackets)
	for _, task := range r.Manifest.Plan.Tasks {
		if _, known := r.Manifest.Packets[task.TaskPacket]; known || task.TaskPacket == "" {
			continue
		}
		at := task.Source.Of("task_packet")
		content, err := readInside(root, task.TaskPacket, left+1)
		if errors.Is(err, fs.ErrNotExist) {
			r.Notes = append(r.Notes, fmt.Sprintf("The packet %s does not exist, so %s is briefed without it.", task.TaskPacket, task.ID))
			continue
		} else if err != nil {
			return at.Errorf("task_packet must be a file inside the repository, given from its root; %q is not", task.TaskPacket)
		}
		if left -= int64(len(content)); left < 0 {
			return at.Errorf("the task packets together are larger than the limit of 4 MiB; shorten them")
		}
		r.Manifest.Packets[task.TaskPacket] = string(content)
	}
	return nil
}

func readInside(root, name string, limit int64) ([]byte, error) {
	file, err := os.OpenInRoot(root, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}
