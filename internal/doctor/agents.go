package doctor

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"golang.org/x/mod/semver"

	"lanes/internal/backend"
	"lanes/internal/process"
	"lanes/internal/settings"
	"lanes/internal/text"
)

// tested has the version of each agent that the tests run.
var tested = map[string]string{"claude": "2.1.328", "codex": "0.169.0", "gemini": "0.61.0", "opencode": "1.18.33"}

var versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+`)

func checkAgents(ctx context.Context, env process.Env, s settings.Settings) []Check {
	names := slices.DeleteFunc(backend.Names(), func(name string) bool { return !backend.Find(name).Traits().Agent })
	checks := make([]Check, len(names))
	var all sync.WaitGroup
	for i, name := range names {
		all.Go(func() { checks[i] = checkAgent(ctx, env, name) })
	}
	all.Wait()
	usual := slices.Index(names, s.Backend)
	switch {
	case s.Backends[s.Backend].Program.Command != "":
		checks = append(checks, Check{Name: s.Backend, Status: OK, Detail: "your own backend, and the default"})
	case backend.Find(s.Backend) == nil:
		checks = append(checks, Check{s.Backend, Failed, "your default backend is unknown; " + text.Suggest(s.Backend, names), "`lanes config backend NAME` sets another."})
	case usual >= 0 && checks[usual].Status == Absent:
		checks[usual].Status, checks[usual].Detail = Warning, "not on PATH, and it is your default backend"
		if other := slices.IndexFunc(checks, func(check Check) bool { return check.Status == OK }); other >= 0 {
			checks[usual].Mend += ", or `lanes config backend " + names[other] + "`"
		}
	}
	return checks
}

func checkAgent(ctx context.Context, env process.Env, name string) Check {
	traits := backend.Find(name).Traits()
	program, install := env.LookPath(traits.Program), "`"+traits.Install+"`"
	if program == "" {
		return Check{name, Absent, "not on PATH", install}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	said, err := process.Tool{Path: program, Dir: "/", Env: env}.Output(ctx, "--version")
	switch version := versionNumber.FindString(said); {
	case err != nil:
		return Check{name, Warning, err.Error(), install}
	case version == "":
		return Check{name, Warning, fmt.Sprintf("%s gives no version, but %q", program, text.Line(said, 100)), install}
	case semver.Compare("v"+version, "v"+tested[name]) < 0:
		return Check{name, Warning, fmt.Sprintf("%s is older than %s, which Lanes is tested with", version, tested[name]), install}
	default:
		return Check{Name: name, Status: OK, Detail: version}
	}
}
