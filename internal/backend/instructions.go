package backend

import (
	"fmt"
	"io"
	"os"
	"syscall"

	"lanes/internal/report"
	"lanes/internal/role"
	"lanes/internal/routing"
)

// maxInline keeps instructions, even when quoted, within what Linux allows one argument.
const maxInline = 60 << 10

// inlineInstructions gives the instructions for an agent that takes them only as an argument.
func inlineInstructions(launch Launch) (string, error) {
	// The lane can write in that folder, so the file could be a link or a pipe.
	file, err := os.OpenFile(launch.InstructionsFile, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxInline+1))
	if len(content) > maxInline {
		return "", fmt.Errorf("the instructions are longer than the %d KB that %s can be given; shorten the role's", maxInline>>10, launch.Task.Backend)
	}
	return string(content), err
}

// answerSchema is the JSON Schema of what an agent in that role ends with.
func answerSchema(of role.Role) ([]byte, error) {
	if of.Plans {
		return routing.Schema()
	}
	return report.Schema(of.Reviews)
}

// reportInstructions ask for the report from an agent that has no flag for a schema.
func reportInstructions(launch Launch) (string, error) {
	schema, err := answerSchema(launch.Task.Role)
	return "Your last message is your report. It must be one JSON object, with nothing around it, that meets this JSON Schema:\n" + string(schema) + "\n", err
}
