"""The pytest plugin, in projects of its own."""

import re
import shutil

import pytest

from support import ROOT, patched, run_in

APPLICATION = """
import anthropic

TOOLS = [{"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "always_ask"}}}]

def set_up(client):
    agent = client.beta.agents.create(name="Ops", model="claude-opus-5-5", tools=TOOLS)
    return {"agent": agent.id, "environment_id": client.beta.environments.create(name="test").id}

def run(client, ids, answer):
    go = {"type": "user.message", "content": [{"type": "text", "text": "go"}]}
    session, events = client.beta.sessions.create(**ids, initial_events=[go]).id, client.beta.sessions.events
    (call,) = events.list(session).data[-1].stop_reason.event_ids
    if answer:
        events.send(session, events=[{"type": "user.tool_confirmation", "tool_use_id": call, "result": answer}])
        events.list(session)
"""
FOUR_TESTS = """
import anthropic, functools, pytest, application

@pytest.mark.parametrize(("name", "answer"), [("first", "deny"), ("unanswered", None), ("wrong", "allow"), ("last", "deny")])
def test(name, answer, client, ids, agents_mock):
    assert client.beta.sessions.list().data == [] and len(client.beta.agents.list().data) == 1
    agents_mock.scenario({"steps": [{"calls": [{"tool": "bash", "expect": "deny"}]}]})
    application.run(client, ids, answer)

@pytest.fixture(scope=SCOPE)
def ids(client):
    return application.set_up(client)
"""
AT_IMPORT = """
import anthropic, pytest
CLIENT = anthropic.Anthropic()
assert CLIENT.api_key.startswith("mock-") and CLIENT.auth_token is None
client = pytest.fixture(lambda: CLIENT, scope="session", name="client")
"""
ON_FIRST_USE = """
import anthropic, functools, pytest
cached = functools.cache(anthropic.Anthropic)
client = pytest.fixture(lambda: cached(), name="client")
"""
IN_A_FIXTURE = """
import anthropic, pytest
client = pytest.fixture(lambda: anthropic.Anthropic(), scope="session", name="client")
"""


@pytest.fixture
def run_pytest(tmp_path):
    def run_pytest(tests, *flags, ini="", conftest="", **variables):
        files = {
            "test_app.py": tests,
            "application.py": APPLICATION,
            "conftest.py": conftest,
            "pytest.ini": f"[pytest]\n{ini}",
        }
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return run_in(tmp_path, *flags, **variables)

    return run_pytest


@pytest.mark.parametrize(
    ("conftest", "scope", "ini", "flags"),
    [
        (AT_IMPORT, "session", "agents_mock_env = true", []),
        (AT_IMPORT, "module", "agents_mock_env = true", ["-n", "2"]),
        (ON_FIRST_USE, "function", "", []),
        (IN_A_FIXTURE, "session", "", []),
        (IN_A_FIXTURE, "module", "", ["-n", "2"]),
    ],
    ids=["import", "import-xdist", "earlier-test", "fixture", "fixture-xdist"],
)
def test_a_long_lived_client_is_checked_in_each_test(run_pytest, conftest, scope, ini, flags):
    output = run_pytest(FOUR_TESTS.replace("SCOPE", repr(scope)), *flags, ini=ini, conftest=conftest)
    failures = dict(re.findall(r"^FAILED test_app.py::test\[(\w+).* - Failed: error\[(\w+)", output, re.M))
    assert failures == {"unanswered": "unanswered_call", "wrong": "unexpected_answer"}, output
    assert "2 failed, 2 passed in" in output


def test_with_agents_mock_env_a_test_is_checked_without_the_fixture(run_pytest):
    tests = """
import anthropic, application
client = anthropic.Anthropic()

def test_abandons():
    go = {"type": "user.message", "content": [{"type": "text", "text": "@call bash"}]}
    client.beta.sessions.create(**application.set_up(client), initial_events=[go])

def test_is_not_blamed():
    assert client.beta.agents.list().data == []
"""
    output = run_pytest(tests, "-o", "agents_mock_env=true")
    assert "1 failed, 1 passed in" in output and "test_abandons - Failed: error[unanswered_call]" in output, output


def test_a_test_without_the_fixture_keeps_its_variables_and_leaves_nothing_to_the_next(run_pytest):
    tests = """
import os, application

def test_before(client, agents_mock):
    pass

def test_unchecked(client):
    assert os.environ["ANTHROPIC_API_KEY"] == os.environ["ANTHROPIC_AUTH_TOKEN"] == "real"
    go = {"type": "user.message", "content": [{"type": "text", "text": "@call bash"}]}
    client.beta.sessions.create(**application.set_up(client), initial_events=[go])

def test_after(client, agents_mock):
    assert client.beta.sessions.list().data == []
"""
    assert "3 passed in" in (output := run_pytest(tests, conftest=IN_A_FIXTURE)), output


WARNED = """
import anthropic, pytest

def ask_for_what_is_not_there():
    with pytest.raises(anthropic.APIStatusError):
        anthropic.Anthropic().beta.agents.retrieve("none")

def test_warned(agents_mock):
    ask_for_what_is_not_there()

@pytest.mark.agents_mock_allow("invalid_request")
def test_waived(agents_mock):
    ask_for_what_is_not_there()

def test_arranges_nothing(agents_mock):
    agents_mock.settings()
"""


@pytest.mark.parametrize("flags", [["-W", "error"], ["-n", "2"]], ids=" ".join)
def test_a_warning_shows_and_does_not_fail(run_pytest, flags):
    output = run_pytest(WARNED, *flags)
    assert "3 passed, 1 warning in" in output and "AgentsMockWarning: warning[invalid_request]" in output, output


@pytest.mark.parametrize(
    ("flags", "marker", "variables"),
    [
        (["--agents-mock-strict"], "", {}),
        (["-o", "agents_mock_strict=true"], "", {}),
        ([], "pytestmark = pytest.mark.agents_mock_strict", {}),
        ([], "", {"AGENTS_MOCK_STRICT": "1"}),
    ],
)
def test_in_strict_mode_it_fails(run_pytest, flags, marker, variables):
    output = run_pytest(WARNED + marker, *flags, **variables)
    assert "1 failed, 2 passed in" in output and "warning[invalid_request]" in output, output


ABANDONS = """
import anthropic, application, pytest

def abandon(client):
    go = {"type": "user.message", "content": [{"type": "text", "text": "@call bash"}]}
    client.beta.sessions.create(**application.set_up(client), initial_events=[go])
"""


@pytest.mark.parametrize(
    "flags", [[], ["-n", "2", "-o", f"agents_mock_fixtures={ROOT / 'fixtures'}"]], ids=["", "xdist"]
)
def test_a_mistake_under_another_key_fails_its_own_test_alone_and_names_the_key(run_pytest, flags):
    tests = """
def test_abandons(agents_mock):
    abandon(anthropic.Anthropic(api_key="a-hard-coded-9f3k"))

def test_goes_on_with_that_key(agents_mock):
    anthropic.Anthropic(api_key="a-hard-coded-9f3k").beta.agents.list()

def test_has_a_second_workspace(agents_mock):
    other = type(agents_mock)(agents_mock.base_url)
    other.settings(page_size=5)
    abandon(anthropic.Anthropic(api_key=other.api_key))
"""
    output = run_pytest(ABANDONS + tests, *flags)
    assert (
        "1 failed, 2 passed, 1 warning in" in output and "test_abandons - Failed: error[unanswered_call]" in output
    ), output
    assert "another key than the test's (key …9f3k)" in output and "key a-hard-coded" not in output


@pytest.mark.parametrize("scope", ["function", "module"])
def test_a_mistake_in_a_teardown_is_an_error_of_that_test(run_pytest, scope):
    tests = f"""
@pytest.fixture(scope="{scope}")
def app():
    client = anthropic.Anthropic()
    yield
    abandon(client)

def test_before(agents_mock):
    pass

def test_it(agents_mock, app):
    pass
"""
    output = run_pytest(ABANDONS + tests)
    assert "2 passed, 1 error in" in output and "ERROR test_app.py::test_it" in output, output
    assert "error[unanswered_call]" in output


def test_a_project_that_does_not_use_the_plugin_is_left_alone(run_pytest, tmp_path):
    (tmp_path / "server").write_text(f"#!/bin/sh\ntouch {tmp_path}/started")
    (tmp_path / "server").chmod(0o755)
    tests = """
import os

def test(request):
    assert request.fixturenames == ["request"] and os.environ["ANTHROPIC_API_KEY"] == "real"
"""
    output = run_pytest(tests, "-n", "2", "-W", "error", AGENTS_MOCK_BIN=str(tmp_path / "server"))
    assert "1 passed in" in output and not (tmp_path / "started").exists(), output


def test_agents_mock_env_runs_nothing_if_the_server_does_not_start(run_pytest):
    output = run_pytest("", ini="agents_mock_env = true\nagents_mock_fixtures = missing", conftest="print('imported')")
    assert "agents-mock did not start" in output and "missing" in output and "imported" not in output, output


@pytest.mark.parametrize(
    ("mistake", "failing"),
    [
        (None, {}),
        (('allow=False, reason="Nobody', 'allow=True, reason="Nobody'), {"nobody_reviews": "unexpected_answer"}),
        (("max_retries=8", "max_retries=2"), {"overloaded": "unanswered_call"}),
    ],
    ids=["correct", "timeout allows", "gives up"],
)
def test_the_approval_service_passes_its_tests_and_a_mistake_does_not(tmp_path, mistake, failing):
    folder = shutil.copytree(ROOT / "examples/approval_service", tmp_path / "example")
    if mistake:
        (folder / "service.py").write_text(patched((folder / "service.py").read_text(), mistake))
    output = run_in(folder, "-k", " or ".join(failing))
    assert ("1 failed, 5 deselected" if mistake else "6 passed") in output, output
    assert all(f"error[{rule}]" in output for rule in failing.values()), output
