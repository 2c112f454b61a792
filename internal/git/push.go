package git

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"lanes/internal/text"
)

// PushRemote gives the remote that git would push a branch to.
func (r Repo) PushRemote(ctx context.Context, branch string) (string, error) {
	for _, key := range []string{"branch." + branch + ".pushremote", "remote.pushdefault", "branch." + branch + ".remote"} {
		set, err := r.Settings(ctx, "^"+regexp.QuoteMeta(key)+"$")
		if err != nil {
			return "", err
		} else if len(set) > 0 && set[len(set)-1].Value != "." {
			return set[len(set)-1].Value, nil
		}
	}
	out, err := r.call().run(ctx, "remote")
	switch remotes := strings.Fields(out); {
	case err != nil:
		return "", err
	case len(remotes) == 1:
		return remotes[0], nil
	case slices.Contains(remotes, "origin"):
		return "origin", nil
	case len(remotes) == 0:
		return "", errors.New("this repository has no remote; add one with `git remote add origin URL`")
	}
	return "", errors.New("this repository has several remotes and no origin; choose one with `git config remote.pushDefault NAME`")
}

// PushAsUser makes a move on a remote as the user's own `git push` would: with their hooks, which Git LFS needs.
func (c Checkout) PushAsUser(ctx context.Context, remote string, move Move) error {
	cmd := exec.CommandContext(ctx, "git", "push", "--quiet", "--no-follow-tags",
		fmt.Sprintf("--force-with-lease=%s:%s", move.Name, move.Old), "--", remote, fmt.Sprintf("%s:%s", move.New, move.Name))
	cmd.Dir, cmd.Env = c.Root, c.call().env
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("git push failed (%w): %s", err, text.Line(string(out), 1000))
	}
	return nil
}
