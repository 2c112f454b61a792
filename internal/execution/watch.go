package execution

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lanes/internal/git"
	"lanes/internal/statefile"
	"lanes/internal/text"
)

// checkoutState has a fingerprint for each uncommitted file and each ref of the user's.
type checkoutState map[string]string

// NoteCheckout remembers how the user's checkout looks before unconfined commands run.
func (x *Execution) NoteCheckout(ctx context.Context) error {
	if x.Submission.Sandbox.Active() {
		return nil
	}
	_, err := statefile.Once(x.Store.CheckoutFile(), func() (checkoutState, error) { return x.checkoutState(ctx) })
	return err
}

// ReportCheckoutChanges puts a warning on the record if the checkout differs
// from what NoteCheckout saw. It compares once, so that a landing is not reported.
func (x *Execution) ReportCheckoutChanges(ctx context.Context) error {
	before, err := statefile.Read[checkoutState](x.Store.CheckoutFile())
	if before == nil {
		return err
	}
	const preface = "Your checkout changed while unconfined lanes ran"
	var warnings []string
	if now, err := x.checkoutState(ctx); ctx.Err() != nil {
		return err
	} else if err != nil {
		warnings = append(warnings, fmt.Sprintf("%s, and cannot be read any more: %v", preface, err))
	} else if changed := differingKeys(*before, now); len(changed) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s: %s. If that was not you, a lane wrote outside its workspace.", preface, text.List(changed, 10)))
	}
	if err := x.Store.PutWarnings(warnings); err != nil {
		return err
	}
	return os.Remove(x.Store.CheckoutFile())
}

func (x *Execution) checkoutState(ctx context.Context) (checkoutState, error) {
	paths, err := x.Checkout.Uncommitted(ctx)
	if err != nil {
		return nil, err
	}
	state := checkoutState{}
	for _, path := range paths {
		name := strings.ToValidUTF8(path, "?") // as JSON can hold it
		state[name] = "absent"
		if info, err := os.Lstat(filepath.Join(x.Checkout.Root, path)); err == nil {
			state[name] = fmt.Sprint(info.Mode(), info.Size(), info.ModTime().UnixNano())
		}
	}
	refs, err := x.Repo.Refs(ctx, "refs/heads", "refs/tags", "refs/stash")
	for _, ref := range refs {
		if !strings.HasPrefix(ref.Name, git.BranchPrefix+"lanes/") {
			state[ref.Name] = string(ref.Hash)
		}
	}
	return state, err
}

func differingKeys(a, b checkoutState) []string {
	all := maps.Clone(b)
	maps.Copy(all, a)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(key string) bool { return a[key] == b[key] })
}
