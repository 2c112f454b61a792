// Package startup keeps the garbage collector from running while the program's
// thousand packages initialize. They make a few megabytes that all stay, and
// collecting those twice was a fifth of a command's start.
package startup

import "runtime/debug"

func init() { debug.SetGCPercent(400) }
