// Package admission holds the launches of an execution to its budget and its
// policies. It measures what is stored of them, so a crash or a retry resets nothing.
package admission

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/record"
	"lanes/internal/store"
)

// Warden is safe for concurrent use. Without a budget or a policy it admits all, at no cost.
type Warden struct {
	store      store.Execution
	submission *store.Submission
	manifest   *preflight.Manifest
	halting    chan struct{}

	mu       sync.Mutex
	launches map[launchID]store.Launch
	halt     *store.Halt
	// earlier is what was spent beside those launches.
	earlier record.Spent
	// changed is closed, and replaced, whenever a launch ends.
	changed chan struct{}
}

type launchID struct {
	lane   string
	number int
}

// Open reads what the run has spent so far.
func Open(e store.Execution, submission *store.Submission, manifest *preflight.Manifest) (*Warden, error) {
	w := &Warden{
		store: e, submission: submission, manifest: manifest, earlier: submission.Earlier,
		halting: make(chan struct{}), changed: make(chan struct{}), launches: map[launchID]store.Launch{},
	}
	return w, w.Refresh("")
}

// Refresh takes in what is stored, but for the running launches of a worker, which it knows better.
func (w *Warden) Refresh(worker string) error {
	if !w.isOn() {
		return nil
	}
	all, err := w.store.Run.AllLaunches()
	halt, haltErr := w.store.Halt()
	previous, previousErr := w.store.Previous()
	if err := errors.Join(err, haltErr, previousErr); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for lane, launches := range all {
		for _, launch := range launches {
			id := launchID{lane, launch.Number}
			if _, known := w.launches[id]; !known || launch.Worker != worker || isOver(*launch) {
				w.launches[id] = *launch
			}
		}
	}
	if previous != nil {
		w.noteRejections(previous)
	}
	w.takeHalt(halt)
	w.wake()
	return nil
}

// noteRejections fails the launches that passed their own checks and that a review or the merge then left out. Only the record says so.
func (w *Warden) noteRejections(previous *record.Run) {
	for _, lane := range previous.Lanes {
		for i, told := range lane.Launches {
			if i == len(lane.Launches)-1 && told.Status == record.LaneSuccess && !lane.AwaitsMerge {
				told.Outcome = lane.Outcome
			}
			id := launchID{lane.ID, told.Number}
			if launch := w.launches[id]; launch.Status == record.LaneSuccess && isOwnFailure(told.Outcome) {
				launch.Outcome = told.Outcome
				w.launches[id] = launch
			}
		}
	}
}

func (w *Warden) isOn() bool {
	return w.manifest.Plan.Budget != plan.Budget{} || w.submission.Policies != nil
}

// Ask is a launch that is about to start.
type Ask struct {
	Task            *plan.Task
	Launch, Attempt int
	// Since is when the run's clock was at zero.
	Since time.Time
	// Metered says that the backend can be told what it may spend.
	Metered bool
}

// Grant is the answer.
type Grant struct {
	// Halt is set if the launch may not start, nor any other.
	Halt *store.Halt
	// Allowance is what it may spend before it has to ask again, in dollars. Zero is no bound.
	Allowance float64
}

// Admit waits while only other launches stand in the way. If stop closes first it
// gives an empty Grant. A launch that it admits has to be Noted or Forgotten.
func (w *Warden) Admit(ctx context.Context, stop <-chan struct{}, ask Ask) (Grant, error) {
	for w.isOn() {
		grant, wait, err := w.try(ask)
		if wait == nil {
			return grant, err
		}
		select {
		case <-wait:
		case <-stop:
			return Grant{}, nil
		case <-ctx.Done():
			return Grant{}, context.Cause(ctx)
		}
	}
	return Grant{}, nil
}

func (w *Warden) try(ask Ask) (grant Grant, wait <-chan struct{}, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	id := launchID{ask.Task.ID, ask.Launch}
	delete(w.launches, id) // from a try that a fault cut short
	now, full := w.tally(ask.Since), false
	halt := overBudget(w.manifest.Plan.Budget, now.Spent)
	// A total of children that is spent keeps out only new attempts.
	goesOn := w.halt != nil && !w.halt.StopsLanes && w.launches[launchID{ask.Task.ID, ask.Launch - 1}].Attempt == ask.Attempt
	if (w.halt == nil || goesOn) && halt == nil {
		if halt, full, err = w.evaluate(w.metrics(ask, now)); err != nil {
			return grant, nil, err
		}
	}
	if err := w.setHalt(halt); err != nil || halt != nil || w.halt != nil && !goesOn {
		return Grant{Halt: w.halt}, nil, err
	}
	if ask.Metered && w.manifest.Plan.Budget.USD > 0 {
		grant.Allowance = w.allowance(now)
		full = full || grant.Allowance == 0
	}
	if full {
		return grant, w.changed, nil
	}
	w.launches[id] = store.Launch{Launch: record.Launch{Number: ask.Launch, Attempt: ask.Attempt}, Allowance: grant.Allowance}
	return grant, nil, nil
}

// Note takes in how a launch stands, and halts the execution if that has spent its budget.
func (w *Warden) Note(lane string, launch store.Launch) error {
	if !w.isOn() {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	id := launchID{lane, launch.Number}
	if known, ok := w.launches[id]; ok && isOver(known) && !isOver(launch) { // from a watcher that is late
		return nil
	}
	if w.launches[id] = launch; isOver(launch) {
		w.wake()
	}
	now := w.tally(time.Time{})
	return w.setHalt(cmp.Or(overBudget(w.manifest.Plan.Budget, now.Spent), w.unpriced(lane, launch)))
}

// Forget frees what Admit has set aside for a launch that did not begin.
func (w *Warden) Forget(lane string, launch int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.launches, launchID{lane, launch})
	w.wake()
}

func (w *Warden) wake() {
	close(w.changed)
	w.changed = make(chan struct{})
}

func (w *Warden) setHalt(halt *store.Halt) error {
	if !w.takeHalt(halt) {
		return nil
	}
	w.wake()
	return w.store.PutHalt(halt)
}

// takeHalt keeps the first halt, unless a later one stops the running lanes too.
func (w *Warden) takeHalt(halt *store.Halt) (taken bool) {
	if halt == nil || w.halt != nil && (w.halt.StopsLanes || !halt.StopsLanes) {
		return false
	}
	if w.halt = halt; halt.StopsLanes {
		close(w.halting)
	}
	return true
}

// Halting gives a channel that closes when the processes of lanes have to stop.
func (w *Warden) Halting() <-chan struct{} { return w.halting }

// Halted gives why they have to, or nil.
func (w *Warden) Halted() *store.Halt {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.halt != nil && w.halt.StopsLanes {
		return w.halt
	}
	return nil
}

// SpentBy gives what an execution and all before it have spent, as far as a budget or a policy counts it.
func SpentBy(e store.Execution) (record.Spent, error) {
	submission, err := e.Submission()
	if err != nil {
		return record.Spent{}, err
	}
	manifest, err := e.Run.Manifest(submission.Digest)
	if err != nil {
		return record.Spent{}, err
	}
	w, err := Open(e, submission, manifest)
	if err != nil {
		return record.Spent{}, err
	}
	return w.tally(time.Time{}).Spent, nil
}
