package station

import (
	"context"
	"sync"
	"time"

	"lanes/internal/execution"
)

// promiseLasts is how long a slot waits for the launch that it was promised to.
const promiseLasts = 5 * time.Second

// Slots counts the work of a station against its capacity. It keeps nothing
// on disk: after a restart each lane takes its slot again as it is attached to.
type Slots struct {
	capacity int

	mu    sync.Mutex
	taken map[Held]*slot
	// changed is closed, and replaced, whenever a slot is freed.
	changed chan struct{}
}

type slot struct{ users int }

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
	used.users++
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

// Has reports whether the work has a slot.
func (s *Slots) Has(held Held) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.taken[held] != nil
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
