package mcp

import sdk "github.com/modelcontextprotocol/go-sdk/mcp"

const planFormat = `A plan is YAML:
goal: What it is for
verify: go test ./...  # on the merged result; may come from .lanes.yml
tasks:
  - id: api
    description: All that the agent has to know. It sees nothing of this conversation.  # or run: COMMAND
    files_in_scope: [internal/api/**]  # all that it may write
    acceptance: go test ./internal/api  # or success_criteria: PROSE
  - {id: review, role: reviewer, description: Look for races., depends_on: [api]}`

func (s *server) addTools(host *sdk.Server) {
	reads := func(name, description string) *sdk.Tool {
		return &sdk.Tool{Name: name, Description: description, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}}
	}
	acts := func(name, description string) *sdk.Tool {
		return &sdk.Tool{Name: name, Description: description, Annotations: &sdk.ToolAnnotations{DestructiveHint: new(false)}}
	}
	add(s, host, acts("submit_task", "Have a planner split a task into lanes, and submit them. "+
		"ELIGIBLE comes with a receipt and a run. On ROOT_ONLY or BYPASS nothing is dispatched, and you go on by yourself."), (*call).submitTask)
	add(s, host, acts("submit_plan", "Submit a plan on the checked-out commit, and get its receipt. Unless the user's settings approve, the user is asked first. "+
		"The same plan again gives the same run. The result is a branch; the checkout is not changed. "+planFormat), (*call).submitPlan)
	add(s, host, reads("check_plan", "Validate a plan (see submit_plan), and show its lanes, their order and the merge step. Starts nothing."), (*call).checkPlan)
	add(s, host, reads("status", "Show how a run stands now."), (*call).status)
	// It starts nothing by itself: only the user's answer to its question does.
	add(s, host, reads("wait", "Wait until a run ends, needs the user, or the time is up. If it still runs, call this again."), (*call).wait)
	add(s, host, reads("report", "Read what the lanes of a run reported, or all about one lane: its files, its checks and their output."), (*call).report)
	add(s, host, acts("followup", "Give the agent of a lane more to do, under the same scope and checks. The run must have ended."), (*call).followUp)
	add(s, host, acts("retry", "Run the lanes that are not a success again, if the user wants that. An amended plan needs their approval."), (*call).retry)
	add(s, host, acts("cancel", "Stop a run or one lane. Lanes that had succeeded are still merged and verified."), (*call).cancel)
	add(s, host, reads("list", "List the runs of this repository, the newest first, those of earlier sessions too."), (*call).list)
}
