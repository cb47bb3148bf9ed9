"""What a client can get wrong by timing: the start grace, and the race settings."""

import http.client
import json

import pytest

from support import (
    HEADERS,
    IDLE,
    RUN,
    START,
    call,
    confirm,
    known,
    message,
    of,
    refused,
    texts,
    toolset,
    types,
    waiting,
)

MINUTE = 60_000


def delegating(api, *steps):
    helper = api.agent(toolset("always_ask"), name="Helper")
    api.mock.scenario({"steps": [{"delegate": [{"agent": "Helper", "message": "Check", "steps": steps}]}]})
    return api.session(agent=api.agent(multiagent={"type": "coordinator", "agents": [helper.id]}).id)


def test_a_stream_opened_after_raising_the_budget_sees_the_turn_go_on(api):
    def budget(cents):
        return {"type": "limit", "max_list_cost": {"amount": cents, "currency": "USD"}}

    api.mock.scenario({"steps": [{"calls": [{"tool": "read"}], "usage": {"input_tokens": 100_000}}, {"say": "On"}]})
    api.mock.settings(start_grace_ms=MINUTE)
    session = api.session(toolset(), budget=budget("1"), stream=False)
    session.send("go")
    assert session.history()[-1].stop_reason.type == "budget_reached"
    api.beta.sessions.update(session.id, budget=budget("900"))
    session.connect()
    assert texts(session.read(), "agent.message") == ["On"]


def test_a_stream_opened_after_an_answer_sees_the_turn_go_on(api):
    api.mock.settings(start_grace_ms=MINUTE)
    session = api.session(toolset("always_ask"), stream=False)
    session.send(call())
    session.send(confirm(*waiting(session.history())))
    session.connect()
    assert texts(session.read(), "tool_result") == ["ok"]


def test_a_subagents_stream_opened_when_it_is_created_sees_its_work(api):
    api.mock.settings(start_grace_ms=MINUTE)
    session, threads = delegating(api, {"say": "Checked"}), api.client.beta.sessions.threads
    child = session.turn("go", until="session.thread_created")[-1].session_thread_id
    assert threads.retrieve(child, session_id=session.id).status == "running"
    seen = []
    with threads.events.stream(child, session_id=session.id) as stream:
        while "session.thread_status_idle" not in types(seen):
            seen.append(known(next(stream)))
    assert texts(seen, "agent.message") == ["Checked"]
    assert texts(session.read(), "thread_message_received") == ["Checked"]


def test_with_a_start_lag_a_poll_after_a_send_still_finds_the_old_idle(api):
    session = api.session()
    session.turn("first")
    api.mock.settings(start_lag_ms=MINUTE)
    session.send("second")
    assert session.get().status == "idle" and texts(session.history(), "agent.message") == ["You said: first"]
    api.mock.advance_clock(MINUTE)
    assert texts(session.read(), "agent.message") == ["You said: second"]


def test_a_stale_idle_names_the_answered_call_and_answering_again_is_refused(api):
    api.mock.settings(stale_idles=True)
    session, (id,) = api.paused()
    events = session.turn(confirm(id))
    assert types(events) == ["user.tool_confirmation", *IDLE] and waiting(events) == [id]
    assert session.read()[-1].stop_reason.type == "end_turn" and api.rules() == []
    with refused(400, "No pending tool permission request"):
        session.send(confirm(id))
    assert not api.mock.report()["ok"]


def test_both_hazards_of_a_subagents_pause_come_in_the_order_that_recordings_show(api):
    api.mock.settings(stale_idles=True, late_subagent_calls=True)
    session = delegating(api, {"calls": [{"tool": "bash"}]}, {"say": "Checked"})
    pause = session.turn("go")[-5:]
    assert types(pause) == [*IDLE[:2], "agent.tool_use", *IDLE[1:]]
    assert pause[0].stop_reason.event_ids == waiting(pause) == [pause[2].id]

    stale = session.turn(confirm(pause[2].id))
    assert types(stale) == [*RUN, "user.tool_confirmation", RUN[1], *IDLE] and waiting(stale) == [pause[2].id]
    rest = session.read()
    assert texts(rest, "thread_message_received") == ["Checked"] and rest[-1].stop_reason.type == "end_turn"


def test_with_an_output_lag_files_are_listed_some_time_after_the_idle(api):
    api.mock.settings(output_lag_ms=MINUTE)
    api.mock.scenario({"steps": [{"files": [{"name": "out.txt", "content": "x"}]}]})
    session = api.session()
    session.turn("go")

    def listed():
        return [file.filename for file in api.beta.files.list(scope_id=session.id, betas=[HEADERS["anthropic-beta"]])]

    assert listed() == []
    api.mock.advance_clock(MINUTE)
    assert listed() == ["out.txt"]


@pytest.mark.parametrize(("sends_again", "rules"), [(True, []), (False, ["message_while_blocked"])])
def test_a_message_is_refused_until_an_answer_takes_effect_and_only_giving_up_is_a_fault(api, sends_again, rules):
    api.mock.settings(unblock_delay_ms=MINUTE)
    session, (id,) = api.paused()
    session.send(confirm(id))
    with refused(400, f"waiting on responses to events [{id}]"):
        session.send("next")
    api.mock.advance_clock(MINUTE)
    session.read()
    if sends_again:
        session.turn("next")
    assert api.rules() == rules


def test_a_page_that_ends_on_a_queued_event_leads_to_the_rest(api):
    api.mock.scenario({"match": {"message": "work"}, "steps": [{"hold": True}]})
    session = api.session()
    session.turn("work", until=START)
    session.send("one", "two")
    first = api.beta.sessions.events.list(session.id, limit=5)
    assert first.data[-1].processed_at is None
    api.mock.release(session.id)
    session.read()
    shown = {event.id for event in [*first.data, *session.history(page=first.next_page)]}
    assert shown == {event.id for event in session.history()}
    assert len(of(session.history(), "user.message")) == 3


def test_a_turn_that_is_sent_just_after_a_stream_was_closed_waits_for_the_next_stream(api):
    """The close and the send travel on two connections, and the send is ready to go, so they race."""
    api.mock.settings(start_grace_ms=MINUTE)
    session = api.session(stream=False)
    path, headers = f"/v1/sessions/{session.id}/events", {**HEADERS, "x-api-key": api.mock.api_key}
    address = api.server.base_url.removeprefix("http://")
    sender = http.client.HTTPConnection(address, timeout=20)
    for turn in range(300):
        sender.request("POST", path, json.dumps({"events": [message(f"turn {turn}")]}), headers)
        assert sender.getresponse().read()
        reader = http.client.HTTPConnection(address, timeout=10)
        reader.request("GET", f"{path}/stream", headers=headers)
        with reader.getresponse() as stream:
            next(line for line in stream if b'"session.status_idle"' in line)
        reader.close()
    sender.close()
