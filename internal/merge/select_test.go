package merge

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// world is a repository in which judge decides on each set of lanes.
type world struct {
	lanes, trusted int
	needs          map[int][]int // with those of the dependencies
	judge          func(has func(int) bool) *fault
}

func (w world) verdict(lanes []int) *fault {
	return w.judge(func(lane int) bool { return slices.Contains(lanes, lane) })
}

// choose also gives the distinct sets that were tried, and whether each passed.
func (w world) choose(t interface{ Fatal(...any) }) (*selection, map[string]bool) {
	tried := map[string]bool{}
	s := &selection{trusted: w.trusted, needs: func(lane, other int) bool { return slices.Contains(w.needs[lane], other) }}
	s.try = func(lanes []int) (*fault, error) {
		failure := w.verdict(lanes)
		tried[fmt.Sprint(lanes)] = failure == nil
		return failure, nil
	}
	s.accept = func(lanes []int) (*fault, error) {
		if failure := w.verdict(lanes); failure != nil && failure.lane != noLane {
			return failure, nil
		}
		return nil, nil
	}
	for lane := range w.lanes {
		s.order = append(s.order, lane)
	}
	if err := s.run(); err != nil {
		t.Fatal(err)
	}
	return s, tried
}

func failsIf(condition bool) *fault {
	if condition {
		return &fault{lane: noLane}
	}
	return nil
}

func TestOneBadLaneAmong32(t *testing.T) {
	for bad := range 32 {
		s, tried := world{lanes: 32, judge: func(has func(int) bool) *fault { return failsIf(has(bad)) }}.choose(t)
		if len(s.kept) != 31 || slices.Contains(s.kept, bad) || len(tried) > 12 {
			t.Errorf("lane %d is bad: kept %v after %d tries", bad, s.kept, len(tried))
		}
	}
}

func TestSelection(t *testing.T) {
	type has = func(int) bool
	for name, tt := range map[string]struct {
		world
		want  string // kept, then each culprit with its dependents
		tries int    // if it matters
	}{
		"all pass":                         {world{judge: func(has) *fault { return nil }}, "[0 1 2 3]", 1},
		"all are bad":                      {world{judge: func(h has) *fault { return failsIf(h(0) || h(1) || h(2) || h(3)) }}, "[] 0[] 1[] 2[] 3[]", 0},
		"the earlier of a pair stays":      {world{judge: func(h has) *fault { return failsIf(h(0) && h(2)) }}, "[0 1 3] 2[]", 0},
		"dependents go with a culprit":     {world{needs: map[int][]int{2: {0}, 3: {0, 2}}, judge: func(h has) *fault { return failsIf(h(0)) }}, "[1] 0[2 3]", 0},
		"a pair that bisection cuts apart": {world{judge: func(h has) *fault { return failsIf(h(0) != h(2) || h(3)) }}, "[0 1 2] 3[]", 0},
		"a red base that is mended":        {world{judge: func(h has) *fault { return failsIf(!h(3)) }}, "[0 1 2 3]", 1},
		"a red base that stays red":        {world{judge: func(has) *fault { return failsIf(true) }}, "[0 1 2 3] red", 2},
		"a mended base and a broken acceptance": {world{judge: func(h has) *fault {
			if h(2) && h(1) {
				return &fault{lane: 1}
			}
			return failsIf(!h(1))
		}}, "[0 1 3] 2[]", 3},
		"a conflict needs no bisection": {world{needs: map[int][]int{3: {1}}, judge: func(h has) *fault {
			if h(1) {
				return &fault{conflict: true, lane: 1}
			}
			return nil
		}}, "[0 2] 1[3] conflict", 2},
		"trusted lanes are not tried alone": {world{trusted: 3, judge: func(h has) *fault { return failsIf(h(3)) }}, "[0 1 2] 3[]", 1},
		"nothing is new":                    {world{trusted: 4}, "[0 1 2 3]", 0},
		"a lane that its dependent mends comes back": {
			world{needs: map[int][]int{2: {0}}, judge: func(h has) *fault { return failsIf(h(0) && !h(2) || h(3)) }}, "[0 1 2] 3[]", 0,
		},
		"so does one that was built on top of it": {world{needs: map[int][]int{2: {0}}, judge: func(h has) *fault {
			if h(1) && !h(0) {
				return &fault{conflict: true, lane: 1}
			}
			return failsIf(h(0) && !h(2) || h(3))
		}}, "[0 1 2] 3[]", 0},
	} {
		t.Run(name, func(t *testing.T) {
			tt.lanes = 4
			s, tried := tt.choose(t)
			got := fmt.Sprint(s.kept)
			for _, out := range s.culprits {
				if got += fmt.Sprintf(" %d%v", out.lane, out.dependents); out.fault.conflict {
					got += " conflict"
				}
			}
			if s.redBase != nil {
				got += " red"
			}
			if got != tt.want || tt.tries > 0 && len(tried) != tt.tries {
				t.Errorf("got %s after trying %v, want %s after %d tries", got, tried, tt.want, tt.tries)
			}
		})
	}
}

func TestAnErrorInAnyTryEndsTheSelection(t *testing.T) {
	stopped := errors.New("stopped")
	w := world{lanes: 4, needs: map[int][]int{2: {0}}, judge: func(has func(int) bool) *fault { return failsIf(has(0) && !has(2) || has(3)) }}
	whole, tried := w.choose(t)
	for set := range tried {
		s := &selection{order: whole.order, needs: whole.needs, try: func(lanes []int) (*fault, error) {
			if fmt.Sprint(lanes) == set {
				return nil, stopped
			}
			return w.verdict(lanes), nil
		}}
		if err := s.run(); !errors.Is(err, stopped) {
			t.Errorf("trying %s failed, and the selection gave %v", set, err)
		}
	}
}

// anyWorld has rules of the form: with these two lanes and without that one, the merge fails.
func anyWorld(t *rapid.T) world {
	w := world{lanes: rapid.IntRange(1, 9).Draw(t, "lanes"), needs: map[int][]int{}}
	for lane := 1; lane < w.lanes; lane++ {
		for _, other := range rapid.SliceOfN(rapid.IntRange(0, lane-1), 0, 2).Draw(t, "needs") {
			w.needs[lane] = slices.Concat(w.needs[lane], w.needs[other], []int{other})
		}
	}
	type rule struct {
		a, b, unless int
		kind         string
	}
	lane := rapid.IntRange(0, w.lanes-1)
	rules := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) rule {
		kind := rapid.SampledFrom([]string{"verify", "acceptance", "conflict", "base"}).Draw(t, "kind")
		return rule{lane.Draw(t, "a"), lane.Draw(t, "b"), rapid.IntRange(-1, w.lanes).Draw(t, "unless"), kind}
	}), 0, 4).Draw(t, "rules")
	w.judge = func(has func(int) bool) (failure *fault) {
		for _, r := range rules {
			switch applies, last := has(r.a) && has(r.b), max(r.a, r.b); {
			case r.kind == "conflict":
				if applies && !(r.unless < last && has(r.unless)) { // no later lane makes a diff apply
					return &fault{conflict: true, lane: last}
				}
			case has(r.unless):
			case r.kind == "base", r.kind == "verify" && applies:
				failure = &fault{lane: noLane}
			case applies && failure == nil:
				failure = &fault{lane: r.a}
			}
		}
		return failure
	}
	if trusted := lane.Draw(t, "trusted"); w.judge(func(lane int) bool { return lane >= 0 && lane < trusted }) == nil {
		w.trusted = trusted
	}
	return w
}

func TestWhatIsKeptPassedAsThatVerySet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t)
		s, tried := w.choose(t)
		if len(s.kept) < w.trusted || !slices.Equal(s.kept[:w.trusted], s.order[:w.trusted]) || !slices.IsSorted(s.kept) {
			t.Fatalf("kept %v, out of order or without the %d trusted", s.kept, w.trusted)
		}
		if s.redBase == nil && len(s.kept) > w.trusted && !tried[fmt.Sprint(s.kept)] {
			t.Fatalf("kept %v, but tried %v", s.kept, tried)
		}
		if s.redBase != nil && w.verdict(nil) == nil {
			t.Fatal("a green base was called red")
		}
		for _, lane := range s.kept {
			if slices.ContainsFunc(w.needs[lane], func(other int) bool { return !slices.Contains(s.kept, other) }) {
				t.Fatalf("kept %v, but %d needs %v", s.kept, lane, w.needs[lane])
			}
		}
		all := slices.Clone(s.kept)
		for _, out := range s.culprits {
			all = append(append(all, out.lane), out.dependents...)
		}
		if slices.Sort(all); !slices.Equal(all, s.order) {
			t.Fatalf("kept and left out are %v, want each of %v once", all, s.order)
		}
	})
}
