package policy

import (
	"cmp"
	"path/filepath"
	"strings"
)

// EvaluateFiles evaluates a checkpoint file against a policy file, with keys as the value of KeysVariable.
// A failed result is named after the policy's file, whichever input was at fault.
func EvaluateFiles(policyPath, checkpointPath, keys string) Result {
	result, err := evaluateFiles(policyPath, checkpointPath, keys)
	if err != nil {
		return Failed(cmp.Or(stem(policyPath), "unreadable-policy"), err)
	}
	return result
}

func evaluateFiles(policyPath, checkpointPath, keysJSON string) (Result, error) {
	p, err := Read(policyPath)
	if err != nil {
		return Result{}, err
	}
	checkpoint, err := ReadCheckpoint(checkpointPath)
	if err != nil {
		return Result{}, err
	}
	keys, err := ParseKeys(keysJSON)
	if err != nil {
		return Result{}, err
	}
	return p.evaluate(&checkpoint, keys)
}

func stem(path string) string {
	name := filepath.Base(path)
	if dot := strings.LastIndexByte(name, '.'); dot > 0 {
		name = name[:dot]
	} else if name == "." || name == "/" {
		return ""
	}
	return strings.TrimSpace(name)
}
