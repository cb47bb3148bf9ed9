"""A client with no stream and no SDK. Try: agents-mock contract --with turns,restart -- python polling_client.py"""

import json
import os
import time
from collections.abc import Callable
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

HEADERS = {
    "x-api-key": os.environ["ANTHROPIC_API_KEY"],
    "anthropic-version": "2023-06-01",
    "anthropic-beta": "managed-agents-2026-04-01",
    "content-type": "application/json",
}
CALL_FIELDS = ("tool_use_id", "mcp_tool_use_id", "custom_tool_use_id")
# Any other reason, also one that the service adds later, is a normal end.
FAILURES = ("terminated", "retries_exhausted", "budget_reached", "refusal")
SAFE_COMMANDS = {"ls", "ls -la", "pwd", "git status"}
SAFE_MCP_TOOLS = {("tracker", "list_issues"), ("tracker", "get_issue")}
SAFE_CUSTOM_TOOLS = {"lookup_customer"}

Policy = Callable[[Any], bool]


def api(path: str, body: Any = None) -> Any:
    request = Request(f"{os.environ['ANTHROPIC_BASE_URL']}/v1/{path}", body and json.dumps(body).encode(), HEADERS)
    with urlopen(request, timeout=60) as response:
        return json.load(response)


def until_done(step: Callable[..., Any], *arguments: Any) -> Any:
    """Repeats the step until it gives something, also after an error that may pass."""
    while True:
        try:
            if result := step(*arguments):
                return result
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError) and error.code < 500 and error.code != 429:
                raise
        time.sleep(0.02)  # against the service, poll about once a second, and give up at some point


def history(path: str) -> list[Any]:
    page = api(path)
    events: list[Any] = page["data"]
    while page.get("next_page"):
        page = api(f"{path}?{urlencode({'page': page['next_page']})}")
        events += page["data"]
    return events


def is_allowed(call: Any) -> bool:
    """Put your own policy here, and test it with `agents-mock approvals`. What is not listed is denied."""
    if call["type"] == "agent.mcp_tool_use":
        return (call["mcp_server_name"], call["name"]) in SAFE_MCP_TOOLS
    if call["type"] == "agent.custom_tool_use":
        return call["name"] in SAFE_CUSTOM_TOOLS
    # The whole command, never its start.
    return call["name"] == "bash" and str(call["input"].get("command")) in SAFE_COMMANDS


def answers_to(call: Any, policy: Policy) -> list[Any]:
    """Put your own tools here. One runs only if its call is allowed, or does not ask."""
    answers: list[Any] = []
    if call.get("evaluated_permission") == "ask":
        if not policy(call):
            return [{"type": "user.tool_confirmation", "tool_use_id": call["id"], "result": "deny"}]
        answers.append({"type": "user.tool_confirmation", "tool_use_id": call["id"], "result": "allow"})
    if call["type"] == "agent.custom_tool_use":
        content = [{"type": "text", "text": "42"}]
        answers.append({"type": "user.custom_tool_result", "custom_tool_use_id": call["id"], "content": content})
    return answers


def poll_turn(path: str, number: int, text: str, policy: Policy, answers: dict[str, list[Any]]) -> str | None:
    """Sends only what the history lacks, since a send that failed may have arrived. Returns why the turn ended."""
    events = history(path)
    starts = [index for index, event in enumerate(events) if event["type"] == "user.message"]
    if number == len(starts):
        api(path, {"events": [{"type": "user.message", "content": [{"type": "text", "text": text}]}]})
        return None
    turn = events[starts[number] :]
    if any(event["type"] == "session.status_terminated" for event in turn):
        return "terminated"
    stops = [event["stop_reason"] for event in turn if event["type"] == "session.status_idle"]
    if stops and stops[-1]["type"] != "requires_action":
        return str(stops[-1]["type"])
    settled = {event.get(field) for event in turn for field in CALL_FIELDS}
    for call in turn:
        if stops and call["id"] in stops[-1]["event_ids"] and call["id"] not in settled:
            answers[call["id"]] = answers.get(call["id"]) or answers_to(call, policy)
            api(path, {"events": answers[call["id"]]})
    return None


def main(policy: Policy) -> None:
    ids = {"agent": os.environ["AGENTS_MOCK_AGENT_ID"], "environment_id": os.environ["AGENTS_MOCK_ENVIRONMENT_ID"]}
    session_id = os.environ.get("AGENTS_MOCK_SESSION_ID") or until_done(api, "sessions", ids)["id"]
    # Kept by call, so that no tool runs again when a send has failed.
    answers: dict[str, list[Any]] = {}
    for number in range(int(os.environ.get("AGENTS_MOCK_TURNS", 1))):
        reason = until_done(poll_turn, f"sessions/{session_id}/events", number, "Hello", policy, answers)
        if reason in FAILURES:
            raise SystemExit(f"the turn ended with {reason}")


if __name__ == "__main__":
    main(is_allowed)
