#!/usr/bin/env bash
# Installs into .tools what the linters and some tests need beside Go and git.
# Each argument is one of: agents, cluster, linters, peers.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$PWD/.tools

claude_code=2.1.328
codex=0.169.0
gemini_cli=0.61.0
opencode=1.18.33
golangci_lint=2.12.2
workflowcheck=0.6.0
temporal_cli=1.7.0
ralphy=4.7.2
docker_compose=5.5.1

for what in "$@"; do
  case $what in
  agents)
    mkdir -p "$tools"
    npm install --prefix "$tools" --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel error \
      "@anthropic-ai/claude-code@$claude_code" "@openai/codex@$codex" "@google/gemini-cli@$gemini_cli" "opencode-ai@$opencode"
    ;;
  cluster)
    [ -x "$tools/conda/bin/temporal" ] ||
      micromamba create --yes --quiet --prefix "$tools/conda" --override-channels --channel conda-forge \
        "temporalio-cli=$temporal_cli" "docker-compose=$docker_compose"
    ;;
  peers)
    npm install --prefix "$tools/peers" --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel error "ralphy-cli@$ralphy"
    ;;
  linters)
    [ -x "$tools/bin/golangci-lint" ] ||
      GOBIN=$tools/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint"
    [ -x "$tools/bin/workflowcheck" ] ||
      GOBIN=$tools/bin go install "go.temporal.io/sdk/contrib/tools/workflowcheck@v$workflowcheck"
    ;;
  *)
    echo "usage: $0 agents|cluster|linters|peers..." >&2
    exit 2
    ;;
  esac
done
