package onboard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lanes/internal/plan"
)

func TestEachKindOfProjectGetsDefaultsThatLoad(t *testing.T) {
	const tested, venv = `{"scripts": {"test": "jest"}}`, "python3 -m venv .venv; .venv/bin/python -m pip install -q pytest"
	for name, c := range map[string]struct {
		files         []string
		setup, verify string
	}{
		"nothing":          {nil, "", ""},
		"Go before Make":   {[]string{"go.mod", "", "Makefile", "test:\n"}, "", "go vet ./...; go test ./..."},
		"Rust and npm":     {[]string{"Cargo.toml", "", "package.json", tested, "package-lock.json", ""}, "cargo fetch; npm ci", "cargo test --workspace; CI=true npm run test"},
		"npm's own script": {[]string{"package.json", `{"scripts": {"test": "echo \"Error: no test specified\""}}`}, "npm install --no-package-lock", ""},
		"pnpm":             {[]string{"package.json", tested, "pnpm-lock.yaml", ""}, "pnpm install --frozen-lockfile", "CI=true pnpm run test"},
		"declared yarn":    {[]string{"package.json", `{"packageManager": "yarn@4.1.0"}`, "yarn.lock", "", "pnpm-lock.yaml", ""}, "yarn install --immutable", ""},
		"classic yarn":     {[]string{"package.json", "{}", "yarn.lock", ""}, "yarn install --frozen-lockfile", ""},
		"broken manifest":  {[]string{"package.json", "{"}, "", ""},
		"uv":               {[]string{"pyproject.toml", "dev = ['pytest']", "uv.lock", "", "tests/test_a.py", ""}, "uv sync --locked --all-extras", "uv run --no-sync python -m pytest"},
		"pip with extras":  {[]string{"pyproject.toml", "[project.optional-dependencies]\ntest = ['x']", "tests/test_a.py", ""}, venv + " -e '.[test]'", ".venv/bin/python -m pytest"},
		"pip, no package":  {[]string{"pyproject.toml", "[tool.ruff]", "requirements.txt", "", "test_a.py", ""}, venv + " -r requirements.txt", ".venv/bin/python -m pytest"},
		"Gradle's wrapper": {[]string{"build.gradle.kts", "", "gradlew", ""}, "", "./gradlew --no-daemon check"},
		"Make":             {[]string{"Makefile", "test := 1\ncheck: all\n"}, "", "make check"},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			for file := range slices.Chunk(c.files, 2) {
				path := filepath.Join(root, file[0])
				if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(file[1]), 0o644) != nil {
					t.Fatal("cannot write", path)
				}
			}
			if written, err := Detect(root).Save(root); !written || err != nil {
				t.Fatal(written, err)
			}
			project, err := plan.LoadProject(filepath.Join(root, plan.ProjectFile))
			if setup, verify := strings.Join(project.Setup, "; "), strings.Join(project.Verify, "; "); err != nil || setup != c.setup || verify != c.verify {
				t.Errorf("got %q and %q, %v\nwant %q and %q", setup, verify, err, c.setup, c.verify)
			}
		})
	}
}
