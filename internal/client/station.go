package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"lanes/internal/backend"
	"lanes/internal/execution"
	"lanes/internal/git"
	"lanes/internal/preflight"
	"lanes/internal/settings"
	"lanes/internal/station"
)

// StationRequest says what a worker is to serve.
type StationRequest struct {
	// Repositories are checkouts, which are served through their origin, or the addresses of remotes. Without any, it is the checkout at hand.
	Repositories []string
	// Backends are those to offer. Without any, all that this machine has are.
	Backends  []string
	Capacity  int
	LoseAfter time.Duration
}

// OpenStation sets this machine up as a worker, with this shell's environment and settings.
func (c *Client) OpenStation(ctx context.Context, request StationRequest) (*station.Station, error) {
	own, err := settings.Load(c.Home.SettingsFile, c.env.Get("HOME")) // with the commands that a submitter leaves out
	if err = cmp.Or(c.notInLane(), BadInput(err)); err != nil {
		return nil, err
	}
	c.Settings = own
	locality := execution.Locality{Env: c.laneEnv(), Settings: own, Capacity: cmp.Or(request.Capacity, own.MaxLanes)}
	if locality.Policies, err = preflight.ReadPolicies(c.env); err != nil {
		return nil, BadInput(err)
	}
	backends, err := c.backendsHere(request.Backends)
	if err != nil {
		return nil, BadInput(err)
	}
	if c.Home, err = c.Home.Create(); err != nil {
		return nil, err
	}
	h, err := c.Home.Worker().Create()
	if err == nil {
		err = station.Claim(h)
	}
	if errors.Is(err, station.ErrRunning) {
		return nil, RefusedError{err}
	} else if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // only for show
	s, err := station.Open(h, slug(host), locality.Capacity)
	if err != nil {
		return nil, err
	}
	s.Backends, s.LoseAfter, locality.Worker = backends, request.LoseAfter, s.Name
	if request.Repositories == nil {
		request.Repositories = []string{c.dir}
	}
	for _, named := range request.Repositories {
		if err := c.serve(ctx, s, git.AbsoluteURL(c.dir, named), locality); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (c *Client) backendsHere(wanted []string) (have []string, err error) {
	here := preflight.Manifest{Programs: c.Settings.Programs()}
	for _, name := range wanted {
		if lack := here.MissingBackend(name, c.env); lack != nil {
			return nil, fmt.Errorf("--backend: the worker %w", lack)
		}
	}
	for _, name := range slices.Concat(backend.Names(), slices.Collect(maps.Keys(here.Programs))) {
		if here.MissingBackend(name, c.env) == nil && (wanted == nil || slices.Contains(wanted, name)) {
			have = append(have, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(have))), nil
}

func (c *Client) serve(ctx context.Context, s *station.Station, url string, locality execution.Locality) error {
	own, notOne := git.Discover(ctx, url, c.env)
	if notOne != nil && url == c.dir {
		return BadInput(fmt.Errorf("%w; or name the remote to serve", notOne))
	} else if notOne == nil {
		var err error
		if url, err = originOf(ctx, own); err != nil {
			return err
		}
	}
	clone, err := s.Clone(ctx, url, locality.Env)
	if err != nil {
		return err
	}
	if locality.Checkout = own; notOne != nil {
		locality.Checkout = clone.Checkout
	}
	locality.Checkout.Repo = clone.Checkout.Repo
	if locality.Sandbox, err = c.sandbox(ctx, locality.Checkout); err != nil {
		return err
	}
	s.Repositories[clone.Store.ID] = &station.Repository{Remote: clone, Locality: locality}
	return BadInput(clone.Checkout.CheckVersion(ctx))
}
