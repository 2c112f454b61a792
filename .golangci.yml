version: "2"

linters:
  default: standard
  enable:
    - bidichk # no hidden reordering in source
    - copyloopvar
    - depguard # the import boundaries below
    - errorlint
    - exhaustive # a new status has to be handled wherever statuses are
    - gocritic
    - gocyclo
    - misspell
    - nilerr
    - nolintlint # each exception gives its reason
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        # Where a failed Close could lose data, the code checks it or syncs first.
        - (*os.File).Close
        - (*os.Root).Close
        - (*io.PipeReader).Close
        - (*net.TCPListener).Close
        - (net.Conn).Close
        - (*github.com/gofrs/flock.Flock).Close
    staticcheck:
      checks: [all, -QF1001] # De Morgan's law does not always read better
    gocyclo:
      min-complexity: 22
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports run one way: cli, client and worker, workflows, activities, mechanisms.
      rules:
        server:
          files: ["!**/internal/engine/server/**"]
          deny:
            - pkg: go.temporal.io/server
              desc: only internal/engine/server links the Temporal server
        server-from-main:
          files: ["!**/cmd/lanes/**"]
          deny:
            - pkg: lanes/internal/engine/server
              desc: only main links the server; take an engine.StartServer
        mechanisms:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/mcp/**", "!**/internal/view/**", "!**/internal/ui/**", "!**/internal/doctor/**", "!**/internal/client/**", "!**/internal/engine/**"]
          deny:
            - {pkg: go.temporal.io, desc: mechanisms know nothing of Temporal}
            - {pkg: lanes/activities, desc: imports run one way}
            - {pkg: lanes/workflows, desc: imports run one way}
            - {pkg: lanes/worker, desc: imports run one way}
            - {pkg: lanes/internal/engine, desc: imports run one way}
            - {pkg: lanes/internal/cli, desc: imports run one way}
        activities:
          files: ["**/activities/**"]
          deny:
            - {pkg: go.temporal.io/sdk/workflow, desc: activities act and workflows decide}
            - {pkg: lanes/workflows, desc: imports run one way}
            - {pkg: lanes/worker, desc: imports run one way}
            - {pkg: lanes/internal/cli, desc: imports run one way}
        workflows:
          files: ["**/workflows/**", "!**/*_test.go"]
          deny:
            - {pkg: os, desc: workflows do no I/O}
            - {pkg: io, desc: workflows do no I/O}
            - {pkg: net$, desc: workflows do no I/O}
            - {pkg: lanes/internal/git, desc: workflows do no I/O}
            - {pkg: lanes/worker, desc: imports run one way}
            - {pkg: lanes/internal/cli, desc: imports run one way}
        cli:
          files: ["**/internal/cli/**"]
          deny:
            - {pkg: go.temporal.io, desc: the command line is a front on the client}
            - {pkg: lanes/workflows, desc: the command line is a front on the client}
            - {pkg: lanes/activities, desc: the command line is a front on the client}
        fronts:
          files: ["**/internal/mcp/**", "**/internal/view/**"]
          deny:
            - {pkg: go.temporal.io, desc: the MCP server and the views are fronts on the client}
            - {pkg: lanes/workflows, desc: the MCP server and the views are fronts on the client}
            - {pkg: lanes/activities, desc: the MCP server and the views are fronts on the client}
            - {pkg: lanes/worker, desc: the MCP server and the views are fronts on the client}
            - {pkg: lanes/internal/engine, desc: the MCP server and the views are fronts on the client}
            - {pkg: lanes/internal/cli$, desc: imports run one way}
        programs:
          files: ["!**/internal/git/**", "!**/internal/process/*", "!**/internal/confine/**", "!**/internal/engine/*", "!**/internal/onboard/*", "!**/*_test.go"]
          deny:
            - {pkg: os/exec, desc: start programs through git or process}
  exclusions:
    rules:
      # Tests misspell on purpose, and a property is best read in one piece.
      - linters: [gocyclo, misspell]
        path: _test\.go
      # Removing a temporary file on the way out has nobody to report to.
      - linters: [errcheck]
        source: "defer os\\.Remove"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [lanes/]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
