package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"lanes/internal/acceptance"
	"lanes/internal/git"
	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/text"
)

// PullRequest is a run's result as it was proposed.
type PullRequest struct {
	URL    string `json:"url"`
	Remote string `json:"remote"`
	Head   string `json:"head"`
	Base   string `json:"base"`
	// Updated says that it was open already.
	Updated bool `json:"updated,omitempty"`
}

// Propose pushes the verified result and opens a pull request against the branch that the run started from. Nothing local moves.
func (r *Run) Propose(ctx context.Context) (*record.Run, *PullRequest, error) {
	c := r.client
	if err := c.notInLane(); err != nil {
		return nil, nil, err
	}
	before, open, err := r.past()
	gh := process.Tool{Path: c.env.LookPath("gh"), Dir: r.checkout.Root, Env: c.env}
	switch {
	case err != nil:
		return nil, nil, err
	case open != nil:
		return nil, nil, r.stillOpen()
	case before.record.Result == nil:
		return nil, nil, refuse("the run %s has no verified result to propose", r.ID())
	case before.submission.Target == "":
		return nil, nil, refuse("the run %s started from a detached HEAD, so a pull request has no base; push %s yourself", r.ID(), before.record.Result.Branch)
	case gh.Path == "":
		return nil, nil, BadInput(fmt.Errorf("--pr needs GitHub's gh on PATH (https://cli.github.com); without it, push %s and paste `lanes report %s`", before.record.Result.Branch, r.ID()))
	}
	if _, _, err := c.sign(before.submission.Policies, "land", before.submission.Digest, "Land"); err != nil {
		return nil, nil, err
	}
	ended := before.record
	pr := &PullRequest{Head: ended.Result.Branch, Base: before.submission.Target}
	if pr.Remote, err = r.checkout.Repo.PushRemote(ctx, pr.Base); err == nil {
		err = r.push(ctx, pr, ended.Result.Commit)
	}
	if err != nil {
		return nil, nil, RefusedError{err}
	}
	gh.Input = fitted(acceptance.Markdown(ended))
	said, err := gh.Output(ctx, "pr", "create", "--head", pr.Head, "--base", pr.Base, "--title", text.Safe(text.Line(ended.Goal, 72)), "--body-file", "-")
	if pr.Updated = err != nil && strings.Contains(err.Error(), "already exists"); pr.Updated { // it has no exit code for that
		said, err = gh.Output(ctx, "pr", "edit", pr.Head, "--body-file", "-")
	}
	if err != nil {
		return nil, nil, refuse("%s is pushed to %s, but %w", pr.Head, pr.Remote, err)
	}
	pr.URL = text.LastLines(said, 1)
	return ended, pr, nil
}

// push replaces an earlier result of the run, and nobody else's commits.
func (r *Run) push(ctx context.Context, pr *PullRequest, commit git.Hash) error {
	results, err := r.execution.Run.Results()
	if err != nil {
		return err
	}
	move := git.Move{Name: git.BranchPrefix + pr.Head, New: commit}
	there, err := r.checkout.Repo.RemoteRefs(ctx, cmp.Or(r.checkout.RemoteURL(ctx, pr.Remote), pr.Remote), move.Name)
	if err != nil {
		return err
	} else if i := slices.IndexFunc(there, func(ref git.Ref) bool { return ref.Name == move.Name }); i >= 0 {
		move.Old = there[i].Hash
	}
	if move.Old != "" && !slices.ContainsFunc(results, func(result record.Result) bool { return result.Commit == move.Old }) {
		return fmt.Errorf("%s on %s is at %s, which is no result of this run; merge the two and push that yourself", pr.Head, pr.Remote, move.Old.Short())
	}
	return r.checkout.PushAsUser(ctx, pr.Remote, move)
}

// fitted cuts a report to what a pull request takes. Only whole lines go, so that what was code stays code.
func fitted(report string) string {
	if utf8.RuneCountInString(report) <= acceptance.MaxPullRequest {
		return report
	}
	report = text.Head("This is the start of the report. `lanes report` prints all of it.\n\n"+report, acceptance.MaxPullRequest)
	return report[:strings.LastIndex(report, "\n")+1]
}
