package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lanes/internal/backend"
	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/process"
	"lanes/internal/settings"
	"lanes/internal/text"
)

// maxPackets bounds the task packets of a plan together, in bytes.
const maxPackets = 4 << 20

// policyVariable names a policy for every run.
const policyVariable = "AGENT_COLLAB_POLICY"

// Request is a plan to resolve, and its surroundings.
type Request struct {
	PlanFile string
	// Verify replaces the verification of the plan and the project.
	Verify []string
	// Root is the top of the user's checkout, or the working directory outside a repository.
	Root     string
	Env      process.Env
	Settings settings.Settings
}

// Resolution is a valid plan as it would run here.
type Resolution struct {
	Manifest Manifest
	// Notes are what the user should know before approving.
	Notes []string
	// Lacks are what keeps the plan from running on this machine.
	Lacks []error
}

// Resolve reads and validates a plan. The manifest has no base yet: see SetBase.
func Resolve(request Request) (*Resolution, error) {
	project, err := Project(request.Root, request.Env)
	if err != nil {
		return nil, err
	}
	p, err := plan.Load(request.PlanFile, plan.Defaults{Project: project, Verify: request.Verify, Backend: request.Settings.Backend})
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read the plan %s: %w", request.PlanFile, unreadable.Err)
	} else if err != nil {
		return nil, err
	}
	r := &Resolution{Manifest: Manifest{Plan: p, WorkMode: p.WorkMode(), Models: map[string]settings.Model{}, Packets: map[string]string{}, Programs: map[string]settings.Program{}}}
	if r.Manifest.WorkMode == plan.ReadOnly && !slices.Equal(p.Verify, project.Verify) {
		r.Notes = append(r.Notes, "No lane writes, so there is no merged result and `verify` does not run.")
	}
	r.resolveBackends(request.Settings)
	r.Lacks = r.Manifest.MissingBackends(p.Tasks, request.Env)
	r.resolveLimits(request.Env)
	return r, r.readPackets(request.Root)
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
		var lack error
		if b := m.Backend(task.Backend); b == nil {
			lack = fmt.Errorf("task %q needs the backend %q, which is unknown here; %s", task.ID, text.Head(task.Backend, 60), text.Suggest(task.Backend, backend.Names()))
		} else if traits := b.Traits(); traits.Program != "" && env.LookPath(traits.Program) == "" {
			lack = fmt.Errorf("task %q needs the backend %s, but %s is not on PATH; install it with `%s`", task.ID, task.Backend, traits.Program, traits.Install)
		} else {
			continue
		}
		if at := task.Source.Of("backend"); at.File != "" { // a stored plan has no file
			lack = at.Errorf("%w", lack)
		}
		missing = append(missing, lack)
	}
	return missing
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

// resolveLimits refuses to run under a limit that would not be enforced.
func (r *Resolution) resolveLimits(env process.Env) {
	p := r.Manifest.Plan
	if p.Budget != (plan.Budget{}) {
		r.Lacks = append(r.Lacks, p.Source.Of("budget").Errorf("this version of Lanes cannot enforce a budget; remove it, and bound each task with `timeout`"))
	}
	if err := CheckNoPolicy(env); err != nil {
		r.Lacks = append(r.Lacks, err)
		return
	}
	unset := ""
	policy := os.Expand(p.PolicyRef, func(name string) string {
		if env.Get(name) == "" {
			unset = name
		}
		return env.Get(name)
	})
	if unset != "" {
		r.Notes = append(r.Notes, fmt.Sprintf("No policy applies: policy_ref names %s, which is not set.", unset))
	} else if policy != "" {
		r.Lacks = append(r.Lacks, p.Source.Of("policy_ref").Errorf("this version of Lanes cannot enforce the policy %s; remove policy_ref to run without it", policy))
	}
}

// CheckNoPolicy fails if the environment puts every run under a policy.
func CheckNoPolicy(env process.Env) error {
	if env.Get(policyVariable) == "" {
		return nil
	}
	return fmt.Errorf("%s is set, and this version of Lanes cannot enforce a policy; unset it to run without one", policyVariable)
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

// SetBase puts the run on top of head. A run that only reads takes uncommitted
// changes in; one that writes does so only if dirty is set. Nothing under state is taken in.
func (r *Resolution) SetBase(ctx context.Context, checkout git.Checkout, head git.Hash, uncommitted []string, dirty bool, state string) error {
	r.Manifest.Base = head
	uncommitted = slices.DeleteFunc(slices.Clone(uncommitted), func(path string) bool {
		return strings.HasPrefix(filepath.Join(checkout.Root, path), state+"/")
	})
	if len(uncommitted) == 0 {
		return nil
	}
	if !dirty && r.Manifest.WorkMode != plan.ReadOnly {
		r.Notes = append(r.Notes, fmt.Sprintf("The lanes start from HEAD and leave out your uncommitted changes (%s); --dirty takes them in.", text.List(uncommitted, 3)))
		return nil
	}
	tree, err := checkout.Capture(ctx, head, uncommitted)
	if err != nil {
		return fmt.Errorf("take in the uncommitted changes: %w", err)
	}
	changes, err := checkout.Repo.Changes(ctx, head, tree)
	if len(changes) > 0 {
		r.Manifest.Uncommitted = tree
		r.Notes = append(r.Notes, fmt.Sprintf("The lanes see your uncommitted changes (%s).", text.List(git.Paths(changes), 3)))
	}
	return err
}
