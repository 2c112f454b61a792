// Package harness writes a plan as the files that agent-collab harnesses
// exchange: the plan itself, and a packet for each task.
package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"lanes/internal/git"
	"lanes/internal/plan"
)

const packetDir = ".ai"

// excluded leaves other files under packetDir in git's sight: projects keep their own there.
var excluded = []string{"/" + path.Dir(plan.DefaultFile) + "/", "/" + packetDir + "/task_*"}

type file struct {
	name    string
	content []byte
}

// Write writes plan.DefaultFile and the packets, and keeps them out of git. A
// file that is in the way is kept, with a number after its name. It gives the
// paths of them all from the root of the checkout, that of the plan last.
func Write(ctx context.Context, checkout git.Checkout, p *plan.Plan) (paths []string, err error) {
	files, err := render(p)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(checkout.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Two writers must not choose the same number for what they move aside.
	lock := flock.New(checkout.Repo.Dir, flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", checkout.Repo.Dir, err)
	}
	defer lock.Close()
	for _, dir := range []string{packetDir, path.Dir(plan.DefaultFile)} {
		if info, err := root.Lstat(dir); err == nil && !info.IsDir() {
			return nil, fmt.Errorf("%s is a link or a file, and harness files go only into a real folder; move it away", filepath.Join(checkout.Root, dir))
		}
	}
	if err := exclude(checkout.Repo); err != nil {
		return nil, fmt.Errorf("cannot keep the harness files out of git: %w", err)
	}
	for _, f := range files {
		kept, err := f.put(root)
		if kept != "" {
			paths = append(paths, kept)
		}
		if err != nil {
			return paths, fmt.Errorf("write %s: %w", f.name, err)
		}
		paths = append(paths, f.name)
	}
	return paths, nil
}

// render puts the plan last, so that it never names a packet which is not there yet. A task that has a packet keeps it.
func render(p *plan.Plan) (files []file, err error) {
	written := p.File()
	written.SchemaVersion, written.Round = 2, cmp.Or(written.Round, 1)
	for i := range written.Tasks {
		task := &written.Tasks[i]
		task.Slug = cmp.Or(task.Slug, slug(task.ID))
		if task.TaskPacket == "" {
			task.TaskPacket = fmt.Sprintf("%s/task_%03d_%s.md", packetDir, i+1, slug(task.Slug))
			content, err := packet(p, &p.Tasks[i])
			if err != nil {
				return nil, err
			}
			files = append(files, file{task.TaskPacket, content})
		}
	}
	content, err := written.Marshal()
	return append(files, file{plan.DefaultFile, content}), err
}

// put gives the name under which it has kept what was there.
func (f file) put(root *os.Root) (kept string, err error) {
	if err := root.MkdirAll(path.Dir(f.name), 0o777); err != nil {
		return "", err
	}
	if info, err := root.Lstat(f.name); err == nil {
		if info.Mode().IsRegular() {
			if old, err := root.ReadFile(f.name); err == nil && bytes.Equal(old, f.content) {
				return "", nil
			}
		}
		if kept, err = moveAside(root, f.name); err != nil {
			return "", err
		}
	}
	return kept, renameio.WriteFile(f.name, f.content, 0o666, renameio.WithRoot(root))
}

func moveAside(root *os.Root, name string) (string, error) {
	for n := 1; ; n++ {
		aside := fmt.Sprintf("%s.%d", name, n)
		if _, err := root.Lstat(aside); errors.Is(err, fs.ErrNotExist) {
			return aside, root.Rename(name, aside)
		} else if err != nil {
			return "", err
		}
	}
}

// exclude uses the repository's own list, which unlike .gitignore is no change to the project.
func exclude(repo git.Repo) error {
	name := filepath.Join(repo.Dir, "info", "exclude")
	old, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	lines := strings.Split(string(old), "\n")
	missing := slices.DeleteFunc(slices.Clone(excluded), func(pattern string) bool { return slices.Contains(lines, pattern) })
	if len(missing) == 0 {
		return nil
	} else if lines[len(lines)-1] != "" {
		missing = slices.Insert(missing, 0, "") // ends the last line
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	list, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = list.WriteString(strings.Join(missing, "\n") + "\n")
	return errors.Join(err, list.Close())
}
