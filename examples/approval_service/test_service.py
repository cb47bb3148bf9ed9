"""Run with: pip install fastapi uvicorn && pytest examples/approval_service"""

from contextlib import asynccontextmanager

import httpx2
import pytest

import service

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module", autouse=True)
async def one_event_loop():
    """The service's client keeps its connections, and those belong to the loop that opened them."""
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


async def test_a_person_allows_one_call_and_denies_the_next(agents_mock):
    agents_mock.scenario(attempts(("make test", "allow"), ("make deploy", {"result": "deny", "message": "Friday"})))
    async with running_service() as http:
        await http.post("/tasks", json={"text": "Ship it"})
        await review_next(http, allow=True)
        await review_next(http, allow=False, reason="Not on a Friday.")
        await agents_mock.wait_for_async("ending")


async def test_one_prompt_leads_through_an_approval_a_denial_and_the_custom_tool(agents_mock):
    agents_mock.improvise()
    async with running_service() as http:
        task = (await http.post("/tasks", json={"text": "Where is order A-1042?"})).json()
        await review_next(http, allow=True)
        await review_next(http, allow=False)
        await agents_mock.wait_for_async("ending")

    answers = [call["answer"] for call in agents_mock.decisions(task["session_id"])]
    assert [answer["confirmation"] or answer["result"] for answer in answers] == [
        "allow",
        "deny",
        "Order A-1042 has been shipped.",
    ]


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


async def test_nothing_but_the_safe_commands_gets_past_the_person(agents_mock):
    async def start_a_task():
        async with running_service() as http:
            await http.post("/tasks", json={"text": "Ship it"})
            await agents_mock.wait_for_async("ending")

    # Each held call costs its run the hold time, so this takes a sample.
    await agents_mock.approvals(start_a_task, hold=0.1, timeout=2, runs=20)
