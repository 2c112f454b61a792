# Three readers look at the same code, each for one thing, and a fourth ranks what they found.
# No lane can write, and they see your uncommitted changes. Give each another `backend` for a second opinion.
#
#   lanes run examples/review-panel.yml
goal: Review this repository before a release

tasks:
  - id: correctness
    role: reviewer
    description: Look for wrong results, races, leaks and errors that are dropped.

  - id: security
    role: security-auditor
    description: Follow untrusted input to where it is used.

  - id: tests
    role: test-engineer
    description: Find the behaviour that could break without a test failing.

  - id: summary
    role: synthesizer
    description: Rank the findings by harm, merge those that are the same, and name the file of each.
    depends_on: [correctness, security, tests]
