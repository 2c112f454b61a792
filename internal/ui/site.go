package ui

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"lanes/internal/client"
	"lanes/internal/engine"
	"lanes/internal/home"
	"lanes/internal/process"
	"lanes/internal/statefile"
)

// ServeFlag makes `lanes ui` the process that Ensure starts.
const ServeFlag = "serve"

const lockPoll = 5 * time.Millisecond

// Site is a running UI. Its file is locked for as long as its process lives.
type Site struct {
	PID   int    `json:"pid"`
	Host  string `json:"host"`
	Token string `json:"token"`
}

// URL is the address that admits a browser and shows a workflow, or the list of all if that is nil.
func (s Site) URL(namespace string, workflow *client.Workflow) string {
	page := "/namespaces/" + url.PathEscape(namespace) + "/workflows"
	if workflow != nil {
		page += "/" + url.QueryEscape(workflow.ID) + "/" + workflow.RunID + "/user-metadata" // the tab with the goal and the lanes
	}
	return "http://" + s.Host + page + "?" + tokenParameter + "=" + s.Token
}

func folder(h home.Home) string { return filepath.Join(h.Engine(), "ui") }

// Ensure gives the UI for this program and the Temporal that env names, and starts it if none runs.
func Ensure(ctx context.Context, h home.Home, env process.Env) (*Site, error) {
	env = env.Without(func(name string) bool {
		return !slices.Contains([]string{"PATH", "HOME", home.Variable, "XDG_STATE_HOME", "XDG_CONFIG_HOME"}, name) && !isTemporals(name)
	})
	if err := os.MkdirAll(folder(h), 0o700); err != nil {
		return nil, err
	}
	starting := flock.New(filepath.Join(folder(h), "start.lock"))
	if _, err := starting.TryLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	defer starting.Close()
	target := slices.Sorted(slices.Values(env.Without(func(name string) bool { return !isTemporals(name) })))
	name := sha256.Sum256(fmt.Append(nil, engine.ThisBuild(), target))
	file, err := os.OpenFile(filepath.Join(folder(h), fmt.Sprintf("%x.json", name[:8])), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if !tryLock(file) {
		return statefile.Require[Site](file.Name())
	}
	return start(file, env)
}

func isTemporals(variable string) bool { return strings.HasPrefix(variable, "TEMPORAL_") }

func tryLock(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

// start hands the locked file and an open port to a new process, so there is nothing to wait for.
func start(locked *os.File, env process.Env) (*Site, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(engine.Loopback)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	port, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer port.Close()
	site := &Site{Host: listener.Addr().String(), Token: rand.Text()}
	if site.PID, err = engine.Detach(env, []string{"ui", "--" + ServeFlag}, strings.NewReader(site.Token), locked, port); err != nil {
		return nil, fmt.Errorf("start the UI: %w", err)
	}
	return site, errors.Join(locked.Truncate(0), json.NewEncoder(locked).Encode(site))
}

// Stop ends every UI of the home. An open page would else bring a stopped engine back.
func Stop(ctx context.Context, h home.Home) error {
	names, err := statefile.Names(folder(h))
	for _, name := range names {
		if filepath.Ext(name) == ".json" {
			err = errors.Join(err, stop(ctx, filepath.Join(folder(h), name)))
		}
	}
	return err
}

func stop(ctx context.Context, path string) error {
	lock := flock.New(path)
	defer lock.Close()
	if free, err := lock.TryLock(); err != nil {
		return err
	} else if !free {
		site, err := statefile.Require[Site](path)
		if err != nil {
			return err
		}
		_ = syscall.Kill(site.PID, syscall.SIGKILL) // it has nothing to save, and the lock tells whether this worked
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
			return fmt.Errorf("stop the UI (pid %d): %w", site.PID, err)
		}
	}
	return os.RemoveAll(path)
}
