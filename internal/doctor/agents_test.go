package doctor

import (
	"os"
	"regexp"
	"testing"

	"lanes/internal/backend"
)

func TestTheTestedVersionsAreThoseThatTheTestsInstall(t *testing.T) {
	script, err := os.ReadFile("../../scripts/install-tools.sh")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range backend.Names() {
		pinned := regexp.MustCompile(`(?m)^` + name + `\w*=` + regexp.QuoteMeta(tested[name]) + `$`)
		if backend.Find(name).Traits().Agent && !pinned.Match(script) {
			t.Errorf("the script does not install %s %q", name, tested[name])
		}
	}
}
