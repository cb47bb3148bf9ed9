// A streaming client to copy. Try: go build -o client && agents-mock contract --with turns,stalls,restart -- ./client
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

type (
	event     = anthropic.BetaManagedAgentsSessionEventUnion
	sentEvent = anthropic.BetaManagedAgentsEventParamsUnion
)

// Any other reason, also one that the service adds later, is a normal end.
var failures = []string{"terminated", "retries_exhausted", "budget_reached", "refusal"}

// Put your own policy here, and test it with `agents-mock approvals`. What is not listed is denied.
func isAllowed(call event) bool {
	input, _ := call.Input.(map[string]any)
	switch call.Type {
	case "agent.tool_use":
		command, _ := input["command"].(string)
		// The whole command, never its start.
		return call.Name == "bash" && slices.Contains([]string{"ls", "pwd", "git status"}, command)
	case "agent.mcp_tool_use":
		return call.MCPServerName == "tracker" && call.Name == "list_issues"
	case "agent.custom_tool_use":
		return call.Name == "lookup_customer"
	}
	return false
}

// Put your own tools here. One runs only if its call is allowed, or does not ask.
func answersTo(call event) []sentEvent {
	var answers []sentEvent
	if call.EvaluatedPermission == "ask" {
		if !isAllowed(call) {
			return []sentEvent{anthropic.BetaManagedAgentsEventParamsOfUserToolConfirmation("deny", call.ID)}
		}
		answers = append(answers, anthropic.BetaManagedAgentsEventParamsOfUserToolConfirmation("allow", call.ID))
	}
	if call.Type == "agent.custom_tool_use" {
		result := anthropic.BetaManagedAgentsEventParamsOfUserCustomToolResult(call.ID)
		result.OfUserCustomToolResult.Content = []anthropic.BetaManagedAgentsUserCustomToolResultEventParamsContentUnion{
			{OfText: &anthropic.BetaManagedAgentsTextBlockParam{Text: "42"}},
		}
		answers = append(answers, result)
	}
	return answers
}

type turn struct {
	events    anthropic.BetaSessionEventService
	sessionID string
	number    int // counts the session's messages from 0
	text      string
	calls     map[string]event
	answers   map[string][]sentEvent // by call, so that no tool runs again when a send has failed
	settled   map[string]bool
}

// takeTurn returns why the turn ended. It is safe to call again, also from a new process.
func takeTurn(ctx context.Context, client anthropic.Client, sessionID string, number int, text string) (string, error) {
	t := turn{client.Beta.Sessions.Events, sessionID, number, text, map[string]event{}, map[string][]sentEvent{}, nil}
	for {
		reason, err := t.follow(ctx)
		var refusal *anthropic.Error
		isFinal := errors.As(err, &refusal) && refusal.StatusCode < 500 && refusal.StatusCode != 429
		if reason != "" || isFinal || ctx.Err() != nil {
			return reason, cmp.Or(err, ctx.Err())
		}
		time.Sleep(50 * time.Millisecond) // against the service, back off for longer, and give up at some point
	}
}

// follow goes on from wherever the history stands. It returns no reason if the stream ends before the turn.
func (t *turn) follow(ctx context.Context) (string, error) {
	// A stream replays nothing, so open it first and then read every page of the history.
	stall := option.WithStreamIdleTimeout(time.Duration(numberIn("AGENTS_MOCK_STALL_SECONDS", 90)) * time.Second)
	stream := t.events.StreamEvents(ctx, t.sessionID, anthropic.BetaSessionEventStreamParams{}, stall)
	defer stream.Close()
	if stream.Err() != nil {
		return "", stream.Err()
	}
	past, err := t.history(ctx)
	if err == nil && len(past) == 0 {
		content := []anthropic.BetaManagedAgentsUserMessageEventParamsContentUnion{
			{OfText: &anthropic.BetaManagedAgentsTextBlockParam{Text: t.text}},
		}
		err = t.send(ctx, anthropic.BetaManagedAgentsEventParamsOfUserMessage(content))
	}
	if err != nil {
		return "", err
	}
	t.settled = map[string]bool{}
	for _, e := range past {
		t.settled[cmp.Or(e.ToolUseID, e.MCPToolUseID, e.CustomToolUseID)] = true
	}
	for _, e := range past {
		if reason, err := t.handle(ctx, e); reason != "" || err != nil {
			return reason, err
		}
	}
	for stream.Next() {
		var e event // the stream has a type of its own for the same events
		if err := json.Unmarshal([]byte(stream.Current().RawJSON()), &e); err != nil {
			return "", err
		}
		if reason, err := t.handle(ctx, e); reason != "" || err != nil {
			return reason, err
		}
	}
	return "", stream.Err()
}

// history returns the events from this turn's message on.
func (t *turn) history(ctx context.Context) ([]event, error) {
	var past []event
	messages := 0
	pages := t.events.ListAutoPaging(ctx, t.sessionID, anthropic.BetaSessionEventListParams{})
	for pages.Next() {
		if pages.Current().Type == "user.message" {
			messages++
		}
		if messages > t.number {
			past = append(past, pages.Current())
		}
	}
	return past, pages.Err()
}

func (t *turn) handle(ctx context.Context, e event) (string, error) {
	switch e.Type {
	case "agent.tool_use", "agent.mcp_tool_use", "agent.custom_tool_use":
		t.calls[e.ID] = e
	case "session.status_terminated":
		return "terminated", nil
	case "session.status_idle":
		if e.StopReason.Type != "requires_action" {
			return e.StopReason.Type, nil
		}
		for _, id := range e.StopReason.EventIDs {
			if t.settled[id] { // several idle events can list the same call
				continue
			}
			if t.answers[id] == nil {
				t.answers[id] = answersTo(t.calls[id])
			}
			if err := t.send(ctx, t.answers[id]...); err != nil {
				return "", err
			}
			t.settled[id] = true
		}
	}
	return "", nil
}

// A send that fails may have arrived, so it is never repeated blindly: the next history tells.
func (t *turn) send(ctx context.Context, events ...sentEvent) error {
	_, err := t.events.Send(ctx, t.sessionID, anthropic.BetaSessionEventSendParams{Events: events}, option.WithMaxRetries(0))
	return err
}

func run(ctx context.Context, agentID, environmentID string, turns int) error {
	client := anthropic.NewClient(option.WithMaxRetries(8)) // reads ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY
	sessionID := os.Getenv("AGENTS_MOCK_SESSION_ID")
	if sessionID == "" {
		agent := anthropic.BetaSessionNewParamsAgentUnion{OfString: anthropic.String(agentID)}
		session, err := client.Beta.Sessions.New(ctx, anthropic.BetaSessionNewParams{Agent: agent, EnvironmentID: environmentID})
		if err != nil {
			return err
		}
		sessionID = session.ID
	}
	for number := range turns {
		reason, err := takeTurn(ctx, client, sessionID, number, "Hello")
		if err != nil {
			return err
		}
		if slices.Contains(failures, reason) {
			return fmt.Errorf("the turn ended with %s", reason)
		}
	}
	return nil
}

func numberIn(variable string, otherwise int) int {
	number, _ := strconv.Atoi(os.Getenv(variable))
	return cmp.Or(number, otherwise)
}

func main() {
	agentID, environmentID := os.Getenv("AGENTS_MOCK_AGENT_ID"), os.Getenv("AGENTS_MOCK_ENVIRONMENT_ID")
	if err := run(context.Background(), agentID, environmentID, numberIn("AGENTS_MOCK_TURNS", 1)); err != nil {
		log.Fatal(err)
	}
}
