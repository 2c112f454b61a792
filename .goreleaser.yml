# `make release` builds the archives into dist/. Each target compiles the Temporal server anew, which takes minutes.
version: 2
project_name: lanes

builds:
  - main: ./cmd/lanes
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    # `lanes --version` is the tag that Go stamps into the program.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    name_template: "lanes_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    files: [README.md, CHANGELOG.md, LICENSE, docs/*, examples/*, packaging/lanes.service]

checksum:
  name_template: checksums.txt

changelog:
  disable: true # CHANGELOG.md is written for users
