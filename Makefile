TOOLS := .tools/bin
BENCH := go test ./testsuite -run '^$$' -timeout 1h -bench

.PHONY: help build test lint tools docs release crash bench peers

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile

build: ## Build bin/lanes
	go build -o bin/lanes ./cmd/lanes

test: ## Run all tests; those that lack a tool skip
	go test ./...

lint: ## Run go vet (also for macOS), golangci-lint and workflowcheck
	scripts/install-tools.sh linters
	go vet ./...
	GOOS=darwin go vet ./internal/git ./internal/process/... ./internal/workspace ./internal/home
	$(TOOLS)/golangci-lint run
	$(TOOLS)/workflowcheck -test=false ./workflows

tools: ## Install into .tools the agent CLIs (npm) and Temporal's own server (micromamba), for the tests that run them
	scripts/install-tools.sh agents cluster

docs: ## Generate the command reference and the plan's schema; a test fails if they are out of date
	go test ./internal/cli -run TestTheGeneratedDocs -update

release: ## Build the archives for Linux and macOS into dist/, with GoReleaser
	goreleaser release --snapshot --clean

crash: ## Run the crash test for 500 kills
	go test ./testsuite -run TestCrashes -v -timeout 1h -kills 500

bench: tools peers ## Run the benchmarks, for about 20 minutes
	$(BENCH) 'Latency|Commands|Actions' -benchtime 15x
	$(BENCH) Resume -benchtime 40x
	$(BENCH) 'Cancel|Footprint|Shapes|Loop|Workers' -benchtime 1x

peers: ## Time Lanes, a shell script and Ralphy on the same work, and print the ratios
	scripts/install-tools.sh peers
	$(BENCH) Peers -benchtime 9x
