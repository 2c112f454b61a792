package workspace

import (
	"context"

	"lanes/internal/git"
)

// Contains reports whether dir lies in a workspace, of whichever engine.
func Contains(ctx context.Context, dir string, env []string) bool {
	checkout, err := git.Discover(ctx, dir, env)
	if err != nil {
		return false
	}
	tip, err := checkout.Repo.Resolve(ctx, workBranch)
	return err == nil && tip != ""
}
