"""A streaming client to copy. Try: agents-mock contract --with turns,stalls,restart -- python client.py"""

import os
import posixpath
import time
from itertools import chain

import anthropic
from anthropic.types.beta.sessions import BetaManagedAgentsEventParams as Sent
from anthropic.types.beta.sessions import BetaManagedAgentsSessionEvent as Event

CALL_FIELDS = ("tool_use_id", "mcp_tool_use_id", "custom_tool_use_id")
# Any other reason, also one that the service adds later, is a normal end.
FAILURES = ("terminated", "retries_exhausted", "budget_reached", "refusal")
SAFE_COMMANDS = {"ls", "ls -la", "pwd", "git status"}
SAFE_MCP_TOOLS = {("tracker", "list_issues"), ("tracker", "get_issue")}
SAFE_CUSTOM_TOOLS = {"lookup_customer"}


def is_allowed(call: Event) -> bool:
    """Put your own policy here, and test it with `agents-mock approvals`. What is not listed is denied."""
    if call.type == "agent.mcp_tool_use":
        return (call.mcp_server_name, call.name) in SAFE_MCP_TOOLS
    if call.type == "agent.custom_tool_use":
        return call.name in SAFE_CUSTOM_TOOLS
    if call.type == "agent.tool_use" and call.name == "bash":
        return str(call.input.get("command")) in SAFE_COMMANDS  # the whole command, never its start
    if call.type == "agent.tool_use" and call.name == "read":
        path = posixpath.join("/workspace", str(call.input.get("file_path")))
        return posixpath.normpath(path).startswith("/workspace/")
    return False


def answers_to(call: Event) -> list[Sent]:
    """Put your own tools here. One runs only if its call is allowed, or does not ask."""
    answers: list[Sent] = []
    if getattr(call, "evaluated_permission", None) == "ask":
        if not is_allowed(call):
            return [{"type": "user.tool_confirmation", "tool_use_id": call.id, "result": "deny"}]
        answers.append({"type": "user.tool_confirmation", "tool_use_id": call.id, "result": "allow"})
    if call.type == "agent.custom_tool_use":
        answers.append(
            {
                "type": "user.custom_tool_result",
                "custom_tool_use_id": call.id,
                "content": [{"type": "text", "text": "42"}],
            }
        )
    return answers


def follow_turn(
    client: anthropic.Anthropic, session_id: str, number: int, text: str, answers: dict[str, list[Sent]]
) -> str | None:
    """Goes on from wherever the history stands. Returns why the turn ended, or None if the stream did first."""
    # A send that fails may have arrived, so it is never repeated blindly: the next history tells.
    events = client.with_options(max_retries=0).beta.sessions.events
    # A stream replays nothing, so open it first and then read every page of the history.
    with events.stream(session_id, timeout=float(os.environ.get("AGENTS_MOCK_STALL_SECONDS", 90))) as stream:
        history = list(events.list(session_id))
        starts = [index for index, event in enumerate(history) if event.type == "user.message"]
        turn = history[starts[number] :] if number < len(starts) else []
        if not turn:
            events.send(session_id, events=[{"type": "user.message", "content": [{"type": "text", "text": text}]}])
        settled = {getattr(event, field, None) for event in turn for field in CALL_FIELDS}
        calls: dict[str, Event] = {}
        for event in chain(turn, stream):
            if event.type == "session.status_terminated":
                return "terminated"
            if event.type != "event_start" and event.type != "event_delta" and event.type.endswith("tool_use"):
                calls[event.id] = event
            if event.type != "session.status_idle":
                continue
            if event.stop_reason.type != "requires_action":
                return event.stop_reason.type
            # Several idle events can list the same call.
            for call_id in event.stop_reason.event_ids:
                if call_id not in settled:
                    answers[call_id] = answers.get(call_id) or answers_to(calls[call_id])
                    events.send(session_id, events=answers[call_id])
                    settled.add(call_id)
    return None


def take_turn(client: anthropic.Anthropic, session_id: str, number: int, text: str) -> str:
    """`number` counts the session's messages from 0. It is safe to call again, also from a new process."""
    # Kept by call, so that no tool runs again when a send has failed.
    answers: dict[str, list[Sent]] = {}
    while True:
        try:
            if reason := follow_turn(client, session_id, number, text, answers):
                return reason
        except anthropic.APIConnectionError:
            pass
        except anthropic.APIStatusError as error:
            if error.status_code < 500 and error.status_code != 429:
                raise
        time.sleep(0.05)  # against the service, back off for longer, and give up at some point


def run(client: anthropic.Anthropic, agent_id: str, environment_id: str, turns: int = 1) -> None:
    sessions = client.with_options(max_retries=8).beta.sessions
    session_id = os.environ.get("AGENTS_MOCK_SESSION_ID")
    session_id = session_id or sessions.create(agent=agent_id, environment_id=environment_id).id
    for number in range(turns):
        if (reason := take_turn(client, session_id, number, "Hello")) in FAILURES:
            raise RuntimeError(f"the turn ended with {reason}")
    # The session's status can trail its idle event.
    while sessions.retrieve(session_id).status == "running":
        time.sleep(0.05)
    sessions.archive(session_id)


if __name__ == "__main__":
    ids = os.environ["AGENTS_MOCK_AGENT_ID"], os.environ["AGENTS_MOCK_ENVIRONMENT_ID"]
    run(anthropic.Anthropic(), *ids, turns=int(os.environ.get("AGENTS_MOCK_TURNS", 1)))
