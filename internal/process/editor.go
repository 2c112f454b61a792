package process

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
)

// Edit has the user edit a file on their terminal, in the editor that their environment names.
func Edit(env Env, path string, in, out *os.File) error {
	editor := cmp.Or(env.Get("VISUAL"), env.Get("EDITOR"), "vi")
	cmd := exec.Command("/bin/sh", "-c", editor+` "$1"`, editor, path)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, in, out, out
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the editor %s failed (%w); EDITOR chooses another", editor, err)
	}
	return nil
}
