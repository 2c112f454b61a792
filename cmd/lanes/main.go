// Lanes runs coding agents in parallel on a git repository and hands back only
// work that it has verified itself.
package main

import (
	"os"

	"lanes/internal/cli"
	"lanes/internal/engine/server"
	_ "lanes/internal/startup"
)

func main() { os.Exit(cli.Main(server.Start)) }
