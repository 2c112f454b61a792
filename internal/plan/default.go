package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// DefaultFile is the plan that is meant when none is named, from the root of the repository.
const DefaultFile = ".coord/plan.yml"

// FindDefault gives the path of DefaultFile under root.
func FindDefault(root string) (string, error) {
	path := filepath.Join(root, DefaultFile)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("no plan is given, and there is no %s; name a plan, or draft one with `lanes plan TASK --harness`", path)
	}
	return path, nil
}
