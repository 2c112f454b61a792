// Package execution is one execution of a run as its worker sees it: the
// manifest, the repository, workspaces, and the one way to run a command there.
// Lanes, the merge and the landing are built on it.
package execution

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"lanes/internal/admission"
	"lanes/internal/git"
	"lanes/internal/home"
	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/process"
	"lanes/internal/store"
	"lanes/internal/text"
	"lanes/internal/workspace"
)

// Verification stands where a lane's id would, for the checks of merged work.
const Verification = "_verify"

// Execution is safe for concurrent use.
type Execution struct {
	Store      store.Execution
	Submission *store.Submission
	Manifest   *preflight.Manifest
	Plan       *plan.Plan
	Graph      plan.Graph
	// Env is the submitter's environment.
	Env      process.Env
	Checkout git.Checkout
	Repo     git.Repo
	Source   *workspace.Source
	Warden   *admission.Warden
	// Worker is the name of this one on a cluster.
	Worker string

	home     home.Home
	pool     *workspace.Pool
	mu       sync.Mutex
	controls map[string]*control
}

// control is the state in this process of one lane, or of the verification.
type control struct {
	stop     chan struct{}
	stopOnce sync.Once
	turn     chan struct{}
}

// Load reads an execution that has not ended. On a cluster it takes the locality of the worker, and else nil.
func Load(h home.Home, pool *workspace.Pool, key store.Key, here *Locality) (*Execution, error) {
	x := &Execution{Store: store.Open(h, key), home: h, pool: pool, controls: map[string]*control{}}
	var err error
	if x.Submission, err = x.Store.Submission(); err != nil {
		return nil, err
	}
	if x.Manifest, err = x.Store.Run.Manifest(x.Submission.Digest); err != nil {
		return nil, err
	}
	if here != nil {
		here.apply(x)
	} else if x.Env, err = x.Store.Env(); err != nil {
		return nil, err
	}
	gitDir, err := x.Store.Run.Repo.GitDir()
	if err != nil {
		return nil, err
	}
	if x.Warden, err = admission.Open(x.Store, x.Submission, x.Manifest); err != nil {
		return nil, err
	}
	x.Plan = x.Manifest.Plan
	x.Graph = x.Plan.Graph(x.Submission.Order...)
	x.Repo = git.Repo{Dir: gitDir, Env: x.Env}
	x.Checkout = git.Checkout{Repo: x.Repo, Root: x.Submission.Checkout, GitDir: x.Submission.GitDir}
	x.Source = &workspace.Source{Checkout: x.Checkout, Identity: x.Submission.Identity, Copy: x.Plan.Copy, Cache: x.Plan.Cache}
	return x, nil
}

// Run is the store of the execution's run.
func (x *Execution) Run() store.Run { return x.Store.Run }

func (x *Execution) control(name string) *control {
	x.mu.Lock()
	defer x.mu.Unlock()
	c := x.controls[name]
	if c == nil {
		c = &control{stop: make(chan struct{}), turn: make(chan struct{}, 1)}
		if x.Store.IsStopped(name) {
			c.stopOnce.Do(func() { close(c.stop) })
		}
		x.controls[name] = c
	}
	return c
}

// Stop ends what runs for a lane, or for Verification, and lets nothing more start.
func (x *Execution) Stop(name string) error {
	err := x.Store.MarkStopped(name)
	c := x.control(name)
	c.stopOnce.Do(func() { close(c.stop) }) // also on a full disk, when a stop is most wanted
	return err
}

// Refresh takes in what other workers have stored.
func (x *Execution) Refresh() error {
	x.mu.Lock()
	for name, c := range x.controls {
		if x.Store.IsStopped(name) {
			c.stopOnce.Do(func() { close(c.stop) })
		}
	}
	x.mu.Unlock()
	return x.Warden.Refresh(x.Worker)
}

// Stopping gives a channel that Stop closes.
func (x *Execution) Stopping(name string) <-chan struct{} { return x.control(name).stop }

// IsStopped reports whether Stop was called.
func (x *Execution) IsStopped(name string) bool {
	select {
	case <-x.Stopping(name):
		return true
	default:
		return false
	}
}

// Exclusively runs one step of a lane, or of Verification. After a laptop's
// sleep Temporal repeats a step that is still running, and the two must not mix.
func (x *Execution) Exclusively(ctx context.Context, name string, step func() error) error {
	turn := x.control(name).turn
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
		return step()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (x *Execution) request(name string) workspace.Request {
	run := x.Run()
	// Short, because sockets are made in TMPDIR and their paths are bounded.
	holder := fmt.Sprintf("%.6x", sha256.Sum256([]byte(filepath.Join(run.Repo.ID, run.ID, name))))
	if name == Verification {
		return workspace.Request{Holder: holder, Use: workspace.ForVerification, Spares: run.Repo.Spares()}
	}
	return workspace.Request{Holder: holder, Use: workspace.ForLane, Spares: run.Repo.Spares(), Limit: x.Submission.MaxLanes}
}

// Lease gives the workspace of a lane, or of Verification, and takes one if it has none.
func (x *Execution) Lease(ctx context.Context, name string) (*workspace.Workspace, error) {
	return x.pool.Lease(ctx, x.Stopping(name), x.request(name))
}

// Workspace is Lease without taking one.
func (x *Execution) Workspace(name string) *workspace.Workspace { return x.pool.Find(x.request(name)) }

// WorkOf gives the launch whose work stands for a lane: its last of this execution, or else the one on record.
func (x *Execution) WorkOf(lane int) (*store.Launch, error) {
	id, before := x.Plan.Tasks[lane].ID, x.Submission.Lanes[lane]
	number, err := x.Run().LastLaunch(id)
	if err != nil {
		return nil, err
	} else if number == before.Launches {
		number = before.Current
	}
	launch, err := x.Run().Launch(id, number)
	if launch == nil && err == nil {
		err = fmt.Errorf("the state of launch %d of %s is missing", number, id)
	}
	return launch, err
}

// HoldBackend keeps lanes of a backend from starting for a time. It never shortens a hold.
func (x *Execution) HoldBackend(name string, hold store.Hold) error {
	if until, err := x.HeldUntil(name); err != nil || until.After(hold.Until) {
		return err
	}
	return store.PutHold(x.home, name, hold)
}

// HeldUntil gives the time before which no lane of a backend should start, or
// zero. An execution that came after the limit tries for itself: it may have another login.
func (x *Execution) HeldUntil(name string) (time.Time, error) {
	hold, err := store.HoldOn(x.home, name)
	if hold.Since.Before(x.Submission.CreatedAt) || hold.Until.Before(time.Now()) {
		return time.Time{}, err
	}
	return hold.Until, nil
}

// Stamp gives the message and author of a commit with the work of lanes.
func (x *Execution) Stamp(subject string, at time.Time, lanes ...string) git.Stamp {
	var message strings.Builder
	fmt.Fprintf(&message, "%s\n\nLanes-Run: %s\n", text.Safe(text.Line(subject, 72)), x.Run().ID)
	for _, lane := range lanes {
		fmt.Fprintf(&message, "Lanes-Lane: %s\n", lane)
	}
	return git.Stamp{By: x.Submission.Identity, At: at, Message: message.String()}
}

// LaneStamp is the Stamp of a commit with one lane's work.
func (x *Execution) LaneStamp(lane int, at time.Time) git.Stamp {
	task := &x.Plan.Tasks[lane]
	firstLine, _, _ := strings.Cut(task.Summary(), "\n")
	return x.Stamp(task.ID+": "+firstLine, at, task.ID)
}
