package sdk

// These make the requests of the `ant` command, as its source has them, through the SDK that it uses. They do not run it.

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	. "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

// `connect` adds this to every stream. Unlike all other betas, it has no date.
var previewBeta = []AnthropicBeta{"managed-agents-vnext"}

var previewedMessages = []BetaManagedAgentsDeltaType{"agent.message"}

func TestAntConnectAllowsOneAskAndDeniesAnotherWithAMessage(t *testing.T) {
	id, events := newSession("").ID, beta.Sessions.Events
	say(id, "@call bash {\"command\": \"ls\"}\n@call bash {\"command\": \"make deploy\"}")

	// It attaches to a session that is paused already, and so finds the calls in the history.
	checked(beta.Sessions.Get(ctx, id, BetaSessionGetParams{}))
	stream := events.StreamEvents(ctx, id, BetaSessionEventStreamParams{EventDeltas: previewedMessages, Betas: previewBeta})
	defer stream.Close()
	history := checked(events.List(ctx, id, BetaSessionEventListParams{Order: "asc"})).Data
	asks := history[len(history)-1].StopReason.EventIDs
	expect(t, len(asks), 2)

	denial := BetaManagedAgentsEventParamsOfUserToolConfirmation("deny", asks[1])
	denial.OfUserToolConfirmation.DenyMessage = String("Not on a Friday")
	for _, answer := range []BetaManagedAgentsEventParamsUnion{BetaManagedAgentsEventParamsOfUserToolConfirmation("allow", asks[0]), denial} {
		echo := checked(events.Send(ctx, id, BetaSessionEventSendParams{Events: []BetaManagedAgentsEventParamsUnion{answer}})).Data[0]
		// It shows an echo as queued, until the stream brings the same id with a time.
		expect(t, echo.ProcessedAt.IsZero(), true)
		expect(t, readUntil(stream, echo.ID).ProcessedAt.IsZero(), false)
	}
	expect(t, readUntil(stream, "agent.tool_result").IsError, false)
	expect(t, strings.Contains(readUntil(stream, "agent.tool_result").RawJSON(), "Rejection message: Not on a Friday"), true)

	// It builds the reply from its previews, with the SDK's accumulator.
	var previews BetaManagedAgentsEventAccumulator
	for stream.Next() && stream.Current().Type != "agent.message" {
		previews.Accumulate(stream.Current())
	}
	reply := stream.Current().AsAgentMessage()
	expect(t, previews.AgentMessages[reply.ID].Content[0].Text, reply.Content[0].Text)
	ending := readUntil(stream, "session.status_idle")
	expect(t, ending.StopReason.Type, "end_turn")

	// After a reconnect it reads the history backwards, up to an event that it has.
	expect(t, checked(events.List(ctx, id, BetaSessionEventListParams{Order: "desc"})).Data[0].ID, ending.ID)

	// With --web it also follows each thread.
	thread := checked(beta.Sessions.Threads.List(ctx, id, BetaSessionThreadListParams{})).Data[0].ID
	ofThread := beta.Sessions.Threads.Events.StreamEvents(ctx, thread,
		BetaSessionThreadEventStreamParams{SessionID: id, EventDeltas: previewedMessages, Betas: previewBeta})
	defer ofThread.Close()
	expect(t, ofThread.Err(), nil)
}

// Its lock file records both ids, and a later run refuses to go on if either has changed.
func TestAntApplyLearnsTheSameOrganisationAndWorkspaceEachTime(t *testing.T) {
	origin := func() [2]string {
		var response *http.Response
		var body json.RawMessage
		expect(t, client.Get(ctx, "/v1/models?limit=1", nil, &body, option.WithResponseInto(&response)), nil)
		return [2]string{response.Header.Get("anthropic-organization-id"), response.Header.Get("anthropic-workspace-id")}
	}
	first := origin()
	expect(t, first[0] != "" && first[1] != "", true)
	expect(t, origin(), first)
}
