package admission

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lanes/internal/policy"
	"lanes/internal/preflight"
	"lanes/internal/record"
	"lanes/internal/routing"
	"lanes/internal/statefile"
	"lanes/internal/store"
)

// BytesPerToken stands in for a tokenizer, which differs from model to model.
const BytesPerToken = 4

func metricsOf(spent record.Spent) policy.Metrics {
	return policy.Metrics{
		Cycle: spent.Cycles, NoEvidenceCycles: spent.Idle, ToolCalls: spent.ToolCalls, TranscriptBytes: spent.TranscriptBytes,
		ElapsedSeconds: spent.Time.Round(time.Millisecond).Seconds(),
	}
}

// metrics measures the run as it is just before a launch, or with an empty Ask as it has ended.
func (w *Warden) metrics(ask Ask, now tally) policy.Metrics {
	m := metricsOf(now.Spent)
	m.ActiveChildren, m.MemoryDigestTokens = now.running, int64(len(w.submission.Handoff)/BytesPerToken)
	type attempt struct {
		lane   string
		number int
	}
	attempts, reports := map[attempt]record.Outcome{}, map[string]string{}
	for id, launch := range w.launches {
		_, superseded := w.launches[launchID{id.lane, id.number + 1}]
		if own := launch.Work.Report; own != nil && !superseded && id.lane != routing.Planner {
			reports[id.lane] = own.Summary + "\n" + strings.Join(own.Details(), "\n")
			m.ChildResultWords = max(m.ChildResultWords, int64(min(own.Words(), w.submission.MaxWords())))
		}
		if _, known := attempts[attempt{id.lane, launch.Attempt}]; id.lane != routing.Planner && (!known || !launch.Status.GoesOn()) {
			attempts[attempt{id.lane, launch.Attempt}] = launch.Outcome
		}
	}
	if task := ask.Task; task != nil {
		delete(attempts, attempt{task.ID, ask.Attempt}) // it goes on after a crash or a limit, and is no further child
		last := attempts[attempt{task.ID, ask.Attempt - 1}]
		for n := ask.Attempt - 1; isOwnFailure(last) && attempts[attempt{task.ID, n}].Reason == last.Reason; n-- {
			m.SameFailureRetries++
		}
		packet := slices.Concat([]string{task.Summary(), w.manifest.Packets[task.TaskPacket]}, task.SuccessCriteria, task.Acceptance, w.manifest.Plan.Decided)
		m.TaskPacketTokens = int64(len(strings.Join(packet, "")) / BytesPerToken)
		for _, id := range task.DependsOn {
			m.ParentSummaryTokens += int64(len(reports[id]) / BytesPerToken)
		}
	}
	m.ChildrenSpawned = int64(len(attempts))
	return m
}

// isOwnFailure is false of an attempt that is only redone because work that it builds on was.
func isOwnFailure(o record.Outcome) bool {
	return (o.Status == record.LaneFailed || o.Status == record.LaneTimedOut) && o.Reason != "" && o.Reason != record.Dependency
}

// AdmitRound gives why a loop that has spent so much may begin no further round, or nil.
func (w *Warden) AdmitRound(spent record.Spent) (*store.Halt, error) {
	if halt := overBudget(w.manifest.Plan.Budget, spent); halt != nil {
		return halt, nil
	}
	halt, _, err := w.evaluate(metricsOf(spent))
	return halt, err
}

// evaluate asks each policy, both as it was submitted and as its file is now.
// Without a halt, full says that the launch has to wait for another to end.
func (w *Warden) evaluate(metrics policy.Metrics) (halt *store.Halt, full bool, err error) {
	pinned := w.submission.Policies
	if pinned == nil {
		return nil, false, nil
	}
	stop := func(format string, args ...any) *store.Halt {
		return &store.Halt{Reason: record.Policy, StopsLanes: true, Detail: fmt.Sprintf(format, args...)}
	}
	current, err := preflight.ReadPolicies(nil, pinned.Paths()...)
	if err != nil {
		return stop("Stopped: %v.", err), false, nil
	}
	if pinned.Signing() != nil && w.submission.Planning == nil && !w.store.Run.IsSigned(w.submission.Digest) {
		return stop("Stopped: the policy wants a signed approval of this plan, and there is none."), false, nil
	}
	checkpoint, err := w.checkpoint(policy.Running, metrics)
	for _, file := range slices.Concat(pinned, current) {
		result := file.Policy.Evaluate(checkpoint, nil)
		if result.Decision == policy.SaveCheckpoint && err == nil {
			checkpoint.LastCheckpointTranscriptBytes = checkpoint.TranscriptBytes
			err = w.save(checkpoint, w.store.Run.SavedCheckpointFile(checkpoint.TranscriptBytes))
			result = file.Policy.Evaluate(checkpoint, nil)
		}
		switch reasons := strings.Join(result.Reasons, ", "); {
		case result.Decision != policy.Continue:
			halt, checkpoint.StopReason = stop("The policy %s says stop: %s.", result.PolicyID, reasons), &reasons
		case result.SpawnAllowed || halt != nil:
		case metrics.ActiveChildren > 0 && metrics.ChildrenSpawned < result.Limits.MaxChildrenPerParent:
			full = true
		default:
			halt = &store.Halt{Reason: record.Policy, Detail: fmt.Sprintf("The policy %s allows no further lane: children_spawned=%d, max_children_per_parent=%d, max_concurrency=%d.",
				result.PolicyID, metrics.ChildrenSpawned, result.Limits.MaxChildrenPerParent, result.Limits.MaxConcurrency)}
		}
	}
	return halt, full, errors.Join(err, w.keep(checkpoint))
}

// Close leaves the checkpoint as the run has ended, having spent so much time.
func (w *Warden) Close(ended *record.Run) error {
	if w.submission.Policies == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	status, known := map[record.RunStatus]policy.Status{
		record.RunSuccess: policy.Completed, record.RunNotDispatched: policy.Completed, record.RunBudgetExhausted: policy.BudgetExhausted,
		record.RunCancelled: policy.Cancelled, record.RunDeclined: policy.Declined, record.RunTimedOut: policy.TimedOut,
	}[ended.Status]
	if !known {
		status = policy.Blocked
	}
	if last, err := w.store.LastLoopState(); err != nil {
		return err
	} else if last != nil {
		w.earlier = last.Spent
	}
	now := w.tally(time.Time{})
	now.Time = ended.Elapsed()
	checkpoint, err := w.checkpoint(status, w.metrics(Ask{}, now))
	if err != nil {
		return err
	}
	if w.halt != nil {
		checkpoint.StopReason = &w.halt.Detail
	}
	for _, lane := range ended.Lanes {
		if lane.Ref != "" {
			checkpoint.EvidenceRefs = append(checkpoint.EvidenceRefs, lane.Ref)
		}
	}
	return w.keep(checkpoint)
}

func (w *Warden) checkpoint(status policy.Status, metrics policy.Metrics) (policy.Checkpoint, error) {
	saved, err := w.store.Run.LastSavedCheckpoint()
	metrics.LastCheckpointTranscriptBytes = min(saved, metrics.TranscriptBytes)
	return policy.Checkpoint{TaskID: w.store.Run.ID, Status: status, Metrics: metrics, PendingActionHash: &w.submission.Digest, UpdatedAt: time.Now()}, err
}

// keep stores the checkpoint, and copies it to the checkout if the plan asks for that.
func (w *Warden) keep(checkpoint policy.Checkpoint) error {
	if err := w.save(checkpoint, w.store.Run.CheckpointFile()); err != nil || w.submission.Checkpoint == "" {
		return err
	}
	// The engine goes by its own copy, so a checkout that takes none stops nothing.
	_ = w.copyToCheckout(checkpoint)
	return nil
}

// copyToCheckout replaces only a checkpoint: a plan must not be able to name, say, the user's .env.
func (w *Warden) copyToCheckout(checkpoint policy.Checkpoint) error {
	root, err := os.OpenRoot(w.submission.Checkout)
	if err != nil {
		return err
	}
	defer root.Close()
	name := w.submission.Checkpoint
	if _, err := root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		if _, err := policy.ReadCheckpoint(filepath.Join(root.Name(), name)); err != nil {
			return err
		}
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	return w.save(checkpoint, filepath.Join(root.Name(), name))
}

func (w *Warden) save(checkpoint policy.Checkpoint, path string) error {
	encoded, err := checkpoint.Encode()
	if err != nil {
		return err
	}
	return statefile.WriteBytes(path, encoded)
}
