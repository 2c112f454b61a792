package view

import (
	"strings"

	"lanes/internal/record"
	"lanes/internal/text"
)

// Route prints what was made of a task, without its plan.
func (p Printer) Route(routed *record.Routing) {
	if routed.Question != "" {
		p.Say("The task needs an answer first: %s\nGive it again with that answer in it.", routed.Question)
		return
	}
	p.Say("%s: %s", routed.Decision, text.Line(routed.Reason, 500))
	p.Notes(droppedNotes(routed))
}

func droppedNotes(routed *record.Routing) (notes []string) {
	for _, task := range routed.Dropped {
		notes = append(notes, "Left to Root, for lack of a role: "+task)
	}
	return notes
}

// Answer prints the report with which a run of a task ends. It is what was asked for, so nothing is held back.
func (p Printer) Answer(run *record.Run) {
	if run.Answer == nil {
		return
	}
	lane := run.Lane(run.Answer.Lane)
	p.Say("\nAnswer, from %s:\n%s", lane.ID, Indent("  ", strings.Join(ReportOf(*lane, true), "\n")))
	if lane.ReportCut {
		p.Say("`lanes logs %s %s` has the rest.", run.ID, lane.ID)
	}
}
