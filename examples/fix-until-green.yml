# Rounds of one agent, each from where the last got to, until the tests pass. The tests are out of its reach.
#
#   lanes loop examples/fix-until-green.yml --until "go test ./..." --max-rounds 5
goal: Make the failing tests pass
verify: go vet ./... # what has to hold after every round
budget: {time: 2h}

tasks:
  - id: fix
    description: Run the tests, take the first that fails, and mend its cause in the code.
    files_in_scope: ["**/*.go"]
    files_out_of_scope: ["**/*_test.go"]
    acceptance: go build ./...
