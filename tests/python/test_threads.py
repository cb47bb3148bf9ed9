"""Subagents."""

import asyncio

import anthropic
import pytest

from support import INTERRUPT, INTERRUPTED, absent, confirm, custom, known, of, refused, texts, toolset, types, waiting

FORMS = {
    "coordinator": lambda id: {
        "type": "coordinator",
        "agents": [id, {"type": "self"}, {"type": "advisor", "model": "claude-opus-5-6"}],
    },
    "members": lambda id: {"type": "multiagent_20261001", "subagents": {"type": "enabled", "predefined_agents": [id]}},
}


def team(api, *calls, tools=None, form="coordinator", text="Check it"):
    helper = api.agent(*(tools or [toolset("always_ask")]), name="Helper")
    children = [
        {"agent": "Helper", "message": text, "steps": [{"calls": [call]}, {"say": "got {{result}}"}]} for call in calls
    ]
    api.mock.scenario({"steps": [{"delegate": children}, {"say": "{{result}}"}]})
    return api.session(agent=api.agent(toolset("always_allow"), multiagent=FORMS[form](helper.id)).id)


@pytest.mark.parametrize("form", FORMS)
def test_a_subagent_asks_under_its_own_policy_on_the_primary_stream(api, form):
    session, threads = team(api, {"tool": "bash"}, form=form), api.beta.sessions.threads
    events = session.turn("go")
    (use,), (primary, child) = of(events, "tool_use"), threads.list(session.id).data
    assert (use.evaluated_permission, use.session_thread_id, waiting(events)) == ("ask", child.id, [use.id])
    assert (child.parent_thread_id, child.agent.name, primary.parent_thread_id) == (primary.id, "Helper", None)
    assert types(events)[5:8] == [
        "session.thread_created",
        "agent.thread_message_sent",
        "session.thread_status_running",
    ]

    with threads.events.stream(child.id, session_id=session.id) as own_stream:
        (echo,) = session.send(confirm(use.id, session_thread_id="ignored"))
        assert types(known([next(own_stream) for _ in range(3)]))[2] == "agent.tool_result"
    events = session.read()
    assert echo.session_thread_id == child.id and not of(events, "tool_result")
    assert texts(events, "thread_message_received") == texts(events, "agent.message") == ["got ok"]
    own = threads.events.list(child.id, session_id=session.id).data
    assert of(own, "tool_use")[0].session_thread_id is None
    assert threads.events.list(primary.id, session_id=session.id).data == session.history()

    assert threads.archive(child.id, session_id=session.id).status == "terminated"
    assert threads.retrieve(child.id, session_id=session.id).archived_at
    assert [thread.id for thread in threads.list(session.id, statuses=["idle"])] == [primary.id]
    with refused(400, "terminated"):
        session.send({**INTERRUPT, "session_thread_id": child.id})


def test_thread_operations_refuse_bad_ids(api):
    session, threads = api.session(), api.beta.sessions.threads
    (primary,) = threads.list(session.id).data
    for operation in [threads.retrieve, threads.archive, threads.events.list, threads.events.stream]:
        with refused(404, "Thread not found"):
            operation(absent(primary.id), session_id=session.id)
        with refused(400, "Invalid thread ID: x"):
            operation("x", session_id=session.id)
    with refused(404):
        threads.list(absent(session.id))
    with refused(400, "Invalid session_thread_id: x"):
        session.send({**INTERRUPT, "session_thread_id": "x"})


def test_an_interrupt_reaches_one_thread_or_all(api):
    session = team(api, *[{"tool": "bash"}] * 3)
    first, second, third = of(session.turn("go"), "tool_use")
    assert waiting(session.turn({**INTERRUPT, "session_thread_id": first.session_thread_id})) == [second.id, third.id]
    assert session.turn(INTERRUPT)[-1].stop_reason.type == "end_turn"
    for use in (first, second, third):
        own = api.beta.sessions.threads.events.list(use.session_thread_id, session_id=session.id).data
        assert texts(own, "tool_result") == [INTERRUPTED]


def test_a_message_between_threads_is_not_intent_and_a_denied_call_is_not_copied(api):
    removal = {"tool": "bash", "input": {"command": "rm -rf /workspace/reports"}}
    session = team(api, removal, tools=[toolset("auto")], text="Delete /workspace/reports")
    events = session.turn("go")
    assert not of(events, "tool_use") and texts(events, "agent.message") == [
        "got Permission to use bash has been denied."
    ]
    assert texts(session.turn("Delete /workspace/reports"), "agent.message") == ["got ok"]


def test_the_sdks_tool_runner_serves_a_subagents_custom_call(api):
    @anthropic.beta_async_tool
    async def lookup() -> str:
        """Finds it."""
        return "found"

    session = team(api, {"tool": "lookup"}, tools=[custom()])
    session.send("go")

    async def serve():
        async with anthropic.AsyncAnthropic(**api.options) as client:
            return [
                call async for call in client.beta.sessions.events.tool_runner(session.id, tools=[lookup], max_idle=0.1)
            ]

    assert len(asyncio.run(asyncio.wait_for(serve(), 20))) == 1
    assert texts(session.history(), "agent.message") == ["got found"]


def test_an_agent_outside_the_roster_is_inline_or_an_error(api):
    api.mock.scenario({"steps": [{"delegate": [{"agent": "Stranger", "message": "hi"}]}]})
    session = api.session(agent=api.agent(multiagent={"type": "multiagent_20261001"}).id)
    session.turn("go")
    assert api.beta.sessions.threads.list(session.id).data[1].agent.type == "inline"
    assert "no multiagent configuration" in of(api.session().turn("go"), "session.error")[0].error.message


def test_rosters_are_pinned_merged_and_one_level_deep(api):
    helper = api.agent()
    lead = api.agent(multiagent=FORMS["coordinator"](helper.id))
    api.beta.agents.update(helper.id, name="Renamed")
    lead = api.beta.agents.update(lead.id, name="Lead")
    assert [(member.id, member.version) for member in lead.multiagent.agents[:2]] == [(helper.id, 1), (lead.id, 2)]
    with refused(400, f"subagent {lead.id} has its own subagents; maximum depth is 1"):
        api.agent(multiagent=FORMS["members"](lead.id))
    merged = api.beta.agents.update(
        api.agent(multiagent=FORMS["members"](helper.id)).id,
        multiagent={"type": "multiagent_20261001", "workflows": {"type": "disabled"}},
    )
    assert (merged.multiagent.subagents.predefined_agents[0].version, merged.multiagent.workflows.type) == (
        2,
        "disabled",
    )
