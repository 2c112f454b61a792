// Package client is all that a user can ask of Lanes, as typed calls. The
// command line is a thin front on it.
package client

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"lanes/internal/engine"
	"lanes/internal/git"
	"lanes/internal/home"
	"lanes/internal/policy"
	"lanes/internal/preflight"
	"lanes/internal/process"
	"lanes/internal/remote"
	"lanes/internal/settings"
	"lanes/internal/store"
)

// InputError is bad usage or input. Nothing was started.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// BadInput marks an error, if there is one, as the user's to mend.
func BadInput(err error) error {
	if err == nil {
		return nil
	}
	return InputError{err}
}

// RefusedError is a request that was understood and not carried out.
type RefusedError struct{ error }

func refuse(format string, args ...any) error { return RefusedError{fmt.Errorf(format, args...)} }

// Client acts for one shell, in one working directory. It is for one goroutine.
type Client struct {
	Home     home.Home
	Settings settings.Settings
	// Channel tells the record how a person gave their decision, if not by a command.
	Channel string

	env        process.Env
	dir        string
	connection *engine.Connection
	// remote is set once a command on a cluster has opened it.
	remote *remote.Remote
}

// New reads the settings. It starts and creates nothing.
func New(env process.Env, dir string) (*Client, error) {
	h, err := home.Locate(env)
	if err != nil {
		return nil, BadInput(err)
	}
	s, err := settings.Load(h.SettingsFile, env.Get("HOME"))
	if engine.WantsCluster(env) {
		s = forCluster(s)
	}
	// The engine reads the policy too, and from another folder.
	if path := env.Get(preflight.PolicyVariable); path != "" && !filepath.IsAbs(path) {
		env = append(env.Without(func(name string) bool { return name == preflight.PolicyVariable }), preflight.PolicyVariable+"="+filepath.Join(dir, path))
	}
	return &Client{Home: h, Settings: s, env: env, dir: dir}, BadInput(err)
}

// Close ends the connection to the engine, if there is one.
func (c *Client) Close() {
	if c.connection != nil {
		c.connection.Close()
		c.connection = nil
	}
}

// connect starts the engine if none runs. It comes before any use of the store,
// because it is the engine that migrates that.
func (c *Client) connect(ctx context.Context) (err error) {
	const patience = 2 * time.Minute
	if c.connection != nil {
		return nil
	} else if c.OnCluster() {
		return c.dialCluster(ctx)
	}
	if c.Home, err = c.Home.Create(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	endpoint, err := engine.Launcher{Home: c.Home, Env: c.env, IdleExit: c.Settings.IdleExit}.Ensure(ctx)
	if err != nil {
		return cmp.Or(c.Home.CheckSpace(), err)
	}
	connection, err := engine.Dial(c.Home, *endpoint)
	if err == nil {
		c.connection = connection
	}
	return err
}

// call talks to the engine, and brings it back as often as it dies meanwhile.
func (c *Client) call(ctx context.Context, talk func(*engine.Connection) error) error {
	const maxShortLives, shortLife = 20, 5 * time.Second
	const outages = 5 // of a cluster, each after the SDK has tried for a minute
	for deaths := 1; ; deaths++ {
		// On a full disk the engine does not fail: it stops answering.
		if err := cmp.Or(c.connect(ctx), c.Home.CheckSpace()); err != nil {
			return err
		}
		began, connection := time.Now(), c.connection
		err := talk(connection)
		switch {
		case err == nil || ctx.Err() != nil:
			return err
		case c.OnCluster() && engine.IsPassing(err) && deaths < outages:
			continue
		case c.OnCluster() && engine.IsPassing(err):
			return cmp.Or(connection.CheckReachable(ctx), err)
		case !connection.Lost():
			return cmp.Or(c.Home.CheckSpace(), err)
		}
		if c.connection == connection { // else a call within talk has replaced it
			c.Close()
		}
		if time.Since(began) > shortLife {
			deaths = 0
		} else if deaths == maxShortLives {
			status, _ := engine.Inspect(c.Home) // the log's path is known in any case
			return fmt.Errorf("the engine keeps dying; its log is %s", status.Log)
		}
	}
}

// notInLane keeps the tree one level deep. For a confined lane the sandbox does that too.
func (c *Client) notInLane() error {
	if lane := c.env.Get("LANES_LANE"); lane != "" {
		return refuse("this is the lane %s of the run %s, and a lane cannot start, approve, stop or land runs", lane, c.env.Get("LANES_RUN"))
	}
	return nil
}

// laneEnv is the shell's environment less what no lane may have.
func (c *Client) laneEnv() process.Env {
	return process.Env(git.Unbound(c.env)).Without(func(name string) bool {
		return name == policy.KeysVariable || strings.HasPrefix(name, "TEMPORAL_") || hostSession.MatchString(name)
	})
}

// hostSession matches what Claude Code sets for its tools and servers. With those a lane could message that session, or take its checkout for its own.
var hostSession = regexp.MustCompile(`^CLAUDE_(PROJECT_DIR|CODE_(MESSAGING_.*|SESSION_ID|CHILD_NOTES_DIR))$`)

func (c *Client) checkout(ctx context.Context) (git.Checkout, error) {
	checkout, err := git.Discover(ctx, c.dir, c.env)
	return checkout, BadInput(err)
}

// openStore starts the engine, so that open runs go on. What is stored can be
// read and freed without it, which is what a user with a full disk needs.
func (c *Client) openStore(ctx context.Context) error {
	if c.OnCluster() {
		return nil
	}
	err := c.connect(ctx)
	if err != nil && c.Home.CheckSpace() != nil && c.Home.HasCurrentFormat() {
		return nil
	}
	return err
}

// repo gives the store of the repository at hand, which is nil if that has no runs.
func (c *Client) repo(ctx context.Context) (git.Checkout, *store.Repo, error) {
	checkout, err := c.checkout(ctx)
	if err == nil && c.OnCluster() {
		repo, err := c.openRemote(ctx, checkout)
		return checkout, repo, err
	} else if err == nil {
		err = c.openStore(ctx)
	}
	if err != nil {
		return checkout, nil, err
	}
	repo, err := store.Find(c.Home, checkout.Repo.Dir)
	return checkout, repo, err
}

// Find gives a run of the repository at hand.
func (c *Client) Find(ctx context.Context, id string) (*Run, error) {
	checkout, repo, err := c.repo(ctx)
	if err != nil {
		return nil, err
	}
	if repo != nil && store.IsID(id) {
		if run, err := c.latest(ctx, checkout, repo.Run(id)); run != nil || err != nil {
			return run, err
		}
	}
	return nil, BadInput(fmt.Errorf("this repository has no run %q; `lanes list` shows its runs", id))
}

// latest gives nil if there is no such run.
func (c *Client) latest(ctx context.Context, checkout git.Checkout, stored store.Run) (*Run, error) {
	if err := c.pull(ctx, stored); err != nil {
		return nil, err
	}
	return c.stored(checkout, stored)
}

// stored is latest as far as this machine knows.
func (c *Client) stored(checkout git.Checkout, stored store.Run) (*Run, error) {
	execution, err := stored.Latest()
	if execution == nil {
		return nil, err
	}
	return &Run{client: c, checkout: checkout, execution: *execution}, nil
}
