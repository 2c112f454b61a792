package git

import (
	"context"
	"fmt"
	"strings"
)

// Step is one commit of a series.
type Step struct {
	Changes []Change
	Stamp   Stamp
}

// ChangesOfEach lists how each commit differs from its one parent, with one git for all.
func (r Repo) ChangesOfEach(ctx context.Context, commits []Hash) (map[Hash][]Change, error) {
	var names strings.Builder
	for _, commit := range commits {
		fmt.Fprintln(&names, commit)
	}
	fields, err := r.call().reading(names.String()).fields(ctx, "diff-tree", "--stdin", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none")
	all := map[Hash][]Change{}
	for commit := Hash(""); len(fields) >= 2; fields = fields[1:] {
		if fields[0][0] != ':' {
			commit = Hash(fields[0])
			continue
		}
		all[commit], fields = append(all[commit], parseChange(fields[0], fields[1])), fields[1:]
	}
	return all, err
}

// CommitSeries writes a commit for each step, the first on onto and each on the one before, with one git for all.
// It merges nothing: a change replaces whatever is at its path.
func (r Repo) CommitSeries(ctx context.Context, onto Hash, steps []Step) ([]Hash, error) {
	const branch = "refs/lanes/_series" // it is reset before it could be written
	var stream strings.Builder
	for i, step := range steps {
		by := fmt.Sprintf("%s <%s> %d +0000", step.Stamp.By.Name, step.Stamp.By.Email, step.Stamp.At.Unix())
		fmt.Fprintf(&stream, "commit %s\nmark :%d\nauthor %s\ncommitter %[3]s\ndata %d\n%s\n", branch, i+1, by, len(step.Stamp.Message), step.Stamp.Message)
		if i == 0 {
			fmt.Fprintf(&stream, "from %s\n", onto)
		}
		for _, deletions := range []bool{true, false} { // a file may take the place of a folder
			for _, change := range step.Changes {
				if deleted := change.New.Mode == Absent; deleted && deletions {
					fmt.Fprintf(&stream, "D %s\n", Quote(change.Path))
				} else if !deleted && !deletions {
					fmt.Fprintf(&stream, "M %s %s %s\n", change.New.Mode, change.New.Hash, Quote(change.Path))
				}
			}
		}
		fmt.Fprintf(&stream, "\nget-mark :%d\n", i+1)
	}
	c := r.call().reading(stream.String() + "reset " + branch + "\n")
	c.config = []string{"core.fsyncMethod=batch", "core.ignoreCase=false"}
	out, err := c.run(ctx, "fast-import", "--quiet")
	var commits []Hash
	for hash := range strings.FieldsSeq(out) {
		commits = append(commits, Hash(hash))
	}
	return commits, err
}
