package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"lanes/internal/engine"
	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/remote"
	"lanes/internal/settings"
	"lanes/internal/store"
	"lanes/workflows"
)

// remoteName is the git remote through which a run on a cluster travels.
const remoteName = "origin"

var errNoWorker = errors.New("no worker of this repository answers at the moment; the run goes on when `lanes worker` is started")

// OnCluster reports whether runs go to an outside Temporal cluster and its workers.
func (c *Client) OnCluster() bool { return engine.WantsCluster(c.env) }

// OnCluster reports whether the run is one of such a cluster.
func (r *Run) OnCluster() bool { return r.client.OnCluster() }

func (c *Client) dialCluster(ctx context.Context) (err error) {
	options, err := engine.ClusterOptions(c.env)
	if err != nil {
		return BadInput(err)
	}
	c.connection, err = engine.DialCluster(ctx, options)
	return err
}

// CheckCluster fails unless Temporal's settings name a cluster that answers and has the namespace.
func (c *Client) CheckCluster(ctx context.Context) error {
	defer c.Close()
	return c.dialCluster(ctx)
}

func originOf(ctx context.Context, checkout git.Checkout) (string, error) {
	if url := checkout.RemoteURL(ctx, remoteName); url != "" {
		return url, nil
	}
	return "", BadInput(fmt.Errorf("on a cluster runs travel through the git remote %s, and %s has none; add it with `git remote add %[1]s URL`", remoteName, checkout.Root))
}

// openRemote gives the store of the runs that the checkout's remote has. It needs no cluster.
func (c *Client) openRemote(ctx context.Context, checkout git.Checkout) (*store.Repo, error) {
	if c.remote != nil {
		return &c.remote.Store, nil
	}
	url, err := originOf(ctx, checkout)
	if err != nil {
		return nil, err
	}
	if c.Home, err = c.Home.Create(); err != nil {
		return nil, err
	}
	if c.remote, err = remote.Open(ctx, c.Home, checkout, url); err != nil {
		return nil, err
	}
	return &c.remote.Store, nil
}

// pull takes in what other machines have done to a run, on a cluster.
func (c *Client) pull(ctx context.Context, run store.Run) error {
	if c.remote == nil {
		return nil
	}
	return c.remote.Pull(ctx, run)
}

// publish hands a stored execution to the workers. If that fails, nothing of it stays.
func (r *Run) publish(ctx context.Context, tasks []plan.Task) (err error) {
	c, run, ours := r.client, r.execution.Run, r.submission
	if c.remote == nil || ours.LandOnly {
		return nil
	}
	if err = c.checkWorkers(ctx, run.Repo.ID, tasks); err == nil {
		err = r.checkout.Repo.SetRef(ctx, run.BaseRef(), ours.Start)
	}
	if err == nil {
		err = c.remote.Push(ctx, run)
	}
	stored, readErr := r.execution.FirstSubmission()
	switch {
	case readErr != nil:
		return readErr
	case !stored.CreatedAt.Equal(ours.CreatedAt):
		return refuse("another machine has just submitted the run %s; `lanes status %[1]s` shows it", run.ID)
	case err != nil && r.execution.Number == 1:
		return errors.Join(err, os.RemoveAll(run.Dir()), r.checkout.Repo.DeleteRefs(ctx, run.BaseRef()))
	case err != nil:
		return errors.Join(err, r.execution.Remove())
	}
	return nil
}

// endedRecord gives nil for an open execution. Workers cannot know that the user has taken over the result branch here, so it adds that.
func (r *Run) endedRecord(ctx context.Context) (*record.Run, error) {
	ended, err := r.execution.Record()
	if ended == nil || ended.Result == nil || r.client.remote == nil || r.execution.Run.RoundNumber() > 0 {
		return ended, err
	}
	tip, err := r.checkout.Repo.Resolve(ctx, git.BranchPrefix+ended.Result.Branch)
	if tip != "" && tip != ended.Result.Commit {
		ended.Warnings = append(ended.Warnings, fmt.Sprintf("Your branch %s is not at the result, %s: it was moved or is checked out.", ended.Result.Branch, ended.Result.Commit.Short()))
	}
	return ended, err
}

// republish hands on an execution whose submitter may have died before it could.
func (r *Run) republish(ctx context.Context) error {
	_, submission, err := r.Submitted()
	if err != nil || r.client.remote == nil {
		return err
	} else if err := r.checkout.Repo.SetRef(ctx, r.execution.Run.BaseRef(), submission.Start); err != nil {
		return err
	}
	return r.client.remote.Push(ctx, r.execution.Run)
}

// cancelUnattended leaves a cancel with the cluster, for the next worker to find.
func (r *Run) cancelUnattended(ctx context.Context, lane string) error {
	manifest, _, err := r.Submitted()
	if err != nil {
		return err
	} else if _, known := manifest.Plan.Index()[lane]; lane != "" && (!known || manifest.Loop != nil) {
		return errNoWorker
	}
	if err := r.signal(ctx, workflows.CancelSignal, workflows.Cancel{Lane: lane}); err != nil {
		return err
	}
	return errors.New("the cancel is sent, but no worker of this repository answers at the moment; it is carried out when `lanes worker` is started")
}

// checkWorkers fails if the run would only wait for a worker that is not there.
func (c *Client) checkWorkers(ctx context.Context, repo string, tasks []plan.Task) error {
	return c.call(ctx, func(conn *engine.Connection) error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		if served, err := conn.IsServed(ctx, workflows.BackendQueue(repo, workflows.Verifier)); err != nil {
			return err
		} else if !served {
			return BadInput(fmt.Errorf("no worker serves this repository in the namespace %s; start one with `lanes worker`", conn.Options.Namespace))
		}
		var checked []string
		for _, task := range tasks {
			if slices.Contains(checked, task.Backend) {
				continue
			}
			checked = append(checked, task.Backend)
			if served, err := conn.IsServed(ctx, workflows.BackendQueue(repo, task.Backend)); err != nil {
				return err
			} else if !served {
				return BadInput(fmt.Errorf("no worker has the backend %q, which %s needs; install it for a worker and start that again", task.Backend, strings.TrimPrefix(task.ID, "_")))
			}
		}
		return nil
	})
}

// forCluster gives the settings without what is this machine's own: workers define their backends, and their commands may hold secrets.
func forCluster(s settings.Settings) settings.Settings {
	backends := map[string]settings.Backend{}
	for name, backend := range s.Backends {
		if backend.Program.Command != "" {
			backend.Program = settings.Program{Command: "(as a worker defines it)"}
		}
		backends[name] = backend
	}
	s.Backends, s.Notify, s.Writable = backends, "", nil
	return s
}
