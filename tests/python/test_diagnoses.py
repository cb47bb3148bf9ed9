"""Each cause that a finding can give, and the causes that it must not give."""

import contextlib
import threading

import anthropic
import pytest

from support import (
    INTERRUPT,
    SEND,
    call,
    confirm,
    custom,
    custom_result,
    eventually,
    of,
    receiver,
    refused,
    toolset,
    waiting,
)

LIST = {"request": "GET /v1/sessions/*/events"}
ASKING = toolset("always_ask")


def cause(api):
    return api.messages("unanswered_call")[0].split(". ", 1)[1]


def unread(api):
    session = api.session(ASKING, stream=False)
    session.send(call())
    api.mock.report()
    return session


def hosted(api):
    environment = api.beta.environments.create(name="own", config={"type": "self_hosted"}).id
    session = api.session(toolset(), environment_id=environment)
    worker = anthropic.Anthropic(base_url=api.server.base_url, auth_token=api.mock.environment_key(environment))
    return session, worker.beta.environments.work, {"environment_id": environment}


def test_silence_is_told_with_the_state_of_the_stream(api):
    api.paused()
    assert cause(api).endswith("event with requires_action and sent no answer to this call. Its stream is still open.")
    api.streams.close()
    eventually(lambda: cause(api).endswith("Its stream is no longer open."))


def test_a_faulted_answer_is_the_cause_of_its_own_call_only(api):
    session, (first, second, _) = api.paused(3)
    session.send(confirm(first))
    api.mock.fault({"on": SEND, "do": {"status": 529}})
    with refused(529):
        session.send(confirm(second))
    faulted, forgotten = api.messages("unanswered_call")
    assert "last send that names the call got 529 from a fault (Overloaded)" in faulted
    assert "answered only 1 of the 3 calls" in forgotten


@pytest.mark.parametrize(
    ("event", "words"),
    [
        (lambda id: confirm(id, "deny", message="no"), "names the call was refused with 400: "),
        (lambda id: {"type": "user.confirmation", "id": id}, "names the call was refused with 400: "),
        (lambda id: custom_result(id), "names the call was refused with 400: `custom_tool_use_id`"),
        (lambda id: confirm("toolu_1"), "did not name the call, and was refused with 400: No pending"),
    ],
)
def test_a_refused_answer_is_the_cause(api, event, words):
    session, (id,) = api.paused()
    with refused(400):
        session.send(event(id))
    assert words in cause(api)


def test_an_answer_that_is_still_delayed_is_the_cause_until_it_lands(api):
    session, (id,) = api.paused()
    api.mock.fault({"on": SEND, "do": {"delay_ms": 60_000}})
    with pytest.raises(anthropic.APITimeoutError):
        api.client.beta.sessions.events.send(session.id, events=[confirm(id)], timeout=0.2)
    eventually(lambda: "still held back by a fault's delay" in cause(api))
    api.mock.advance_clock(60_000)
    assert api.rules() == []


def test_a_failed_send_that_was_made_good_is_no_cause(api):
    session = api.session(custom(kind="always_ask"))
    (id,) = waiting(session.turn(call("lookup")))
    api.mock.fault({"on": SEND, "do": {"status": 500}})
    api.client.with_options(max_retries=1).beta.sessions.events.send(session.id, events=[confirm(id)])
    assert cause(api) == "The client allowed the call, but did not send its result."


def test_a_client_that_never_looked_or_looked_too_late(api):
    session = unread(api)
    assert cause(api).endswith("It opened no stream of the session, and it did not read the history afterwards.")
    session.connect()
    assert "Its stream was opened too late for that event" in cause(api)
    session.history(types=["agent.message"])
    assert cause(api).endswith("It listed the history afterwards, but no page that it read held that event.")


@pytest.mark.parametrize(
    ("fault", "words"), [({"status": 500}, "got 500 from a fault"), ("lose_response", "got no response")]
)
def test_a_history_that_did_not_arrive_showed_nothing(api, fault, words):
    session = unread(api)
    api.mock.fault({"on": LIST, "do": fault})
    with pytest.raises(anthropic.APIError):
        session.history()
    assert cause(api).startswith(f"The client was never shown the call. Its last request for events {words}")


def test_a_next_page_that_was_asked_for_in_vain_was_not_ignored(api):
    api.mock.settings(page_size=2)
    session = unread(api)
    api.mock.fault({"on": LIST, "do": {"status": 500}, "skip": 1})
    with refused(500):
        session.history()
    assert "got 500" in cause(api) and "ignored_next_page" not in api.rules()


def test_a_broken_stream_is_the_cause_only_of_what_it_lost(api):
    api.mock.fault({"on": {"event": "agent.tool_use"}, "do": "close_stream"})
    session = api.session(ASKING)
    id = session.turn(call(), until="agent.tool_use")[-1].id
    assert cause(api).endswith(
        "but no idle event that lists it. Its stream was closed, and it did not read the history afterwards."
    )
    session.connect()
    session.turn(confirm(id))
    api.streams.close()
    eventually(lambda: session.send("hi") and session.history())
    session.send(call())
    eventually(lambda: api.messages("unanswered_call"))
    assert "was closed" not in cause(api)


def test_a_retrying_error_is_not_the_cause_for_a_client_that_reads_on(api):
    api.mock.scenario({"steps": [{"error": {"retry": "retrying"}, "calls": [{"tool": "bash"}]}]})
    api.session(ASKING).turn("go")
    assert "retrying" not in cause(api)
    api.streams.close()
    eventually(lambda: "sent nothing since it was shown a session.error" in cause(api))


def test_an_async_call_has_no_idle_to_miss(api):
    api.session(ASKING, async_tools={"type": "enabled"}).turn(call(), until="agent.tool_use")
    assert cause(api).endswith("No idle event has listed the call yet.")


def test_a_workers_call_is_explained_by_its_work_item(api):
    session, work, where = hosted(api)
    session.turn(call("read"))
    assert cause(api) == "No worker holds the session's work item."
    work.ack(work.poll(**where).id, **where)
    assert cause(api).startswith("A worker holds the session's work item")
    assert "work_stopped_with_open_calls" not in api.rules()
    work.stop(session.id, **where, force=True)
    assert cause(api) == "The session's work item is stopped."
    assert api.messages("work_stopped_with_open_calls") == [
        "The work item was stopped with 1 open call for its worker, starting with read."
    ]


def test_work_may_be_stopped_when_nothing_is_open(api):
    session, work, where = hosted(api)
    session.turn("hi")
    work.stop(work.poll(**where).id, **where, force=True)
    assert api.rules() == []


@pytest.mark.parametrize(
    ("tools", "words"),
    [
        (toolset(), "the API runs that tool itself, and waits for no answer"),
        (ASKING, "it takes user.tool_confirmation"),
    ],
)
def test_a_result_for_a_cloud_call_is_told_what_that_call_takes(api, tools, words):
    session = api.session(tools)
    (use,) = of(session.turn(call()), "tool_use")
    with refused(400):
        session.send(custom_result(use.id))
    assert api.messages("wrong_answer_kind")[0].endswith(f"but {words}.")


@pytest.mark.parametrize(
    ("kind", "first", "second", "words"),
    [
        (None, custom_result, custom_result, None),
        (None, custom_result, lambda id: {**custom_result(id), "is_error": False}, None),
        (None, custom_result, lambda id: custom_result(id, "43"), "with other content"),
        (None, custom_result, lambda id: {**custom_result(id), "is_error": True}, "with other content"),
        ("always_ask", confirm, lambda id: confirm(id, "deny"), "with the opposite result"),
    ],
)
def test_a_lost_response_excuses_only_the_same_answer(api, kind, first, second, words):
    session = api.session(custom(kind=kind))
    (id,) = waiting(session.turn(call("lookup")))
    api.mock.fault({"on": SEND, "do": "lose_response"})
    with pytest.raises(anthropic.APIConnectionError):
        session.send(first(id))
    with contextlib.suppress(anthropic.BadRequestError):
        session.send(second(id))
    assert [words in message for message in api.messages("duplicate_answer")] == ([True] if words else [])


@pytest.mark.parametrize("ending", ["archive", "delete", "retrieve"])
def test_an_accepted_interrupt_closes_its_calls_before_it_takes_effect(api, ending):
    api.mock.settings(interrupt_delay_ms=60_000)
    session, _ = api.paused(2)
    session.send(INTERRUPT)
    getattr(api.beta.sessions, ending)(session.id)
    assert api.rules() == []


def test_a_gap_or_a_limit_of_the_mock_is_not_the_clients_mistake(api):
    session = api.session()
    api.http.get("/v1/messages/batches")
    with refused(400, "at most 1000 events"):
        session.send(*[INTERRUPT] * 1001)
    api.http.get("/v1/sesions")
    assert api.rules() == ["not_emulated", "not_emulated", "invalid_request"]


def test_a_webhook_receiver_that_keeps_the_mock_waiting(api):
    may_answer = threading.Event()
    with receiver(lambda *_: (may_answer.wait(20) and 200, "")) as slow, receiver(lambda *_: (200, "")) as quick:
        api.mock.webhook(quick), api.mock.webhook(slow + "/?token=hidden")
        api.beta.vaults.create(display_name="v")
        (message,) = eventually(lambda: api.messages("slow_webhook"))
        may_answer.set()
    assert message.startswith(slow) and "hidden" not in message
