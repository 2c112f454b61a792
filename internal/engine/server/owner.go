package server

import (
	"os"
	"os/user"
	"strconv"
	_ "unsafe" // for go:linkname

	_ "go.opentelemetry.io/otel/sdk/resource" // it has the variable below
)

// The server asks OpenTelemetry who owns the process, even with tracing off, and
// does not start for a user who is not in /etc/passwd, as in many containers.
// Neither library has an option for that, so the lookup itself is replaced.
//
//go:linkname processOwner go.opentelemetry.io/otel/sdk/resource.owner
var processOwner func() (*user.User, error)

func nameOwnerByNumber() {
	processOwner = func() (*user.User, error) { return &user.User{Username: strconv.Itoa(os.Getuid())}, nil }
}
