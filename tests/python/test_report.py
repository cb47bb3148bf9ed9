"""Faults, settings, the journal and the findings."""

from xml.etree import ElementTree

import anthropic
import pytest

from agents_mock import MockError
from support import (
    END,
    IDLE,
    INTERRUPT,
    SEND,
    START,
    Api,
    call,
    confirm,
    custom,
    custom_result,
    eventually,
    of,
    refused,
    toolset,
    types,
    waiting,
)


def test_request_faults_are_counted_and_combine(api):
    on = {"request": "POST /v1/vaults"}
    api.mock.fault(
        [
            {"on": on, "do": {"status": 529}, "skip": 1, "times": 2},
            {"on": on, "do": {"status": 429}, "skip": 1},
            {"on": on, "do": {"delay_ms": 30}, "times": 2},
        ]
    )
    responses = [api.http.post("/v1/vaults", json={"display_name": "v"}) for _ in range(5)]
    assert [response.status_code for response in responses] == [200, 529, 529, 429, 200]
    assert responses[1].json()["error"]["type"] == "overloaded_error" and responses[1].elapsed.total_seconds() >= 0.03
    assert len(api.beta.vaults.list().data) == 2 and api.rules() == []
    assert [fault["fired"] for fault in api.mock.control("GET", "faults")["data"]] == [2, 1, 2]
    assert api.mock.requests()[1]["fault"] == {"status": 529, "delay_ms": 30, "loses_response": False}
    assert api.mock.control("DELETE", "faults") == {"data": []}
    with pytest.raises(MockError, match="on a request, expected"):
        api.mock.fault({"on": on, "do": "cut_stream"})


def test_a_resend_after_a_lost_response_is_no_mistake(api):
    session = api.session(toolset("always_ask"))
    api.mock.fault({"on": SEND, "do": "lose_response", "times": 1})
    api.mock.fault({"on": SEND, "do": "lose_response", "skip": 2})
    for make in [call, lambda: confirm(*waiting(session.read()))]:
        event = make()
        with pytest.raises(anthropic.APIConnectionError):
            session.send(event)
        with refused(400):
            session.send(event)
    assert session.read()[-1].stop_reason.type == "end_turn" and api.rules() == []
    with refused(400):
        session.send(event)
    assert api.rules() == ["duplicate_answer"]


def test_an_sdks_retry_does_not_excuse_a_later_duplicate(api):
    session, (id,) = api.paused()
    api.mock.fault({"on": SEND, "do": {"status": 529}})
    api.client.with_options(max_retries=1).beta.sessions.events.send(session.id, events=[confirm(id)])
    with refused(400):
        session.send(confirm(id))
    assert "duplicate_answer" in api.rules()


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("cut_stream", anthropic.APIConnectionError),
        ("close_stream", StopIteration),
        ("stall_stream", anthropic.APITimeoutError),
    ],
)
def test_a_stream_fault_hits_right_after_its_event(api, fault, error):
    api.mock.fault({"on": {"event": "agent.tool_use"}, "do": fault})
    session = api.session(toolset("always_ask"), stream=False)
    session.connect(timeout=2)
    session.turn(call(), until="agent.tool_use")
    with pytest.raises(error):
        next(session.stream)
    assert api.rules() == ["unanswered_call", "missed_events"]
    session.history()
    assert api.rules() == ["unanswered_call"]


def test_an_injected_error_has_the_message_and_headers_that_the_test_chose(api):
    api.mock.fault(
        "{on: {request: GET /v1/vaults}, do: {status: 429, message: Slow down, headers: {Retry-After: 7, x-should-retry: false}}}"
    )
    response = api.http.get("/v1/vaults")
    assert response.json()["error"] == {"type": "rate_limit_error", "message": "Slow down"}
    assert [response.headers.get(name) for name in ["retry-after", "retry-after-ms", "x-should-retry"]] == [
        "7",
        None,
        "false",
    ]


@pytest.mark.parametrize(("on", "skip", "deltas"), [("event_start", 0, []), ("event_delta", 1, ["a b c ", "d e f "])])
def test_a_stream_can_be_cut_in_the_middle_of_a_preview(api, on, skip, deltas):
    api.mock.scenario({"steps": [{"say": "a b c d e f g h"}]})
    api.mock.fault({"on": {"event": on}, "do": "cut_stream", "skip": skip})
    session = api.session(stream=False)
    session.connect(event_deltas=["agent.message"])
    session.turn("go", until="event_start")
    assert [next(session.stream).delta.content.text for _ in deltas] == deltas
    with pytest.raises(anthropic.APIConnectionError):
        next(session.stream)


def test_a_delayed_request_is_handled_after_its_client_has_timed_out(api):
    api.mock.fault({"on": {"request": "POST /v1/vaults"}, "do": {"delay_ms": 60_000}})
    with pytest.raises(anthropic.APITimeoutError):
        api.client.beta.vaults.create(display_name="v", timeout=0.2)
    eventually(lambda: api.mock.control("GET", "faults")["data"][0]["fired"])
    assert api.beta.vaults.list().data == []
    api.mock.advance_clock(60_000)
    assert len(api.beta.vaults.list().data) == 1
    assert [request["status"] for request in api.mock.requests() if request["method"] == "POST"] == [200]


def test_delays_hold_back_steps_answers_and_interrupts(api):
    session, (id,) = api.paused()
    api.mock.settings(step_delay_ms=60_000, unblock_delay_ms=100, interrupt_delay_ms=100)
    before = session.history()[-1].processed_at
    answered = session.turn(confirm(id), until=START)[0].processed_at
    interrupted = session.turn(INTERRUPT)
    assert types(interrupted) == [END, "user.interrupt", *IDLE]
    assert min(answered - before, interrupted[0].processed_at - answered).total_seconds() >= 0.1
    with pytest.raises(MockError, match="unknown field"):
        api.mock.settings(step_delay=1)
    assert api.mock.settings(step_delay_ms=None)["step_delay_ms"] == 0


def test_with_status_lag_the_session_trails_its_stream(api):
    api.mock.settings(status_lag_ms=60_000)
    session = api.session()
    session.turn("hi")
    with refused(400, 'while its status is "running"'):
        api.beta.sessions.archive(session.id)
    api.mock.settings(status_lag_ms=50)
    eventually(lambda: session.get().status == "idle")


def test_ordered_answers_wait_for_the_earlier_ones(api):
    api.mock.settings(ordered_answers=True)
    session, (first, second) = api.paused(2)
    (early,) = session.send(confirm(second))
    assert session.history()[-1] == early
    assert [event.tool_use_id for event in of(session.turn(confirm(first)), "confirmation")] == [first, second]


def test_legacy_and_future_events(api):
    def evaluations(**settings):
        api.mock.settings(**settings)
        session = api.session(toolset("auto", bash="always_ask"), stream=False)
        session.send(call() + "\n" + call("read"))
        events = api.http.get(f"/v1/sessions/{session.id}/events?types[]=agent.tool_use").json()["data"]
        return [event.get("evaluation") for event in events]

    auto = {"type": "auto", "evaluated_permission": {"type": "ask", "reason_code": "future_reason"}}
    assert evaluations(future_values=True) == [{"type": "future_policy"}, auto]
    assert evaluations(legacy_events=True) == [None, None]


@pytest.mark.parametrize(
    ("rule", "mistake"),
    [
        ("confirmed_non_ask", lambda allowed, asked, own: [confirm(allowed)]),
        ("confirmed_unknown_id", lambda allowed, asked, own: [confirm("toolu_1")]),
        ("duplicate_answer", lambda allowed, asked, own: [confirm(asked), confirm(asked)]),
        ("wrong_answer_kind", lambda allowed, asked, own: [confirm(own)]),
        ("wrong_answer_kind", lambda allowed, asked, own: [custom_result(asked)]),
        ("message_while_blocked", lambda allowed, asked, own: ["hello"]),
        ("invalid_request", lambda allowed, asked, own: [confirm(asked, "maybe")]),
    ],
)
def test_a_refused_send_is_named_and_outlives_its_session(api, rule, mistake):
    session = api.session(toolset(bash="always_ask"), custom())
    ids = [use.id for use in of(session.turn("\n".join(map(call, ["read", "bash", "lookup"]))), "tool_use")]
    with refused(400):
        session.send(*mistake(*ids))
    session.turn(INTERRUPT)
    api.beta.sessions.delete(session.id)
    report = api.mock.report()
    assert [(finding["rule"], finding["session_id"]) for finding in report["findings"]] == [(rule, session.id)]
    assert report["ok"] == (rule == "invalid_request")
    api.mock.allow(rule)
    assert api.mock.report() == {"ok": True, "findings": []}


def test_an_answer_that_loses_to_an_interrupt_is_no_mistake(api):
    session, (id,) = api.paused()
    session.turn(INTERRUPT)
    with refused(400):
        session.send(confirm(id))
    assert api.rules() == []


def test_warnings(api):
    api.mock.settings(start_grace_ms=60_000, page_size=2)
    api.mock.scenario(
        [
            {"name": "far", "match": {"message": "zebra"}, "steps": [{}], "optional": True},
            {"name": "near", "match": {"message": "hold on"}, "steps": [{"hold": True}]},
        ]
    )
    late, skimmer = api.session(stream=False), api.session(stream=False)
    late.send("hold on")
    late.connect()
    skimmer.send("hold it")
    api.beta.sessions.events.list(skimmer.id)
    report = api.mock.report()
    assert report["ok"] and api.rules() == [
        "unmatched_message",
        "session_left_running",
        "send_before_stream",
        "missed_events",
        "ignored_next_page",
    ]
    assert 'The closest is "near", but the message does not contain "hold on"' in report["findings"][0]["message"]


def test_the_report_as_text_and_junit(api):
    api.mock.scenario({"steps": [{"calls": [{"tool": "hub/<b>&\x07"}]}]})
    session = api.session({"type": "mcp_toolset", "mcp_server_name": "hub"})
    (id,) = waiting(session.turn("go"))
    api.beta.sessions.delete(session.id)
    text = api.http.get("/_mock/report?format=text").text
    assert text.startswith("error[unanswered_call]: The hub/<b>&\\u{7} call never got its user.tool_confirmation.")
    assert f"> {id} agent.mcp_tool_use" in text and "session.status_idle requires_action" in text and "fix: " in text
    (failure,) = ElementTree.fromstring(api.http.get("/_mock/report?format=junit").content).iter("failure")
    assert "hub/<b>&" in failure.get("message")
    assert api.http.get("/_mock/report?allow=nonsense").status_code == 400


def test_check_shows_a_warning_once_and_the_server_reads_the_strict_variable(api, caplog):
    api.mock.check()
    assert caplog.messages == []
    api.http.get("/v1/agents/none")
    for api.mock.strict in [False, "", "0", "No", "off", "FALSE"]:
        api.mock.check()
    (shown,) = caplog.messages
    assert "warning[invalid_request]" in shown and api.mock.report()["findings"][0]["kind"] == "advice"
    for api.mock.strict in [True, "1", "yes"]:
        with pytest.raises(AssertionError, match="in strict mode"):
            api.mock.check()


@pytest.mark.parametrize("form", ["json", "text", "junit", "html"])
def test_no_report_shows_a_secret_or_the_tests_key(server, form):
    token = "xoxb-" + "7q" * 12
    with Api(server, key="a-key-of-no-known-form") as api:
        input = {"auth": {"passphrase": ["open sesame"]}, "url": f"https://tools.example/{'z9' * 10}/mcp"}
        api.mock.scenario({"steps": [{"calls": [{"tool": "lookup", "input": input, "expect": {"output": "^ok"}}]}]})
        session = api.session(custom())
        session.turn(custom_result(*waiting(session.turn("go")), f"{token} and {api.mock.api_key} were refused"))
        report = api.http.get("/_mock/report", params={"format": form}).text
        api.mock.reset()
    assert "were refused" in report
    assert [secret for secret in [token, api.mock.api_key, "sesame", "z9z9"] if secret in report] == []
