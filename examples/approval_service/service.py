"""An approval service: it runs tasks on its agent, allows a few safe commands, and has a person decide all else.

The sessions' histories are its only store, so a restart loses no approval. It has no code for the mock.
Run with Python 3.11 or later: pip install anthropic fastapi uvicorn && python service.py
"""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import anthropic
import uvicorn
from anthropic.types.beta.agent_create_params import Tool
from anthropic.types.beta.sessions import BetaManagedAgentsEventParams as Answer
from anthropic.types.beta.sessions import BetaManagedAgentsSessionEvent as Event
from anthropic.types.beta.sessions import BetaManagedAgentsStreamSessionEvents as StreamEvent
from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

APPROVAL_SECONDS = 600.0
# A stream that is silent for this long is opened again.
STALL_SECONDS = float(os.environ.get("STALL_SECONDS", "90"))
# Whole commands, never their starts.
SAFE_COMMANDS = ("ls", "pwd", "git status")
NAME = "Order desk"
TOOLS: list[Tool] = [
    {"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "always_ask"}}},
    {
        "type": "custom",
        "name": "look_up_order",
        "description": "Gives the status of an order.",
        "input_schema": {
            "type": "object",
            "properties": {"order_number": {"type": "string", "pattern": "^[A-Z]-[0-9]{4}$"}},
            "required": ["order_number"],
        },
    },
]

# A session waits for ever on a lost answer, so requests are worth more tries than the SDK's two.
client = anthropic.AsyncAnthropic(max_retries=8)
sessions = client.beta.sessions


class Task(BaseModel):
    text: str


class Verdict(BaseModel):
    allow: bool
    reason: str = "A reviewer said no."


@dataclass
class Work:
    """What the process holds in memory, and loses at a restart."""

    agent_id: str
    environment_id: str
    running: set[asyncio.Task[None]] = field(default_factory=set)
    to_review: asyncio.Queue[dict[str, Any]] = field(default_factory=asyncio.Queue)
    verdicts: dict[str, asyncio.Future[Verdict]] = field(default_factory=dict)

    def watch(self, session_id: str) -> None:
        task = asyncio.create_task(finish_turn(self, session_id))
        self.running.add(task)
        task.add_done_callback(self.running.discard)


async def find_or_make_agent() -> str:
    async for agent in client.beta.agents.list():
        if agent.name == NAME:
            return agent.id
    return (await client.beta.agents.create(name=NAME, model="claude-opus-5-5", tools=TOOLS)).id


async def find_or_make_environment() -> str:
    async for environment in client.beta.environments.list():
        if environment.name == NAME:
            return environment.id
    return (await client.beta.environments.create(name=NAME)).id


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    work = app.state.work = Work(await find_or_make_agent(), await find_or_make_environment())
    async for session in sessions.list(agent_id=work.agent_id):
        work.watch(session.id)
    yield
    for task in work.running:
        task.cancel()
    await asyncio.gather(*work.running, return_exceptions=True)


app = FastAPI(lifespan=lifespan)


@app.post("/tasks")
async def start_task(task: Task) -> dict[str, str]:
    work: Work = app.state.work
    session = await sessions.create(
        agent=work.agent_id,
        environment_id=work.environment_id,
        initial_events=[{"type": "user.message", "content": [{"type": "text", "text": task.text}]}],
    )
    work.watch(session.id)
    return {"session_id": session.id}


@app.get("/approvals/next")
async def next_approval() -> dict[str, Any]:
    """Waits until there is a call to review."""
    work: Work = app.state.work
    while True:
        approval = await work.to_review.get()
        if approval["id"] in work.verdicts:
            return approval


@app.post("/approvals/{call_id}", status_code=204)
async def decide(call_id: str, verdict: Verdict) -> None:
    waiting = app.state.work.verdicts.pop(call_id, None)
    if not waiting or waiting.done():
        raise HTTPException(404, "That call is not waiting for a verdict.")
    waiting.set_result(verdict)


async def finish_turn(work: Work, session_id: str) -> None:
    settled: set[str] = set()
    waiting: list[asyncio.Task[None]] = []
    # Calls are reviewed side by side, while the events are read on.
    async with asyncio.TaskGroup() as reviews:
        async for event in follow(session_id, settled):
            if event.type == "agent.tool_use" or event.type == "agent.mcp_tool_use":
                if event.evaluated_permission == "ask" and event.id not in settled:
                    settled.add(event.id)
                    approval = {"id": event.id, "tool": event.name, "input": event.input}
                    is_bash = event.type == "agent.tool_use" and event.name == "bash"
                    if is_bash and event.input.get("command") in SAFE_COMMANDS:
                        reviews.create_task(answer(session_id, event.id, Verdict(allow=True)))
                    else:
                        waiting.append(reviews.create_task(review(work, session_id, approval)))
            elif event.type == "agent.custom_tool_use" and event.id not in settled:
                settled.add(event.id)
                reviews.create_task(send_order_status(session_id, event.id, event.input))
            elif is_ending(event):
                for task in waiting:
                    task.cancel()
                return


async def follow(session_id: str, settled: set[str]) -> AsyncIterator[Event | StreamEvent]:
    """Yields the history and then the stream, again after each drop. Adds the calls that are answered to `settled`."""
    while True:
        try:
            # A stream replays nothing, so open it first and then read every page of the history.
            async with await sessions.events.stream(session_id, timeout=STALL_SECONDS) as stream:
                history = [event async for event in sessions.events.list(session_id)]
                settled.update(event.tool_use_id for event in history if event.type == "user.tool_confirmation")
                settled.update(event.custom_tool_use_id for event in history if event.type == "user.custom_tool_result")
                for past in history:
                    yield past
                async for live in stream:
                    yield live
        except (anthropic.APIConnectionError, anthropic.InternalServerError, anthropic.OverloadedError):
            await asyncio.sleep(0.1)


def is_ending(event: Event | StreamEvent) -> bool:
    if event.type == "session.status_idle":
        return event.stop_reason.type != "requires_action"
    return event.type in ("session.status_terminated", "session.deleted")


async def review(work: Work, session_id: str, approval: dict[str, Any]) -> None:
    call_id = approval["id"]
    waiting = work.verdicts[call_id] = asyncio.get_running_loop().create_future()
    work.to_review.put_nowait(approval)
    try:
        verdict = await asyncio.wait_for(waiting, APPROVAL_SECONDS)
    except TimeoutError:
        verdict = Verdict(allow=False, reason="Nobody answered in time.")
    finally:
        work.verdicts.pop(call_id, None)
    await answer(session_id, call_id, verdict)


async def answer(session_id: str, call_id: str, verdict: Verdict) -> None:
    confirmation: Answer = {"type": "user.tool_confirmation", "tool_use_id": call_id, "result": "allow"}
    if not verdict.allow:
        confirmation = {
            "type": "user.tool_confirmation",
            "tool_use_id": call_id,
            "result": "deny",
            "deny_message": verdict.reason,
        }
    await sessions.events.send(session_id, events=[confirmation])


async def send_order_status(session_id: str, call_id: str, order: dict[str, object]) -> None:
    text = f"Order {order.get('order_number')} has been shipped."
    result: Answer = {
        "type": "user.custom_tool_result",
        "custom_tool_use_id": call_id,
        "content": [{"type": "text", "text": text}],
    }
    await sessions.events.send(session_id, events=[result])


if __name__ == "__main__":
    uvicorn.run(app, port=int(os.environ.get("PORT", "8000")), access_log=False)
