# One mechanical change across packages: a cheap lane for each, all at once, and one commit for each.
# A package that fails is left out and the others are kept. Put your own packages in.
#
#   lanes run examples/migration.yml
goal: Replace io/ioutil with io and os
verify: go vet ./... && go test ./...
decided: ["Behaviour and exported names stay as they are."]

tasks:
  - &package
    id: api
    role: minion
    description: In your files, replace each use of io/ioutil with its equivalent in io or os.
    attempts: 2 # the second gets the output of the check that failed
    files_in_scope: api
    acceptance: ["! grep -rn io/ioutil api", go test ./api/...]

  - <<: *package
    id: store
    files_in_scope: store
    acceptance: ["! grep -rn io/ioutil store", go test ./store/...]

  - <<: *package
    id: worker
    files_in_scope: worker
    acceptance: ["! grep -rn io/ioutil worker", go test ./worker/...]
