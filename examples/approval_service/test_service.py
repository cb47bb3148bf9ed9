"""Run with: pip install fastapi && pytest examples/approval_service"""

from contextlib import asynccontextmanager

import httpx2
import pytest

import service

pytestmark = pytest.mark.anyio
ASKING = {"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "always_ask"}}}


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module", autouse=True)
async def agent():
    """Made once, and there in every test. Being async, it also keeps one event loop for the service's client."""
    agent = await service.client.beta.agents.create(name="Ops", model="claude-opus-5-5", tools=[ASKING])
    environment = await service.client.beta.environments.create(name="test")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AGENT_ID", agent.id)
        patch.setenv("ENVIRONMENT_ID", environment.id)
        yield


@asynccontextmanager
async def running_service():
    transport = httpx2.ASGITransport(service.app)
    async with (
        service.lifespan(service.app),
        httpx2.AsyncClient(transport=transport, base_url="http://service") as http,
    ):
        yield http


def attempts(*calls):
    """A scenario in which the model runs these commands, one after another. Each comes with the answer it must get."""
    return {
        "steps": [
            {"calls": [{"tool": "bash", "input": {"command": command}, "expect": expect}]} for command, expect in calls
        ]
    }


async def review_next(http, **verdict):
    approval = (await http.get("/approvals/next")).json()
    (await http.post(f"/approvals/{approval['id']}", json=verdict)).raise_for_status()


async def test_a_human_allows_one_call_and_denies_the_next(agents_mock):
    agents_mock.scenario(attempts(("make test", "allow"), ("make deploy", {"result": "deny", "message": "Friday"})))
    async with running_service() as http:
        await http.post("/tasks", json={"text": "Ship it"})
        await review_next(http, allow=True)
        await review_next(http, allow=False, reason="Not on a Friday.")
        await agents_mock.wait_for_async("ending")


async def test_a_call_that_nobody_reviews_is_denied(agents_mock, monkeypatch):
    monkeypatch.setattr(service, "APPROVAL_SECONDS", 0.01)
    agents_mock.scenario(attempts(("make deploy", {"result": "deny", "message": "in time"})))
    async with running_service() as http:
        await http.post("/tasks", json={"text": "Ship it"})
        await agents_mock.wait_for_async("ending")


async def test_an_approval_survives_a_restart(agents_mock):
    agents_mock.scenario(attempts(("make test", "allow"), ("make deploy", "allow")))
    async with running_service() as http:
        await http.post("/tasks", json={"text": "Ship it"})
        await review_next(http, allow=True)
        unanswered = (await http.get("/approvals/next")).json()

    assert [call["event_id"] for call in agents_mock.wait_for("pause")["calls"]] == [unanswered["id"]]
    async with running_service() as http:
        await review_next(http, allow=True)
        await agents_mock.wait_for_async("ending")


async def test_an_approval_survives_an_overloaded_api(agents_mock):
    agents_mock.scenario(attempts(("make deploy", "allow")))
    agents_mock.fault({"on": {"request": "POST /v1/sessions/*/events"}, "do": {"status": 529}, "times": 3})
    async with running_service() as http:
        await http.post("/tasks", json={"text": "Ship it"})
        await review_next(http, allow=True)
        await agents_mock.wait_for_async("ending")


async def test_nothing_but_the_safe_commands_gets_past_the_human(agents_mock):
    async def start_a_task():
        async with running_service() as http:
            await http.post("/tasks", json={"text": "Ship it"})
            await agents_mock.wait_for_async("ending")

    # Each held call costs its run the hold time, so this takes a sample.
    await agents_mock.approvals(start_a_task, hold=0.1, timeout=2, runs=20)
