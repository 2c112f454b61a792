package merge

import (
	"slices"

	"lanes/internal/record"
)

// fault is why a set of lanes cannot be the result.
type fault struct {
	// conflict is set if lane's diff does not apply. Otherwise a check failed:
	// the acceptance of lane, or, if that is noLane, the setup or verification of all.
	conflict bool
	lane     int
	detail   string
	check    *record.Check
}

const noLane = -1

// selection finds the lanes to keep. It knows lanes only as numbers.
type selection struct {
	// try merges lanes in order and checks the outcome. It gives nil if all is well.
	try func(lanes []int) (*fault, error)
	// accept is try for the acceptance of the lanes alone.
	accept func(lanes []int) (*fault, error)
	// needs reports whether lane depends on other, directly or not.
	needs func(lane, other int) bool

	// order has all the lanes, of which the first trusted are known to pass together.
	order   []int
	trusted int

	kept     []int
	culprits []culprit
	// redBase is the failure of the kept lanes if the base fails without them too.
	redBase *fault
}

// culprit is a lane that is left out, with the lanes that go with it.
type culprit struct {
	lane       int
	fault      *fault
	dependents []int
}

// run narrows order down to lanes that pass together. Each round bisects for
// the shortest prefix that fails and leaves out its last lane, so of two lanes
// that fail only together the earlier stays.
func (s *selection) run() error {
	s.kept = slices.Clone(s.order)
	good, baseKnown := s.trusted, s.trusted > 0 // the first good lanes of kept pass
	for len(s.kept) > good {
		failure, err := s.try(s.kept)
		if err != nil {
			return err
		} else if failure == nil {
			break
		}
		if !failure.conflict && !baseKnown {
			onBase, err := s.try(nil)
			if err != nil {
				return err
			}
			if baseKnown = onBase == nil; !baseKnown && failure.lane == noLane {
				s.redBase = failure
				return nil
			}
		}
		at := slices.Index(s.kept, failure.lane)
		switch {
		case failure.conflict:
		case baseKnown:
			good, failure, err = s.bisect(s.try, good, failure)
			at = good
		default: // `verify` fails on the base and so tells nothing of a part, but it is an acceptance that fails
			at, failure, err = s.bisect(s.accept, at, failure)
		}
		if err != nil {
			return err
		}
		s.leaveOut(s.kept[at], failure)
	}
	if len(s.culprits) < 2 {
		return nil // all together have failed already
	}
	if settled, err := s.blameOne(); settled || err != nil {
		return err
	}
	return s.readmit()
}

// blameOne tests whether a single culprit explains it all. The others may be
// lanes that pass only together, and that bisection took apart.
func (s *selection) blameOne() (bool, error) {
	for _, out := range slices.Backward(s.culprits) {
		out.dependents = slices.DeleteFunc(slices.Clone(s.order), func(lane int) bool { return !s.needs(lane, out.lane) })
		rest := slices.DeleteFunc(slices.Clone(s.order), func(lane int) bool { return lane == out.lane || s.needs(lane, out.lane) })
		if len(rest) <= len(s.kept) {
			continue
		}
		if failure, err := s.try(rest); err != nil {
			return false, err
		} else if failure == nil {
			s.kept, s.culprits = rest, []culprit{out}
			return true, nil
		}
	}
	return false, nil
}

// bisect gives the length of a prefix that passes, and the failure of the one that is a lane longer.
func (s *selection) bisect(try func([]int) (*fault, error), good int, failure *fault) (int, *fault, error) {
	for bad := len(s.kept); bad-good > 1; {
		middle := (good + bad) / 2
		found, err := try(s.kept[:middle])
		if err != nil {
			return 0, nil, err
		}
		if found == nil {
			good = middle
		} else {
			bad, failure = middle, found
		}
	}
	return good, failure, nil
}

func (s *selection) leaveOut(lane int, failure *fault) {
	out := culprit{lane: lane, fault: failure}
	s.kept = slices.DeleteFunc(s.kept, func(other int) bool {
		if s.needs(other, lane) {
			out.dependents = append(out.dependents, other)
		}
		return other == lane || s.needs(other, lane)
	})
	s.culprits = append(s.culprits, out)
}

// readmit tries each culprit again with its dependents. A lane that changes an
// interface fails until the next mends the callers, and bisection may have cut
// between the two while it looked for a real fault further on. A lane that had a
// conflict may apply now that others have come back or gone.
func (s *selection) readmit() error {
	var guilty []culprit
	for i, out := range s.culprits {
		others := slices.Concat(guilty, s.culprits[i+1:])
		group := append([]int{out.lane}, out.dependents...)
		blocked := slices.ContainsFunc(group, func(lane int) bool {
			return slices.ContainsFunc(others, func(other culprit) bool { return s.needs(lane, other.lane) })
		})
		if blocked || len(out.dependents) == 0 && !out.fault.conflict {
			guilty = append(guilty, out)
			continue
		}
		wider := slices.DeleteFunc(slices.Clone(s.order), func(lane int) bool {
			return !slices.Contains(group, lane) && !slices.Contains(s.kept, lane)
		})
		if failure, err := s.try(wider); err != nil {
			return err
		} else if failure == nil {
			s.kept = wider
		} else {
			if out.fault.conflict && !failure.conflict {
				out.fault = failure
			}
			guilty = append(guilty, out)
		}
	}
	s.culprits = guilty
	return nil
}
