package workspace

import (
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// stamp is the state of a folder that had a commit's entries and no others. No entry
// comes or goes without a new change time, and no process can set that back.
type stamp struct {
	Inode, Names uint64
	Changed      int64
}

// sweeper is one sweep of a tree.
type sweeper struct {
	tree
	listed *listing
	// began is by the file system's clock. A folder that has changed in that tick could change again unseen.
	began int64
	// before are the stamps of the last sweep, and after those of this one.
	before, after map[string]stamp
}

// sweep removes all that the commit does not hold, but for the cache. Unlike `git clean` it also
// takes FIFOs and stray .git folders, and it does not read a folder again that is as it was.
func (t tree) sweep(listed *listing) error {
	s, note := &sweeper{tree: t, listed: listed, after: map[string]stamp{}}, t.pristine+".folders"
	if last, err := os.Open(note); err == nil {
		_ = gob.NewDecoder(last).Decode(&s.before) // without them every folder is read
		if err := errors.Join(last.Close(), os.Remove(note)); err != nil {
			return err
		}
	}
	next, err := os.OpenFile(note, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer next.Close()
	var now unix.Stat_t
	if err := unix.Fstat(int(next.Fd()), &now); err != nil {
		return err
	}
	s.began = now.Ctim.Nano()
	if err := s.sweep("."); err != nil {
		return err
	}
	return gob.NewEncoder(next).Encode(s.after)
}

func (s *sweeper) sweep(folder string) error {
	dir := filepath.Join(s.Dir, folder)
	var stat unix.Stat_t
	if err := unix.Lstat(dir, &stat); err != nil {
		return &fs.PathError{Op: "lstat", Path: dir, Err: err}
	} else if stat.Mode&0o700 != 0o700 {
		if err := os.Chmod(dir, 0o755); err != nil {
			return err
		}
	}
	listed := s.listed.folders[folder]
	if listed == nil { // it may have some of the cache
		_, err := s.sweepEntries(folder)
		return err
	}
	current := stamp{Inode: stat.Ino, Names: listed.names, Changed: stat.Ctim.Nano()}
	if s.before[folder] != current {
		found, err := s.sweepEntries(folder)
		if found == (entries{listed: listed.entries}) && current.Changed < s.began {
			s.after[folder] = current
		}
		return err
	}
	s.after[folder] = current
	for _, subfolder := range listed.subfolders {
		if err := s.sweep(subfolder); err != nil {
			return err
		}
	}
	return nil
}

// entries counts what a folder had.
type entries struct{ listed, other int }

func (s *sweeper) sweepEntries(folder string) (found entries, err error) {
	all, err := os.ReadDir(filepath.Join(s.Dir, folder))
	if err != nil {
		return found, err
	}
	for _, entry := range all {
		name := path.Join(folder, entry.Name())
		switch cache, isFolder := s.source.Cache, s.listed.folders[name] != nil; {
		case s.listed.files[name]:
			found.listed++
		case entry.IsDir() && isFolder:
			found.listed++
			err = s.sweep(name)
		case entry.Name() == ".git" || isFolder:
			err = RemoveAll(filepath.Join(s.Dir, name))
		case cache.Matches(name) || entry.IsDir() && cache.MatchesAllUnder(name):
		case entry.IsDir() && cache.MayMatchUnder(name):
			err = s.sweep(name)
			_ = os.Remove(filepath.Join(s.Dir, name)) // goes only if nothing was kept
		default:
			err = RemoveAll(filepath.Join(s.Dir, name))
		}
		if err != nil {
			return found, err
		}
	}
	found.other = len(all) - found.listed
	return found, nil
}
