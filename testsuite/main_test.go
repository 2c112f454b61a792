package testsuite

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

var buildDir string

func TestMain(m *testing.M) {
	defer func() { _ = os.RemoveAll(buildDir) }()
	m.Run()
}

// program builds Lanes once for all tests.
var program = sync.OnceValues(func() (path string, err error) {
	// Go keeps a test's result until a file that the test has looked at changes.
	for _, dir := range []string{"cmd", "internal", "activities", "workflows", "worker"} {
		err := filepath.WalkDir(filepath.Join("..", dir), func(path string, _ fs.DirEntry, err error) error {
			if err == nil {
				_, err = os.Stat(path)
			}
			return err
		})
		if err != nil {
			return "", err
		}
	}
	if buildDir, err = os.MkdirTemp("", "lanes-build-"); err != nil {
		return "", err
	}
	path = filepath.Join(buildDir, "lanes")
	if out, err := exec.Command("go", "build", "-o", path, "../cmd/lanes").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build: %w\n%s", err, out)
	}
	return path, nil
})

// lacks skips a test that needs what this machine does not have. In CI nothing may be lacking.
func lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI lacks %s", what)
	}
	t.Skipf("needs %s", what)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
