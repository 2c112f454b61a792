package ui

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"lanes/internal/client"
)

// IdleExit is how long the UI stays after the last request.
const IdleExit = time.Hour

// The files that start passes on.
const (
	lockFD = 3 + iota
	portFD
)

// Serve is the process that Ensure starts, until it has been idle or its state folder is gone.
func Serve(ctx context.Context, c *client.Client, stdin io.Reader) error {
	listener, err := net.FileListener(os.NewFile(portFD, "port"))
	if err != nil {
		return client.BadInput(errors.New("--" + ServeFlag + " is how `lanes ui` starts its own process; leave it out"))
	}
	token, err := io.ReadAll(stdin)
	if err != nil || len(token) == 0 {
		return errors.Join(err, errors.New("the UI was given no token"))
	}
	_, namespace, err := c.Temporal(ctx)
	if err != nil {
		return err
	}
	conn, err := relay(c)
	if err != nil {
		return err
	}
	handler, err := pages(conn, namespace)
	if err != nil {
		return err
	}
	var used atomic.Pointer[time.Time]
	used.Store(new(time.Now()))
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: guard(
		Site{Host: listener.Addr().String(), Token: string(token)},
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			used.Store(new(time.Now()))
			handler.ServeHTTP(w, r)
		}),
	)}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	for look := time.Tick(2 * time.Second); time.Since(*used.Load()) < IdleExit && !isDeleted(lockFD); {
		select {
		case err := <-failed:
			return err
		case <-ctx.Done():
			return server.Close()
		case <-look:
		}
	}
	return server.Close()
}

func isDeleted(fd int) bool {
	var stat syscall.Stat_t
	return syscall.Fstat(fd, &stat) != nil || stat.Nlink == 0
}
