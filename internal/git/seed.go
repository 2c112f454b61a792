package git

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Verbatim lists the plain files of a commit that a checkout has exactly as they are stored. It uses the worktree's index.
func (w Worktree) Verbatim(ctx context.Context, commit Hash) ([]File, error) {
	lineEnds, err := w.Repo.Settings(ctx, `^core\.(autocrlf|eol)$`)
	if err != nil || slices.ContainsFunc(lineEnds, func(s Setting) bool { return !slices.Contains([]string{"false", "input", "lf", "native"}, s.Value) }) {
		return nil, err
	}
	files, err := w.Repo.Files(ctx, commit)
	if err == nil {
		err = w.RebuildIndex(ctx, commit) // which also refuses a path that must not be written
	}
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	out, err := w.call().reading(joinFields(paths)).run(ctx, "check-attr", "--cached", "--all", "-z", "--stdin")
	converted := map[string]bool{}
	for fields := strings.Split(out, "\x00"); len(fields) >= 3; fields = fields[3:] {
		if slices.Contains([]string{"filter", "ident", "eol", "working-tree-encoding"}, fields[1]) && fields[2] != "unset" && fields[1]+fields[2] != "eollf" {
			converted[fields[0]] = true
		}
	}
	return slices.DeleteFunc(files, func(file File) bool { return converted[file.Path] || !strings.HasPrefix(string(file.Mode), "100") }), err
}

// Seed fills an empty worktree with those of the files that the folder from has with the very same
// content, and notes them in the index. Reset then writes the rest. That costs half of what it
// costs git to unpack them all, and spares later commands from reading files that are as new as the index.
func (w Worktree) Seed(ctx context.Context, from string, files []File) error {
	if len(files) == 0 {
		return os.RemoveAll(w.Index)
	}
	entries, before := make([][]byte, len(files)), time.Now().Add(-2*time.Second)
	var group errgroup.Group
	share := len(files)/runtime.GOMAXPROCS(0) + 1
	for first := 0; first < len(files); first += share {
		group.Go(func() error {
			made, buffer := "", make([]byte, 256<<10)
			for i := first; i < min(first+share, len(files)) && ctx.Err() == nil; i++ {
				to := filepath.Join(w.Dir, files[i].Path)
				if dir := filepath.Dir(to); dir != made {
					if made = dir; os.MkdirAll(dir, 0o777) != nil {
						continue
					}
				}
				if stat := copyIfSame(filepath.Join(from, files[i].Path), to, files[i], before, buffer); stat != nil {
					entries[i] = indexEntry(files[i], stat)
				}
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry []byte) bool { return entry == nil })
	index := append(binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x02"), uint32(len(entries))), bytes.Join(entries, nil)...)
	sum := hasherFor(files[0].Hash)
	sum.Write(index)
	return os.WriteFile(w.Index, sum.Sum(index), 0o600)
}

func hasherFor(like Hash) hash.Hash {
	if len(like) == 2*sha256.Size {
		return sha256.New()
	}
	return sha1.New()
}

// descriptor is a file without what os.File adds, which is half the system calls for a small one.
type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	n, err := unix.Read(int(d), p)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (d descriptor) Write(p []byte) (int, error) { return unix.Write(int(d), p) }

// copyIfSame gives the state of the copy, or nil if there is none, for whatever reason: git then has its turn.
func copyIfSame(from, to string, file File, modified time.Time, buffer []byte) *unix.Stat_t {
	var stat unix.Stat_t
	in, err := unix.Open(from, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = unix.Close(in) }()
	if unix.Fstat(in, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil
	}
	permissions := uint32(0o666)
	if file.Mode == Executable {
		permissions = 0o777
	}
	out, err := unix.Open(to, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, permissions)
	if err != nil {
		return nil
	}
	sum, times := hasherFor(file.Hash), unix.NsecToTimespec(modified.UnixNano())
	_, _ = fmt.Fprintf(sum, "blob %d\x00", stat.Size)
	_, err = io.CopyBuffer(io.MultiWriter(descriptor(out), sum), io.LimitReader(descriptor(in), stat.Size), buffer)
	same := err == nil && hex.EncodeToString(sum.Sum(nil)) == string(file.Hash) &&
		unix.UtimesNano(to, []unix.Timespec{times, times}) == nil && unix.Fstat(out, &stat) == nil
	if unix.Close(out) != nil || !same {
		_ = unix.Unlink(to) // else git overwrites it
		return nil
	}
	return &stat
}

// indexEntry is one of version 2: see gitformat-index(5).
func indexEntry(file File, stat *unix.Stat_t) (entry []byte) {
	mode, _ := strconv.ParseUint(string(file.Mode), 8, 32) // it is git's own
	for _, field := range []uint32{
		uint32(stat.Ctim.Sec), uint32(stat.Ctim.Nsec), uint32(stat.Mtim.Sec), uint32(stat.Mtim.Nsec),
		uint32(stat.Dev), uint32(stat.Ino), uint32(mode), stat.Uid, stat.Gid, uint32(stat.Size),
	} {
		entry = binary.BigEndian.AppendUint32(entry, field)
	}
	entry, _ = hex.AppendDecode(entry, []byte(file.Hash))
	entry = append(binary.BigEndian.AppendUint16(entry, uint16(min(len(file.Path), 0xfff))), file.Path...)
	return append(entry, make([]byte, 8-len(entry)%8)...)
}
