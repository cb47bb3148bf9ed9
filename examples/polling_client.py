"""A client with no stream and no SDK. It passes every case of: agents-mock contract -- python polling_client.py"""

import json
import os
import time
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


def api(path: str, body: Any = None, retries: int = 3) -> Any:
    request = Request(f"{os.environ['ANTHROPIC_BASE_URL']}/v1/{path}", body and json.dumps(body).encode(), HEADERS)
    try:
        with urlopen(request, timeout=60) as response:
            return json.load(response)
    except OSError as error:
        if not retries or (isinstance(error, HTTPError) and error.code < 500 and error.code != 429):
            raise
        time.sleep(0.1)
        return api(path, body, retries - 1)


def history(path: str) -> list[Any]:
    page = api(path)
    events: list[Any] = page["data"]
    while page.get("next_page"):
        page = api(f"{path}?{urlencode({'page': page['next_page']})}")
        events += page["data"]
    return events


def latest_turn(events: list[Any]) -> list[Any]:
    """Drops the earlier turns, whose calls are answered and whose endings are old."""
    start, has_ended = 0, False
    for index, event in enumerate(events):
        if has_ended and event["type"] in ("user.message", "user.define_outcome"):
            start, has_ended = index, False
        if event["type"] == "session.status_idle":
            has_ended = event["stop_reason"]["type"] != "requires_action"
    return events[start:]


def answers_to(call: Any) -> list[Any]:
    """Put your own approval and your own tools here."""
    answers: list[Any] = []
    if call.get("evaluated_permission") == "ask":
        answers.append({"type": "user.tool_confirmation", "tool_use_id": call["id"], "result": "allow"})
    if call["type"] == "agent.custom_tool_use":
        answers.append(
            {
                "type": "user.custom_tool_result",
                "custom_tool_use_id": call["id"],
                "content": [{"type": "text", "text": "42"}],
            }
        )
    return answers


def finish_turn(path: str) -> None:
    """Call it after each message."""
    answered: set[str] = set()
    while True:
        events = latest_turn(history(path))
        statuses = [event for event in events if event["type"].startswith("session.status_")]
        if statuses and statuses[-1]["type"] == "session.status_terminated":
            raise SystemExit("the session has ended")
        if statuses and statuses[-1]["type"] == "session.status_idle":
            stop = statuses[-1]["stop_reason"]
            if stop["type"] != "requires_action":
                return
            for call in events:
                if call["id"] in stop["event_ids"] and call["id"] not in answered:
                    answered.add(call["id"])
                    api(path, {"events": answers_to(call)})
        time.sleep(0.02)  # against the service, poll about once a second


session = api(
    "sessions",
    {"agent": os.environ["AGENTS_MOCK_AGENT_ID"], "environment_id": os.environ["AGENTS_MOCK_ENVIRONMENT_ID"]},
)
path = f"sessions/{session['id']}/events"
api(path, {"events": [{"type": "user.message", "content": [{"type": "text", "text": "Hello"}]}]})
finish_turn(path)
