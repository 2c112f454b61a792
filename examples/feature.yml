# One agent builds a change and another judges it. If the review fails, the first gets the objections and tries again.
#
#   lanes run examples/feature.yml && lanes land rate-limit --pr
goal: Rate-limit the public API
verify: go vet ./... && go test ./...
decided: ["A token bucket, not a sliding window.", "No new dependency."]

tasks:
  - id: limiter
    description: Add a token-bucket limiter with tests.
    files_in_scope: ratelimit
    acceptance: go test ./ratelimit/
    attempts: 3

  - id: review
    role: reviewer
    description: Look for races and unbounded memory.
    depends_on: limiter
