"""What a test demands and waits for: `expect`, `answer`, `wait_for`, and errors that nothing was exercised."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from agents_mock import MockError, Workspace
from support import INTERRUPT, Api, absent, call, confirm, custom, custom_result, mcp_toolset, refused, toolset, waiting

ASKING = toolset("always_ask")


def step(expect, tool="bash", **more):
    return {"calls": [{"tool": tool, "expect": expect}], **more}


def deny(message=None):
    return lambda id: confirm(id, "deny", deny_message=message)


@pytest.mark.parametrize(
    ("expect", "tool", "answer", "words"),
    [
        ("allow", "bash", confirm, None),
        ("deny", "bash", deny(), None),
        ({"result": "deny", "message": "Fri.ay"}, "bash", deny("Not on Friday"), None),
        ({"output": "^42$", "is_error": False}, "lookup", custom_result, None),
        ("allow", "bash", deny(), "get allow, but the client answered deny"),
        ("deny", "bash", confirm, "get deny, but the client answered allow"),
        ({"message": "Friday"}, "bash", confirm, "get deny, but the client answered allow"),
        ({"message": "Friday"}, "bash", deny("No"), 'matches "Friday", but the client\'s is "No"'),
        ({"message": "Friday"}, "bash", deny(), "but the client sent none"),
        ("deny", "bash", lambda id: INTERRUPT, "it was closed before it got one"),
        ("deny", "bash", None, "it has got no such answer"),
        ("allow", "read", None, "never asked: its evaluated_permission is allow"),
        ("deny", "missing", None, "never asked: its evaluated_permission is deny"),
        ("allow", "lookup", custom_result, "never asked: its evaluated_permission is absent"),
        ({"output": "43"}, "lookup", custom_result, 'matches "43", but it got "42"'),
        ({"is_error": True}, "lookup", custom_result, "a result with is_error true"),
        ({"output": "ok"}, "bash", confirm, "the API runs that tool itself"),
    ],
)
def test_an_answer_is_held_to_its_expect_also_after_a_delete(api, expect, tool, answer, words):
    api.mock.scenario({"steps": [step(expect, tool)]})
    session = api.session(toolset(bash="always_ask"), custom())
    events = session.turn("go")
    if answer:
        session.turn(answer(*waiting(events)))
    before = api.messages("unexpected_answer")
    api.beta.sessions.delete(session.id)
    assert api.messages("unexpected_answer") == before
    assert [words in message for message in before] == ([True] if words else [])
    assert api.mock.report()["ok"] == (words is None)


@pytest.mark.parametrize(
    ("steps", "answers", "unreached"),
    [
        ([{"calls": [{"tool": "bash"}], "on_denied": [{"say": "no"}]}, step("allow")], [deny()], ["steps.1.calls.0"]),
        ([{"calls": [{"tool": "bash"}], "on_denied": [step("deny")]}, step("allow")], [deny(), deny()], []),
        ([{"calls": [{"tool": "bash"}], "on_denied": [step("deny")]}, step("allow")], [confirm, confirm], []),
        ([step("deny", on_denied=[{"say": "no"}]), step("allow")], [deny()], []),
        (
            [step("deny", on_denied=[{"calls": [{"tool": "bash"}], "on_denied": [{"stop": "refusal"}]}, step("deny")])],
            [deny(), deny()],
            ["steps.0.on_denied.1.calls.0"],
        ),
        (
            [{"delegate": [{"agent": "Nobody", "message": "go", "steps": [step("deny")]}]}],
            [],
            ["steps.0.delegate.0.steps.0.calls.0"],
        ),
    ],
)
def test_an_expected_call_that_is_never_made_fails_unless_the_test_provides_for_that(api, steps, answers, unreached):
    api.mock.scenario({"steps": steps})
    session = api.session(ASKING)
    events = session.turn("go")
    for answer in answers:
        events = session.turn(answer(*waiting(events)))
    assert [message.split(" at ")[1].split(",")[0] for message in api.messages("unexpected_answer")] == unreached


def test_each_playing_of_a_scenario_must_get_to_its_expected_call(api):
    api.mock.scenario({"steps": [{"calls": [{"tool": "bash"}]}, step("allow")]})
    session = api.session(ASKING)
    session.turn(confirm(*waiting(session.turn(confirm(*waiting(session.turn("go")))))))
    assert api.rules() == []
    session.turn("again"), session.turn(INTERRUPT)
    assert api.rules() == ["unexpected_answer"]


@pytest.mark.parametrize(
    ("expect", "words"),
    [
        ("ask", "expected one of allow, deny"),
        ({}, "needs result, message, output or is_error"),
        ({"result": "allow", "message": "x"}, "only a denial has a message"),
        ({"result": "deny", "output": "x"}, "denied has no output"),
        ({"message": "("}, "steps.0.calls.0.expect.message: .* not a valid regular expression"),
        ({"mesage": "x"}, "mesage"),
    ],
)
def test_an_expect_that_cannot_hold_is_refused(api, expect, words):
    with pytest.raises(MockError, match=words):
        api.mock.scenario({"steps": [step(expect)]})


def test_decisions_show_each_answer_and_who_gave_it(api):
    api.mock.scenario(
        {"steps": [{"calls": [{"tool": "bash"}, {"tool": "lookup"}, {"tool": "bash", "expect": "deny"}]}]}
    )
    session = api.session(ASKING, custom(kind="always_ask"))
    denied, run, by_hand = waiting(session.turn("go"))
    assert [decision["answer"] for decision in api.mock.decisions(session.id)] == [None] * 3
    session.send(confirm(denied, "deny", deny_message="No"), confirm(run), custom_result(run))
    workspace = api.http.get("/v1/agents").headers["anthropic-workspace-id"]
    api.http.post(f"{api.server.inspector_url}workspaces/{workspace}/{session.id}", json={"events": [confirm(by_hand)]})
    answers = [decision["answer"] for decision in api.mock.decisions(session.id)]
    assert [{key: value for key, value in answer.items() if value is not None} for answer in answers] == [
        {"confirmation": "deny", "deny_message": "No", "confirmed_by": "client"},
        {"confirmation": "allow", "confirmed_by": "client", "result": "42", "is_error": False, "result_by": "client"},
        {"confirmation": "allow", "confirmed_by": "inspector"},
    ]
    assert api.rules() == []


def test_a_wait_ends_with_the_pause_and_then_with_the_ending(api):
    with ThreadPoolExecutor() as pool:
        pause, ending = pool.submit(api.mock.wait_for, "pause"), pool.submit(api.mock.wait_for, "ending")
        session, ids = api.paused(2)
        assert [call["event_id"] for call in pause.result()["calls"]] == ids
        assert pause.result()["session"]["id"] == session.id and not ending.done()
        session.send(*map(confirm, ids))
        assert (ending.result()["stop_reason"], ending.result()["calls"]) == ({"type": "end_turn"}, [])
    session.read()
    api.beta.sessions.delete(session.id)
    assert api.mock.wait_for("ending", session.id) == {**ending.result(), "session": None}


def test_an_old_ending_does_not_count_once_another_turn_is_sent_or_asked_for(api):
    session = api.session()
    session.turn("one")
    first = api.mock.wait_for("ending")
    with pytest.raises(MockError, match="no ending after .* ended its turn with .end_turn"):
        api.mock.wait_for("ending", after=first, timeout_ms=0)
    api.mock.settings(start_lag_ms=60_000)
    session.send("two")
    with pytest.raises(MockError, match="has yet to take effect"):
        api.mock.wait_for("ending", timeout_ms=0)
    api.mock.advance_clock(60_000)
    assert api.mock.wait_for("ending", after=first)["at"] != first["at"]


def test_a_timeout_says_what_the_sessions_are_doing(api):
    def timeout(*arguments):
        with pytest.raises(MockError) as caught:
            api.mock.wait_for(*arguments, timeout_ms=1)
        return str(caught.value)

    assert timeout("pause").endswith("no session has been created with this key")
    fresh, allowed = api.session(), api.session(toolset())
    allowed.turn(call())
    assert f"to bash, got the verdict allow; {fresh.id} has been sent no message" in timeout("pause")
    paused, _ = api.paused()
    assert timeout("ending", paused.id).endswith(f"{paused.id} waits for a user.tool_confirmation for its bash call")
    assert "not found" in timeout("pause", absent(paused.id))


def test_waiting_does_not_start_a_turn_ahead_of_its_stream(api):
    api.mock.settings(start_grace_ms=60_000)
    session = api.session(ASKING, stream=False)
    session.send(call())
    with pytest.raises(MockError):
        api.mock.wait_for("pause", timeout_ms=0)
    session.connect()
    assert waiting(session.read()) == [api.mock.wait_for("pause")["calls"][0]["event_id"]]


def test_a_scenario_that_is_never_played_says_why(api):
    api.mock.scenario([{"name": "shadowed", "steps": [{}]}, {"match": {"message": "deplyo"}, "steps": [step("deny")]}])
    assert all("no session has had a message" in message for message in api.messages("unused_scenario"))
    api.mock.scenario({"steps": [{"say": "hi"}]})
    api.session().turn("deploy")
    shadowed, misspelt = api.messages("unused_scenario")
    assert shadowed.startswith('The scenario "shadowed"') and shadowed.endswith(
        "each message went to a scenario ahead of it."
    )
    assert 'missed its match {"message":"deplyo"}' in misspelt and "unexpected_answer" in api.rules()
    api.mock.control("DELETE", "scenarios")
    assert api.rules() == []


def test_a_fault_that_never_fires_says_why(api, caplog):
    api.mock.fault({"on": {"request": "POST /v1/session/*/events"}, "do": "lose_response"})
    assert 'The nearest is "POST /v1/sessions/*/events"' in caplog.text
    api.mock.fault(
        [
            {"on": {"request": "GET /v1/vaults"}, "do": {"status": 500}, "skip": 1},
            {"on": {"event": "a.b"}, "do": "close_stream"},
        ]
    )
    api.beta.vaults.list()
    session = api.session()
    api.mock.emit(session.id, {"type": "a.b"})
    assert [line for line in session.stream.response.iter_lines() if "a.b" in line]
    misspelt, skipped = api.messages("unfired_fault")
    assert "no route that the mock serves" in misspelt and skipped.endswith("Its skip is 1, and it has skipped 1.")
    with pytest.raises(AssertionError, match=r"error\[unfired_fault"):
        api.mock.check()


def test_what_is_optional_need_not_come_into_play(api):
    mock = Workspace(api.mock.base_url, needs_requests=True, strict=True)
    mock.scenario({"optional": True, "steps": [step("deny")]})
    mock.fault({"on": {"request": "GET /v1/vaults"}, "do": {"status": 500}, "optional": True})
    stub = {"on": {"request": "POST /v1/messages"}, "reply": {"body": "Hi"}}
    mock.stub({**stub, "optional": True})
    assert mock.report() == {"ok": True, "findings": []}
    mock.stub(stub)
    assert [(found["rule"], found["severity"]) for found in mock.report()["findings"]] == [
        ("unused_stub", "error"),
        ("no_requests", "error"),
    ]


@pytest.mark.parametrize(
    ("steps", "rule"),
    [
        ([{"calls": [{"tool": "bsah"}]}], "unknown_tool"),
        ([{"calls": [{"role": "custom"}]}], "unplayable_scenario"),
        ([{"delegate": [{"agent": "Nobody", "message": "Hi"}]}], "unplayable_scenario"),
    ],
)
def test_a_scenario_that_does_not_fit_the_agent_fails_the_test(api, steps, rule):
    api.mock.scenario({"steps": steps})
    api.session(toolset()).turn("go")
    assert (api.rules(), api.mock.report()["ok"]) == ([rule], False)


@pytest.mark.parametrize(
    ("tools", "tool", "words"),
    [
        ([toolset(), custom()], "lokup", 'no tool "lokup". The nearest is "lookup"'),
        ([toolset()], "Bash", 'The nearest is "bash"'),
        ([mcp_toolset()], "hbu/search", 'no MCP server "hbu". The nearest is "hub"'),
        ([custom()], "bash", "no agent toolset"),
        ([{**toolset(), "default_config": {"enabled": False}}], "bash", None),
        ([{**mcp_toolset(), "default_config": {"enabled": False}}], "hub/anything", None),
    ],
)
def test_a_tool_that_the_agent_lacks_is_a_warning_and_one_that_it_disabled_is_not(api, tools, tool, words):
    api.session(*tools).turn(call(tool))
    assert [words in message for message in api.messages("unknown_tool")] == ([True] if words else [])


def test_a_reset_goes_back_to_the_checkpoint(start):
    api = start("--seed", "1")
    kept = api.agent()
    api.mock.control("POST", "checkpoint")
    sessions = []
    for _ in range(2):
        api.beta.agents.update(kept.id, name="Renamed")
        sessions.append(api.session(stream=False).id)
        api.mock.reset()
        assert api.beta.agents.list().data == [kept] and api.beta.sessions.list().data == []
    assert sessions[0] != sessions[1]
    api.mock.control("DELETE", "checkpoint"), api.mock.reset()
    assert api.beta.agents.list().data == []


def test_a_request_about_a_session_of_the_test_before_counts_for_nothing(api):
    session = api.session(stream=False)
    api.mock.reset()
    api.mock.fault({"on": {"request": "GET /v1/sessions/*"}, "do": {"status": 500}})
    with refused(404):
        session.get()
    report = api.mock.control("GET", "report?needs_requests=true")
    assert [finding["rule"] for finding in report["findings"]] == ["unfired_fault", "no_requests"]
    with Api(api.server) as other, refused(404):
        other.beta.sessions.retrieve(session.id)
    assert other.rules() == ["invalid_request"]
