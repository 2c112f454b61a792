package process

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"lanes/internal/text"
)

// Tool is a program of the user's that a command runs for a moment, with no supervisor.
type Tool struct {
	Path, Dir string
	Env       Env
	Input     string
}

// Output runs the tool and gives what it printed. An error has what it complained of.
func (t Tool) Output(ctx context.Context, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, t.Path, args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = t.Dir, t.Env, strings.NewReader(t.Input), &stdout, &stderr
	cmd.WaitDelay = time.Second // for a child that keeps its output open
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s failed: %s", filepath.Base(t.Path), cmp.Or(text.Line(stderr.String(), 1000), cmp.Or(ctx.Err(), err).Error()))
	}
	return strings.TrimSpace(stdout.String()), nil
}

// Browse opens an address in the user's browser, and reports whether there is one to start.
func Browse(env Env, address string) bool {
	program := env.Get("BROWSER")
	switch {
	case program != "":
	case runtime.GOOS == "darwin":
		program = "open"
	case env.Get("DISPLAY") != "" || env.Get("WAYLAND_DISPLAY") != "":
		program = "xdg-open"
	default:
		return false
	}
	if !filepath.IsAbs(program) {
		program = env.LookPath(program)
	}
	cmd := &exec.Cmd{Path: program, Args: []string{program, address}, Env: env, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	return cmd.Start() == nil // it may be the browser itself, which stays
}
