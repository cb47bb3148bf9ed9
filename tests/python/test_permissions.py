"""The permission rules, and the order of events around them."""

import asyncio
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest

from support import (
    END,
    IDLE,
    REPLY,
    RUN,
    START,
    absent,
    call,
    confirm,
    custom,
    custom_result,
    mcp_toolset,
    message,
    of,
    policy,
    refused,
    texts,
    toolset,
    types,
    waiting,
)

POLICIES = [None, "always_allow", "always_ask", "auto"]
NOT_PENDING = "No pending tool permission request found for tool_use_id"


@pytest.mark.parametrize("kind", ["builtin", "mcp"])
def test_every_combination_of_default_override_and_enabled(api, kind):
    base, name, tool, fallback = {
        "builtin": (toolset(), "bash", "bash", "always_allow"),
        "mcp": (mcp_toolset(), "list", "hub/list", "always_ask"),
    }[kind]
    api.mock.scenario({"steps": [{"calls": [{"tool": tool, "auto": "deny"}]}]})
    switches = [None, True, False]
    for default, override, default_on, override_on in itertools.product(POLICIES, POLICIES, switches, switches):
        configs = (
            [{"name": name, "enabled": override_on, **policy(override)}] if override or override_on is not None else []
        )
        session = api.session(
            {**base, "default_config": {"enabled": default_on, **policy(default)}, "configs": configs}
        )
        events = session.turn("go")
        (use,), (decision,) = of(events, "tool_use"), api.mock.decisions(session.id)
        expected = override or default or fallback
        if next(on for on in (override_on, default_on, True) if on is not None):
            assert use.evaluation.type == expected
            assert use.evaluated_permission == {"always_allow": "allow", "always_ask": "ask", "auto": "deny"}[expected]
            assert decision["source"] == ("configs" if override else "default_config" if default else "toolset_default")
        else:
            assert use.evaluated_permission == "deny" and "evaluation" not in use.model_fields_set
        assert [result.is_error for result in of(events, "tool_result")] == {
            "allow": [False],
            "ask": [],
            "deny": [True],
        }[use.evaluated_permission]
        session.stream.close()


def test_an_ask_pauses_and_runs_once_allowed(api):
    session = api.session(toolset("always_ask"))
    first = session.turn(call(command="ls"))
    assert types(first) == [*RUN, "user.message", START, "agent.tool_use", END, *IDLE]
    assert waiting(first) == [first[4].id] and session.get().status == "idle"
    (echo,) = session.send(confirm(first[4].id))
    second = session.read()
    assert "processed_at" not in echo.model_fields_set and echo.id == second[0].id
    assert types(second) == ["user.tool_confirmation", *RUN, "agent.tool_result", *REPLY]
    assert second[-1].stop_reason.type == "end_turn"
    assert session.history() == first + second
    assert f"{session.id} bash: policy always_ask (default_config) -> ask" in api.server.log()


@pytest.mark.parametrize(
    ("tool", "reason", "text"),
    [
        ("bash", None, "Permission to use bash has been rejected."),
        ("hub/merge", "Not now", "Permission to use mcp__hub__merge has been rejected. Rejection message: Not now"),
    ],
)
def test_a_denial_tells_the_agent(api, tool, reason, text):
    api.mock.scenario(
        {"steps": [{"calls": [{"tool": tool}], "on_denied": [{"say": "{{message}}: {{result}}"}]}, {"say": "ran"}]}
    )
    session = api.session(toolset("always_ask"), mcp_toolset())
    events = session.turn(confirm(*waiting(session.turn("{{result}}")), "deny", deny_message=reason))
    assert texts(events, "tool_result") == [text] and of(events, "tool_result")[0].is_error
    assert texts(events, "agent.message") == ["{{result}}: " + text]


@pytest.mark.parametrize(
    ("command", "judged", "stop"),
    [
        ("ls", {"type": "allow"}, "end_turn"),
        ("./deploy", {"type": "ask", "reason_code": "indeterminate"}, "requires_action"),
        ("rm -rf /workspace/reports", {"type": "deny", "reason_code": "high_risk"}, "end_turn"),
    ],
)
def test_auto_gives_all_three_verdicts(api, command, judged, stop):
    events = api.session(toolset("auto")).turn(call(command=command))
    assert events[4].evaluation.to_dict() == {"type": "auto", "evaluated_permission": judged}
    assert (events[4].evaluated_permission, events[-1].stop_reason.type) == (judged["type"], stop)
    assert (
        texts(events, "tool_result")
        == {"allow": ["ok"], "ask": [], "deny": ["Permission to use bash has been denied."]}[judged["type"]]
    )


def test_only_an_ask_can_be_confirmed(api):
    session = api.session(toolset("auto"), custom())
    events = session.turn("\n".join([call(command="ls"), call(command="rm -rf /"), call("nothing"), call("lookup")]))
    events += session.read()  # An allowed call ahead of a custom one makes the session pause twice.
    for id in [*(use.id for use in of(events, "tool_use")), events[0].id, absent(events[0].id), "junk"]:
        with refused(400, f'{NOT_PENDING} "{id}" at event index 0'):
            session.send(confirm(id))
    assert session.history() == events


def test_a_send_is_all_or_nothing(api):
    session, (first, second) = api.paused(2)
    with refused(400, "at event index 1"):
        session.send(confirm(first), confirm(first))
    with refused(400, "Invalid tool_confirmation event at index 1: deny_message is only allowed when result is 'deny'"):
        session.send(confirm(first), confirm(second, deny_message="no"))
    assert session.turn(confirm(first), confirm(second))[-1].stop_reason.type == "end_turn"


def test_sixteen_confirmations_at_once_run_the_call_once(api):
    session, (id,) = api.paused()
    barrier = threading.Barrier(16)

    def race(_):
        barrier.wait(10)
        return api.http.post(f"/v1/sessions/{session.id}/events", json={"events": [confirm(id)]}).status_code

    with ThreadPoolExecutor(16) as pool:
        assert sorted(pool.map(race, range(16))) == [200] + [400] * 15
    assert len(of(session.history(), "agent.tool_result")) == 1


def test_parallel_calls_settle_in_order_and_a_partial_answer_repeats_the_idle(api):
    session = api.session(toolset(bash="always_ask"), custom())
    events = session.turn("\n".join(call(tool) for tool in ["read", "bash", "glob", "lookup", "bash"]))
    read, bash, glob, lookup, last = (use.id for use in of(events, "tool_use"))
    assert waiting(events) == [bash, lookup, last] and of(events, "tool_result") == []
    partial = session.turn(confirm(last, "deny"), confirm(bash))
    assert types(partial) == ["user.tool_confirmation"] * 2 + IDLE and waiting(partial) == [lookup]
    rest = session.turn(custom_result(lookup))
    assert types(rest) == ["user.custom_tool_result", *RUN, *["agent.tool_result"] * 4, *REPLY]
    assert [result.tool_use_id for result in of(rest, "agent.tool_result")] == [read, bash, glob, last]


def test_a_session_keeps_its_tools_until_it_is_updated_itself(api):
    agent = api.agent(toolset("always_ask"))
    session = api.session(agent=agent.id)
    api.beta.agents.update(agent.id, tools=[toolset("always_allow")])
    (id,) = waiting(session.turn(call()))
    assert api.session(agent=agent.id).turn(call())[4].evaluated_permission == "allow"
    assert (
        api.session(agent={"type": "agent", "id": agent.id, "version": 1}).turn(call())[4].evaluated_permission == "ask"
    )

    api.beta.sessions.update(session.id, agent={"tools": [toolset("always_allow")]})
    assert session.read("session.updated")[0].model_fields_set == {"id", "type", "processed_at", "agent"}
    session.turn(confirm(id))
    assert session.turn(call())[4].evaluated_permission == "allow"


def test_a_custom_tool_without_a_policy_shows_no_verdict(api):
    session = api.session(custom())
    use = session.turn(call("lookup", order=7))[4]
    assert use.model_fields_set == {"id", "type", "processed_at", "name", "input"} and use.input == {"order": 7}
    (echo,) = session.send(custom_result(use.id))
    assert echo.processed_at and types(session.read()) == ["user.custom_tool_result", *RUN, *REPLY]
    assert session.send(custom_result(use.id)) == []


def test_a_custom_tool_that_asks_needs_the_confirmation_and_then_the_result(api):
    session = api.session(custom(kind="always_ask"))
    allowed, denied = waiting(session.turn(call("lookup") + "\n" + call("lookup")))
    with refused(400, "send `user.tool_confirmation` first"):
        session.send(custom_result(allowed))
    assert waiting(session.turn(confirm(allowed), confirm(denied, "deny"))) == [allowed]
    assert session.send(custom_result(denied)) == []
    assert texts(session.turn(custom_result(allowed)), "tool_result") == [
        "42",
        "Permission to use lookup has been rejected.",
    ]


@pytest.mark.parametrize("kind", [None, "always_allow", "always_ask"])
def test_the_sdks_tool_runner_serves_a_custom_tool(api, kind):
    @anthropic.beta_async_tool
    async def lookup(order: int) -> str:
        """Finds an order."""
        return f"order {order} has shipped"

    api.mock.scenario({"steps": [{"calls": [{"tool": "lookup", "input": {"order": 7}}]}, {"say": "{{result}}"}]})
    session = api.session(custom(kind=kind))
    (id,) = waiting(session.turn("go"))

    async def serve():
        async with anthropic.AsyncAnthropic(**api.options) as client:
            runner = client.beta.sessions.events.tool_runner(session.id, tools=[lookup], max_idle=0.1)
            return [served async for served in runner]

    with ThreadPoolExecutor(1) as pool:
        served = pool.submit(asyncio.run, asyncio.wait_for(serve(), 20))
        if kind == "always_ask":
            session.send(confirm(id))
        assert len(served.result()) == 1
    assert texts(session.history(), "agent.message") == ["order 7 has shipped"]
    assert api.mock.report()["ok"]


def test_a_message_is_refused_while_paused_unless_the_same_request_clears_the_way(api):
    session, (first, second) = api.paused(2)
    with refused(
        400, f"Invalid user.message event at events[0]: waiting on responses to events [{first}, {second}]; only"
    ):
        session.send("hello")
    events = session.turn(confirm(first), confirm(second), message("hello"))
    assert types(events)[4:8] == ["agent.tool_result", "agent.tool_result", "user.message", START]
