package station

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"lanes/internal/home"
)

// ErrRunning says that the home has a worker already.
var ErrRunning = errors.New("a worker is running from this state folder already; give another its own LANES_HOME")

// claimed is held for the life of the process.
var claimed *flock.Flock

// Claim makes this process the one worker of a home, and brings that home's state up to date.
func Claim(h home.Home) error {
	claimed = flock.New(filepath.Join(h.Dir, "lock"))
	if taken, err := claimed.TryLock(); err != nil {
		return err
	} else if !taken {
		return ErrRunning
	}
	// The worker's scratch files must be where no lane can reach them.
	temp := filepath.Join(h.Dir, "tmp")
	return errors.Join(os.RemoveAll(temp), os.MkdirAll(temp, 0o700), os.Setenv("TMPDIR", temp), h.Migrate())
}
