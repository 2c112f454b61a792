// Package doctor finds out whether Lanes can work on this machine, and says how to mend what keeps it from that.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"lanes/internal/client"
	"lanes/internal/confine"
	"lanes/internal/engine"
	"lanes/internal/gc"
	"lanes/internal/git"
	"lanes/internal/home"
	"lanes/internal/process"
	"lanes/internal/settings"
)

// Status is how a check came out.
type Status string

// The statuses. Only Failed keeps Lanes from working.
const (
	OK Status = "ok"
	// Absent is something that one can do without.
	Absent  Status = "absent"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Check is one finding. It has a Mend unless it is OK.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Mend   string `json:"mend,omitempty"`
}

// Report is all findings.
type Report struct {
	OK     bool    `json:"ok"`
	Checks []Check `json:"checks"`
}

const (
	// patience bounds the wait for a program or a server.
	patience = 20 * time.Second
	// littleSpace would not hold the workspaces of a middling repository.
	littleSpace = 1 << 30
)

// Examine checks all that a run from this shell would need. It starts the engine, since nothing else shows that it can start.
func Examine(ctx context.Context, env process.Env, dir string) Report {
	repository := checkRepository(ctx, env, dir)
	checks := []Check{checkGit(ctx, env), repository}
	c, err := client.New(env, dir)
	if err == nil && repository.Status == OK { // elsewhere there is no project to mend
		checks = append(checks, checkProject(ctx, c))
	}
	switch {
	case err != nil:
		checks = append(checks, Check{"settings", Failed, err.Error(), "Mend that, and run `lanes doctor` again for the other checks."})
	case c.OnCluster(): // agents and confinement are the workers' affair
		defer c.Close()
		checks = slices.Concat(checks, checkCluster(ctx, c), []Check{checkDisk(c.Home)})
	default:
		defer c.Close()
		checks = append(checks, checkConfinement(ctx, env, c.Settings.Confinement))
		checks = append(checks, checkAgents(ctx, env, c.Settings)...)
		checks = append(checks, checkEngine(ctx, c), checkDisk(c.Home))
	}
	return Report{Checks: checks, OK: !slices.ContainsFunc(checks, func(check Check) bool { return check.Status == Failed })}
}

func checkGit(ctx context.Context, env process.Env) Check {
	const mend = "Install git 2.39 or later."
	program := env.LookPath("git")
	if program == "" {
		return Check{"git", Failed, "not on PATH", mend}
	}
	version, err := process.Tool{Path: program, Env: env}.Output(ctx, "version")
	if err == nil {
		err = git.Checkout{Repo: git.Repo{Env: env}}.CheckVersion(ctx)
	}
	if err != nil {
		return Check{"git", Failed, err.Error(), mend}
	}
	return Check{Name: "git", Status: OK, Detail: strings.TrimPrefix(version, "git version ")}
}

func checkRepository(ctx context.Context, env process.Env, dir string) Check {
	checkout, err := git.Discover(ctx, dir, env)
	if err == nil {
		_, _, err = checkout.Head(ctx)
	}
	if err != nil {
		return Check{"repository", Warning, err.Error(), "Run Lanes in a checkout that has a commit."}
	}
	return Check{Name: "repository", Status: OK, Detail: checkout.Root}
}

func checkProject(ctx context.Context, c *client.Client) Check {
	switch project, err := c.Project(ctx); {
	case err != nil:
		return Check{"project", Failed, err.Error(), "Mend that file."}
	case len(project.Verify) == 0:
		return Check{"project", Absent, "no default `verify`, so each plan or task that writes needs its own", "`lanes init` writes one to .lanes.yml."}
	default:
		return Check{Name: "project", Status: OK, Detail: "verified by " + strings.Join(project.Verify, "; ")}
	}
}

func checkConfinement(ctx context.Context, env process.Env, wanted settings.Confinement) Check {
	const name = "confinement"
	if wanted == settings.ConfineOff {
		return Check{name, Warning, "your settings turn it off, so lanes have all your rights", "`lanes config unset confinement` turns it on."}
	}
	sandbox := confine.Detect(ctx, env)
	if sandbox.Active() {
		return Check{Name: name, Status: OK, Detail: "by " + sandbox.Program}
	}
	check := Check{name, Warning, sandbox.Unavailable + ", so lanes have all your rights", "On Linux, install the package bubblewrap. Elsewhere, run Lanes in a Linux VM."}
	if env.LookPath("bwrap") != "" {
		check.Mend = "Allow unprivileged user namespaces: see the sysctl user.max_user_namespaces, AppArmor's profile for bwrap, or the container's options."
	}
	if wanted == settings.ConfineRequired {
		check.Status, check.Detail = Failed, sandbox.Unavailable+", and your settings require it"
	}
	return check
}

func checkCluster(ctx context.Context, c *client.Client) []Check {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	server, err := c.Ping(ctx)
	if err != nil {
		return []Check{{"cluster", Failed, err.Error(), "Mend the TEMPORAL_* variables, or unset them to use the engine on this machine."}}
	}
	cluster := Check{Name: "cluster", Status: OK, Detail: fmt.Sprintf("Temporal %s at %s, namespace %s", server.Version, server.Address, server.Namespace)}
	if err := c.CheckWorkers(ctx); err != nil {
		return []Check{cluster, {"workers", Failed, err.Error(), "Run `lanes worker` in a clone of the same origin."}}
	}
	return []Check{cluster, {Name: "workers", Status: OK, Detail: "at least one serves this repository"}}
}

func checkEngine(ctx context.Context, c *client.Client) Check {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	server, err := c.Ping(ctx)
	status, _ := engine.Inspect(c.Home) // the log's path is known in any case
	if err != nil {
		return Check{"engine", Failed, err.Error(), "Run `lanes engine stop` and try again. Its log is " + status.Log + "."}
	}
	return Check{Name: "engine", Status: OK, Detail: fmt.Sprintf("Lanes %s with Temporal %s, pid %d", engine.ThisBuild().Version, server.Version, status.PID)}
}

func checkDisk(h home.Home) Check {
	var disk syscall.Statfs_t
	if _, err := h.Create(); cmp.Or(err, syscall.Statfs(h.Dir, &disk)) != nil {
		return Check{"disk", Failed, h.Dir + " cannot be used", "Set " + home.Variable + " to a folder that you can write."}
	}
	free := disk.Bavail * uint64(disk.Bsize)
	check := Check{Name: "disk", Status: OK, Detail: fmt.Sprintf("%s takes %s, and %s are free", h.Dir, humanize.Bytes(uint64(gc.Size(h.Dir))), humanize.Bytes(free))}
	if free < littleSpace {
		check.Status, check.Mend = Warning, "`lanes gc --older-than 0s --spares 0` frees spare workspaces and logs."
	}
	if h.CheckSpace() != nil {
		check.Status = Failed
	}
	return check
}
