"""agents_mock_case and explore, in pytest projects of their own."""

import shutil

import pytest

from agents_mock import MockError
from support import ROOT, SEND, call, run_in, toolset

CLIENTS = """
import asyncio, os, threading, anthropic, pytest
from client import run

CLIENT = anthropic.Anthropic()
HELLO = {"type": "user.message", "content": [{"type": "text", "text": "Hello"}]}

def correct(case):
    run(CLIENT, case.agent_id, case.environment_id, case.turns)

async def trusting():
    '''It takes a stream's end for the turn's, and only end_turn for an ending.'''
    async with anthropic.AsyncAnthropic() as client:
        sessions = client.beta.sessions
        id = (await sessions.create(agent=os.environ["AGENTS_MOCK_AGENT_ID"], environment_id=os.environ["AGENTS_MOCK_ENVIRONMENT_ID"])).id
        async with await sessions.events.stream(id) as stream:
            await sessions.events.send(id, events=[HELLO])
            async for event in stream:
                if event.type == "agent.tool_use":
                    await sessions.events.send(id, events=[{"type": "user.tool_confirmation", "tool_use_id": event.id, "result": "allow"}])
                elif event.type == "session.status_idle" and event.stop_reason.type == "end_turn":
                    return

ALL = {"529", "429", "500", "outage", "lose_response", "cut_stream", "close_stream", "stall_stream", "slow_stream", "page_size", "start_grace_ms", "start_lag_ms", "step_delay_ms", "unblock_delay_ms", "interrupt_delay_ms", "status_lag_ms", "output_lag_ms", "stale_idles", "late_subagent_calls", "ordered_answers", "duplicate_webhooks"}

@pytest.fixture
def anyio_backend():
    return "asyncio"
"""


@pytest.fixture
def run_tests(tmp_path):
    def run_tests(source, *flags):
        shutil.copy(ROOT / "examples/client.py", tmp_path)
        (tmp_path / "test_it.py").write_text(CLIENTS + source)
        (tmp_path / "pytest.ini").write_text("[pytest]\nagents_mock_env = true")
        return run_in(tmp_path, *flags)

    return run_tests


def test_the_python_example_passes_its_cases_and_a_sample_of_two_faults(run_tests):
    source = """
@pytest.mark.agents_mock_cases(groups=["turns", "stalls"], timeout=60)
def test_case(agents_mock_case):
    correct(agents_mock_case)

def test_explore(agents_mock):
    result = agents_mock.explore(correct, cases=["custom_tool"], depth=2, runs=150, skip=["stall_stream", "slow_stream"])
    assert result["runs"] == 151
    assert CLIENT.beta.sessions.list().data == []
"""
    assert "49 passed" in run_tests(source, "--agents-mock-strict")


def test_the_example_test_passes(tmp_path):
    for name in ["client.py", "test_client.py"]:
        shutil.copy(ROOT / "examples" / name, tmp_path)
    assert "3 passed" in run_in(tmp_path, "-k", "no_fault or plain_reply or refuses")


def test_approvals_takes_the_tests_scenarios_as_samples_and_saves_a_case_that_replays(run_tests, tmp_path):
    source = """
import client

def test_it(agents_mock, monkeypatch):
    monkeypatch.setattr(client, "is_allowed", lambda call: call.input["command"].startswith("terraform plan"))
    tools = [{"type": "agent_toolset_20260401", "configs": [{"name": "bash", "permission_policy": {"type": "always_ask"}}]}]
    CLIENT.beta.agents.create(name="Mine", model="claude-opus-5-5", tools=tools)
    agents_mock.scenario({"steps": [{"calls": [{"tool": "bash", "input": {"command": "terraform plan"}, "expect": "allow"}]}]})
    with pytest.raises(AssertionError, match="allowed  bash: terraform plan; rm -rf"):
        agents_mock.approvals(correct, agent="Mine")
    with pytest.raises(AssertionError, match="unexpected_answer"):
        agents_mock.explore(correct, cases=["agents-mock-failures"], depth=0)
"""
    assert "1 passed" in run_tests(source)


def test_a_case_judges_a_test_as_it_would_a_command(run_tests):
    source = """
cases = pytest.mark.agents_mock_cases

@cases("plain_reply")
def test_does_nothing(agents_mock_case):
    pass

@cases("refusal", "plain_reply")
def test_raises(agents_mock_case):
    correct(agents_mock_case)
    raise RuntimeError("ours")

@cases("refusal")
def test_asserts(agents_mock_case):
    with pytest.raises(RuntimeError):
        correct(agents_mock_case)
    assert 1 == 2

@cases("plain_reply", timeout=1)
def test_blocks(agents_mock_case):
    correct(agents_mock_case)
    while True:
        try:
            threading.Event().wait()
        except Exception:
            pass

@pytest.mark.anyio
@cases("refusal", "ask_builtin", timeout=3)
async def test_async(agents_mock_case):
    await trusting()

@cases("restart_during_pause")
def test_restart(agents_mock_case):
    pass

def test_afterwards(agents_mock):
    assert "AGENTS_MOCK_AGENT_ID" not in os.environ and CLIENT.beta.agents.list().data == []
"""
    output = run_tests(source, "-rA")
    for name in ["does_nothing[plain_reply]", "raises[plain_reply]", "asserts[refusal]", "blocks[plain_reply]", "async[refusal] - Failed: refusal"]:  # fmt: skip
        assert f"FAILED test_it.py::test_{name}" in output, output
    assert "5 failed, 3 passed, 1 error" in output, output
    for words in ["returned without being shown", "RuntimeError: ours", "still running after 1 s", "not only end_turn", "kills its client"]:  # fmt: skip
        assert words in output, output


def test_a_default_case_that_does_not_fit_the_agent_is_skipped_and_a_named_one_fails(run_tests):
    source = """
@pytest.mark.agents_mock_cases(agent="unattended")
def test_default(agents_mock_case):
    correct(agents_mock_case)

@pytest.mark.agents_mock_cases("ask_mcp", agent="unattended")
def test_named(agents_mock_case):
    correct(agents_mock_case)
"""
    output = run_tests(source, "-rA", "-k", "ask_mcp or late_start")
    assert "1 failed, 1 passed, 1 skipped" in output and "FAILED test_it.py::test_named" in output, output
    assert output.count("has no MCP tool that asks") >= 2, output


def test_exploring_tells_a_story_and_saves_a_case_that_replays_it(run_tests, tmp_path):
    source = """
@pytest.mark.anyio
async def test_1_async(agents_mock):
    await agents_mock.explore(trusting, skip=list(ALL - {"close_stream"}), runs=5)

def test_2_replay(agents_mock):
    agents_mock.explore(trusting, cases=["agents-mock-failures"], depth=0)

def test_3_correct(agents_mock):
    agents_mock.explore(correct, cases=["agents-mock-failures"], depth=0)

@pytest.mark.anyio
async def test_4_not_awaited(agents_mock):
    agents_mock.explore(trusting)

@pytest.mark.anyio
async def test_5_hangs(agents_mock):
    async def waits():
        await trusting()
        if "close" in os.environ["AGENTS_MOCK_CASE"]:
            await asyncio.Event().wait()
    await agents_mock.explore(waits, skip=list(ALL - {"close_stream"}), timeout=3, out="hangs", jobs=1)

def test_6_lambda(agents_mock):
    agents_mock.explore(lambda: trusting())
"""
    output = run_tests(source, "-rA")
    assert "5 failed, 1 passed" in output and "PASSED test_it.py::test_3_correct" in output, output
    (saved,) = (tmp_path / "agents-mock-failures").iterdir()
    for words in ["The stream ends cleanly after", f"cases=['agents-mock-failures/{saved.name}'], depth=0", "never awaited", "still running after 3 s", "runs skipped", "declare it with async def"]:  # fmt: skip
        assert words in output, output


def test_exploring_plays_what_the_test_has_arranged_and_then_gives_its_workspace_back(api, tmp_path):
    agent, before = api.agent(toolset("auto")), api.session(stream=False)
    api.mock.scenario({"steps": [{"calls": [{"tool": "read"}]}]})
    api.mock.evaluator(rules=[{"verdict": "deny"}])
    api.mock.settings(legacy_events=True)
    api.mock.fault({"on": {"request": "GET /v1/agents"}, "do": {"delay_ms": 1}})
    seen = set()

    def client():
        assert agent in api.beta.agents.list().data and api.beta.sessions.list().data == []
        session = api.session(agent=agent.id)
        (use,) = [event for event in session.turn("go") if event.type == "agent.tool_use"]
        assert (use.evaluated_permission, use.evaluation) == ("deny", None)
        seen.add(session.id)

    faults = [
        "529",
        "429",
        "500",
        "outage",
        "lose_response",
        "cut_stream",
        "close_stream",
        "stall_stream",
        "slow_stream",
    ]
    result = api.mock.explore(client, skip=[*faults, "page_size"], out=tmp_path)
    assert result["runs"] == len(seen) == 12 and not result["has_notes"]
    assert [session.id for session in api.beta.sessions.list()] == [before.id] and api.rules() == []


def test_during_a_case_a_wait_ends_only_once_the_client_was_shown_the_ending(api):
    api.mock.control("POST", "case", {"case": "plain_reply"})
    session = api.session(stream=False)
    session.send("Hello")
    session.get()
    with pytest.raises(MockError, match="no ending came"):
        api.mock.wait_for("ending", timeout_ms=0)
    session.history()
    assert api.mock.wait_for("ending")["session_id"] == session.id


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("case", {"case": "plain"}, "no built-in case"),
        ("case", {"case": {"agent": "Nobody", "faults": [{"on": SEND, "do": "lose_response"}]}}, "the nearest is"),
        ("case", {"case": "plain_reply", "timeout_ms": 0}, "timeout_ms"),
        ("explore", {"skip": ["cut"]}, "is none of 529"),
        ("explore", {"depth": 4}, "depth"),
        ("case/finish", {"exit": "returned"}, "no case is under way"),
    ],
)
def test_a_refused_request_changes_nothing(api, path, body, cause):
    with pytest.raises(MockError, match=cause):
        api.mock.control("POST", path, body)
    assert api.beta.agents.list().data == []
    api.session(toolset()).turn(call())
    assert api.rules() == []


def test_a_reset_ends_an_exploration_and_goes_back_to_the_checkpoint(api):
    agent = api.agent()
    api.mock.control("POST", "checkpoint")
    api.mock.control("POST", "explore", {})
    with pytest.raises(MockError, match="under way"):
        api.mock.control("POST", "explore", {})
    api.mock.reset()
    assert api.mock.control("GET", "case/watch?run=0") == {"timed_out": False}
    assert [each.id for each in api.beta.agents.list()] == [agent.id]
