package workflows

import (
	"errors"
	"testing"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"lanes/activities"
	"lanes/internal/record"
)

// anything matches any argument of a mocked activity.
const anything = "mock.Anything"

func TestALoopRecordsAnApprovalWhoseCheckOutlastsTheRound(t *testing.T) {
	env := new(testsuite.WorkflowTestSuite).NewTestWorkflowEnvironment()
	env.OnActivity(act.BeginRound, anything, anything).Return(activities.Round{Ended: true}, nil)
	env.OnActivity(act.EndRound, anything, anything).Return(activities.RoundResult{}, nil)
	env.OnActivity(act.CheckSignature, anything, anything).After(2*time.Second).Return("", nil)
	env.RegisterDelayedCallback(func() {
		env.SignalWorkflow(AuthorizeSignal, record.Authorization{Digest: "d", Choice: record.Approve})
	}, time.Hour-time.Second)
	env.ExecuteWorkflow(Loop, LoopInput{RunInput: RunInput{Digest: "d", Signed: true}, Carried: &Carried{
		Progress: record.Progress{Phase: record.PhaseLanes, Authorized: true, Loop: &record.LoopProgress{Round: 1}},
		Plan:     activities.PreflightResult{Every: time.Hour},
	}})

	continued, ok := errors.AsType[*workflow.ContinueAsNewError](env.GetWorkflowError())
	if !ok {
		t.Fatalf("the loop did not go on: %v", env.GetWorkflowError())
	}
	var next LoopInput
	if err := converter.GetDefaultDataConverter().FromPayloads(continued.Input, &next); err != nil {
		t.Fatal(err)
	}
	if got := next.Carried.Progress; got.Checking || len(got.Decisions) != 1 {
		t.Errorf("it goes on with checking %v and the decisions %v", got.Checking, got.Decisions)
	}
}
