package testsuite

import (
	"os"
	"path/filepath"

	"lanes/testsuite/mockmodel"
)

// withAgent puts a real CLI, as `make tools` installs it, on the world's PATH, and starts a scripted model for it.
func (w *world) withAgent(name, installedAs string, script mockmodel.Script) *mockmodel.Server {
	w.t.Helper()
	installed := must(filepath.Glob("../.tools/node_modules/" + installedAs))
	if len(installed) == 0 {
		lacks(w.t, name+" from npm: run `make tools`")
	}
	w.need("bash")
	w.setenv("SHELL=" + filepath.Join(w.bin, "bash"))
	check(w.t, os.Symlink(must(filepath.Abs(installed[0])), filepath.Join(w.bin, name)))
	model := mockmodel.Start(script)
	w.t.Cleanup(model.Close)
	return model
}

func (w *world) withClaude(script mockmodel.Script) *mockmodel.Server {
	w.t.Helper()
	model := w.withAgent("claude", "@anthropic-ai/claude-code-*/claude", script)
	w.setenv("ANTHROPIC_BASE_URL="+model.URL, "ANTHROPIC_API_KEY=made-up", "CLAUDE_CODE_MAX_RETRIES=0",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1")
	return model
}

func (w *world) withCodex(script mockmodel.Script) *mockmodel.Server {
	w.t.Helper()
	model := w.withAgent("codex", "@openai/codex-*/vendor/*/bin/codex", script)
	w.setenv("MOCK_KEY=made-up")
	w.writeAt(filepath.Join(w.home, ".codex", "config.toml"), `
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false

[model_providers.mock]
name = "mock"
base_url = "`+model.URL+`/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`)
	return model
}

func (w *world) withGemini(script mockmodel.Script) *mockmodel.Server {
	w.t.Helper()
	w.need("node")
	model := w.withAgent("gemini", "@google/gemini-cli/bundle/gemini.js", script)
	w.setenv("GOOGLE_GEMINI_BASE_URL="+model.URL, "GEMINI_API_KEY=made-up")
	w.writeAt(filepath.Join(w.home, ".gemini", "settings.json"), `{
  "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
  "model": {"name": "gemini-2.5-pro"},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false}
}`)
	return model
}

func (w *world) withOpenCode(script mockmodel.Script) *mockmodel.Server {
	w.t.Helper()
	model := w.withAgent("opencode", "opencode-*/bin/opencode", script)
	w.setenv("OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true",
		`OPENCODE_CONFIG_CONTENT={"share": "disabled", "model": "anthropic/claude-sonnet-4-5",`+
			` "provider": {"anthropic": {"options": {"baseURL": "`+model.URL+`/v1", "apiKey": "made-up"}}}}`)
	return model
}
