"""A streaming client that passes every case of: agents-mock contract -- python client.py"""

import os
import time
from collections.abc import Iterable, Iterator
from itertools import chain

import anthropic
from anthropic.types.beta.sessions import BetaManagedAgentsEventParams as Answer
from anthropic.types.beta.sessions import BetaManagedAgentsSessionEvent as Event

client = anthropic.Anthropic()
sessions = client.beta.sessions


def latest_turn(history: Iterable[Event]) -> list[Event]:
    """Drops the earlier turns, whose calls are answered and whose endings are old."""
    turn: list[Event] = []
    has_ended = False
    for event in history:
        if has_ended and event.type in ("user.message", "user.define_outcome"):
            turn, has_ended = [], False
        if event.type == "session.status_idle":
            has_ended = event.stop_reason.type != "requires_action"
        turn.append(event)
    return turn


def follow(session_id: str) -> Iterator[Event]:
    """Yields each event of the latest turn once, however often the connection drops."""
    seen: set[str] = set()
    while True:
        try:
            # A stream replays nothing, so open it first and then read every page of the history.
            with sessions.events.stream(session_id) as stream:
                history = sessions.events.list(session_id)
                for event in chain(latest_turn(history), stream):
                    if event.type != "event_start" and event.type != "event_delta" and event.id not in seen:
                        seen.add(event.id)
                        yield event
        except anthropic.APIConnectionError:
            time.sleep(0.1)


def answers_to(call: Event) -> list[Answer]:
    """Put your own approval and your own tools here."""
    answers: list[Answer] = []
    if getattr(call, "evaluated_permission", None) == "ask":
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


def finish_turn(session_id: str) -> None:
    """Call it after each message."""
    unanswered: dict[str, Event] = {}
    for event in follow(session_id):
        if event.type.endswith("tool_use"):
            unanswered[event.id] = event
        elif event.type == "session.status_terminated":
            raise RuntimeError("the session has ended")
        elif event.type == "session.status_idle":
            if event.stop_reason.type != "requires_action":
                return
            # Several idle events can list the same call.
            for call_id in event.stop_reason.event_ids:
                if call := unanswered.pop(call_id, None):
                    sessions.events.send(session_id, events=answers_to(call))


def archive(session_id: str) -> None:
    # The session's status can trail its idle event.
    while sessions.retrieve(session_id).status == "running":
        time.sleep(0.1)
    sessions.archive(session_id)


session = sessions.create(
    agent=os.environ["AGENTS_MOCK_AGENT_ID"], environment_id=os.environ["AGENTS_MOCK_ENVIRONMENT_ID"]
)
sessions.events.send(session.id, events=[{"type": "user.message", "content": [{"type": "text", "text": "Hello"}]}])
finish_turn(session.id)
archive(session.id)
