package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"lanes/internal/role"
)

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "config.yml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLoad(t *testing.T) {
	defaults := Settings{DelegationPolicy: "ask", Backend: "claude", Backends: map[string]Backend{}, ContextMode: "ask", MaxLanes: 16, Confinement: "auto", IdleExit: 15 * time.Minute}
	for name, tt := range map[string]struct {
		path string
		want Settings
	}{
		"no file":      {filepath.Join(t.TempDir(), "absent"), defaults},
		"empty values": {write(t, "\ufeffbackend:\r\nbackends:\r\n"), defaults},
		"every key": {write(t, `
delegation_policy: auto
backend: codex
backends:
  codex: {tiers: {cheap: {model: small}, strong: {model: large, effort: high}}}
context_mode: auto
max_lanes: 3
confinement: off
writable: [~/.cache/tool/, /opt/x/../y]
idle_exit: 30s
`), Settings{
			DelegationPolicy: Auto, Backend: "codex", ContextMode: "auto", MaxLanes: 3, Confinement: ConfineOff, IdleExit: 30 * time.Second,
			Backends: map[string]Backend{"codex": {Tiers: map[role.Tier]Model{role.Cheap: {Name: "small"}, role.Strong: {Name: "large", Effort: "high"}}}},
			Writable: []string{"/home/u/.cache/tool", "/opt/y"},
		}},
	} {
		if got, err := Load(tt.path, "/home/u"); err != nil || !reflect.DeepEqual(got, tt.want) {
			t.Errorf("%s: got %+v, %v, want %+v", name, got, err, tt.want)
		}
	}
}

func TestErrorsGiveLineAndMend(t *testing.T) {
	for name, tt := range map[string]struct {
		file string
		line int
		want string
	}{
		"unknown key":    {"\nmax_lane: 2", 2, `did you mean "max_lanes"?`},
		"unknown policy": {"delegation_policy: true", 1, "use one of: ask, auto"},
		"unknown tier":   {"backends:\n  claude:\n    tiers:\n      best: {}", 4, "cheap, standard, strong"},
		"relative path":  {"writable:\n- /a\n- b", 3, "starts with / or ~/"},
		"~ without HOME": {"writable: ~/etc", 1, "HOME is not set"},
	} {
		path := write(t, tt.file)
		_, err := Load(path, "")
		if at := fmt.Sprintf("%s:%d: ", path, tt.line); err == nil || !strings.HasPrefix(err.Error(), at) || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: error = %v, want %s…%s", name, err, at, tt.want)
		}
	}
}
