package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"lanes/internal/git"
	"lanes/internal/process"
	"lanes/internal/statefile"
	"lanes/internal/store"
)

// maxLog bounds what travels of each log, from its end.
const maxLog = 256 << 10

// stamp tells whether a file has been written since.
type stamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
}

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

// writeFiles brings the run's files from one commit of its state to another.
func (r *Remote) writeFiles(ctx context.Context, run store.Run, known *seen, from, to git.Hash) error {
	repo := r.Checkout.Repo
	var files []git.File
	changes, err := repo.Changes(ctx, from, to)
	for _, change := range changes {
		files = append(files, git.File{Path: change.Path, Entry: change.New})
	}
	if from == "" || err != nil { // another clone of this machine may have seen from
		if files, err = repo.Files(ctx, to); err != nil {
			return err
		}
	}
	var wanted []git.File
	for _, file := range files {
		// A worker would take the files of another's job for a job of its own.
		if kind := store.KindOf(file.Path); file.Mode != git.Absent && kind != store.Private && (kind != store.Log || !r.isWorker()) {
			wanted = append(wanted, file)
		}
	}
	return repo.EachBlob(ctx, wanted, func(file git.File, content []byte) error {
		path := filepath.Join(run.Dir(), file.Path)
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
