package activities

import (
	"context"
	"maps"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"lanes/internal/execution"
	"lanes/internal/land"
	"lanes/internal/merge"
	"lanes/internal/record"
	"lanes/internal/store"
)

// WritersInput names the writers that are a success so far.
type WritersInput struct {
	Key     store.Key      `json:"key"`
	Writers *bitset.BitSet `json:"writers"`
}

// MergeInput is one merge of an execution.
type MergeInput struct {
	Key   store.Key     `json:"key"`
	Merge merge.Request `json:"merge"`
}

// MergeResult says which of the writers are not in the result.
type MergeResult struct {
	LeftOut []LeftOut `json:"left_out,omitempty"`
	// RedBase says that they were left out together, because the base fails too.
	RedBase bool `json:"red_base,omitempty"`
	// Stopped says that there is no verdict on any of them.
	Stopped bool `json:"stopped,omitempty"`
}

// LeftOut is a writer that is not in the result.
type LeftOut struct {
	Lane   int               `json:"lane"`
	Status record.LaneStatus `json:"status"`
	Reason record.Reason     `json:"reason"`
}

// MergeAndVerify makes the result branch of the writers whose merged work passes.
func (a *Activities) MergeAndVerify(ctx context.Context, input MergeInput) (result MergeResult, err error) {
	var outcome store.Merge
	err = a.verify(ctx, input.Key, func(x *execution.Execution) (err error) {
		if err := x.NoteCheckout(ctx); err != nil {
			return err
		}
		outcome, err = merge.Run(ctx, x, input.Merge)
		return err
	})
	for _, lane := range slices.Sorted(maps.Keys(outcome.LeftOut)) {
		result.LeftOut = append(result.LeftOut, LeftOut{Lane: lane, Status: outcome.LeftOut[lane].Status, Reason: outcome.LeftOut[lane].Reason})
	}
	result.Stopped, result.RedBase = outcome.Stopped, outcome.Unverified != nil
	return result, err
}

// Land moves the user's branch to the result. Whether it did is in the record.
func (a *Activities) Land(ctx context.Context, input WritersInput) error {
	err := a.perform(ctx, input.Key, execution.Verification, func(x *execution.Execution) error {
		if err := x.ReportCheckoutChanges(ctx); err != nil {
			return err
		}
		return land.Run(ctx, x, input.Writers)
	})
	if x, _ := a.load(input.Key); x != nil && err != nil && ctx.Err() == nil {
		return land.GiveUp(x, Fault(err))
	}
	return err
}
