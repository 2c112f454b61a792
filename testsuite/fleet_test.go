package testsuite

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// fleet is a world on a Temporal server that is none of ours, with a bare repository as its remote.
type fleet struct {
	*world
	remote, cli, port string
	server            *exec.Cmd
}

func condaTool(t testing.TB, name string) string {
	t.Helper()
	path := must(filepath.Abs("../.tools/conda/bin/" + name))
	if _, err := os.Stat(path); err != nil {
		lacks(t, name+" from conda-forge: run `make tools`")
	}
	return path
}

func freePort() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func newFleet(t testing.TB, serverFlags ...string) *fleet {
	t.Helper()
	w := newWorld(t)
	w.needProcessList()
	f := &fleet{world: w, remote: filepath.Join(w.root, "remote.git"), cli: condaTool(t, "temporal"), port: freePort()}
	w.git("init", "-q", "--bare", f.remote)
	w.git("remote", "add", "origin", f.remote)
	w.git("push", "-q", "origin", "main")
	w.setenv("TEMPORAL_ADDRESS=127.0.0.1:"+f.port, "TEMPORAL_VERSION_CHECK_DISABLED=1")
	f.startServer(serverFlags...)
	return f
}

func (f *fleet) startServer(flags ...string) {
	f.server = f.command(f.cli, append([]string{"server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", f.port,
		"--db-filename", filepath.Join(f.root, "temporal.db"), "--dynamic-config-value", "frontend.enableServerVersionCheck=false"}, flags...)...)
	check(f.t, f.server.Start())
	go func(server *exec.Cmd) { _ = server.Wait() }(f.server) // it is killed
	f.eventually("the server", func() bool { return f.command(f.cli, "workflow", "count").Run() == nil })
}

// temporalSays runs the stock command line.
func (f *fleet) temporalSays(args ...string) string {
	f.t.Helper()
	out, err := f.command(f.cli, args...).CombinedOutput()
	if err != nil {
		f.t.Fatalf("temporal %q: %v\n%s", args, err, out)
	}
	return string(out)
}

// machine gives a world with its own home, state and clone, and the fleet's marks.
func (f *fleet) machine(name string) *world {
	m := *f.world
	m.root = filepath.Join(f.root, name)
	m.home, m.state, m.repo = filepath.Join(m.root, "home"), filepath.Join(m.root, "state"), filepath.Join(m.root, "repo")
	m.writeAt(filepath.Join(m.home, ".gitconfig"), "[user]\nname = Tester\nemail = tester@example.com\n")
	m.env = append(slices.DeleteFunc(slices.Clone(f.env), func(entry string) bool { return strings.HasPrefix(entry, "HOME=") }), "HOME="+m.home, "MACHINE="+name)
	f.git("clone", "-q", "--branch", "main", f.remote, m.repo)
	f.t.Cleanup(m.killAll)
	return &m
}

// working is a worker that has started.
type working struct {
	*invocation
	Name, Listen string
}

func (w *world) work(flags ...string) *working {
	w.t.Helper()
	started := &working{invocation: w.start(append([]string{"worker"}, flags...)...)}
	w.t.Cleanup(func() {
		if log := started.all(); w.t.Failed() {
			w.t.Logf("the end of the log of %s:\n%s", w.root, log[max(0, len(log)-3000):])
		}
	})
	w.eventually("the worker", func() bool {
		for line := range strings.Lines(started.all()) {
			if strings.Contains(line, "the worker is ready") {
				return json.Unmarshal([]byte(line), started) == nil
			} else if strings.HasPrefix(line, "lanes: ") || strings.HasPrefix(line, "panic: ") {
				w.t.Fatal(line)
			}
		}
		return false
	})
	return started
}

// isRetrying reports whether Temporal has seen a lane's activity fail, and waits for a worker to take it again.
func (f *fleet) isRetrying(run, lane string) bool {
	for word := range strings.FieldsSeq(f.temporalSays("workflow", "list")) {
		if strings.HasPrefix(word, run+"@") && strings.HasSuffix(word, "/"+lane) {
			return strings.Contains(f.temporalSays("workflow", "describe", "--workflow-id", word, "--output", "json"), "lastFailure")
		}
	}
	return false
}
