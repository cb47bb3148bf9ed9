"""What this release added to the Python package and its pytest plugin."""

from datetime import timedelta

import anthropic
import pytest


def deny_everything(case):
    sessions = anthropic.Anthropic().beta.sessions
    session = sessions.create(agent=case.agent_id, environment_id=case.environment_id).id
    sessions.events.send(session, events=[{"type": "user.message", "content": [{"type": "text", "text": "go"}]}])
    while (stop := sessions.events.list(session).data[-1].stop_reason).type == "requires_action":
        denial = {"type": "user.tool_confirmation", "tool_use_id": stop.event_ids[0], "result": "deny"}
        sessions.events.send(session, events=[denial])


# The changelog's upgrade step: this client polls, so the saved fault on a stream never fires.
@pytest.mark.agents_mock_allow("unfired_fault")
@pytest.mark.agents_mock_cases("ask_builtin", "explored", timeout=60)
def test_a_client_gets_through_built_in_and_saved_cases(agents_mock_case):
    deny_everything(agents_mock_case)


@pytest.mark.agents_mock_allow("unfired_fault")
def test_a_function_can_be_explored(agents_mock, tmp_path):
    result = agents_mock.explore(deny_everything, cases=["explored"], depth=0, timeout=60, out=tmp_path)
    assert result["ok"] and result["runs"] == 2


@pytest.mark.agents_mock_strict
def test_stubs_the_clock_and_a_saved_page(agents_mock, tmp_path):
    agents_mock.stub({"on": {"request": "POST /v1/messages"}, "reply": {"body": "A title"}})
    messages = [{"role": "user", "content": "Name it"}]
    reply = anthropic.Anthropic().messages.create(model="claude-opus-5-5", max_tokens=9, messages=messages)
    assert reply.content[0].text == "A title"
    before = agents_mock.now()
    agents_mock.advance_clock(timedelta(days=1))
    assert agents_mock.now() - before >= timedelta(days=1)
    agents_mock.save_html(tmp_path / "page.html")
    assert "/v1/messages" in (tmp_path / "page.html").read_text() and "0 errors" in agents_mock.report_text()
