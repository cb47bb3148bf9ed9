"""Every name of the Python package, and the plugin's fixture, marker and option."""

import os
from pathlib import Path

import anthropic
import pytest

from agents_mock import Finding, MockError, Report, Server, Workspace

FIXTURES = Path(__file__).parent / "fixtures"


def start_turn(beta):
    tools = [{"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "auto"}}}]
    agent = beta.agents.create(name="Ops", model="claude-opus-5-5", tools=tools)
    go = {"type": "user.message", "content": [{"type": "text", "text": "go"}]}
    environment = beta.environments.create(name="test")
    return beta.sessions.create(agent=agent.id, environment_id=environment.id, initial_events=[go]).id


@pytest.mark.agents_mock_allow("unanswered_call")
def test_the_fixture_and_its_marker(agents_mock, pytestconfig):
    assert os.environ["ANTHROPIC_BASE_URL"] == agents_mock.base_url == agents_mock.env["ANTHROPIC_BASE_URL"]
    assert os.environ["ANTHROPIC_API_KEY"] == agents_mock.api_key
    assert pytestconfig.getoption("--agents-mock-url") is None and pytestconfig.getini("agents_mock_fixtures") == []
    agents_mock.scenario("steps: [{calls: [{tool: bash, auto: ask}]}]")
    assert agents_mock.decisions(start_turn(anthropic.Anthropic().beta))[0]["state"] == "waiting"


def test_a_server_and_its_workspaces():
    with Server("--fixtures", FIXTURES) as server:
        assert server.inspector_url.startswith(server.base_url) and "Careful Agent" in server.log()
        assert server.process.poll() is None and isinstance(server.workspace(), Workspace)
        mock = Workspace(server.base_url, api_key="ours")
        beta = anthropic.Anthropic(base_url=mock.base_url, api_key="ours").beta

        mock.scenario(scenario=[{"steps": [{"hold": True, "calls": [{"tool": "bash"}]}]}])
        mock.fault(fault={"on": {"request": "POST /v1/agents"}, "do": {"status": 529}})
        mock.evaluator(rules=[{"verdict": "ask"}], url=None)
        assert mock.settings(start_grace_ms=0, page_size=None)["start_grace_ms"] == 0
        assert mock.webhook(url=server.base_url, events=["vault.created"]).startswith("whsec_")
        own = beta.environments.create(name="own", config={"type": "self_hosted"})
        assert mock.environment_key(environment_id=own.id)

        session = start_turn(beta)
        mock.release(session_id=session)
        mock.emit(session_id=session, event={"type": "a.b"})
        assert mock.decisions(session_id=session)[0]["verdict"] == "ask"
        assert 529 in [request["status"] for request in mock.requests()]
        report: Report = mock.report()
        finding: Finding = report["findings"][0]
        assert (report["ok"], finding["rule"]) == (False, "unanswered_call")
        with pytest.raises(AssertionError, match="unanswered_call"):
            mock.check()
        mock.allow("unanswered_call", "missed_events")
        mock.check()
        mock.reset()
        with pytest.raises(MockError):
            mock.control(method="POST", path="scenarios", body={})
    with pytest.raises(MockError):
        Server("--no-such-flag").stop()
