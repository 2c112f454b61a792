package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/report"
	"lanes/internal/text"
)

// maxListed is the most lanes of which each gets a line: among more, those that failed would be lost.
const maxListed = 20

// Runs prints a line for each run.
func (p Printer) Runs(runs []*record.Run) {
	if len(runs) == 0 {
		p.Say("This repository has no runs yet.")
		return
	}
	rows := [][]string{{"RUN", "STATUS", "SUCCEEDED", "STARTED", "GOAL"}}
	for _, run := range runs {
		status := string(run.Status)
		if run.Landed() {
			status += ", landed"
		}
		rows = append(rows, []string{
			run.ID, status, fmt.Sprintf("%d of %d", successes(run), len(run.Lanes)),
			run.CreatedAt.Local().Format("2006-01-02 15:04"), text.Line(run.Goal, 50),
		})
	}
	p.Table(rows)
}

func successes(run *record.Run) (n int) {
	for _, lane := range run.Lanes {
		if lane.Status == record.LaneSuccess {
			n++
		}
	}
	return n
}

// StatusOf gives a status with its reason.
func StatusOf(outcome record.Outcome) string {
	if outcome.Reason == "" {
		return string(outcome.Status)
	}
	return fmt.Sprintf("%s (%s)", outcome.Status, outcome.Reason)
}

// Run prints how a run stands, and what to do next.
func (p Printer) Run(run *record.Run) { p.RunUntil(run, time.Time{}) }

// RunUntil is Run that also says until when a run waits for a person.
func (p Printer) RunUntil(run *record.Run, deadline time.Time) {
	if run.Status == record.RunNotDispatched {
		p.Route(run.Routing)
		return
	}
	if run.Loop != nil {
		p.showRounds(run)
	} else {
		p.Say("Run %s: %s, %d of %s succeeded", run.ID, run.Status, successes(run), text.Count(len(run.Lanes), "lane"))
	}
	p.showLanes(run.Lanes)
	for _, lane := range run.Lanes {
		if run.Answer == nil || lane.Status != record.LaneSuccess { // the answer stands for the reports
			p.showEvidence(lane)
		}
	}
	p.Answer(run)
	p.showResult(run)
	if run.Trouble != "" {
		p.Say("%s", Trouble(run.Trouble))
	}
	for _, warning := range run.Warnings {
		p.Say("Warning: %s", text.Line(warning, 1000))
	}
	if !deadline.IsZero() {
		p.Say("It waits for your decision until %s.", moment(deadline, time.Now()))
	}
	if next := NextCommands(run); next != nil {
		p.Verbatim("Next: %s", strings.Join(next, "\n      "))
	}
}

// showLanes prints the table of lanes. Of many, it leaves out plain successes, and those that have not started share a line for each cause.
func (p Printer) showLanes(lanes []record.Lane) {
	many := len(lanes) > maxListed
	unstarted := map[record.Outcome][]string{}
	for _, lane := range lanes {
		if many && lane.Launch == 0 && lane.Status != record.LaneRunning {
			unstarted[lane.Outcome] = append(unstarted[lane.Outcome], lane.ID)
		}
	}
	rows := [][]string{{"LANE", "STATUS", "FILES", "DETAIL"}}
	for _, lane := range lanes {
		name, detail := lane.ID, lane.Detail
		switch alike := unstarted[lane.Outcome]; {
		case lane.Status == record.LaneSuccess:
			if many && lane.Verdict == "" {
				continue
			}
			detail = string(lane.Verdict) + " " + text.Line(lane.Summary, 70)
		case lane.Launch == 0 && len(alike) > 1:
			if lane.ID != alike[0] {
				continue
			}
			name, detail = text.Count(len(alike), "lane"), strings.TrimPrefix(detail+": "+text.List(alike, 3), ": ")
		}
		rows = append(rows, []string{name, StatusOf(lane.Outcome), fmt.Sprint(lane.FileCount), detail})
	}
	if len(rows) > 1 {
		p.Table(rows)
	}
}

// showEvidence prints the output of a check that failed, or the report of a lane whose report is its work.
func (p Printer) showEvidence(lane record.Lane) {
	if lane.Status != record.LaneSuccess && lane.Status != record.LaneWaiting {
		p.showFailedCheck(lane.ID, lane.Checks)
		// A command's summary is the end of its output, of which a failure's detail has only the last line.
		more := lane.Reason == record.AgentError && strings.Contains(lane.Summary, "\n") || lane.Status == record.LaneTimedOut && lane.Summary != ""
		if more && lane.Backend == plan.CommandBackend {
			p.Verbatim("\n%s printed:\n%s", lane.ID, Indent("  ", text.LastLines(lane.Summary, 10)))
		}
	} else if details := ReportOf(lane, lane.Verdict != "" && lane.Verdict != report.Pass); lane.FileCount == 0 && (len(details) > 1 || len(lane.Summary) > 70) {
		p.Say("\n%s reports:\n%s", lane.ID, Indent("  ", strings.Join(details, "\n")))
	}
}

// ReportOf gives the lines of a report. Unless all are asked for, the surer the lane is, the fewer.
func ReportOf(lane record.Lane, all bool) []string {
	if lane.Report == nil {
		return nil
	}
	shown := *lane.Report
	switch {
	case shown.Confidence == report.Low:
		return append([]string{"Its confidence is low, so take these as leads and not as conclusions.", lane.Summary}, shown.Details()...)
	case all:
	case shown.Confidence == report.High:
		shown = report.Report{}
	case shown.Confidence == report.Medium:
		shown = report.Report{Findings: shown.Findings, Gaps: shown.Gaps}
	}
	return append([]string{lane.Summary}, shown.Details()...)
}

// Trouble says that a cluster's workers wait for the git remote, and why.
func Trouble(cause string) string {
	return "The workers wait, and lose nothing: " + text.Line(cause, 1000)
}

func (p Printer) showFailedCheck(owner string, checks []record.Check) {
	if failed := record.FirstFailed(checks); failed != nil && failed.Tail != "" {
		p.Verbatim("\n%s: $ %s\n%s", owner, text.Line(failed.Command, 100), Indent("  ", text.LastLines(failed.Tail, 10)))
	}
}

func (p Printer) showResult(run *record.Run) {
	if run.Unverified != nil {
		p.showFailedCheck("merged work", run.Checks)
	}
	p.Say("")
	if run.Detail != "" {
		p.Say("%s", text.Line(run.Detail, 1000))
	}
	switch {
	case run.Result != nil:
		p.Say("Result: %s (%s), verified", run.Result.Branch, run.Result.Commit.Short())
		p.showContents(run)
	case run.Unverified != nil:
		p.Say("Result: none. The unverified merge is %s.", run.Unverified.Ref)
	case run.Ended() && run.WorkMode != plan.ReadOnly:
		p.Say("Result: none")
	}
	if run.Landing != nil && run.Result != nil && run.Ended() && (run.Landing.Result == run.Result.Commit || !run.Landing.Landed) {
		p.Landing(run)
	}
	tokens := fmt.Sprintf("%d input and %d output tokens", run.Usage.InputTokens, run.Usage.OutputTokens)
	if run.Usage.USD != nil {
		p.Say("Cost: %s for %s", cost(run.Usage), tokens)
	} else if run.Usage.Tokens() > 0 {
		p.Say("Cost: %s", tokens)
	}
}

// showContents names the lanes whose work is in the result, and its files.
func (p Printer) showContents(run *record.Run) {
	var lanes, files []string
	unnamed := 0
	for _, lane := range run.Lanes {
		if lane.Status == record.LaneSuccess && lane.FileCount > 0 {
			lanes, files, unnamed = append(lanes, lane.ID), append(files, lane.Files...), unnamed+lane.FileCount-len(lane.Files)
		}
	}
	if len(lanes) > 0 && run.Ended() && run.Loop == nil { // a loop's lanes are only those of its last round
		slices.Sort(files)
		files = append(slices.Compact(files), make([]string, unnamed)...)
		p.Say("  from: %s\n  files: %s", text.List(lanes, 8), text.Line(text.List(files, 4), 300))
	}
}

// Landing prints whether the result is on its branch, or why not.
func (p Printer) Landing(run *record.Run) {
	switch landing := run.Landing; {
	case run.Landed():
		p.Say("Landed: %s has the result, as of %s.", landing.Branch, landing.Commit.Short())
	case landing != nil && landing.Detail != "":
		p.Say("Not landed: %s.", text.Line(landing.Detail, 1000))
		p.showFailedCheck("merged with "+landing.Branch, landing.Checks)
	default:
		p.Say("Not landed. %s", text.Line(run.Detail, 1000))
	}
}

// logsCommand gives the command that shows what the first lane to fail has printed, if there is one.
func logsCommand(run *record.Run) []string {
	for _, lane := range run.Lanes {
		if lane.Reason == record.VerifyFailed {
			return []string{"lanes logs " + run.ID + " verify"}
		} else if lane.Launch > 0 && (lane.Status == record.LaneFailed || lane.Status == record.LaneTimedOut) {
			return []string{"lanes logs " + run.ID + " " + lane.ID}
		}
	}
	return nil
}

// NextCommands gives the commands that take a run further.
func NextCommands(run *record.Run) (commands []string) {
	add := func(verbs ...string) {
		for _, verb := range verbs {
			commands = append(commands, "lanes "+verb+" "+run.ID)
		}
	}
	switch {
	case run.AwaitsAuthorization():
		add("approve", "decline")
	case run.Status == record.RunWaiting:
		for _, lane := range run.Lanes {
			if lane.Status == record.LaneWaiting {
				commands = append(commands, "lanes approve "+run.ID+" "+lane.ID, "lanes decline "+run.ID+" "+lane.ID)
			}
		}
		if commands == nil { // it is a round that waits
			add("approve", "decline")
		}
	case !run.Ended():
		add("wait", "cancel")
	case !run.Approved(): // its planner may have failed
		commands = logsCommand(run)
	default:
		commands = logsCommand(run)
		if run.Result != nil && !run.Landed() {
			add("diff", "land")
		}
		if successes(run) < len(run.Lanes) && run.Loop == nil {
			add("retry")
			if run.Status == record.RunBudgetExhausted {
				commands[len(commands)-1] += "   # with a larger --budget-usd, --budget-tokens or --budget-time"
			}
		}
	}
	return commands
}
