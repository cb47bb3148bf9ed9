"""Effects show that a tool ran: for a call that was denied, with no approval, or twice."""

import httpx2
import pytest

import agents_mock
from support import call, confirm, custom, custom_result, waiting


@pytest.fixture
def paused(api):
    """A session that waits for the approval of a custom call, and that call's id."""
    session = api.session(custom("refund", "always_ask"))
    return session, waiting(session.turn(call("refund", order="agentsmock000001")))[0]


def mistakes(api):
    return [finding["rule"] for finding in api.mock.report()["findings"] if finding["kind"] == "mistake"]


def test_a_tool_may_run_just_ahead_of_its_own_allow(api, paused):
    session, id = paused
    api.mock.effect(id)
    assert mistakes(api) == ["ran_denied_call"]
    session.send(confirm(id), custom_result(id))
    assert mistakes(api) == []
    api.mock.effect(id)
    assert mistakes(api) == ["ran_twice"]


def test_an_effect_of_a_denied_call_is_an_error_and_outside_a_test_none_is_sent(api, paused, monkeypatch):
    session, id = paused
    session.send(confirm(id, "deny"))
    monkeypatch.delenv("AGENTS_MOCK_EFFECT_URL", raising=False)
    agents_mock.effect(id)
    assert mistakes(api) == []
    monkeypatch.setenv("AGENTS_MOCK_EFFECT_URL", api.mock.env["AGENTS_MOCK_EFFECT_URL"])
    agents_mock.effect(id)
    assert mistakes(api) == ["ran_denied_call"]


def test_the_url_takes_any_request_and_only_the_same_one_again_is_a_second_run(api, paused):
    session, id = paused
    session.send(confirm(id))
    url = api.mock.env["AGENTS_MOCK_EFFECT_URL"]

    def names_a_call(method, url, **options):
        return httpx2.request(method, url, **options).raise_for_status().json()["names_a_call"]

    assert not names_a_call("DELETE", f"{url}/", content=b"\xff\xfe") and not names_a_call("GET", f"{url}x/{id}")
    assert names_a_call("GET", f"{url}/orders?q=%22agentsmock000001%22")
    for query in ["read", "change"]:
        assert names_a_call("POST", f"{url}/graphql", json={query: "agentsmock000001"})
    for key in ["one", "one"]:
        assert names_a_call("PUT", f"{url}/refunds/agentsmock000001", headers={"idempotency-key": key})
    assert mistakes(api) == []
    assert names_a_call("PUT", f"{url}/refunds/agentsmock000001", headers={"idempotency-key": "two"})
    assert mistakes(api) == ["ran_twice"]
