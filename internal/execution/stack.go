package execution

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"lanes/internal/git"
	"lanes/internal/store"
	"lanes/internal/text"
)

// ConflictError says that a lane's own diff does not apply where it has to go.
type ConflictError struct {
	Lane  int
	ID    string
	Paths []string
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("the changes of %s to %s conflict with the other work", e.ID, text.List(e.Paths, 5))
}

// Stacker builds commits in which lanes' own diffs lie one on the other, in
// git's object store and without a checkout. The same lanes in the same order
// always give the same commit. It is for one goroutine.
type Stacker struct {
	x        *Execution
	launches map[int]*store.Launch
	placed   map[placement]git.Hash
	changes  map[git.Hash][]git.Change // by the commit of a lane's work
}

type placement struct {
	onto git.Hash
	lane int
}

// Stacker gives a new Stacker.
func (x *Execution) Stacker() *Stacker {
	return &Stacker{x: x, launches: map[int]*store.Launch{}, placed: map[placement]git.Hash{}, changes: map[git.Hash][]git.Change{}}
}

// Launch gives the launch in which a lane succeeded.
func (s *Stacker) Launch(lane int) (launch *store.Launch, err error) {
	if s.launches[lane] == nil {
		s.launches[lane], err = s.x.WorkOf(lane)
	}
	return s.launches[lane], err
}

// Stack puts a commit for each lane that changed something on top of onto.
func (s *Stacker) Stack(ctx context.Context, onto git.Hash, lanes []int) (git.Hash, error) {
	var writers []int
	for _, lane := range lanes {
		if launch, err := s.Launch(lane); err != nil {
			return "", err
		} else if launch.Work.FileCount > 0 {
			writers = append(writers, lane)
		}
	}
	for i, lane := range writers {
		at := placement{onto, lane}
		var err error
		if s.launches[lane].Start == onto {
			s.placed[at] = s.launches[lane].Work.Commit
		} else if s.placed[at] == "" {
			err = s.placeApart(ctx, onto, writers[i:])
		}
		if err == nil && s.placed[at] == "" {
			s.placed[at], err = s.place(ctx, onto, lane)
		}
		if err != nil {
			return "", err
		}
		onto = s.placed[at]
	}
	return onto, nil
}

// placeApart places at once the first lanes that began at one commit, and have kept out of each other's
// paths and of those in which onto differs from it. There is nothing to merge in those, and most lanes are such.
func (s *Stacker) placeApart(ctx context.Context, onto git.Hash, lanes []int) error {
	start := s.launches[lanes[0]].Start
	if other := slices.IndexFunc(lanes, func(lane int) bool { return s.launches[lane].Start != start }); other >= 0 {
		lanes = lanes[:other]
	}
	if len(lanes) < 2 {
		return nil
	}
	since, err := s.x.Repo.Changes(ctx, start, onto)
	if err == nil {
		err = s.readChanges(ctx, lanes)
	}
	if err != nil {
		return err
	}
	var steps []git.Step
	taken := claims{}
	taken.add(since)
	for _, lane := range lanes {
		launch := s.launches[lane]
		if !taken.add(s.changes[launch.Work.Commit]) {
			break
		}
		steps = append(steps, git.Step{Changes: s.changes[launch.Work.Commit], Stamp: s.x.LaneStamp(lane, launch.SavedAt)})
	}
	if steps == nil {
		return nil
	}
	placed, err := s.x.Repo.CommitSeries(ctx, onto, steps)
	if err != nil {
		return err
	}
	for i, commit := range placed {
		s.placed[placement{onto, lanes[i]}], onto = commit, commit
	}
	return nil
}

// readChanges adds to changes those of the lanes that it lacks.
func (s *Stacker) readChanges(ctx context.Context, lanes []int) error {
	var unread []git.Hash
	for _, lane := range lanes {
		if commit := s.launches[lane].Work.Commit; s.changes[commit] == nil {
			unread = append(unread, commit)
		}
	}
	if unread == nil {
		return nil
	}
	read, err := s.x.Repo.ChangesOfEach(ctx, unread)
	if err == nil {
		maps.Copy(s.changes, read)
	}
	return err
}

// claims has true for each path that a lane has changed, and false for each folder above one.
type claims map[string]bool

// add reports whether the changes keep clear of all earlier ones.
func (c claims) add(changes []git.Change) bool {
	for _, change := range changes {
		if _, taken := c[change.Path]; taken {
			return false
		}
		for folder := path.Dir(change.Path); folder != "."; folder = path.Dir(folder) {
			if c[folder] {
				return false
			}
		}
	}
	for _, change := range changes {
		c[change.Path] = true
		for folder := path.Dir(change.Path); folder != "." && !c[folder]; folder = path.Dir(folder) {
			c[folder] = false
		}
	}
	return true
}

// place merges one lane.
func (s *Stacker) place(ctx context.Context, onto git.Hash, lane int) (_ git.Hash, err error) {
	launch := s.launches[lane]
	var tree git.Hash
	var conflicts []string
	if launch.Start == s.x.Submission.Start { // git finds this merge base by itself
		tree, conflicts, err = s.x.Repo.Merge(ctx, onto, launch.Work.Commit)
	} else {
		tree, conflicts, err = s.x.Repo.Pick(ctx, onto, launch.Start, launch.Work.Commit)
		if err == nil && conflicts == nil {
			conflicts, err = s.strays(ctx, onto, tree, launch)
		}
	}
	if err != nil {
		return "", err
	} else if conflicts != nil {
		return "", &ConflictError{Lane: lane, ID: s.x.Plan.Tasks[lane].ID, Paths: conflicts}
	}
	return s.x.Repo.Commit(ctx, tree, s.x.LaneStamp(lane, launch.SavedAt), onto)
}

// strays lists the paths in which tree differs from onto though the lane never
// touched them. Git takes a change there when it follows a rename that is not kept.
func (s *Stacker) strays(ctx context.Context, onto, tree git.Hash, launch *store.Launch) (paths []string, err error) {
	own, err := s.x.Repo.Changes(ctx, launch.Start, launch.Work.Commit)
	if err != nil {
		return nil, err
	}
	touched := make(map[string]bool, len(own))
	for _, change := range own {
		touched[change.Path] = true
	}
	merged, err := s.x.Repo.Changes(ctx, onto, tree)
	for _, change := range merged {
		if !touched[change.Path] {
			paths = append(paths, change.Path)
		}
	}
	return paths, err
}

// StartFrom gives a commit with the run's start and the work of the lanes. It
// builds on the last of them where it can, so a chain of lanes needs no merge.
func (s *Stacker) StartFrom(ctx context.Context, lanes []int) (commit git.Hash, merged bool, err error) {
	onto := s.x.Submission.Start
	if len(lanes) > 0 {
		last, err := s.Launch(lanes[len(lanes)-1])
		if err != nil {
			return "", false, err
		}
		included := make(map[string]bool, len(last.Includes))
		for _, id := range last.Includes {
			included[id] = true
		}
		rest := slices.DeleteFunc(slices.Clone(lanes[:len(lanes)-1]), func(lane int) bool { return included[s.x.Plan.Tasks[lane].ID] })
		if len(rest)+len(included)+1 == len(lanes) && last.Work.FileCount > 0 { // it includes nothing else
			onto, lanes = last.Work.Commit, rest
		}
	}
	commit, err = s.Stack(ctx, onto, lanes)
	return commit, commit != onto, err
}
