// Package testsuite drives the built program as its users do, against real git
// and the real embedded server. Each test has a world of its own: a scratch
// HOME, LANES_HOME, PATH and repository, and nothing of the caller's environment.
package testsuite
