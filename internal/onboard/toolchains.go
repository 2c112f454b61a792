package onboard

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// when gives the defaults of a kind of project that needs no setup.
func when(recognized bool, kind string, verify ...string) Defaults {
	if !recognized {
		return Defaults{}
	}
	return Defaults{Kinds: []string{kind}, Verify: verify}
}

func goModule(f folder) Defaults {
	if f.has("go.work") {
		return when(true, "Go", "go vet work", "go test work")
	}
	return when(f.has("go.mod"), "Go", "go vet ./...", "go test ./...")
}

func rust(f folder) Defaults {
	if !f.has("Cargo.toml") {
		return Defaults{}
	}
	// The fetch writes a missing Cargo.lock, which would otherwise count as a lane's work.
	return Defaults{Kinds: []string{"Rust"}, Setup: []string{"cargo fetch"}, Verify: []string{"cargo test --workspace"}, Cache: []string{"target"}}
}

func node(f folder) Defaults {
	var manifest struct {
		PackageManager string            `json:"packageManager"`
		Scripts        map[string]string `json:"scripts"`
	}
	if json.Unmarshal(f.read("package.json"), &manifest) != nil {
		return when(f.has("deno.json", "deno.jsonc"), "Deno", "deno test -A")
	}
	manager, install := packageManager(f, manifest.PackageManager)
	d := Defaults{Kinds: []string{"Node (" + manager + ")"}, Setup: []string{install}, Cache: []string{"node_modules"}}
	for _, name := range []string{"build", "typecheck", "test"} {
		if script := manifest.Scripts[name]; script != "" && !strings.Contains(script, "no test specified") {
			d.Verify = append(d.Verify, "CI=true "+manager+" run "+name) // else some test runners stay to watch
		}
	}
	return d
}

func packageManager(f folder, declared string) (name, install string) {
	name, version, _ := strings.Cut(declared, "@")
	uses := func(manager string, locks ...string) bool { return name == manager || name == "" && f.has(locks...) }
	locked := func(flag string, locks ...string) string {
		if f.has(locks...) {
			return " " + flag
		}
		return ""
	}
	switch {
	case uses("pnpm", "pnpm-lock.yaml"):
		return "pnpm", "pnpm install" + locked("--frozen-lockfile", "pnpm-lock.yaml")
	case uses("bun", "bun.lock*"):
		return "bun", "bun install" + locked("--frozen-lockfile", "bun.lock*")
	case uses("yarn", "yarn.lock") && (f.has(".yarnrc.yml") || version != "" && !strings.HasPrefix(version, "1.")):
		return "yarn", "yarn install" + locked("--immutable", "yarn.lock")
	case uses("yarn", "yarn.lock"):
		return "yarn", "yarn install" + locked("--frozen-lockfile", "yarn.lock")
	}
	return "npm", "npm" + cmp.Or(locked("ci", "package-lock.json", "npm-shrinkwrap.json"), " install --no-package-lock")
}

// python caches nothing, since a virtual environment holds its own path.
func python(f folder) Defaults {
	if !f.has("pyproject.toml", "setup.py", "requirements*.txt", "pytest.ini", "tests/test*.py", "test_*.py") {
		return Defaults{}
	}
	kind, setup, run := "Python (uv)", []string{"uv sync --locked --all-extras"}, "uv run --no-sync python"
	pytest := f.has("pytest.ini", "conftest.py", "tests/conftest.py") ||
		f.mentions("pytest", "pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt", "requirements-test.txt")
	switch {
	case f.has("uv.lock"):
	case f.has("poetry.lock"):
		kind, setup, run = "Python (Poetry)", []string{"POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"}, ".venv/bin/python"
	default:
		// pytest also runs what is written for unittest, which in turn would pass over plain test functions.
		kind, run, pytest = "Python (pip)", ".venv/bin/python", true
		setup = []string{"python3 -m venv .venv", strings.Join(append([]string{run, "-m pip install -q pytest"}, pipTargets(f)...), " ")}
	}
	d := Defaults{Kinds: []string{kind}, Setup: setup}
	if pytest && f.has("tests", "test", "test_*.py", "*/test_*.py", "*/tests", "*/*/tests") {
		d.Verify = []string{run + " -m pytest"}
	} else if f.has("tests/test*.py") {
		d.Verify = []string{run + " -m unittest discover -s tests"}
	}
	return d
}

func pipTargets(f folder) (targets []string) {
	for _, name := range []string{"requirements.txt", "requirements-dev.txt", "requirements-test.txt"} {
		if f.has(name) {
			targets = append(targets, "-r "+name)
		}
	}
	var manifest struct {
		Project *struct {
			Extras map[string]any `toml:"optional-dependencies"`
		}
	}
	if toml.Unmarshal(f.read("pyproject.toml"), &manifest) == nil && manifest.Project != nil {
		for _, extra := range []string{"test", "tests", "dev"} {
			if manifest.Project.Extras[extra] != nil {
				return append(targets, "-e '.["+extra+"]'")
			}
		}
	} else if !f.has("setup.py") && !f.mentions(`\[build-system]`, "pyproject.toml") {
		return targets
	}
	return append(targets, "-e .")
}

func jvm(f folder) Defaults {
	wrapped := func(wrapper, program string) string {
		if f.has(wrapper) {
			return "./" + wrapper
		}
		return program
	}
	if f.has("pom.xml") {
		return when(true, "Maven", wrapped("mvnw", "mvn")+" -B verify")
	}
	return when(f.has("build.gradle*", "settings.gradle*"), "Gradle", wrapped("gradlew", "gradle")+" --no-daemon check")
}

func ruby(f folder) Defaults {
	d := when(f.has("Gemfile") && f.has("Rakefile"), "Ruby", "bundle exec rake test")
	if f.has("Gemfile") && f.has("spec") {
		d = when(true, "Ruby", "bundle exec rspec")
	}
	if d.Kinds != nil {
		d.Setup, d.Cache = []string{"bundle config set --local path vendor/bundle", "bundle install"}, []string{"vendor/bundle"}
	}
	return d
}

func dotnet(f folder) Defaults {
	return when(f.has("*.sln", "*.slnx", "*.csproj", "*.fsproj"), ".NET", "dotnet test")
}

func elixir(f folder) Defaults {
	if !f.has("mix.exs") {
		return Defaults{}
	}
	return Defaults{Kinds: []string{"Elixir"}, Setup: []string{"mix deps.get"}, Verify: []string{"mix test"}, Cache: []string{"deps"}}
}

func swift(f folder) Defaults { return when(f.has("Package.swift"), "Swift", "swift test") }

func taskRunner(f folder) Defaults {
	for _, target := range []string{"test", "check"} {
		rule := `(?m)^` + target + `\s*:($|[^=])`
		if f.mentions(rule, "GNUmakefile", "Makefile", "makefile") {
			return when(true, "Make", "make "+target)
		} else if f.mentions(rule, "justfile", "Justfile") {
			return when(true, "just", "just "+target)
		}
	}
	return Defaults{}
}

func cmake(f folder) Defaults {
	return when(f.has("CMakeLists.txt"), "CMake", "cmake -B build && cmake --build build && ctest --test-dir build --output-on-failure")
}
