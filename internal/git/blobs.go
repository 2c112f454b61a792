package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
)

// IsFile reports whether the entry is a regular file, executable or not.
func (m Mode) IsFile() bool { return strings.HasPrefix(string(m), "100") }

// ReadBlobs streams the content of each file to read, which need not take all of it. One git process serves them all.
func (r Repo) ReadBlobs(ctx context.Context, files []File, read func(File, io.Reader) error) error {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = string(file.Hash)
	}
	return r.catFile(ctx, names, func(i int, kind string, content io.Reader) error {
		if kind != "blob" {
			return fmt.Errorf("git does not have the content of %q", files[i].Path)
		}
		return read(files[i], content)
	})
}

// EachBlob is ReadBlobs for a caller that needs each file whole.
func (r Repo) EachBlob(ctx context.Context, files []File, take func(File, []byte) error) error {
	return r.ReadBlobs(ctx, files, func(file File, reader io.Reader) error {
		content, err := io.ReadAll(reader)
		if err != nil {
			return err
		}
		return take(file, content)
	})
}

// ReadFile gives at most limit bytes of a file in a commit, through any links within it.
// If that leads to no file, the error is fs.ErrNotExist.
func (r Repo) ReadFile(ctx context.Context, commit Hash, path string, limit int64) (data []byte, err error) {
	err = r.catFile(ctx, []string{string(commit) + ":" + path}, func(_ int, kind string, content io.Reader) (err error) {
		if kind != "blob" {
			return fs.ErrNotExist
		}
		data, err = io.ReadAll(io.LimitReader(content, limit))
		return err
	})
	return data, err
}

func (r Repo) catFile(ctx context.Context, names []string, read func(i int, kind string, content io.Reader) error) error {
	if len(names) == 0 {
		return nil
	}
	output, writer := io.Pipe()
	c := r.call().reading(strings.Join(names, "\n") + "\n")
	c.stdout = writer
	done := make(chan error, 1)
	go func() {
		err := c.do(ctx, "cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks", "--buffer")
		writer.CloseWithError(err)
		done <- err
	}()
	err := readBatch(bufio.NewReader(output), len(names), read)
	output.Close()
	if gitErr := <-done; err == nil {
		return gitErr
	}
	return err
}

// readBatch reads answers that are "KIND SIZE" with that much content and a newline, or "NAME missing".
func readBatch(output *bufio.Reader, count int, read func(int, string, io.Reader) error) error {
	for i := range count {
		header, err := output.ReadString('\n')
		if err != nil {
			return fmt.Errorf("read git's objects: %w", err)
		}
		kind, length, _ := strings.Cut(strings.TrimSpace(header), " ")
		size, missing := strconv.ParseInt(length, 10, 64)
		content := &io.LimitedReader{R: output, N: size}
		if missing != nil {
			err = read(i, "missing", content)
		} else if err = read(i, kind, content); err == nil {
			_, err = io.CopyN(io.Discard, output, content.N+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
