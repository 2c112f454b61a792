package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lanes/internal/client"
	"lanes/internal/record"
	"lanes/internal/report"
	"lanes/internal/text"
)

const noRuns = "This repository has no runs yet."

func (a *app) statusCommand() *cobra.Command {
	ofRun := a.withRun(func(ctx context.Context, run *client.Run, _ []string) error {
		now, err := run.Record(ctx)
		if err != nil {
			return err
		}
		return a.report(now, func() { a.showRun(now) })
	})
	ofLatest := a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
		runs, err := c.List(ctx)
		if err != nil {
			return err
		} else if len(runs) == 0 {
			return a.report(nil, func() { a.say(noRuns) })
		}
		return a.report(runs[0], func() { a.showRun(runs[0]) })
	})
	return &cobra.Command{
		Use: "status [RUN]", Short: "Show how a run stands (default: the latest)",
		Example: "  lanes status\n  lanes status rate-limit-3f2a --json", Args: arguments(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return ofLatest(command, args)
			}
			return ofRun(command, args)
		},
	}
}

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the runs of this repository, the newest first", Example: "  lanes list", Args: arguments(0, 0),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			runs, err := c.List(ctx)
			if err != nil {
				return err
			}
			return a.report(runs, func() { a.showRuns(runs) })
		}),
	}
}

func (a *app) showRuns(runs []*record.Run) {
	if len(runs) == 0 {
		a.say(noRuns)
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
	a.table(rows)
}

func successes(run *record.Run) (n int) {
	for _, lane := range run.Lanes {
		if lane.Status == record.LaneSuccess {
			n++
		}
	}
	return n
}

func statusOf(outcome record.Outcome) string {
	if outcome.Reason == "" {
		return string(outcome.Status)
	}
	return fmt.Sprintf("%s (%s)", outcome.Status, outcome.Reason)
}

func (a *app) showRun(run *record.Run) {
	a.say("Run %s: %s, %d of %s succeeded", run.ID, run.Status, successes(run), text.Count(len(run.Lanes), "lane"))
	rows := [][]string{{"LANE", "STATUS", "FILES", "DETAIL"}}
	for _, lane := range run.Lanes {
		detail := lane.Detail
		if lane.Status == record.LaneSuccess {
			detail = string(lane.Verdict) + " " + text.Line(lane.Summary, 70)
		}
		rows = append(rows, []string{lane.ID, statusOf(lane.Outcome), fmt.Sprint(lane.FileCount), detail})
	}
	a.table(rows)
	for _, lane := range run.Lanes {
		a.showEvidence(lane)
	}
	a.showResult(run)
	for _, warning := range run.Warnings {
		a.say("Warning: %s", text.Line(warning, 1000))
	}
	if next := nextCommands(run); next != nil {
		a.say("Next: %s", strings.Join(next, "\n      "))
	}
}

// showEvidence prints the output of a check that failed, or the report of a lane whose report is its work.
func (a *app) showEvidence(lane record.Lane) {
	if lane.Status != record.LaneSuccess && lane.Status != record.LaneWaiting {
		a.showFailedCheck(lane.ID, lane.Checks)
	} else if details := reportOf(lane, lane.Verdict != "" && lane.Verdict != report.Pass); lane.FileCount == 0 && (len(details) > 1 || len(lane.Summary) > 70) {
		a.say("\n%s reports:\n%s", lane.ID, indent("  ", strings.Join(details, "\n")))
	}
}

// reportOf gives the lines of a report. Unless all are asked for, the surer the lane is, the fewer.
func reportOf(lane record.Lane, all bool) []string {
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

func (a *app) showFailedCheck(owner string, checks []record.Check) {
	if i := slices.IndexFunc(checks, func(check record.Check) bool { return check.ExitCode != 0 }); i >= 0 && checks[i].Tail != "" {
		a.say("\n%s: $ %s\n%s", owner, text.Line(checks[i].Command, 100), indent("  ", text.LastLines(checks[i].Tail, 10)))
	}
}

func (a *app) showResult(run *record.Run) {
	if run.Unverified != nil {
		a.showFailedCheck("merged work", run.Checks)
	}
	a.say("")
	if run.Detail != "" {
		a.say("%s", text.Line(run.Detail, 1000))
	}
	switch {
	case run.Result != nil:
		a.say("Result: %s (%s), verified", run.Result.Branch, run.Result.Commit.Short())
	case run.Unverified != nil:
		a.say("Result: none. The unverified merge is %s.", run.Unverified.Ref)
	case run.Ended():
		a.say("Result: none")
	}
	if run.Landing != nil && run.Result != nil && run.Ended() && (run.Landing.Result == run.Result.Commit || !run.Landing.Landed) {
		a.showLanding(run)
	}
	if usd := run.Usage.USD; usd != nil {
		a.say("Cost: $%.2f for %d input and %d output tokens", *usd, run.Usage.InputTokens, run.Usage.OutputTokens)
	}
}

func (a *app) showLanding(run *record.Run) {
	switch landing := run.Landing; {
	case run.Landed():
		a.say("Landed: %s has the result, as of %s.", landing.Branch, landing.Commit.Short())
	case landing != nil && landing.Detail != "":
		a.say("Not landed: %s.", text.Line(landing.Detail, 1000))
		a.showFailedCheck("merged with "+landing.Branch, landing.Checks)
	default:
		a.say("Not landed. %s", text.Line(run.Detail, 1000))
	}
}

func nextCommands(run *record.Run) (commands []string) {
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
	case !run.Ended():
		add("wait", "cancel")
	case run.Approved():
		if run.Result != nil && !run.Landed() {
			add("diff", "land")
		}
		if successes(run) < len(run.Lanes) {
			add("retry")
		}
	}
	return commands
}
