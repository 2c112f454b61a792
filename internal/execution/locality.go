package execution

import (
	"lanes/internal/confine"
	"lanes/internal/git"
	"lanes/internal/preflight"
	"lanes/internal/process"
	"lanes/internal/settings"
	"lanes/internal/store"
	"lanes/internal/workspace"
)

// Locality is what a worker on a cluster puts in the place of the submitter's
// machine: nothing in a submission decides with what rights it runs there.
type Locality struct {
	// Worker is its name.
	Worker string
	Env    process.Env
	// Checkout is where copies and submodules come from.
	Checkout git.Checkout
	Sandbox  confine.Sandbox
	Settings settings.Settings
	// Policies hold on top of those that came with the run.
	Policies preflight.Policies
	Capacity int
}

func (l *Locality) apply(x *Execution) {
	s := x.Submission
	x.Env, s.Checkout, s.GitDir, s.Sandbox, s.MaxLanes = l.Env, l.Checkout.Root, l.Checkout.GitDir, l.Sandbox, l.Capacity
	x.Worker, s.Notify, s.Checkpoint = l.Worker, l.Settings.Notify, ""
	s.Policies = l.Policies.With(s.Policies)
	x.Manifest.Programs = l.Settings.Programs()
}

// WorkspaceOf is Workspace for an execution whose state is gone.
func WorkspaceOf(pool *workspace.Pool, stored store.Execution, name string) *workspace.Workspace {
	return (&Execution{Store: stored, Submission: &store.Submission{}, pool: pool}).Workspace(name)
}
