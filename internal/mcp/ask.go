package mcp

import (
	"context"
	"errors"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/google/uuid"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"lanes/internal/client"
	"lanes/internal/record"
	"lanes/internal/view"
)

const (
	// maxQuestion bounds the terms in a dialog. Longer ones are never cut, since nobody can approve what they were not shown.
	maxQuestion = 32 << 10
	// roundTrips is the first version of the protocol in which a question is a tool's result, and the answer comes with a repeat of the call.
	roundTrips    = "2026-07-28"
	decisionField = "decision"
)

// question names exactly what a person has been shown.
type question struct {
	dir, run, digest string
	execution        int
}

// ask puts the approval of a run to the user, in the host's dialog if it has one.
func (c *call) ask(ctx context.Context, run *client.Run) error {
	now, err := run.Record(ctx)
	if err != nil {
		return err
	}
	receipt, err := view.ReceiptOf(run)
	if err != nil {
		return err
	}
	form := formFor(receipt)
	if !c.hostHasForms() || len(form.Message) > maxQuestion || !run.CanApprove() {
		c.leaveToTerminal(receipt)
		return nil
	}
	asked := question{c.dir, run.ID(), receipt.Submission.Digest, now.Execution}
	if c.request.ProtocolVersion() >= roundTrips {
		state := uuid.NewString()
		c.server.questions.Store(state, asked)
		c.question = &sdk.CallToolResult{RequestState: state, InputRequests: sdk.InputRequestMap{decisionField: form}}
		return nil
	}
	// The SDK would do this too, but with no time limit, and a failed dialog would fail the call.
	limited, stop := context.WithTimeout(ctx, c.server.AskTimeout)
	defer stop()
	answer, _ := c.request.Session.Elicit(limited, form) // whatever went wrong, there is no answer
	return c.decide(ctx, asked, answer)
}

func (c *call) hostHasForms() bool {
	host := c.request.ClientCapabilities()
	return host != nil && host.Elicitation != nil && (host.Elicitation.Form != nil || host.Elicitation.URL == nil)
}

func formFor(receipt view.Receipt) *sdk.ElicitParams {
	var message strings.Builder
	p := view.To(&message)
	p.Routing(receipt)
	p.Say("")
	p.Terms(receipt)
	p.Print("\n%s", receipt.Question())
	// The choice is required and has no default, so that a host which accepts forms unseen approves nothing.
	return &sdk.ElicitParams{Mode: "form", Message: message.String(), RequestedSchema: &jsonschema.Schema{
		Type: "object", Required: []string{decisionField},
		Properties: map[string]*jsonschema.Schema{
			decisionField: {Type: "string", Title: "Start these lanes?", Enum: []any{string(record.Approve), string(record.Decline)}},
		},
	}}
}

func (c *call) takeAnswer(ctx context.Context) error {
	stored, _ := c.server.questions.LoadAndDelete(c.request.Params.RequestState)
	asked, open := stored.(question)
	if !open || asked.dir != c.dir {
		return errors.New("this answers no open question, so nothing is decided; call wait to have the user asked again")
	}
	answer, _ := c.request.Params.InputResponses[decisionField].(*sdk.ElicitResult)
	return c.decide(ctx, asked, answer)
}

// choiceIn takes only a filled-in form for a person's choice. Hosts with nobody to ask decline or cancel by themselves.
func choiceIn(answer *sdk.ElicitResult) (choice record.Choice, made bool) {
	if answer == nil || answer.Action != "accept" {
		return "", false
	}
	word, _ := answer.Content[decisionField].(string)
	choice = record.Choice(word)
	return choice, choice == record.Approve || choice == record.Decline
}

func (c *call) decide(ctx context.Context, asked question, answer *sdk.ElicitResult) error {
	run, now, err := c.find(ctx, asked.run)
	if err != nil {
		return err
	}
	if !now.AwaitsAuthorization() || now.Execution != asked.execution || now.Digest != asked.digest {
		c.Say("The run has moved on since the user was asked, so their answer here changes nothing.")
		c.showRun(now)
		return nil
	}
	receipt, err := view.ReceiptOf(run)
	if err != nil {
		return err
	}
	choice, made := choiceIn(answer)
	if !made {
		c.leaveToTerminal(receipt)
		c.Say("The question got no answer here. If the user wants it again, call wait.")
		return nil
	}
	c.client.Channel = "MCP elicitation"
	if _, err := run.Decide(ctx, choice, asked.digest); err != nil {
		return err
	}
	if choice == record.Approve {
		c.showDispatch(receipt)
	} else {
		c.Say("The user declined the run %s. None of it has run, or will. Do not submit it again; go on without lanes.", run.ID())
	}
	return nil
}

func (c *call) leaveToTerminal(receipt view.Receipt) {
	c.showReceipt(receipt, receipt.Question())
	c.Say("\nNothing has started. Show the user this receipt and stop. They decide in a terminal, in %s, with `lanes approve %s` or `lanes decline %[2]s`. "+
		"Do not run those yourself. Once they have approved, call wait.", c.dir, receipt.Run)
}
