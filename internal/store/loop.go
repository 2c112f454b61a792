package store

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/record"
	"lanes/internal/statefile"
)

// roundMark stands between the id of a loop and the number of a round. No other id has it.
const roundMark = "@"

// Round gives the store of one round of a loop.
func (r Run) Round(number int) Run { return r.Repo.Run(r.ID + roundMark + strconv.Itoa(number)) }

// SplitID gives the loop and the number of a round's id. For any other id it gives that and 0.
func SplitID(id string) (run string, round int) {
	run, suffix, _ := strings.Cut(id, roundMark)
	if round, err := strconv.Atoi(suffix); err == nil && round > 0 && strconv.Itoa(round) == suffix {
		return run, round
	}
	return id, 0
}

// IsID reports whether id can name a run or a round.
func IsID(id string) bool {
	run, _ := SplitID(id)
	_, invalid := plan.ParseID(run)
	return invalid == nil
}

// RoundNumber is 0 for a run that is no round of a loop.
func (r Run) RoundNumber() int {
	_, round := SplitID(r.ID)
	return round
}

// LoopState is how a loop stands after one round, or after round 0 at its outset.
// It has all that the next round needs, so none costs more than the first.
type LoopState struct {
	record.Round `json:"round"`
	// Result is the last verified one, and ResultRound the round that made it.
	Result      *record.Result `json:"result,omitempty"`
	ResultRound int            `json:"result_round,omitempty"`
	Until       *record.Check  `json:"until,omitempty"`
	// Total and Spent are those of all rounds so far.
	Total   record.Usage `json:"total"`
	Spent   record.Spent `json:"spent"`
	Handoff string       `json:"handoff,omitempty"`
	// Stop is set if the loop ends here, and Detail says why.
	Stop   record.StopRule `json:"stop,omitempty"`
	Detail string          `json:"detail,omitempty"`
}

func (e Execution) loopFile(round int) string { return e.path("rounds", strconv.Itoa(round)) }

// LoopState gives the state after a round, or nil if that is not known yet.
func (e Execution) LoopState(round int) (*LoopState, error) {
	return statefile.Read[LoopState](e.loopFile(round))
}

// OnceLooped gives the state after a round, and calls conclude if none is stored.
func (e Execution) OnceLooped(round int, conclude func() (LoopState, error)) (LoopState, error) {
	return statefile.Once(e.loopFile(round), conclude)
}

// LastLoopState gives nil for an execution that is no loop, or has not begun.
func (e Execution) LastLoopState() (*LoopState, error) {
	rounds, err := statefile.Numbers(filepath.Dir(e.loopFile(0)))
	if len(rounds) == 0 {
		return nil, err
	}
	return e.LoopState(rounds[len(rounds)-1])
}

// FirstRoundWith gives the first round of a loop that ended with these files, which may be the one that asks.
func (e Execution) FirstRoundWith(tree git.Hash, round int) (int, error) {
	return statefile.Once(e.path("trees", string(tree)), func() (int, error) { return round, nil })
}

// UntilDir holds the run of a loop's condition after a round.
func (e Execution) UntilDir(round int) string {
	return filepath.Join(e.VerificationDir(), fmt.Sprintf("0-until-%07d", round))
}

// assembleLoop adds the rounds that are over.
func (e Execution) assembleLoop(run *record.Run, terms *preflight.Loop, progress record.Progress) error {
	looping := deref(progress.Loop)
	run.Lanes, run.Rounds = []record.Lane{}, []record.Round{}
	var last LoopState
	for number := 0; ; number++ {
		state, err := e.LoopState(number)
		if err != nil {
			return err
		} else if state == nil {
			break
		}
		if last = *state; number > 0 {
			run.Rounds = append(run.Rounds, state.Round)
		}
	}
	run.Loop = &record.Loop{Until: terms.Until, MaxRounds: terms.MaxRounds, StoppedBy: looping.StoppedBy, Check: last.Until, NextAt: looping.NextAt}
	run.Result, run.Usage = last.Result, last.Total
	if last.Stop == looping.StoppedBy && progress.Halt == "" {
		run.Detail = last.Detail
	}
	for _, number := range []int{last.ResultRound, last.Number} {
		if number == 0 {
			continue
		}
		round, err := e.Run.Round(number).Execution(1).Record()
		if err != nil {
			return err
		}
		run.Lanes, run.Unverified, run.Warnings = deref(round).Lanes, deref(round).Unverified, deref(round).Warnings
		if number == cmp.Or(last.ResultRound, last.Number) {
			run.Checks = deref(round).Checks
		}
	}
	return nil
}
