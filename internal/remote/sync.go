package remote

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"lanes/internal/git"
	"lanes/internal/statefile"
	"lanes/internal/store"
)

// seen is a run as this machine and the remote last agreed on it. What differs from it has changed on that side.
type seen struct {
	Refs  map[string]git.Hash `json:"refs"`
	Files map[string]stamp    `json:"files"`
}

func readSeen(run store.Run) (*seen, error) {
	known, err := statefile.Read[seen](run.SyncFile())
	if known == nil {
		known = &seen{Refs: map[string]git.Hash{}, Files: map[string]stamp{}}
	}
	return known, err
}

type refs = map[string]git.Hash

func isBranch(ref string) bool { return strings.HasPrefix(ref, git.BranchPrefix) }

// Pull takes in what others have done to a run.
func (r *Remote) Pull(ctx context.Context, run store.Run) error {
	return r.sync(ctx, run.Whole(), false)
}

// Push is Pull, and then hands on what this machine has done.
func (r *Remote) Push(ctx context.Context, run store.Run) error {
	return r.sync(ctx, run.Whole(), true)
}

func (r *Remote) sync(ctx context.Context, run store.Run, push bool) error {
	unlock, err := store.Lock(ctx, run.SyncFile()+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	known, err := readSeen(run)
	if err != nil {
		return err
	}
	// A push that fails while the remote stands still was refused, unless it met another at the very same moment.
	const tries = 3
	for refusals := 0; ; {
		theirs, ours, err := r.fetch(ctx, run)
		if err != nil {
			return err
		}
		if !maps.Equal(theirs, known.Refs) {
			refusals = 0
			if err := r.takeIn(ctx, run, known, theirs, ours); err != nil {
				return err
			}
		}
		if !push {
			return nil
		}
		err = r.handOn(ctx, run, known, ours)
		if refusals++; err == nil || refusals == tries {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(rand.N(100 * time.Millisecond)):
		}
	}
}

// fetch gives the run's refs as the remote has them, and as this repository does.
func (r *Remote) fetch(ctx context.Context, run store.Run) (theirs, ours refs, err error) {
	repo, branch := r.Checkout.Repo, git.BranchPrefix+run.Branch()
	// A refspec with a * may match nothing, and one without may not.
	sources := map[string]string{seenRefs + run.ID + "/refs/": run.Refs() + "/", seenRefs + run.ID + "/branch": branch}
	var refspecs []string
	for target, source := range sources {
		refspecs = append(refspecs, "+"+source+"*:"+target+"*")
	}
	if err := repo.Fetch(ctx, r.URL, refspecs...); err != nil {
		return nil, nil, Error{fmt.Errorf("cannot fetch from the remote: %w", err)}
	}
	all, err := repo.Refs(ctx, seenRefs+run.ID, run.Refs(), branch, branch+"+*")
	theirs, ours = refs{}, refs{}
	for _, ref := range all {
		side := ours
		for target, source := range sources {
			if rest, fetched := strings.CutPrefix(ref.Name, target); fetched {
				side, ref.Name = theirs, source+rest
			}
		}
		if ref.Name == branch || strings.HasPrefix(ref.Name, branch+"+") || strings.HasPrefix(ref.Name, run.Refs()+"/") {
			side[ref.Name] = ref.Hash
		}
	}
	return theirs, ours, err
}

func namesIn(a, b refs) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b))))))
}

// takeIn applies what has changed on the remote, and keeps ours and known up with that.
func (r *Remote) takeIn(ctx context.Context, run store.Run, known *seen, theirs, ours refs) error {
	state := run.Refs() + stateRef
	var moves []git.Move
	for _, name := range namesIn(theirs, known.Refs) {
		if name == state || theirs[name] == known.Refs[name] || theirs[name] == ours[name] || r.isUsers(ctx, name, ours[name], known.Refs[name]) {
			continue
		}
		moves, ours[name] = append(moves, git.Move{Name: name, Old: ours[name], New: theirs[name]}), theirs[name]
	}
	if err := r.Checkout.Repo.MoveRefs(ctx, moves); err != nil {
		return err
	}
	if tip := theirs[state]; tip == "" {
		clear(known.Files) // the run was dropped there, so all of it is new to the remote
	} else if tip != known.Refs[state] {
		if err := r.writeFiles(ctx, run, known, known.Refs[state], tip); err != nil {
			return err
		}
	}
	known.Refs = theirs
	return statefile.Write(run.SyncFile(), known)
}

// isUsers reports whether a ref is a branch that a person has moved or checked out here.
func (r *Remote) isUsers(ctx context.Context, name string, ours, known git.Hash) bool {
	if r.isWorker() || !isBranch(name) || ours == "" {
		return false
	}
	checkout, err := r.Checkout.Repo.CheckoutOf(ctx, strings.TrimPrefix(name, git.BranchPrefix), r.Checkout)
	return ours != known || checkout != nil || err != nil
}

// handOn pushes the files and refs that have changed here, all or none.
func (r *Remote) handOn(ctx context.Context, run store.Run, known *seen, ours refs) error {
	state := run.Refs() + stateRef
	files, stamps, err := r.changedFiles(run, known)
	if err != nil {
		return err
	}
	var moves []git.Move
	for _, name := range namesIn(ours, known.Refs) {
		// All that a person's machine adds is the base. Their branches and landings are their own.
		if name != state && ours[name] != known.Refs[name] && (r.isWorker() || name == run.BaseRef() && ours[name] != "") {
			moves = append(moves, git.Move{Name: name, Old: known.Refs[name], New: ours[name]})
		}
	}
	if len(files) > 0 {
		commit, err := r.Checkout.Repo.CommitFiles(ctx, seenRefs+run.ID+"/draft", known.Refs[state], "State of "+run.ID, files)
		if err != nil {
			return err
		}
		moves = append(moves, git.Move{Name: state, Old: known.Refs[state], New: commit})
	}
	if len(moves) == 0 {
		return nil
	}
	if err := r.push(ctx, moves); err != nil {
		return err
	}
	for _, move := range moves {
		if known.Refs[move.Name] = move.New; move.New == "" {
			delete(known.Refs, move.Name)
		}
	}
	maps.Copy(known.Files, stamps)
	return statefile.Write(run.SyncFile(), known)
}
