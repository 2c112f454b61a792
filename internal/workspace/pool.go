// Package workspace gives each lane, and each verification, a checkout of its
// own outside the repository. Workspaces are pooled and reset, which costs a
// fraction of a new checkout.
//
// Who holds a workspace is said by where its folder is, so a lease outlives
// any crash and needs no pid.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"lanes/internal/statefile"
)

// Use is what a workspace is for. Workspaces never pass from one use to the
// other, so nothing that a lane left behind can sway a verification.
type Use string

// The uses.
const (
	ForLane         Use = "lane"
	ForVerification Use = "verify"
)

// maxSpare bounds the idle workspaces of one repository and use.
const maxSpare = 16

// ErrStopped says that a stop came before the work was done.
var ErrStopped = errors.New("stopped")

// Pool hands out workspaces. One process has the pool of a folder; its methods are safe for concurrent use.
type Pool struct {
	dir string

	mu    sync.Mutex
	ports map[string]int // the first port of each lease, by its folder's name
	freed chan struct{}  // closed and replaced whenever a lease ends
}

// Open gives the pool whose leased workspaces are in dir.
func Open(dir string) (*Pool, error) {
	names, err := statefile.Names(dir)
	pool := &Pool{dir: dir, ports: map[string]int{}, freed: make(chan struct{})}
	for _, name := range names {
		port, _ := os.ReadFile(filepath.Join(dir, name, portFile))
		pool.ports[name], _ = strconv.Atoi(string(port)) // without one, Lease picks it
	}
	return pool, err
}

// Request asks for a workspace.
type Request struct {
	// Holder names who wants it. One holder always gets the same path.
	Holder string
	Use    Use
	// Spares is the folder where the repository's idle workspaces lie.
	Spares string
	// Limit bounds the workspaces of this use that are out at once. Zero means no bound.
	Limit int
}

// Find gives the holder's workspace without taking one. It may not exist.
func (p *Pool) Find(request Request) *Workspace {
	name := string(request.Use) + "-" + request.Holder
	p.mu.Lock()
	defer p.mu.Unlock()
	return &Workspace{
		pool: p, name: name, slot: filepath.Join(p.dir, name),
		spares: filepath.Join(request.Spares, string(request.Use)), Port: p.ports[name],
	}
}

// Lease gives the workspace that the holder has, or else takes one. That may
// mean waiting until another is released, or until stop is closed.
func (p *Pool) Lease(ctx context.Context, stop <-chan struct{}, request Request) (*Workspace, error) {
	w := p.Find(request)
	for {
		freed, err := p.tryLease(w, request)
		if freed == nil {
			return w, err
		}
		select {
		case <-freed:
		case <-stop:
			return nil, ErrStopped
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// tryLease gives a channel to wait on if no slot is free.
func (p *Pool) tryLease(w *Workspace, request Request) (<-chan struct{}, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, held := p.ports[w.name]; !held && request.Limit > 0 && p.count(request.Use) >= request.Limit {
		return p.freed, nil
	}
	if !statefile.Exists(w.slot) {
		if err := w.takeSpare(); err != nil {
			return nil, err
		}
	} else if w.Port != 0 {
		return nil, nil
	}
	port, err := p.freePorts()
	if err != nil {
		return nil, err
	}
	w.Port, p.ports[w.name] = port, port
	return nil, os.WriteFile(w.path(portFile), []byte(strconv.Itoa(port)), 0o600)
}

func (p *Pool) count(use Use) int {
	n := 0
	for name := range p.ports {
		if strings.HasPrefix(name, string(use)+"-") {
			n++
		}
	}
	return n
}

// Release gives the workspace back. All in it that matters must have been saved.
func (w *Workspace) Release() error {
	if err := w.forgetContent(); err != nil {
		return err
	}
	// Made now, since Discard is wanted most when the disk is too full to make it.
	if err := os.MkdirAll(filepath.Join(filepath.Dir(w.spares), TrashFolder), 0o700); err != nil {
		return err
	}
	// The name sorts by age.
	err := w.MoveTo(filepath.Join(w.spares, fmt.Sprintf("%d-%s", time.Now().UnixNano(), uuid.NewString()[:8])))
	if err != nil {
		return err
	}
	for _, surplus := range Surplus(w.spares, maxSpare) {
		err = errors.Join(err, Discard(surplus))
	}
	return err
}

// MoveTo ends the lease and leaves the workspace, as it is, at path.
func (w *Workspace) MoveTo(path string) error {
	w.pool.mu.Lock()
	defer w.pool.mu.Unlock()
	if statefile.Exists(w.slot) {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.Rename(w.slot, path); err != nil {
			return err
		}
	}
	delete(w.pool.ports, w.name)
	close(w.pool.freed)
	w.pool.freed = make(chan struct{})
	return nil
}
