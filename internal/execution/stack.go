package execution

import (
	"context"
	"fmt"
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
}

type placement struct {
	onto git.Hash
	lane int
}

// Stacker gives a new Stacker.
func (x *Execution) Stacker() *Stacker {
	return &Stacker{x: x, launches: map[int]*store.Launch{}, placed: map[placement]git.Hash{}}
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
	if err := s.placeApart(ctx, onto, lanes); err != nil {
		return "", err
	}
	for _, lane := range lanes {
		next, known := s.placed[placement{onto, lane}]
		if !known {
			var err error
			if next, err = s.place(ctx, onto, lane); err != nil {
				return "", err
			}
			s.placed[placement{onto, lane}] = next
		}
		onto = next
	}
	return onto, nil
}

// placeApart places at once the first lanes that began at the run's start and have kept out of each
// other's paths. There is nothing to merge in those, and most lanes are such.
func (s *Stacker) placeApart(ctx context.Context, onto git.Hash, lanes []int) error {
	var commits []git.Hash
	known := onto // is empty from the first lane that is not placed yet
	for _, lane := range lanes {
		launch, err := s.Launch(lane)
		if err != nil {
			return err
		} else if launch.Start != onto || launch.Work.FileCount == 0 {
			break
		}
		commits, known = append(commits, launch.Work.Commit), s.placed[placement{known, lane}]
	}
	if len(commits) < 3 || known != "" {
		return nil
	}
	changes, err := s.x.Repo.ChangesOfEach(ctx, commits)
	if err != nil {
		return err
	}
	var steps []git.Step
	taken := claims{}
	for i, commit := range commits {
		if !taken.add(changes[commit]) {
			break
		}
		steps = append(steps, git.Step{Changes: changes[commit], Stamp: s.x.LaneStamp(lanes[i], s.launches[lanes[i]].SavedAt)})
	}
	placed, err := s.x.Repo.CommitSeries(ctx, commits[0], steps[1:])
	for i, commit := range append(commits[:1], placed...) {
		s.placed[placement{onto, lanes[i]}], onto = commit, commit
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

func (s *Stacker) place(ctx context.Context, onto git.Hash, lane int) (git.Hash, error) {
	launch, err := s.Launch(lane)
	if err != nil {
		return "", err
	}
	var tree git.Hash
	var conflicts []string
	switch {
	case launch.Work.FileCount == 0:
		return onto, nil
	case launch.Start == onto:
		return launch.Work.Commit, nil
	case launch.Start == s.x.Submission.Start: // git finds this merge base by itself
		tree, conflicts, err = s.x.Repo.Merge(ctx, onto, launch.Work.Commit)
	default:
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
