package activities

import (
	"context"
	"time"

	"lanes/internal/execution"
	"lanes/internal/loop"
	"lanes/internal/record"
	"lanes/internal/store"
)

// RoundInput names a round of a loop.
type RoundInput struct {
	Key   store.Key `json:"key"`
	Round int       `json:"round"`
	// Since is when the loop was authorized.
	Since     time.Time `json:"since"`
	Cancelled bool      `json:"cancelled,omitempty"`
}

// Round is the run to start, unless Halt says why there is none.
type Round struct {
	Key      store.Key `json:"key"`
	Digest   string    `json:"digest"`
	Approved bool      `json:"approved,omitempty"`
	Plans    bool      `json:"plans,omitempty"`
	// Ended says that it has been run already.
	Ended bool          `json:"ended,omitempty"`
	Halt  record.Reason `json:"halt,omitempty"`
}

// BeginRound stores the run of a round.
func (a *Activities) BeginRound(ctx context.Context, input RoundInput) (round Round, err error) {
	err = a.perform(ctx, input.Key, execution.Verification, func(x *execution.Execution) error {
		next, halt, err := loop.Begin(x, input.Round, input.Since)
		if err != nil {
			return err
		} else if halt != nil {
			round.Halt = halt.Reason
			return x.Store.PutHalt(halt)
		}
		stored := x.Run().Round(input.Round).Execution(1)
		ended, err := stored.Record()
		round = Round{Key: stored.Key(), Digest: next.Digest, Approved: next.Approved, Plans: next.Planning != nil, Ended: ended != nil}
		return err
	})
	return round, err
}

// RoundResult is how a loop stands after a round.
type RoundResult struct {
	Status    record.RunStatus `json:"status,omitempty"`
	HasResult bool             `json:"has_result,omitempty"`
	Stop      record.StopRule  `json:"stop,omitempty"`
}

// EndRound takes in a round that has ended, or with 0 the base, and runs the loop's condition.
func (a *Activities) EndRound(ctx context.Context, input RoundInput) (result RoundResult, err error) {
	err = a.verify(ctx, input.Key, func(x *execution.Execution) error {
		state, err := loop.End(ctx, x, input.Round, input.Cancelled)
		result = RoundResult{Status: state.Status, HasResult: state.Result != nil, Stop: state.Stop}
		return err
	})
	return result, err
}
