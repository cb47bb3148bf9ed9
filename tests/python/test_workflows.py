"""Workflow runs, advisors and compaction through the SDK. The engine's own tests have the order of their events."""

import json
import re

import pytest

from agents_mock import MockError
from support import cli, confirm, of, refused, texts, toolset, types, waiting

TESTER = {"agent": "Tester", "steps": [{"calls": [{"tool": "bash"}]}]}
WORKFLOW = {"name": "checks", "phases": [{"name": "Test", "agents": [TESTER]}], "afterwards": [{"say": "All checked"}]}
STEPS = [{"advisor": "Run the tests"}, {"compact": True, "say": "Starting", "workflow": WORKFLOW}]


def planner(api, model="claude-opus-4-8", **multiagent):
    advisor = {"type": "enabled", "model": model}
    multiagent = {"type": "multiagent_20261001", "advisor": advisor, **multiagent}
    return api.session(agent=api.agent(toolset("always_ask"), model=model, multiagent=multiagent).id)


def play(session):
    session.turn(confirm(*waiting(session.turn("go"))))
    return session.history()


def test_a_runs_ask_reaches_the_primary_stream_and_its_thread_names_the_run(api):
    api.mock.scenario({"steps": STEPS})
    session = planner(api)
    events = session.turn("go")
    (run,), (use,) = of(events, "workflow_run.created"), of(events, "tool_use")
    assert [each.workflow_run_id for each in of(events, "thread_created")] == [None, run.workflow_run_id]
    with refused(400) as caught:
        api.beta.sessions.update(session.id, agent={"tools": []})
    assert caught.value.body["error"]["details"] == {"error_code": "workflow_run_open"}
    assert texts(session.turn(confirm(use.id)), "agent.message") == ["All checked"]

    _, advisor, tester = api.beta.sessions.threads.list(session.id)
    assert advisor.agent.to_dict() == {"type": "advisor", "model": "claude-opus-4-8"}
    assert (tester.id, tester.workflow_run_id, tester.agent.type) == (
        use.session_thread_id,
        run.workflow_run_id,
        "inline",
    )
    assert tester.archived_at and api.rules() == ["invalid_request"]


@pytest.mark.parametrize(("model", "kind"), [("claude-opus-4-8", "text"), ("claude-opus-5", "redacted")])
def test_some_advisors_hide_their_advice(api, model, kind):
    api.mock.scenario({"steps": STEPS[:1]})
    (received,) = of(planner(api, model).turn("go"), "thread_message_received")
    assert types(received.content) == [kind]


def test_an_archive_ends_a_run_in_the_history_and_not_on_the_stream(api):
    api.mock.scenario({"steps": STEPS[1:]})
    session = planner(api)
    session.turn("go")
    api.beta.sessions.archive(session.id)
    assert [event.type for event in session.stream] == ["session.status_terminated"]
    assert session.history()[-1].result.type == "stopped"
    assert "service_may_refuse" in api.rules()


def test_a_step_that_the_agent_cannot_take_is_named(api):
    with pytest.raises(MockError, match="only the primary agent can start a run"):
        api.mock.scenario({"steps": [{"workflow": {"agents": [{"agent": "A", "steps": [{"workflow": {}}]}]}}]})
    api.mock.scenario({"steps": STEPS})
    for disabled, words in [("advisor", "the agent has none"), ("workflows", "with workflows enabled")]:
        events = planner(api, **{disabled: {"type": "disabled"}}).turn("go")
        assert words in of(events, "session.error")[0].error.message


def test_import_reads_them_as_steps_that_play_the_same(api, start, tmp_path):
    def comparable(events):
        kept = [{**event.to_dict(mode="json"), "processed_at": None, "usage": None} for event in events]
        return re.sub(r"(sevt|sthr|wrun|wrph)_\w+", "id", json.dumps(kept))

    api.mock.scenario({"steps": STEPS})
    events, file = play(planner(api)), tmp_path / "run.jsonl"
    file.write_text("".join(event.model_dump_json() + "\n" for event in events))
    assert cli("compare", file).returncode == 0
    scenarios = cli("import", file).stdout
    assert all(f"{key}:" in scenarios for key in ["advisor", "compact", "workflow"]) and "insert" not in scenarios
    run = cli("import", file, "--out", tmp_path / "fixtures")
    ids = dict(line.split(": ") for line in run.stdout.splitlines()[-2:])
    again = start("--fixtures", tmp_path / "fixtures")
    assert comparable(play(again.session(agent=ids["agent"], environment_id=ids["environment"]))) == comparable(events)
    assert again.rules() == []
