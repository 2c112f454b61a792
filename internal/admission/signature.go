package admission

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"lanes/internal/policy"
	"lanes/internal/record"
)

// CheckSignature gives why an approval does not count under the policies that pin keys, or "" if it does.
// Beside the keys that the engine has, it takes the one that the approving command has handed over.
func (w *Warden) CheckSignature(approval record.Authorization, own policy.Keys) (fault string, err error) {
	if approval.Signed == nil {
		return "the policy takes only a signed approval", nil
	}
	// That command may be dead by now, so its key is not left for it to take back. A repeat of this step goes by the mark.
	if !w.store.IsChecked(approval) {
		if fault, err = w.checkSignature(approval, own); fault == "" && err == nil {
			err = w.store.MarkChecked(approval)
		}
	}
	if err != nil {
		return "", err
	}
	return fault, w.store.DropKey(approval.Signed)
}

func (w *Warden) checkSignature(approval record.Authorization, own policy.Keys) (fault string, err error) {
	keys, err := w.store.LentKeys(approval.Signed)
	if err != nil {
		return "", err
	}
	if id := approval.Signed.Authorization.KeyID; keys[id] == "" {
		// HMAC puts the hash of a longer secret in its place, and the policy has that hash for all to read.
		if keys[id] = own[id]; len(own[id]) > sha256.BlockSize {
			return "its key is longer than 64 bytes, so anybody who has the policy could have signed it", nil
		}
	}
	if invalid := w.verify(approval, keys); invalid != nil {
		fault = invalid.Error()
	} else if approval.Lane == "" {
		err = w.store.Run.MarkSigned(w.submission.Digest)
	}
	return fault, err
}

func (w *Warden) verify(approval record.Authorization, keys policy.Keys) error {
	signed := approval.Signed
	for _, file := range w.submission.Policies.Signing() {
		if err := file.Policy.Verify(*signed, keys); err != nil {
			return err
		}
	}
	at, err := time.Parse(time.RFC3339Nano, signed.Timestamp)
	switch gate := w.store.Key().Gate(approval.Lane, approval.Launch); {
	case err != nil:
		return errors.New("its timestamp is not in the form of RFC 3339")
	case signed.Decision != policy.Approve:
		return fmt.Errorf("what was signed is %s, not approve", signed.Decision)
	case signed.ActionHash != w.submission.Digest:
		return errors.New("it was signed for another digest")
	case signed.Gate != gate:
		return fmt.Errorf("it was signed for another gate than %s", gate)
	case at.Before(w.submission.CreatedAt.Truncate(time.Second)):
		return errors.New("it was signed before the run was submitted")
	}
	return nil
}
