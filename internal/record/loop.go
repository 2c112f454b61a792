package record

import (
	"time"

	"lanes/internal/git"
)

// StopRule is what has ended a loop.
type StopRule string

// The rules. A loop that was cancelled, declined or hit by a fault has none.
const (
	StopUntil      StopRule = "until"
	StopMaxRounds  StopRule = "max_rounds"
	StopNoProgress StopRule = "no_progress"
	StopBudget     StopRule = "budget"
	StopPolicy     StopRule = "policy"
	// StopQuestion is a planner's, which nobody is there to answer.
	StopQuestion StopRule = "question"
)

// Loop is what the record of a loop has beside its rounds. Its lanes are those of the last round.
type Loop struct {
	Until     string   `json:"until"`
	MaxRounds int      `json:"max_rounds,omitempty"`
	StoppedBy StopRule `json:"stopped_by,omitempty"`
	// Check is the last run of Until.
	Check *Check `json:"check,omitempty"`
	// NextAt is set during the pause before a round.
	NextAt time.Time `json:"next_at,omitzero"`
}

// Round is the short record of one run of a loop. `lanes status ID` has all of it.
type Round struct {
	Number int       `json:"number"`
	ID     string    `json:"id"`
	Status RunStatus `json:"status"`
	Base   git.Hash  `json:"base"`
	// Commit is what the next round starts from.
	Commit   git.Hash `json:"commit,omitempty"`
	Verified bool     `json:"verified"`
	// Progress says that its files are unlike those of the base and of every earlier round.
	Progress bool  `json:"progress"`
	Usage    Usage `json:"usage"`
}

// LoopProgress is what a loop's workflow knows.
type LoopProgress struct {
	// Round counts the rounds that have begun. Open says that the last is under way.
	Round     int       `json:"round"`
	Open      bool      `json:"open,omitempty"`
	NextAt    time.Time `json:"next_at,omitzero"`
	HasResult bool      `json:"has_result,omitempty"`
	StoppedBy StopRule  `json:"stopped_by,omitempty"`
}
