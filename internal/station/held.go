package station

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"lanes/internal/statefile"
	"lanes/internal/store"
)

// Held is work that may have processes or a workspace on the station.
type Held struct {
	Key store.Key `json:"key"`
	// Name is a lane's id, or execution.Verification.
	Name string `json:"name"`
}

func (s *Station) heldFile(held Held) string {
	return filepath.Join(s.Home.Dir, "held", uuid.NewSHA1(uuid.NameSpaceOID, fmt.Append(nil, held)).String())
}

// Hold notes work before it starts, so that it is found again if its run goes on elsewhere.
func (s *Station) Hold(held Held) error { return statefile.Write(s.heldFile(held), held) }

// Let undoes Hold.
func (s *Station) Let(held Held) error { return os.RemoveAll(s.heldFile(held)) }

// Sweep calls windUp if the work is still held, and lets it go once that is done.
// One runs at a time: a second would find the workspace in the hands of the next launch.
func (s *Station) Sweep(held Held, windUp func() (done bool, err error)) error {
	s.sweeping.Lock()
	defer s.sweeping.Unlock()
	if !statefile.Exists(s.heldFile(held)) {
		return nil
	}
	if done, err := windUp(); err != nil || !done {
		return err
	}
	s.Slots.unexpect(held)
	return s.Let(held)
}

// Holding lists what is held.
func (s *Station) Holding() (all []Held, err error) {
	dir := filepath.Dir(s.heldFile(Held{}))
	names, err := statefile.Names(dir)
	for _, name := range names {
		if held, _ := statefile.Read[Held](filepath.Join(dir, name)); held != nil && uuid.Validate(name) == nil { // else it is being written
			all = append(all, *held)
		}
	}
	return all, err
}
