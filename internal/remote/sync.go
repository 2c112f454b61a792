package remote

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lanes/internal/git"
	"lanes/internal/statefile"
	"lanes/internal/store"
)

// seen is a run as this machine and the remote last agreed on it. What differs from it has changed on that side.
type seen struct {
	// Refs are noted in the clone that has them. A home may serve several clones, and to a new one all refs would seem deleted.
	Refs refs `json:"-"`
	// State is the commit that the home has its files from.
	State git.Hash         `json:"state"`
	Files map[string]stamp `json:"files"`
}

func (r *Remote) refsFile(run store.Run) string {
	return filepath.Join(r.Checkout.Repo.Dir, "lanes-remote", run.Repo.ID, run.ID+".json")
}

func (r *Remote) readSeen(run store.Run) (*seen, error) {
	known, err := statefile.Read[seen](run.SyncFile())
	if known == nil {
		known = &seen{Files: map[string]stamp{}}
	}
	agreed, refsErr := statefile.Read[refs](r.refsFile(run))
	if known.Refs = (refs{}); agreed != nil {
		known.Refs = *agreed
	}
	return known, errors.Join(err, refsErr)
}

func (r *Remote) writeSeen(run store.Run, known *seen) error {
	if known.State == "" && len(known.Refs) == 0 {
		return errors.Join(os.RemoveAll(r.refsFile(run)), os.RemoveAll(run.SyncFile()))
	}
	return errors.Join(statefile.Write(r.refsFile(run), known.Refs), statefile.Write(run.SyncFile(), known))
}

func lock(ctx context.Context, run store.Run) (unlock func(), err error) {
	return store.Lock(ctx, run.SyncFile()+".lock")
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
	unlock, err := lock(ctx, run)
	if err != nil {
		return err
	}
	defer unlock()
	known, err := r.readSeen(run)
	if err != nil {
		return err
	}
	// A push that fails while the remote stands still was refused, unless it met another at the very same moment.
	const tries = 3
	var before refs
	for refusals := 0; ; {
		theirs, ours, err := r.fetch(ctx, run)
		if err != nil {
			return err
		}
		if !maps.Equal(theirs, before) {
			before, refusals = theirs, 0
		}
		if !maps.Equal(theirs, known.Refs) || theirs[stateRefOf(run)] != known.State {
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
		return nil, nil, fetchError(err)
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
	state, agreed := stateRefOf(run), maps.Clone(theirs)
	var moves []git.Move
	for _, name := range namesIn(theirs, known.Refs) {
		switch {
		case name == state || theirs[name] == known.Refs[name] || theirs[name] == ours[name]:
		case r.isUsers(ctx, name, ours[name], known.Refs[name]):
			if ours[name] == known.Refs[name] { // it is only checked out, and follows once it is not
				agreed[name] = ours[name]
			}
		default:
			moves, ours[name] = append(moves, git.Move{Name: name, Old: ours[name], New: theirs[name]}), theirs[name]
		}
	}
	if err := r.Checkout.Repo.MoveRefs(ctx, moves); err != nil {
		return err
	}
	if tip := theirs[state]; tip != known.State {
		if err := r.writeFiles(ctx, run, known, tip); err != nil {
			return err
		}
	}
	known.Refs, known.State = agreed, theirs[state]
	return r.writeSeen(run, known)
}

// isUsers reports whether a ref is a branch that a person has moved or checked out here.
func (r *Remote) isUsers(ctx context.Context, name string, ours, known git.Hash) bool {
	if r.isWorker() || !isBranch(name) || ours == "" {
		return false
	}
	checkout, err := r.Checkout.Repo.CheckoutOf(ctx, strings.TrimPrefix(name, git.BranchPrefix), r.Checkout)
	return ours != known || checkout != nil || err != nil
}

// restoreBranches undoes what a worker that was given up for lost has done to the branches of a run that has ended without it.
func (r *Remote) restoreBranches(ctx context.Context, run store.Run, known *seen, ours refs) error {
	latest, err := run.Latest()
	if latest == nil || !r.isWorker() {
		return err
	} else if _, ended := known.Files[latest.RecordPath()]; !ended {
		return nil
	}
	var moves []git.Move
	for _, name := range namesIn(ours, known.Refs) {
		if isBranch(name) && ours[name] != known.Refs[name] {
			moves, ours[name] = append(moves, git.Move{Name: name, Old: ours[name], New: known.Refs[name]}), known.Refs[name]
		}
	}
	return r.Checkout.Repo.MoveRefs(ctx, moves)
}

// handOn pushes the files and refs that have changed here, all or none.
func (r *Remote) handOn(ctx context.Context, run store.Run, known *seen, ours refs) error {
	state := stateRefOf(run)
	files, stamps, err := r.changedFiles(run, known)
	if err != nil {
		return err
	}
	if err := errors.Join(r.restore(ctx, run, known, files), r.restoreBranches(ctx, run, known, ours)); err != nil {
		return err
	}
	if known.State == "" && files[store.FirstFile] == nil { // what is left of a run that was dropped
		return nil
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
	for name := range files {
		known.Files[name] = stamps[name]
	}
	known.State = known.Refs[state]
	return r.writeSeen(run, known)
}
