package execution

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"lanes/internal/backend"
	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/statefile"
	"lanes/internal/text"
)

const notifyTimeout = time.Minute

// Notify runs the user's command with a record on stdin, once for each name. It comes from their settings, and so is not confined.
func (x *Execution) Notify(ctx context.Context, name string, now *record.Run) error {
	job := process.Job{Dir: x.Store.NotificationDir(name)}
	exits, err := job.Run(ctx, nil, 1, func() (process.Start, error) {
		input := filepath.Join(job.Dir, "record.json")
		return process.Start{Env: x.Env, Steps: []process.Spec{{
			Label: "notify", Argv: backend.Shell(x.Submission.Notify), Dir: x.Checkout.Root, Stdin: input, Timeout: notifyTimeout, Durable: true,
			Env: []string{"LANES_RUN=" + now.ID, "LANES_STATUS=" + string(now.Status), "PWD=" + x.Checkout.Root},
		}}}, statefile.Write(input, now)
	})
	if err != nil || exits[0].Passed() {
		return err
	}
	said, _, _ := process.Tail(job.Step(0).Output(), 500) // only for the message
	return fmt.Errorf("exit code %d: %s", exits[0].Code, text.Line(said, 300))
}
