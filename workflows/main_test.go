package workflows

import (
	"flag"
	"os"
	"testing"
)

// TestMain makes the property tests repeat. Pass -rapid.seed to draw other cases.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}
