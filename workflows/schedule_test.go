package workflows

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/report"
)

// scheduleOf takes the keys of each task, in flow style. The ids are t0, t1 and so on.
func scheduleOf(t interface{ Fatal(...any) }, concurrency int, tasks ...string) (*schedule, *plan.Plan) {
	file := "goal: g\nverify: v\ntasks:\n"
	for i, keys := range tasks {
		file += fmt.Sprintf("- {id: t%d, run: r, acceptance: ok, %s}\n", i, keys)
	}
	p, err := plan.Parse("p.yml", []byte(file), plan.Defaults{})
	if err != nil {
		t.Fatal(err)
	}
	pending := []record.LaneState{endedAs(record.LanePending, "")}
	return &schedule{graph: p.Graph(), lanes: slices.Repeat(pending, len(tasks)), concurrency: concurrency}, p
}

func endedAs(status record.LaneStatus, verdict report.Verdict) record.LaneState {
	return record.LaneState{Outcome: record.Outcome{Status: status}, Verdict: verdict}
}

func TestRejectedWriterTakesWhatWasBuiltOnIt(t *testing.T) {
	for detail, review := range map[string]record.LaneState{
		"gave the verdict FAIL":        endedAs(record.LaneFailed, report.Fail),
		"gave the verdict NEEDS_HUMAN": endedAs(record.LaneTimedOut, report.NeedsHuman),
		"gave no verdict (cancelled)":  endedAs(record.LaneCancelled, ""),
		"did not pass it":              endedAs(record.LaneFailed, report.Pass),
	} {
		s, _ := scheduleOf(t, 4, "files_in_scope: a", "files_in_scope: b, depends_on: t0", "files_in_scope: a", "role: reviewer, depends_on: t0")
		for lane := range 3 {
			s.end(lane, endedAs(record.LaneSuccess, ""))
		}
		s.end(3, review)
		s.settle()
		got := []record.Outcome{s.lanes[0].Outcome, s.lanes[1].Outcome, s.lanes[2].Outcome}
		want := []record.Outcome{record.Failure(record.ReviewFailed, "its reviewer t3 "+detail), record.Skipped("t0"), {Status: record.LaneSuccess}}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestSettledWriterStands(t *testing.T) {
	s, _ := scheduleOf(t, 4, "files_in_scope: a", "role: reviewer, depends_on: t0", "files_in_scope: b")
	s.lanes = []record.LaneState{endedAs(record.LaneSuccess, ""), endedAs(record.LaneFailed, report.Fail), endedAs(record.LaneSuccess, "")}
	s.lanes[0].Settled, s.lanes[1].Settled = true, true
	s.settle()
	s.leaveUnmerged(record.Outcome{Status: record.LaneCancelled})
	if !s.lanes[0].Succeeded() || s.lanes[2].Status != record.LaneCancelled || !s.lanes[2].AwaitsMerge || s.hasUnmerged() {
		t.Errorf("lanes = %+v", s.lanes)
	}
}

// anyTasks links the tasks along a shuffled order, so that one may depend on a later one.
func anyTasks(t *rapid.T) []string {
	tasks := make([]string, rapid.IntRange(1, 10).Draw(t, "tasks"))
	order := rapid.Permutation([]int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}[:len(tasks)]).Draw(t, "order")
	for n, lane := range order {
		var needs []string
		if n > 0 {
			for _, other := range rapid.SliceOfN(rapid.SampledFrom(order[:n]), 0, 2).Draw(t, "needs") {
				needs = append(needs, fmt.Sprint("t", other))
			}
		}
		kinds := []string{"files_in_scope: a/x", "role: reviewer", "files_in_scope: a/y", "files_in_scope: a", "files_in_scope: b", "role: synthesizer"}
		tasks[lane] = fmt.Sprintf("%s, depends_on: [%s]", rapid.SampledFrom(kinds).Draw(t, "kind"), strings.Join(needs, ", "))
	}
	return tasks
}

func TestScheduleKeepsItsPromises(t *testing.T) {
	passed := endedAs(record.LaneSuccess, report.Pass)
	anyEnd := rapid.SampledFrom([]record.LaneState{
		passed, passed, passed, passed, passed, endedAs(record.LaneSuccess, report.Fail), endedAs(record.LaneSuccess, ""),
		endedAs(record.LaneFailed, report.Pass), endedAs(record.LaneTimedOut, ""), endedAs(record.LaneCancelled, ""),
	})
	rapid.Check(t, func(t *rapid.T) {
		s, p := scheduleOf(t, rapid.IntRange(1, 4).Draw(t, "concurrency"), anyTasks(t)...)
		g := s.graph
		needsMet := func(lane int) bool {
			succeeded := func(other int) bool { return s.lanes[other].Succeeded() }
			reviewed := g.InOrder(g.Nodes[lane].Reviews)
			// One writer that is left is enough for a reviewer, whatever became of the others and of what they need.
			excused := func(other int) bool {
				return slices.ContainsFunc(reviewed, succeeded) &&
					slices.ContainsFunc(reviewed, func(writer int) bool { return writer == other || g.Nodes[writer].Needs.Test(uint(other)) })
			}
			return !slices.ContainsFunc(g.InOrder(g.Nodes[lane].Needs), func(other int) bool { return !succeeded(other) && !excused(other) })
		}
		ready := func(lane int) bool {
			return needsMet(lane) && !slices.ContainsFunc(g.InOrder(g.Nodes[lane].Follows), func(other int) bool { return !s.lanes[other].Status.Ended() })
		}
		overlap := func(a, b int) bool {
			return slices.ContainsFunc([]string{"a/x", "a/y", "b"}, func(file string) bool {
				return p.Tasks[a].Scope.In.Matches(file) && p.Tasks[b].Scope.In.Matches(file)
			})
		}
		var running []int
		own := map[int]record.LaneState{} // what each lane that was started ended with
		for {
			s.settle()
			started, _ := s.start()
			for _, lane := range started {
				if _, again := own[lane]; again || !ready(lane) {
					t.Fatalf("t%d started twice or too early: %+v", lane, s.lanes)
				}
				for other := range s.lanes {
					if overlap(lane, other) && slices.Contains(running, other) {
						t.Fatalf("t%d started beside t%d", lane, other)
					}
					if builds := overlap(lane, other) || g.Nodes[lane].Needs.Test(uint(other)) && g.Nodes[other].Writes; builds && s.lanes[other].Succeeded() && !s.startFrom(lane).Test(uint(other)) {
						t.Fatalf("t%d started without the work of t%d", lane, other)
					}
				}
				running, own[lane] = append(running, lane), anyEnd.Draw(t, "end")
			}
			if len(running) > s.concurrency {
				t.Fatalf("%v run at once", running)
			}
			for lane, state := range s.lanes {
				if state.Status == record.LanePending && ready(lane) && len(running) < s.concurrency {
					t.Fatalf("t%d waits beside a free slot", lane)
				}
			}
			if len(running) == 0 {
				break
			}
			for range rapid.IntRange(1, len(running)).Draw(t, "ending together") {
				i := rapid.IntRange(0, len(running)-1).Draw(t, "ending")
				s.end(running[i], own[running[i]])
				running = slices.Delete(running, i, i+1)
			}
			if rapid.IntRange(0, 30).Draw(t, "cancel") == 15 {
				s.endPending(record.Outcome{Status: record.LaneCancelled})
			}
		}
		for lane, state := range s.lanes {
			want := own[lane].Succeeded()
			if task := &p.Tasks[lane]; task.Writes() {
				want = want && needsMet(lane)
				for other, reviewer := range p.Tasks {
					if reviewer.Role.Reviews && slices.Contains(reviewer.DependsOn, task.ID) {
						want = want && own[other].Outcome == passed.Outcome && own[other].Verdict == passed.Verdict
					}
				}
			}
			if !state.Status.Ended() || state.Succeeded() != want {
				t.Fatalf("t%d is %+v, want ended with success %v", lane, state, want)
			}
		}
	})
}
