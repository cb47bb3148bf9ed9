"""Scenarios, interrupts, errors and the other ways in which a turn goes."""

import base64
import json
import os
from pathlib import Path

import pytest
from anthropic.lib.sessions import accumulate_managed_agents_event

from agents_mock import MockError
from support import (
    END,
    IDLE,
    INTERRUPT,
    INTERRUPTED,
    REPLY,
    RUN,
    START,
    call,
    confirm,
    custom,
    custom_result,
    eventually,
    mcp_toolset,
    message,
    of,
    refused,
    texts,
    toolset,
    types,
    waiting,
)

SYSTEM = {"type": "system.message", "content": [{"type": "text", "text": "Be brief"}]}


def shape(value):
    """The keys at every depth, and the kind of each leaf."""
    if isinstance(value, dict):
        return {key: item if key == "type" else shape(item) for key, item in value.items()}
    return [shape(item) for item in value] if isinstance(value, list) else type(value).__name__.replace("float", "int")


def test_a_recorded_turn_of_the_service_has_the_same_events_and_keys(api):
    if not (folder := os.environ.get("AGENTS_MOCK_RECORDINGS")):
        pytest.skip("set AGENTS_MOCK_RECORDINGS to a folder with a recording of the service")
    exchanges = json.loads(next(Path(folder).glob("*-http-exchanges.json")).read_text())["exchanges"]
    recorded = next(Path(folder).glob("*-bash-turn.sse")).read_text().strip().splitlines()
    api.mock.scenario({"steps": [{"calls": [{"tool": "bash", "input": {"command": "x"}}]}, {"say": "4"}]})
    environment, _ = (api.beta.environments.create(name="e", description="") for _ in range(2))
    ids, lines = {exchanges[0]["response_body"]["data"][0]["id"]: environment.id}, []
    for exchange in exchanges:
        request = json.dumps([exchange["method"], exchange["path"], exchange["request_body"]])
        for theirs, ours in ids.items():
            request = request.replace(theirs, ours)
        method, path, body = json.loads(request)
        if path.endswith("/stream"):
            with api.http.stream(method, path) as stream:
                assert exchange["response_headers"]["cache-control"] == stream.headers["cache-control"]
                lines = [line for _, line in zip(recorded, stream.iter_lines(), strict=False)]
            continue
        api.mock.settings(start_grace_ms=60_000)
        theirs, ours = exchange["response_body"], api.http.request(method, path, json=body).json()
        ours.pop("async_tools", None)  # newer than the recording
        assert shape(ours) == shape(theirs)
        if "id" in theirs:
            assert list(ours) == list(theirs)
            ids[theirs["id"]] = ours["id"]
    frames = [
        [shape(json.loads(line[6:])) if line.startswith("data: ") else line for line in each]
        for each in (lines, recorded)
    ]
    assert json.dumps(frames[0]) == json.dumps(frames[1])


def test_an_unscripted_message_is_quoted_and_a_bad_call_line_is_explained(api):
    session = api.session()
    events = session.turn("héllo {{result}}")
    assert types(events) == [*RUN, "user.message", *REPLY]
    assert texts(events, "agent.message") == ["You said: héllo {{result}}"]
    assert "line 2 is not `@call TOOL [JSON]`" in texts(session.turn("hi\r\n@call bash {oops"), "agent.message")[0]


def test_scenarios_match_newest_first_and_on_all_conditions(api):
    def scenario(text, **match):
        return {"name": text, "match": match, "steps": [{"say": text}]}

    api.mock.scenario(scenario("any"))
    api.mock.scenario(
        [scenario("other", agent="Other"), scenario("third", turn=3), scenario("part", message="CLEAN up")]
    )
    api.mock.scenario("name: both\nmatch: {message: {regex: '^\\d+$'}, metadata: {case: one}}\nsteps: [{say: both}]")
    session = api.session(metadata={"case": "one", "more": "x"})
    assert [texts(session.turn(text), "agent.message")[0] for text in ["12", "please clean UP", "x", "x"]] == [
        "both",
        "part",
        "third",
        "any",
    ]
    assert texts(api.session().turn("12"), "agent.message") == ["any"]
    assert [each["name"] for each in api.mock.control("GET", "scenarios")["data"]] == [
        "both",
        "other",
        "third",
        "part",
        "any",
    ]
    assert api.mock.control("DELETE", "scenarios") == {"data": []}


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"calls": [{"tool": "bash", "evaluated_permission": "allow"}]}, 'unknown field "evaluated_permission"'),
        (
            {"calls": [{"tool": "bash", "auto": "maybe"}]},
            'steps[0].calls[0].auto: "maybe" is not a valid value; expected one of allow, ask, deny',
        ),
        ({"emit": {}}, "1.steps.0.emit: needs a type"),
        ({"say": "x", "error": {"retry": "terminal"}}, "would never be played"),
    ],
)
def test_a_bad_scenario_is_refused_whole(api, step, cause):
    with pytest.raises(MockError) as caught:
        api.mock.scenario([{"steps": [{"say": "fine"}]}, {"steps": [step]}])
    assert cause in str(caught.value)
    assert api.mock.control("GET", "scenarios") == {"data": []}


def test_a_message_while_running_is_queued_and_played_in_the_same_turn(api):
    api.mock.scenario(
        {"match": {"message": "work"}, "steps": [{"hold": True, "think": True, "calls": [{"tool": "bash"}]}]}
    )
    session = api.session(toolset())
    session.turn("work", until="agent.thinking")
    (queued,) = session.send("also this")
    assert session.history()[-1] == queued and session.get().status == "running"
    for operation, text in [
        (api.beta.sessions.delete, "Cannot delete session while it is running"),
        (api.beta.sessions.archive, "cannot be archived"),
    ]:
        with refused(400, text):
            operation(session.id)
    with refused(400, "running"):
        api.beta.sessions.update(session.id, agent={"tools": []})
    api.mock.release(session.id)
    events = session.read()
    assert types(events) == ["agent.tool_use", END, "agent.tool_result", "user.message", *REPLY]
    assert texts(events, "agent.message") == ["Done."]
    with pytest.raises(MockError, match="not reached a hold"):
        api.mock.release(session.id)


@pytest.mark.parametrize(
    ("step", "reached", "closing"),
    [
        ({"hold": True, "say": "dropped"}, START, [END]),
        ({"calls": [{"tool": "read", "hold": True}]}, END, ["agent.tool_result"]),
        (
            {"calls": [{"tool": "bash"}, {"tool": "read"}, {"tool": "lookup"}]},
            IDLE[-1],
            ["agent.tool_result"] * 3,
        ),
    ],
)
def test_an_interrupt_closes_whatever_is_open(api, step, reached, closing):
    api.mock.scenario({"match": {"message": "work"}, "steps": [step]})
    session = api.session(toolset(bash="always_ask"), custom())
    uses = of(session.turn("work", until=reached), "tool_use")
    events = session.turn(INTERRUPT, message("next"))
    assert types(events) == [*closing, "user.interrupt", *IDLE] and events[-1].stop_reason.type == "end_turn"
    assert texts(events, "tool_result") == [INTERRUPTED] * len(uses)
    assert types(session.read()) == [*RUN, "user.message", *REPLY]
    for use in uses:
        with refused(400, "No pending tool permission request"):
            session.send(confirm(use.id))


def test_an_interrupt_of_an_idle_session_is_only_stored(api):
    session = api.session()
    assert session.send(INTERRUPT)[0].model_fields_set == {"id", "type"}
    assert types(session.history()) == ["user.interrupt"]


def test_a_system_message_trails_a_message_or_a_result(api):
    session = api.session(custom())
    for events in [[SYSTEM], [SYSTEM, "hi"], ["hi", SYSTEM, SYSTEM]]:
        with refused(400, "system.message"):
            session.send(*events)
    events = session.turn(call("lookup"), SYSTEM)
    assert types(events)[2:5] == ["user.message", "system.message", START]
    assert types(session.turn(custom_result(*waiting(events)), SYSTEM))[3:5] == ["system.message", START]
    with refused(400, "model_does_not_support_mid_conversation_system"):
        api.session(agent=api.agent(model="claude-haiku-4-5").id).send("hi", SYSTEM)


def test_errors_retry_exhaust_or_terminate(api):
    api.mock.scenario(
        [
            {
                "match": {"message": "retry"},
                "steps": [{"error": {"type": "mcp_connection_failed_error", "retry": "retrying"}, "say": "again"}],
            },
            {"match": {"message": "exhaust"}, "steps": [{"error": {"retry": "exhausted"}}]},
            {"match": {"message": "refuse"}, "steps": [{"stop": "refusal"}]},
            {"match": {"message": "die"}, "steps": [{"error": {"retry": "terminal", "message": "prompt is too long"}}]},
        ]
    )
    session = api.session(mcp_toolset())
    rescheduled = ["session.thread_status_rescheduled", "session.status_rescheduled"]
    assert types(session.turn("retry"))[3:] == [START, END, "session.error", *rescheduled, *RUN, *REPLY]
    assert session.turn("exhaust")[-1].stop_reason.type == "retries_exhausted"
    idle = session.turn("refuse")[-1]
    assert idle.stop_reason.type == idle.stop_details.type == "refusal"
    session.send("die")
    assert types(session.stream)[3:] == [START, END, "session.error", "session.status_terminated"]
    assert session.get().status == "terminated" and session.get().archived_at
    with refused(400, f"Cannot send events to archived session: {session.id}"):
        session.send("hi")


def test_a_send_with_no_stream_waits_for_one_or_for_a_request_or_for_the_grace(api):
    api.mock.settings(start_grace_ms=60_000)
    late = api.session(stream=False)
    late.send("hi")
    late.connect()
    assert types(late.read())[:2] == RUN

    initial = api.session(stream=False, initial_events=[message("hi")])
    assert initial.created.status == "running"
    assert types(initial.history()) == [*RUN, "user.message", *REPLY]

    api.mock.settings(start_grace_ms=20)
    alone = api.session(toolset(), stream=False, initial_events=[message(call())])
    eventually(lambda: f"{alone.id} bash" in api.server.log())


def test_a_stream_replays_nothing_and_ends_with_its_session(api):
    session = api.session()
    session.turn("hi")
    session.connect()
    api.mock.emit(session.id, {"type": "agent.thread_context_compacted"})
    api.beta.sessions.delete(session.id)
    assert types(session.stream) == ["agent.thread_context_compacted", "session.deleted"]
    archived = api.session()
    api.beta.sessions.archive(archived.id)
    assert types(archived.stream) == ["session.status_terminated"] and archived.history() == []
    other = api.session()
    api.mock.reset()
    assert list(other.stream) == []


def test_a_terminal_error_can_terminate_twice_and_the_first_event_is_enough_to_read(api):
    api.mock.settings(repeated_termination=True)
    api.mock.scenario({"steps": [{"error": {"retry": "terminal"}}]})
    api.mock.fault({"on": {"event": "session.status_terminated"}, "do": "close_stream"})
    session = api.session()
    session.turn("hi", until="session.status_terminated")
    assert api.rules() == []
    assert types(session.history())[-3:] == ["session.error", *["session.status_terminated"] * 2]


@pytest.mark.parametrize(
    ("media_type", "start", "is_an_image"),
    [
        ("image/png", b"\x89PNG", True),
        ("image/jpeg", b"\xff\xd8\xff", True),
        ("image/gif", b"GIF89a", True),
        ("image/webp", b"RIFF", True),
        ("image/png", b"<html>", False),
        ("image/png", b"GIF89a", False),
        ("image/svg+xml", b"<svg", False),
    ],
)
def test_bytes_that_are_no_image_get_a_warning(api, media_type, start, is_an_image):
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(start + bytes(40)).decode()}
    api.session().turn({"type": "user.message", "content": [{"type": "image", "source": source}]})
    assert api.rules() == ([] if is_an_image else ["service_may_refuse"])


def test_the_sdks_accumulator_rebuilds_a_previewed_message(api):
    text = "One two three, four five six — seven."
    api.mock.scenario({"steps": [{"think": True, "say": text}]})
    session = api.session()
    plain = session.stream
    session.connect(event_deltas=["agent.message", "agent.thinking"])
    events = session.turn("go", until="agent.message")
    assert types(events)[3:] == [
        START,
        "event_start",
        "agent.thinking",
        "event_start",
        *["event_delta"] * 3,
        "agent.message",
    ]
    snapshot = None
    for event in events[6:-1]:
        snapshot = accumulate_managed_agents_event(snapshot, event)
    assert (snapshot.id, snapshot.content[0].text) == (events[-1].id, text)
    session.stream = plain
    assert session.read() == session.history()
    with refused(400, "is not a valid value"):
        session.connect(event_deltas=["agent.tool_use"])


def test_a_budget_pauses_the_turn_until_it_is_raised(api):
    def budget(cents):
        return {"type": "limit", "max_list_cost": {"amount": str(cents), "currency": "USD"}}

    usage = {"input_tokens": 100_000, "output_tokens": 20_000}
    api.mock.scenario({"steps": [{"usage": usage, "calls": [{"tool": "bash"}]}, {"usage": usage, "say": "done"}]})
    session = api.session(toolset("always_ask"), budget=budget(100))
    events = session.turn(confirm(*waiting(session.turn("go"))))
    assert (events[-1].stop_reason.type, events[-2].usage.list_cost.amount) == ("budget_reached", "100")
    assert session.send(INTERRUPT) == []
    with refused(400, "budget"):
        session.send("more")
    with refused(400, "must be greater than the session's consumed list cost"):
        api.beta.sessions.update(session.id, budget=budget(100))
    api.beta.sessions.update(session.id, budget=budget(150))
    assert [idle.stop_reason.type for idle in of(session.read(), "status_idle")] == ["end_turn", "budget_reached"]
    assert api.beta.sessions.update(session.id, budget=None).budget is None
    with refused(400, "can only be attached when a session is created"):
        api.beta.sessions.update(session.id, budget=budget(500))
    with refused(400, "no leading zeros"):
        api.session(budget=budget("05"))


@pytest.mark.parametrize(
    ("limit", "results", "said"),
    [
        (None, ["needs_revision", "satisfied"], ["draft", "revised", "The work is done."]),
        (1, ["max_iterations_reached"], ["draft", "revised"]),
    ],
)
def test_an_outcome_is_graded_as_scripted(api, limit, results, said):
    grades = [{"result": "needs_revision", "explanation": "No totals", "steps": [{"say": "revised"}]}]
    api.mock.scenario({"match": {"message": "report"}, "steps": [{"say": "draft"}], "grades": grades})
    session = api.session()
    outcome = {
        "type": "user.define_outcome",
        "description": "A report",
        "rubric": {"type": "text", "content": "Totals"},
    }
    with refused(400, "has not ended"):
        session.send(outcome, outcome)
    (echo,) = session.send({**outcome, "max_iterations": limit})
    events = session.read()
    assert [end.result for end in of(events, "evaluation_end")] == results and texts(events, "agent.message") == said
    (state,) = session.get().outcome_evaluations
    assert (state.outcome_id, state.result) == (echo.outcome_id, results[-1])


def test_with_async_tools_a_call_waits_while_the_session_runs(api):
    session = api.session(toolset("always_ask"), custom(), async_tools={"type": "enabled"})
    use = session.turn(call(), until=END)[4]
    assert session.get().status == "running"
    assert texts(session.turn("still there?", until=END), "agent.message") == ["You said: still there?"]
    assert types(session.turn(confirm(use.id))) == ["user.tool_confirmation", "agent.tool_result", *REPLY]
    # A call that shows no verdict may run only once an idle lists it.
    assert len(waiting(session.turn(call("lookup")))) == 1
