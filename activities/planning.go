package activities

import (
	"context"

	"lanes/internal/execution"
	"lanes/internal/planning"
	"lanes/internal/record"
	"lanes/internal/store"
)

// Adopted is what planning has come to.
type Adopted struct {
	// Digest is that of the drafted plan. It is empty if no lane is to run.
	Digest string `json:"digest,omitempty"`
	// Approval is set if one that the user gave beforehand holds for that plan.
	Approval *record.Authorization `json:"approval,omitempty"`
}

// Adopt makes the planner's draft the plan of the execution.
func (a *Activities) Adopt(ctx context.Context, key store.Key) (adopted Adopted, err error) {
	defer a.forget(key)
	err = a.perform(ctx, key, execution.Verification, func(x *execution.Execution) error {
		next, err := planning.Adopt(ctx, x)
		if next != nil {
			adopted = Adopted{Digest: next.Digest, Approval: next.Approval}
		}
		return err
	})
	return adopted, err
}
