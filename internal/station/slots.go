package station

import (
	"context"
	"sync"
	"time"

	"lanes/internal/execution"
)

// promiseLasts is how long a slot waits for the launch that it was promised to.
const promiseLasts = 5 * time.Second

// expectLasts is how long a cluster may take to notice a restart, and hand a lane back.
const expectLasts = 30 * time.Second

// Slots counts the work of a station against its capacity.
type Slots struct {
	capacity int

	mu    sync.Mutex
	taken map[Held]*slot
	// changed is closed, and replaced, whenever a slot is freed.
	changed chan struct{}
}

type slot struct {
	users int
	// expected says that it is kept for work from before a restart, which may have gone elsewhere.
	expected bool
}

func newSlots(capacity int) *Slots {
	return &Slots{capacity: capacity, taken: map[Held]*slot{}, changed: make(chan struct{})}
}

// A verification takes no slot: it would wait behind lanes that can take hours.
func (s *Slots) hasRoom() bool {
	lanes := 0
	for held := range s.taken {
		if held.Name != execution.Verification {
			lanes++
		}
	}
	return lanes < s.capacity
}

// Promise keeps a slot for work that is about to come, and reports whether one was free.
func (s *Slots) Promise(held Held) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken[held] == nil && held.Name != execution.Verification && !s.hasRoom() {
		return false
	}
	s.keep(held, promiseLasts)
	return true
}

func (s *Slots) expect(held Held) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keep(held, expectLasts)
	s.taken[held].expected = true
}

func (s *Slots) unexpect(held Held) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kept := s.taken[held]; kept != nil && kept.expected {
		s.keep(held, 0)
	}
}

// keep has a new, unused slot for the work, and frees it after a time unless it has been taken.
func (s *Slots) keep(held Held, lasts time.Duration) {
	if known := s.taken[held]; known != nil && known.users > 0 {
		return
	}
	kept := &slot{}
	s.taken[held] = kept
	time.AfterFunc(lasts, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.taken[held] == kept && kept.users == 0 {
			delete(s.taken, held)
			close(s.changed)
			s.changed = make(chan struct{})
		}
	})
}

// Take uses a slot until leave is called. With more, it is then kept for the lane's next launch.
func (s *Slots) Take(held Held) (leave func(more bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken[held] == nil {
		s.taken[held] = &slot{}
	}
	used := s.taken[held]
	used.users, used.expected = used.users+1, false
	return func(more bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if used.users--; more {
			s.keep(held, promiseLasts/2)
		} else {
			s.keep(held, 0)
		}
	}
}

// Has reports whether the work has come for a slot, or is about to.
func (s *Slots) Has(held Held) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.taken[held] != nil && !s.taken[held].expected
}

// AwaitRoom returns once a lane would get a slot.
func (s *Slots) AwaitRoom(ctx context.Context) error { return s.await(ctx, s.hasRoom) }

// AwaitEmpty returns once no work is left.
func (s *Slots) AwaitEmpty(ctx context.Context) error {
	return s.await(ctx, func() bool { return len(s.taken) == 0 })
}

func (s *Slots) await(ctx context.Context, holds func() bool) error {
	for {
		s.mu.Lock()
		done, changed := holds(), s.changed
		s.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
