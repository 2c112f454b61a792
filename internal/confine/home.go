package confine

import (
	"os"
	"path/filepath"
	"strings"

	"lanes/internal/process"
)

// secrets are the places in a home that hold keys and tokens.
var secrets = []string{
	".ssh", ".gnupg", ".aws", ".azure", ".kube", ".config/gcloud", ".config/gh", ".config/glab-cli", ".config/temporalio",
	".docker/config.json", ".netrc", ".git-credentials", ".config/git/credentials", ".pypirc", ".cargo/credentials.toml",
	".terraform.d/credentials.tfrc.json", ".vault-token", ".password-store", ".local/share/keyrings",
}

// toolchain names the caches in a home that a tool cannot work without.
type toolchain struct {
	program string
	folders []string
}

var toolchains = []toolchain{
	{"sh", []string{".cache"}},
	{"go", []string{"go/pkg"}},
	{"npm", []string{".npm"}},
	{"pnpm", []string{".local/share/pnpm/store"}},
	{"yarn", []string{".yarn/berry/cache"}},
	{"bun", []string{".bun/install/cache"}},
	{"cargo", []string{".cargo/registry", ".cargo/git"}},
	{"mvn", []string{".m2/repository", ".m2/wrapper"}},
	{"java", []string{".gradle/caches", ".gradle/daemon", ".gradle/native", ".gradle/wrapper", ".gradle/.tmp"}},
	{"dotnet", []string{".nuget/packages"}},
}

// cacheVariables move a cache to another place, with the part of it that is the cache.
var cacheVariables = []struct{ name, within string }{
	{"XDG_CACHE_HOME", ""}, {"GOCACHE", ""}, {"GOMODCACHE", ""}, {"GOPATH", "pkg"}, {"npm_config_cache", ""},
	{"PIP_CACHE_DIR", ""}, {"UV_CACHE_DIR", ""}, {"CARGO_HOME", "registry"}, {"CARGO_HOME", "git"}, {"CARGO_TARGET_DIR", ""},
}

func homeRules(env process.Env) []Rule {
	home := env.Get("HOME")
	if !filepath.IsAbs(home) {
		return nil
	}
	home = filepath.Clean(home)
	rules := Rules(ReadOnly, append(linkedDotfiles(home), home)...)
	for _, variable := range []string{"XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"} { // dotfiles, wherever they are
		if path := env.Get(variable); filepath.IsAbs(path) && path != os.DevNull {
			rules = append(rules, Rule{path, ReadOnly})
		}
	}
	for _, secret := range secrets {
		rules = append(rules, Rule{filepath.Join(home, secret), Hidden})
	}
	for _, tool := range toolchains {
		if env.LookPath(tool.program) != "" {
			for _, folder := range tool.folders {
				rules = append(rules, Rule{filepath.Join(home, folder), Writable})
			}
		}
	}
	for _, variable := range cacheVariables {
		for _, place := range filepath.SplitList(env.Get(variable.name)) {
			if cache := filepath.Join(place, variable.within); strings.HasPrefix(cache, home+"/") {
				rules = append(rules, Rule{cache, Writable})
			}
		}
	}
	return rules
}

// linkedDotfiles lists the dotfiles that are links, as dotfile managers make them. They may lead out of the home.
func linkedDotfiles(home string) (links []string) {
	for _, dir := range []string{home, filepath.Join(home, ".config")} {
		entries, _ := os.ReadDir(dir) // what cannot be listed cannot be guarded
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if entry.Type() != os.ModeSymlink || dir == home && entry.Name()[0] != '.' {
				continue
			}
			if info, err := os.Stat(path); err == nil && (info.Mode().IsRegular() || info.IsDir() && info.Mode()&os.ModeSticky == 0) {
				links = append(links, path) // but not /dev/null or /tmp
			}
		}
	}
	return links
}

// Prepare makes the writable folders that do not exist yet: from inside, where
// their parents are read-only, nothing could.
func (s Sandbox) Prepare(more ...Rule) {
	if !s.Active() {
		return
	}
	for _, rule := range append(more, s.Rules...) {
		if rule.Access == Writable {
			_ = os.MkdirAll(rule.Path, 0o700) // where that fails, the tool would fail outside too
		}
	}
}
