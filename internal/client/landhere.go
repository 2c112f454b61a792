package client

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/bits-and-blooms/bitset"

	"lanes/internal/execution"
	"lanes/internal/land"
	"lanes/internal/record"
	"lanes/internal/store"
	"lanes/internal/workspace"
)

// landsHere reports whether the execution is a landing that this command has to carry out: no worker of a cluster has the user's branch.
func (r *Run) landsHere() (bool, error) {
	if r.client.remote == nil {
		return false, nil
	}
	_, submission, err := r.Submitted()
	return err == nil && submission.LandOnly, err
}

// landHere sees such a landing to its end. After a crash, the next command that looks at the run goes on with it.
func (r *Run) landHere(ctx context.Context) (*record.Run, error) {
	dir := filepath.Join(r.client.Home.Dir, "landings")
	unlock, err := store.Lock(ctx, dir+".lock")
	if err != nil {
		return nil, err
	}
	defer unlock()
	if ended, err := r.execution.Record(); ended != nil || err != nil {
		return ended, err
	}
	pool, err := workspace.Open(dir)
	if err != nil {
		return nil, err
	}
	x, err := execution.Load(r.client.Home, pool, r.execution.Key(), nil)
	if err != nil {
		return nil, err
	}
	writers := new(bitset.BitSet)
	for lane, state := range x.Submission.Lanes {
		writers.SetTo(uint(lane), state.Succeeded() && x.Plan.Tasks[lane].Writes())
	}
	if err = land.Run(ctx, x, writers); err != nil && ctx.Err() == nil {
		err = land.GiveUp(x, err.Error())
	}
	if err != nil {
		return nil, err
	}
	final, err := r.execution.Assemble(x.Submission, x.Manifest, record.Progress{Phase: record.PhaseEnded, Authorized: true})
	if err != nil {
		return nil, err
	}
	final.EndedAt = time.Now().UTC()
	if err := errors.Join(r.execution.Forget(), r.execution.End(final)); err != nil {
		return nil, err
	}
	if err := r.client.remote.Push(ctx, r.execution.Run); err != nil {
		final.Warnings = append(final.Warnings, "Other machines do not know of this landing: "+err.Error())
	}
	return final, nil
}
