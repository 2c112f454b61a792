package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"lanes/internal/git"
	"lanes/internal/process"
	"lanes/internal/statefile"
	"lanes/internal/store"
	"lanes/internal/workspace"
)

// maxLog bounds what travels of each log, from its end.
const maxLog = 256 << 10

// stamp tells whether a file has been written since.
type stamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
}

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

// clearFiles removes this machine's copy of a run, and ends any process that it still has.
func clearFiles(ctx context.Context, run store.Run, known *seen) error {
	if err := process.StopAll(ctx, run.Dir()); err != nil {
		return err
	}
	clear(known.Files)
	return workspace.RemoveAll(run.Dir())
}

// newFiles lists the files that differ between two commits of a state, or all if this clone does not have the first.
func (r *Remote) newFiles(ctx context.Context, from, to git.Hash) (files []git.File, err error) {
	if from != "" {
		if changes, err := r.Checkout.Repo.Changes(ctx, from, to); err == nil {
			for _, change := range changes {
				files = append(files, git.File{Path: change.Path, Entry: change.New})
			}
			return files, nil
		}
	}
	return r.Checkout.Repo.Files(ctx, to)
}

// isAnother reports whether the files are those of another run than the one that has their id here.
func (r *Remote) isAnother(ctx context.Context, run store.Run, files []git.File) (another bool, err error) {
	at := slices.IndexFunc(files, func(file git.File) bool { return file.Path == store.FirstFile && file.Mode != git.Absent })
	if at < 0 {
		return false, nil
	}
	ours, err := os.ReadFile(filepath.Join(run.Dir(), store.FirstFile))
	if err != nil {
		return errors.Is(err, fs.ErrNotExist), unlessGone(err)
	}
	err = r.Checkout.Repo.EachBlob(ctx, files[at:at+1], func(_ git.File, theirs []byte) error {
		another = !bytes.Equal(ours, theirs)
		return nil
	})
	return another, err
}

// writeFiles brings the run's files to a commit of its state. Without one the run has been dropped.
func (r *Remote) writeFiles(ctx context.Context, run store.Run, known *seen, to git.Hash) error {
	if to == "" {
		return clearFiles(ctx, run, known)
	}
	files, err := r.newFiles(ctx, known.State, to)
	if err != nil {
		return err
	}
	// What an earlier run of this id has stored would pass for steps that are done.
	if another, err := r.isAnother(ctx, run, files); err != nil {
		return err
	} else if another {
		if files, err = r.Checkout.Repo.Files(ctx, to); err != nil {
			return err
		} else if err := clearFiles(ctx, run, known); err != nil {
			return err
		}
	}
	return r.write(ctx, run, known, files)
}

// restore undoes changes to outcomes that the remote has already. They come from a worker that was given up for lost, and has finished late.
func (r *Remote) restore(ctx context.Context, run store.Run, known *seen, changed map[string][]byte) error {
	late := map[string]bool{}
	for name := range changed {
		if _, stored := known.Files[name]; stored && store.IsOutcome(name) {
			late[name] = true
			delete(changed, name)
		}
	}
	if len(late) == 0 {
		return nil
	}
	files, err := r.Checkout.Repo.Files(ctx, known.State)
	if err == nil {
		err = r.write(ctx, run, known, slices.DeleteFunc(files, func(file git.File) bool { return !late[file.Path] }))
	}
	if err != nil {
		return err
	}
	return r.writeSeen(run, known)
}

// extend joins the end of a long log to what came of it before, so that it only grows for those who follow it.
func extend(before, end []byte) []byte {
	const probe = 256
	if len(end) < maxLog/2 || len(before) == 0 {
		return end
	}
	for at := max(0, len(before)-len(end)); ; at++ {
		next := bytes.Index(before[at:], end[:min(probe, len(before)-at)])
		if at += next; next < 0 || at == len(before) {
			return slices.Concat(before, []byte("\n[some output has stayed on the worker]\n"), end)
		} else if bytes.HasPrefix(end, before[at:]) {
			return slices.Concat(before[:at], end)
		}
	}
}

func (r *Remote) write(ctx context.Context, run store.Run, known *seen, files []git.File) error {
	var wanted []git.File
	for _, file := range files {
		// A worker would take the files of another's job for a job of its own.
		if kind := store.KindOf(file.Path); file.Mode != git.Absent && kind != store.Private && (kind != store.Log || !r.isWorker()) {
			wanted = append(wanted, file)
		}
	}
	return r.Checkout.Repo.EachBlob(ctx, wanted, func(file git.File, content []byte) error {
		path := filepath.Join(run.Dir(), file.Path)
		if store.KindOf(file.Path) == store.Log {
			before, _ := os.ReadFile(path) // none yet
			content = extend(before, content)
		}
		err := statefile.WriteBytes(path, content)
		if err == nil && store.KindOf(file.Path) == store.Log {
			err = process.Job{Dir: filepath.Dir(filepath.Dir(path))}.Mark()
		}
		info, statErr := os.Stat(path)
		if err = errors.Join(err, statErr); err == nil {
			known.Files[file.Path] = stampOf(info)
		}
		return err
	})
}

// changedFiles gives the files that have been written here, as they are to travel.
func (r *Remote) changedFiles(run store.Run, known *seen) (files map[string][]byte, stamps map[string]stamp, err error) {
	files, stamps = map[string][]byte{}, map[string]stamp{}
	err = fs.WalkDir(os.DirFS(run.Dir()), ".", func(name string, entry fs.DirEntry, err error) error {
		kind := store.KindOf(name)
		switch {
		case err != nil || name == ".":
			return unlessGone(err)
		case kind == store.Private && entry.IsDir():
			return fs.SkipDir
		case kind == store.Private || !entry.Type().IsRegular():
			return nil
		}
		info, err := entry.Info()
		if err != nil || stampOf(info) == known.Files[name] {
			return unlessGone(err)
		}
		content, err := r.read(filepath.Join(run.Dir(), name), kind)
		if err == nil {
			files[name], stamps[name] = content, stampOf(info)
		}
		return unlessGone(err)
	})
	return files, stamps, err
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// read gives a file without the worker's secrets: the remote is open to more people than the worker is.
func (r *Remote) read(path string, kind store.Kind) ([]byte, error) {
	var content []byte
	var err error
	if kind == store.Log {
		var tail string
		tail, _, err = process.Tail(path, maxLog)
		content = []byte(tail)
	} else {
		content, err = os.ReadFile(path)
	}
	if err != nil || !r.isWorker() || kind == store.Manifest {
		return content, err
	}
	var document any
	decoder := json.NewDecoder(bytes.NewReader(content))
	if decoder.UseNumber(); kind != store.Log && json.Valid(content) && decoder.Decode(&document) == nil {
		return json.Marshal(r.redactValues(document))
	}
	return []byte(r.Redact(string(content))), nil
}

// redactValues leaves the keys of a JSON document alone, whatever a secret happens to be.
func (r *Remote) redactValues(value any) any {
	switch value := value.(type) {
	case string:
		return r.Redact(value)
	case []any:
		for i := range value {
			value[i] = r.redactValues(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = r.redactValues(value[key])
		}
	}
	return value
}
