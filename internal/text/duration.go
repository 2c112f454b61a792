package text

import (
	"strings"
	"time"
)

var zeroUnits = strings.NewReplacer("h0m0s", "h", "m0s", "m")

// Duration writes a length of time as a user would: 2h, and not 2h0m0s.
func Duration(d time.Duration) string { return zeroUnits.Replace(d.String()) }
