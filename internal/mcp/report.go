package mcp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"lanes/internal/client"
	"lanes/internal/record"
	"lanes/internal/text"
	"lanes/internal/view"
)

const (
	// maxReturn bounds what a tool returns, in bytes. It all lands in the host's context.
	maxReturn = 12 << 10
	// manyLanes is where a table of lanes is no longer taken in at a glance, and may be cut.
	manyLanes  = 20
	runsAtOnce = 30
)

// capped drops the middle of a long return: its start has the state, and its end the result and what to do.
func capped(said string) string {
	if len(said) <= maxReturn {
		return said
	}
	const kept = maxReturn/2 - 100
	head, tail := said[:kept], said[len(said)-kept:]
	if end := strings.LastIndexByte(head, '\n'); end > kept/2 {
		head = head[:end]
	}
	if start := strings.IndexByte(tail, '\n'); start < kept/2 {
		tail = tail[start+1:]
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[%d bytes are left out here.]\n%s", head, len(said)-len(head)-len(tail), tail), "")
}

func (c *call) showRun(now *record.Run) {
	if now.Status == record.RunNotDispatched {
		c.handBack(now.Routing)
		return
	}
	c.Run(now)
	if len(now.Lanes) > manyLanes {
		c.showTally(now)
	}
	switch {
	case now.Status == record.RunWaiting:
		c.Say("That decision is the user's, in a terminal. Do not run those commands yourself.")
	case !now.Ended():
		c.Say("It has not ended: call wait.")
	case now.Result != nil && !now.Landed():
		c.Say("The checkout is unchanged. Landing is the user's: tell them the command.")
	}
}

// showTally keeps a failure from being lost among many lanes.
func (c *call) showTally(now *record.Run) {
	lanes := map[string][]string{}
	for _, lane := range now.Lanes {
		status := view.StatusOf(lane.Outcome)
		lanes[status] = append(lanes[status], lane.ID)
	}
	c.Say("Lanes by status (report shows any one of them):")
	for _, status := range slices.Sorted(maps.Keys(lanes)) {
		c.Say("  %d %s: %s", len(lanes[status]), status, text.List(lanes[status], 5))
	}
}

type page struct {
	Offset uint `json:"offset,omitempty" jsonschema:"How many to skip, to read on after a return that says so."`
}

func rest[T any](all []T, p page) ([]T, error) {
	if p.Offset > 0 && p.Offset >= uint(len(all)) {
		return nil, fmt.Errorf("offset is %d, and there are only %d", p.Offset, len(all))
	}
	return all[p.Offset:], nil
}

func (c *call) showMore(p page, shown, left int) {
	if left > shown {
		c.Say("%d more: call again with offset %d.", left-shown, int(p.Offset)+shown)
	}
}

type listArguments struct {
	place
	page
}

func (c *call) list(ctx context.Context, in listArguments) error {
	runs, err := c.client.List(ctx)
	if err == nil {
		runs, err = rest(runs, in.page)
	}
	if err != nil {
		return err
	}
	c.Runs(runs[:min(len(runs), runsAtOnce)])
	c.showMore(in.page, runsAtOnce, len(runs))
	return nil
}

type reportArguments struct {
	ofRun
	Lane string `json:"lane,omitempty" jsonschema:"Show all about this lane."`
	page
}

func (c *call) report(ctx context.Context, in reportArguments) error {
	_, now, err := c.find(ctx, in.Run)
	if err != nil {
		return err
	}
	if in.Lane != "" {
		lane, err := client.LaneOf(now, in.Lane)
		if err == nil {
			c.Print("%s", reportOf(lane))
			c.showWork(now, lane)
		}
		return err
	}
	lanes, err := rest(now.Lanes, in.page)
	if err != nil {
		return err
	}
	c.Say("Run %s: %s", now.ID, now.Status)
	shown, room := 0, maxReturn-300
	for ; shown < len(lanes); shown++ {
		report := reportOf(&lanes[shown])
		if room -= len(report); room < 0 && shown > 0 {
			break
		}
		c.Print("%s", report)
	}
	c.showMore(in.page, shown, len(lanes))
	return nil
}

func reportOf(lane *record.Lane) string {
	var report strings.Builder
	p := view.To(&report)
	p.Say("%s (%s): %s", lane.ID, lane.Role, text.Line(fmt.Sprint(view.StatusOf(lane.Outcome), " ", lane.Verdict, " ", lane.Detail), 400))
	if said := strings.Join(view.ReportOf(*lane, true), "\n"); said != "" {
		p.Say("%s", view.Indent("  | ", said))
	}
	return report.String()
}

func (c *call) showWork(now *record.Run, lane *record.Lane) {
	if lane.ReportCut {
		c.Say("`lanes logs %s %s` has the rest of the report.", now.ID, lane.ID)
	}
	if lane.FileCount > 0 {
		c.Say("Changed %s, kept at %s:\n%s", text.Count(lane.FileCount, "file"), lane.Ref, view.Indent("  ", text.List(lane.Files, 50)))
	}
	for _, check := range lane.Checks {
		c.Say("%s, exit code %d: $ %s", check.Kind, check.ExitCode, text.Line(check.Command, 200))
		if check.Tail != "" {
			c.Say("%s", view.Indent("  | ", text.LastLines(check.Tail, 30)))
		}
	}
}
