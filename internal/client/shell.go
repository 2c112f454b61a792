package client

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"lanes/internal/confine"
	"lanes/internal/engine"
	"lanes/internal/git"
	"lanes/internal/home"
	"lanes/internal/preflight"
	"lanes/internal/settings"
	"lanes/internal/store"
)

// describeShell gives a submission with all that comes from this shell and machine.
// On a cluster that is next to nothing, unless the execution is local.
func (c *Client) describeShell(ctx context.Context, checkout git.Checkout, local bool) (*store.Submission, error) {
	submission := &store.Submission{
		CreatedAt: time.Now().UTC(), Checkout: checkout.Root, GitDir: checkout.GitDir, MaxLanes: c.Settings.MaxLanes, ContextMode: c.Settings.ContextMode,
		Notify: c.Settings.Notify,
	}
	if submission.Cluster = c.OnCluster() && !local; submission.Cluster {
		submission.Checkout, submission.GitDir, submission.Identity = "", "", checkout.Identity(ctx)
		return submission, BadInput(checkout.CheckVersion(ctx))
	}
	var group errgroup.Group
	group.Go(func() error { return BadInput(checkout.CheckVersion(ctx)) })
	group.Go(func() (err error) {
		submission.Sandbox, err = c.sandbox(ctx, checkout)
		return err
	})
	submission.Identity = checkout.Identity(ctx)
	return submission, group.Wait()
}

func (c *Client) sandbox(ctx context.Context, checkout git.Checkout) (confine.Sandbox, error) {
	if c.Settings.Confinement == settings.ConfineOff {
		return confine.Sandbox{Unavailable: "your settings turn confinement off"}, nil
	}
	sandbox := confine.Detect(ctx, c.env)
	if !sandbox.Active() {
		if c.Settings.Confinement == settings.ConfineRequired {
			return sandbox, BadInput(fmt.Errorf("your settings require confinement, but %s", sandbox.Unavailable))
		}
		return sandbox, nil
	}
	users := []string{checkout.Root, checkout.GitDir, checkout.Repo.Dir}
	checkouts, err := checkout.Repo.Checkouts(ctx)
	for _, other := range checkouts {
		users = append(users, other.Root)
	}
	private := append([]string{c.Home.Dir, filepath.Dir(c.Home.SettingsFile)}, engine.ClusterSecrets(c.env)...)
	if usual, err := home.Default(c.env); err == nil {
		private = append(private, usual.Dir, filepath.Dir(usual.SettingsFile))
	}
	sandbox.Rules = slices.Concat(sandbox.Rules,
		confine.Rules(confine.Writable, c.Settings.Writable...), confine.Rules(confine.ReadOnly, users...), confine.Rules(confine.Hidden, private...))
	return sandbox, err
}

// submit stores an execution. The caller holds the repository's lock.
func (c *Client) submit(ctx context.Context, checkout git.Checkout, execution store.Execution, manifest *preflight.Manifest, submission *store.Submission) (*Run, error) {
	if submission.Sandbox.Active() {
		// Only a folder that exists can be hidden. Where it cannot be made, no lane can make it either.
		_ = os.MkdirAll(filepath.Dir(c.Home.SettingsFile), 0o700)
	}
	run := &Run{client: c, checkout: checkout, execution: execution, submission: submission, manifest: manifest}
	if err := execution.Submit(submission, c.laneEnv()); err != nil {
		return nil, err
	}
	return run, run.publish(ctx, submission.ToRun(manifest.Plan))
}
