package testsuite

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"lanes/internal/record"
)

type arguments = map[string]any

// host is a session of the SDK's client with `lanes mcp`.
type host struct {
	*sdk.ClientSession
	t testing.TB
}

// hostOptions say what kind of host to be.
type hostOptions struct {
	sdk.ClientOptions
	protocol string
	flags    []string
}

func (w *world) host(options hostOptions) host {
	w.t.Helper()
	server := &sdk.CommandTransport{Command: w.command(w.program, append([]string{"mcp"}, options.flags...)...), TerminateDuration: patience}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, &options.ClientOptions).
		Connect(w.t.Context(), server, &sdk.ClientSessionOptions{ProtocolVersion: options.protocol})
	check(w.t, err)
	w.t.Cleanup(func() { check(w.t, session.Close()) })
	return host{session, w.t}
}

func (h host) result(params *sdk.CallToolParams) *sdk.CallToolResult {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), patience)
	defer cancel()
	result, err := h.CallTool(ctx, params)
	check(h.t, err)
	return result
}

func textOf(result *sdk.CallToolResult) string { return result.Content[0].(*sdk.TextContent).Text }

func (h host) expect(fails bool, tool string, args arguments, parts []string) string {
	h.t.Helper()
	result := h.result(&sdk.CallToolParams{Name: tool, Arguments: args})
	if result.IsError != fails {
		h.t.Fatalf("%s gave isError %v:\n%s", tool, result.IsError, textOf(result))
	}
	contains(h.t, textOf(result), parts...)
	return textOf(result)
}

// calls wants a tool to succeed and say the parts.
func (h host) calls(tool string, args arguments, parts ...string) string {
	h.t.Helper()
	return h.expect(false, tool, args, parts)
}

func (h host) isRefused(tool string, args arguments, parts ...string) {
	h.t.Helper()
	h.expect(true, tool, args, parts)
}

const markingPlan = "goal: Mark\nverify: test -s a\ntasks:\n  - {id: a, run: 'mark ran; await go; echo 1 > a', files_in_scope: a, acceptance: cat a}\n"

var theRun = arguments{"run": "r"}

func TestMCPLeavesApprovalToTheUserAndTheRunToALaterSession(t *testing.T) {
	w := newWorld(t)
	before := w.userState()
	first := w.host(hostOptions{})
	var tools []string
	for tool := range first.Tools(t.Context(), nil) {
		tools = append(tools, tool.Name)
	}
	equal(t, "the tools", sorted(tools), strings.Fields("cancel check_plan followup list report retry status submit_plan submit_task wait"))
	first.calls("check_plan", arguments{"plan": markingPlan}, "Work Mode: write-capable", "$ test -s a")
	for _, name := range []string{"yes", "approve", "land"} {
		first.isRefused("submit_plan", arguments{"plan": markingPlan, name: true}, name)
	}
	said := first.calls("submit_plan", arguments{"plan": markingPlan, "id": "r"}, "➡️ Dispatch Authorization:", "`lanes approve r`")
	equal(t, "the first line", strings.SplitN(said, "\n", 2)[0], "Routing: ELIGIBLE")
	first.calls("wait", theRun, "Nothing has started")
	equal(t, "what ran", len(w.marked("ran")), 0)

	w.lanes("approve", "r").exits(0)
	w.awaitMarks("ran", 1)
	first.calls("wait", arguments{"run": "r", "timeout_seconds": 1}, "Run r: running", "call wait")
	check(t, first.Close())

	later := w.host(hostOptions{})
	later.calls("list", nil, "running", "Mark")
	later.calls("submit_plan", arguments{"file": w.plan(markingPlan)}, "the run r already")
	w.release("go")
	later.calls("wait", theRun, "Run r: success", "Result: lanes/r", "Landing is the user's")
	later.calls("report", arguments{"run": "r", "lane": "a"}, "Changed 1 file", "acceptance, exit code 0: $ cat a\n  | 1")
	equal(t, "launches", len(w.marked("ran")), 1)
	equal(t, "the user's checkout", w.userState(), before)
}

func chooses(word string) *sdk.ElicitResult {
	return &sdk.ElicitResult{Action: "accept", Content: arguments{"decision": word}}
}

// answering gives a host whose user answers so, one question after the other.
func answering(answers ...func(context.Context, string) *sdk.ElicitResult) sdk.ClientOptions {
	next := make(chan func(context.Context, string) *sdk.ElicitResult, len(answers))
	for _, answer := range answers {
		next <- answer
	}
	return sdk.ClientOptions{ElicitationHandler: func(ctx context.Context, request *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
		select {
		case answer := <-next:
			return answer(ctx, request.Params.Message), nil
		default:
			return nil, fmt.Errorf("one question too many: %s", request.Params.Message)
		}
	}}
}

func with(result *sdk.ElicitResult) func(context.Context, string) *sdk.ElicitResult {
	return func(context.Context, string) *sdk.ElicitResult { return result }
}

const oldProtocol, newProtocol = "2025-06-18", "2026-07-28"

func TestMCPAsksTheUserThroughTheHost(t *testing.T) {
	for _, protocol := range []string{oldProtocol, newProtocol} {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			w.release("go")
			shown := make(chan string, 1)
			h := w.host(hostOptions{protocol: protocol, ClientOptions: answering(
				with(&sdk.ElicitResult{Action: "cancel"}), with(&sdk.ElicitResult{Action: "decline"}), with(&sdk.ElicitResult{Action: "accept"}),
				with(chooses("decline")),
				func(_ context.Context, message string) *sdk.ElicitResult { shown <- message; return chooses("approve") },
			)})
			submit := arguments{"plan": markingPlan, "id": "r"}
			h.calls("submit_plan", submit, "got no answer", "`lanes approve r`")
			h.calls("wait", theRun, "got no answer")
			h.calls("wait", theRun, "got no answer")
			h.calls("status", theRun, "waiting_for_human")
			h.calls("wait", theRun, "The user declined")
			equal(t, "the run and what ran", []any{w.record(0, "status", "r").Status, len(w.marked("ran"))}, []any{record.RunDeclined, 0})

			h.calls("submit_plan", submit, "➡️ Dispatch: ")
			run := w.record(0, "wait", "r")
			contains(t, <-shown, "Routing: ELIGIBLE", "$ mark ran; await go", "Digest: "+run.Digest)
			equal(t, "who approved", run.Decisions[len(run.Decisions)-1].Actor, "tester (MCP elicitation)")
		})
	}
}

func TestMCPQuestionThatTimesOutLeavesTheRunWaiting(t *testing.T) {
	w := newWorld(t)
	late := func(ctx context.Context, _ string) *sdk.ElicitResult { <-ctx.Done(); return chooses("approve") }
	h := w.host(hostOptions{protocol: oldProtocol, ClientOptions: answering(late), flags: []string{"--ask-timeout", "50ms"}})
	h.calls("submit_plan", arguments{"plan": markingPlan, "id": "r"}, "got no answer")
	equal(t, "the run waits", w.record(0, "status", "r").AwaitsAuthorization(), true)
}

func TestMCPAnswerHoldsOnlyForWhatWasShown(t *testing.T) {
	w := newWorld(t)
	options := answering()
	options.MultiRoundTrip = &sdk.MultiRoundTripOptions{Disabled: true}
	h := w.host(hostOptions{ClientOptions: options})
	call := &sdk.CallToolParams{Name: "submit_plan", Arguments: arguments{"plan": markingPlan, "id": "r"}}
	state := h.result(call).RequestState

	call.InputResponses, call.RequestState = sdk.InputResponseMap{"decision": chooses("approve")}, "of another session"
	contains(t, textOf(h.result(call)), "no open question")
	// The same digest, now to be landed too.
	w.lanes("decline", "r").exits(0)
	w.lanes("run", w.plan(markingPlan), "--id", "r", "--land").exits(3)
	call.RequestState = state
	contains(t, textOf(h.result(call)), "changes nothing")
	contains(t, textOf(h.result(call)), "no open question")
	equal(t, "the run waits", w.record(0, "status", "r").AwaitsAuthorization(), true)
}

func TestMCPCancelsRetriesAndFollowsUp(t *testing.T) {
	w := newWorld(t)
	w.settings("delegation_policy: auto\n")
	w.withStandIn(`await go; echo $launch >> a; report success`)
	h := w.host(hostOptions{})
	h.calls("submit_plan", arguments{"plan": agents("a"), "id": "r"}, "➡️ Dispatch: ")
	w.awaitMarks("launches", 1)
	h.calls("cancel", theRun, "Run r: cancelled")
	w.release("go")
	h.calls("retry", theRun, "➡️ Dispatch: ")
	h.calls("wait", theRun, "Run r: success")
	h.isRefused("followup", arguments{"run": "r", "lane": "a", "text": "x", "context": "all"}, `the context is "all"`)
	h.calls("followup", arguments{"run": "r", "lane": "a", "text": "Once more."})
	h.calls("wait", theRun, "Run r: success")
	h.calls("report", theRun, "a (delegated-executor): success\n  | Done in launch 3.")
	equal(t, "the result", w.git("show", "lanes/r:a"), "2\n3")

	w.write(".lanes.yml", "delegation_policy: ask\n")
	h.calls("retry", arguments{"run": "r", "plan": agents("a", "b")}, "➡️ Dispatch Authorization:")
}

func TestMCPNamesTheCauseOfBadInput(t *testing.T) {
	w := newWorld(t)
	h := w.host(hostOptions{})
	h.isRefused("check_plan", arguments{"plan": "goal: x\ntsks: []"}, `plan:2: unknown key "tsks"`)
	h.isRefused("check_plan", arguments{"plan": "x", "file": "y"}, "not both")
	h.isRefused("check_plan", arguments{"file": "/dev/stdin"}, "not a regular file")
	h.isRefused("submit_plan", nil, ".coord/plan.yml")
	h.isRefused("submit_task", arguments{"task": " "}, "task")
	h.isRefused("status", theRun, `no run "r"`)
	h.isRefused("wait", arguments{"run": "r", "timeout_seconds": -1}, "timeout_seconds")
	h.isRefused("list", arguments{"dir": "nowhere"}, "not a folder")
	h.isRefused("list", arguments{"dir": w.home}, "not a git repository")
	w.write("sub/plan.yml", markingPlan)
	h.calls("check_plan", arguments{"dir": filepath.Join(w.repo, "sub"), "file": "plan.yml"}, "Goal: Mark")
}

func TestMCPReturnsAreCappedAtAThousandLanes(t *testing.T) {
	w := newWorld(t)
	h := w.host(hostOptions{ClientOptions: answering()}) // terms this long are for the terminal
	plan := writers(1000, "verify: 'true'")
	for _, said := range []string{
		h.calls("check_plan", arguments{"plan": plan}, "left out", "Merge step:"),
		h.calls("submit_plan", arguments{"plan": plan, "id": "r"}, "left out", "Start 1000 lanes", "`lanes approve r`"),
		h.calls("status", theRun, "0 of 1000 lanes", "1000 pending: l1, "),
		h.calls("report", theRun, "call again with offset"),
	} {
		if len(said) > 12<<10 {
			t.Errorf("a return has %d bytes:\n%.200s", len(said), said)
		}
	}
	omits(t, h.calls("report", arguments{"run": "r", "offset": 998}, "l999 ", "l1000 "), "l998 ", "offset")
	h.isRefused("report", arguments{"run": "r", "offset": 1000}, "only 1000")
}

func TestMCPHandsATaskBackWithNoReceipt(t *testing.T) {
	w := newWorld(t)
	h := w.host(hostOptions{})
	handsBack := func(args arguments, route string) {
		t.Helper()
		omits(t, h.calls("submit_task", args, route, "Go on with the task yourself"), "Routing:", "➡️")
	}
	handsBack(arguments{"task": "Write a"}, "ROOT_ONLY") // there is no backend yet
	w.withPlanner("", `"decision": "ROOT_ONLY"`)
	handsBack(arguments{"task": "Write a", "solo": true}, "ROOT_ONLY")
	handsBack(arguments{"task": "Write a", "host_delegates": true}, "BYPASS")
	equal(t, "launches", len(w.marked("launches")), 0)
	handsBack(arguments{"task": "Write a"}, "ROOT_ONLY")
	equal(t, "launches", w.marked("launches"), []string{"_planner new"})
}

func TestMCPWaitTakesOverFromSlowPlanning(t *testing.T) {
	for policy, user := range map[string]sdk.ClientOptions{"ask": answering(with(chooses("approve"))), "auto": {}} {
		t.Run(policy, func(t *testing.T) {
			w := newWorld(t)
			w.settings("delegation_policy: " + policy)
			w.withPlanner("await go", oneWriter)
			h := w.host(hostOptions{ClientOptions: user})
			h.calls("submit_task", arguments{"task": "Write a", "id": "r", "timeout_seconds": 1}, "being planned")
			w.release("go")
			h.calls("wait", theRun, "Child: `minion`", "➡️ Dispatch: ")
			h.calls("wait", theRun, "Run r: success", "Answer, from a")
			h.calls("submit_task", arguments{"task": "Write a"}, "the run r already")
			equal(t, "launches", w.marked("launches"), []string{"_planner new", "a new"})
		})
	}
}

func TestMCPEndsWithItsHostInTheMidstOfAWait(t *testing.T) {
	w := newWorld(t)
	w.lanes("run", w.plan(markingPlan), "--id", "r", "--yes", "--detach").exits(0)
	server := &invocation{t: t, cmd: w.command(w.program, "mcp"), done: make(chan struct{})}
	server.cmd.Stdout, server.cmd.Stderr = &server.stdout, &server.stderr
	input := must(server.cmd.StdinPipe())
	server.begin()
	must(fmt.Fprint(input, `{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "`+oldProtocol+`", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}}
{"jsonrpc": "2.0", "method": "notifications/initialized"}
{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "wait", "arguments": {"run": "r", "timeout_seconds": 3600}}}
{"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": {"name": "status", "arguments": {"run": "r"}}}
`))
	w.eventually("an answer beside the wait", func() bool { return strings.Contains(server.stdout.String(), "Run r: running") })
	check(t, input.Close())
	server.exits(0)
	w.release("go")
	w.lanes("wait", "r").exits(0)
}
