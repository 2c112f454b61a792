// Package remote lets machines that share no disk work on one run, through a
// git remote. A run's refs travel as they are, and its files as the commits of
// one more ref. Whoever pushes first is right: others take that in and try again.
package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"lanes/internal/git"
	"lanes/internal/home"
	"lanes/internal/record"
	"lanes/internal/store"
	"lanes/internal/workspace"
)

const (
	// idRef holds a commit whose hash names the repository on all machines.
	idRef = "refs/lanes/_repository"
	// stateRef, under a run's refs, has its files.
	stateRef = "/_state"
	// seenRefs has, for each run, its refs as the remote had them at the last fetch.
	seenRefs = "refs/lanes-remote/"
)

// Error says that the remote could not be reached, or has refused. Nothing is lost by it.
type Error struct{ error }

func (e Error) Unwrap() error { return e.error }

func fetchError(err error) error { return Error{fmt.Errorf("cannot fetch from the remote: %w", err)} }

func stateRefOf(run store.Run) string { return run.Refs() + stateRef }

// Remote is one machine's view of the shared repository.
type Remote struct {
	Checkout git.Checkout
	URL      string
	Store    store.Repo
	// Redact is set on a worker, whose repository is its own and has no branches of a person's.
	// It takes the worker's secrets out of a text.
	Redact func(string) string
}

func (r *Remote) isWorker() bool { return r.Redact != nil }

// Open finds out the repository's id, and gives it one if it has none yet.
func Open(ctx context.Context, h home.Home, checkout git.Checkout, url string) (*Remote, error) {
	r, repo := &Remote{Checkout: checkout, URL: url}, checkout.Repo
	// Named by the address, so that another remote is another repository.
	folder := seenRefs + "_repository/" + uuid.NewSHA1(uuid.NameSpaceURL, []byte(url)).String() + "/"
	// Only a refspec with a * may match nothing, so one stands for the last letter of idRef.
	stem, last := idRef[:len(idRef)-1], idRef[len(idRef)-1:]
	id, err := repo.Resolve(ctx, folder+last)
	for try := 0; id == "" && err == nil; try++ {
		if err = repo.Fetch(ctx, url, "+"+stem+"*:"+folder+"*"); err != nil {
			return nil, fetchError(err)
		}
		if id, err = repo.Resolve(ctx, folder+last); id == "" && err == nil {
			if err = r.name(ctx, folder+"draft"); try == 0 { // another machine may have been first
				err = nil
			}
		}
	}
	if err != nil {
		return nil, err
	}
	r.Store, err = store.Share(h, uuid.NewSHA1(uuid.NameSpaceOID, []byte(id)).String(), repo.Dir)
	return r, err
}

func (r *Remote) name(ctx context.Context, draft string) error {
	commit, err := r.Checkout.Repo.CommitFiles(ctx, draft, "", "Name this repository for Lanes\n\n"+uuid.NewString(), nil)
	if err != nil {
		return err
	}
	return r.push(ctx, []git.Move{{Name: idRef, New: commit}})
}

func (r *Remote) push(ctx context.Context, moves []git.Move) error {
	if err := r.Checkout.Repo.Push(ctx, r.URL, moves); err != nil {
		return Error{fmt.Errorf("cannot push to the remote: %w", err)}
	}
	return nil
}

// PullAll takes in every run that has changed, or has been dropped.
func (r *Remote) PullAll(ctx context.Context) error {
	listed, err := r.Checkout.Repo.RemoteRefs(ctx, r.URL, "refs/lanes/*"+stateRef)
	if err != nil {
		return fetchError(err)
	}
	ids, err := r.Store.RunIDs()
	tips := map[string]git.Hash{}
	for _, id := range ids {
		tips[id] = ""
	}
	for _, ref := range listed {
		tips[strings.TrimSuffix(strings.TrimPrefix(ref.Name, "refs/lanes/"), stateRef)] = ref.Hash
	}
	for id, tip := range tips {
		if !store.IsID(id) {
			continue
		}
		run := r.Store.Run(id)
		known, readErr := r.readSeen(run)
		if err = errors.Join(err, readErr); readErr == nil && (known.State != tip || known.Refs[stateRefOf(run)] != tip) {
			err = errors.Join(err, r.Pull(ctx, run))
		}
	}
	return err
}

// Drop deletes the refs of a run from the remote, and its branches where they still are at one of its results.
func (r *Remote) Drop(ctx context.Context, run store.Run) error {
	unlock, err := lock(ctx, run)
	if err != nil {
		return err
	}
	defer unlock()
	known, err := r.readSeen(run)
	results, resultsErr := run.Results()
	if err := errors.Join(err, resultsErr); err != nil {
		return err
	}
	var moves []git.Move
	for name, hash := range known.Refs {
		isResult := func(result record.Result) bool {
			return git.BranchPrefix+result.Branch == name && result.Commit == hash
		}
		if !isBranch(name) || slices.ContainsFunc(results, isResult) {
			moves = append(moves, git.Move{Name: name, Old: hash})
		}
	}
	if len(moves) > 0 {
		if err := r.push(ctx, moves); err != nil {
			return err
		}
	}
	return errors.Join(r.deleteRefs(ctx, seenRefs+run.ID), r.writeSeen(run, &seen{}))
}

func (r *Remote) deleteRefs(ctx context.Context, patterns ...string) error {
	all, err := r.Checkout.Repo.Refs(ctx, patterns...)
	var moves []git.Move
	for _, ref := range all {
		moves = append(moves, git.Move{Name: ref.Name, Old: ref.Hash})
	}
	return errors.Join(err, r.Checkout.Repo.MoveRefs(ctx, moves))
}

// Forget removes a worker's copy of a run that has ended, unless that has anything which the remote lacks.
// It asks idle at a moment after which any step begins by pulling the run again.
func (r *Remote) Forget(ctx context.Context, run store.Run, idle func() bool) error {
	if err := r.Push(ctx, run); err != nil {
		return err
	}
	unlock, err := lock(ctx, run)
	if err != nil {
		return err
	}
	defer unlock()
	if latest, err := run.Latest(); latest == nil {
		return err
	} else if ended, err := latest.Record(); ended == nil || !idle() || run.HasUnsaved() {
		return err
	}
	// First, or the next sync would take the refs for deleted.
	if err := r.writeSeen(run, &seen{}); err != nil {
		return err
	}
	branch := git.BranchPrefix + run.Branch()
	return errors.Join(r.deleteRefs(ctx, seenRefs+run.ID, run.Refs(), branch, branch+"+*"), workspace.RemoveAll(run.Dir()))
}
