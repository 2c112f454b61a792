package station

import (
	"context"
	"errors"
	"testing"

	"lanes/internal/home"
)

func TestAfterARestartLivingLanesKeepTheirSlotsUntilTheyAreSwept(t *testing.T) {
	h, living, next := home.Home{Dir: t.TempDir()}, Held{Name: "living"}, Held{Name: "next"}
	before, err := Open(h, "host", 1)
	err = errors.Join(err, before.Hold(living))
	s, openErr := Open(h, "host", 1)
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	if s.Slots.Promise(next) || s.Slots.Has(living) {
		t.Error("the slot is not kept, or its lane could not be swept")
	}
	ctx, cancel := context.WithTimeout(t.Context(), expectLasts/2)
	defer cancel()
	if err := errors.Join(s.Sweep(living, func() (bool, error) { return true, nil }), s.Slots.AwaitRoom(ctx)); err != nil {
		t.Error(err)
	}
}
