package activities

import (
	"context"
	"os"

	"lanes/internal/execution"
	"lanes/internal/policy"
	"lanes/internal/record"
	"lanes/internal/store"
)

// SignatureInput is an approval under a policy that pins keys.
type SignatureInput struct {
	Key      store.Key            `json:"key"`
	Approval record.Authorization `json:"approval"`
}

// CheckSignature gives why the approval does not count, or "" if it does. It is an activity so that no secret comes near history.
func (a *Activities) CheckSignature(ctx context.Context, input SignatureInput) (fault string, err error) {
	err = a.with(ctx, input.Key, func(x *execution.Execution) error {
		keys, err := policy.ParseKeys(os.Getenv(policy.KeysVariable))
		if err == nil {
			fault, err = x.Warden.CheckSignature(input.Approval, keys)
		}
		return err
	})
	return fault, err
}
