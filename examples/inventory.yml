# Takes stock of the Lanes repository with command lanes, so it needs no agent account.
# The result is a branch with a new folder, inventory/. Your checkout stays as it is.
goal: Take stock of this repository
verify: test -s inventory/README.md && git diff --check HEAD~1

tasks:
  - id: packages
    description: List each package with the first line of its documentation.
    run: |
      mkdir -p inventory
      git grep -h '^// Package ' -- '*.go' | cut -c12- | sort > inventory/packages.txt
    files_in_scope: inventory/packages.txt
    acceptance: grep -q '^workflows ' inventory/packages.txt

  - id: tests
    description: List the tests.
    run: |
      mkdir -p inventory
      git grep -ho '^func Test[A-Za-z0-9]*' -- '*_test.go' | cut -c6- | sort -u > inventory/tests.txt
    files_in_scope: inventory/tests.txt
    acceptance: test -s inventory/tests.txt

  - id: summary
    description: Sum up both lists.
    depends_on: [packages, tests]
    run: |
      echo "Lanes has $(grep -c . inventory/packages.txt) packages and $(grep -c . inventory/tests.txt) tests." |
        tee inventory/README.md
    files_in_scope: inventory/README.md
    acceptance: grep -q '[1-9][0-9]* packages' inventory/README.md

  - id: review
    description: Pass the summary only if its count of packages is right.
    role: reviewer
    depends_on: summary
    run: grep -q "has $(git grep -h '^// Package ' -- '*.go' | grep -c .) packages" inventory/README.md
