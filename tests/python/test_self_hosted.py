"""Self-hosted environments: keys, the work queue, and results from a worker."""

import asyncio
import contextlib

import anthropic
import pytest

from support import Checked, absent, call, confirm, eventually, refused, texts, toolset, waiting


@pytest.fixture
def hosted(api):
    environment = api.beta.environments.create(name="own", config={"type": "self_hosted"}).id
    key = api.mock.environment_key(environment)
    with anthropic.Anthropic(**{**api.options, "api_key": key}, max_retries=0) as worker:
        yield environment, key, Checked(worker.beta)


def result(id):
    return {"type": "user.tool_result", "tool_use_id": id, "content": [{"type": "text", "text": "done"}]}


def test_the_sdks_worker_finishes_an_allowed_a_confirmed_and_a_denied_call(api, hosted, tmp_path):
    environment, key, _ = hosted
    calls = [
        {"tool": "bash", "input": {"command": f"touch {name}"}, "auto": pin}
        for name, pin in [("allowed", "allow"), ("confirmed", "ask"), ("denied", "ask")]
    ]
    api.mock.scenario({"steps": [{"calls": calls}]})
    session = api.session(toolset("auto"), environment_id=environment)
    _, confirmed, denied = waiting(session.turn("go"))

    def approve():
        session.read("user.tool_result")
        assert [file.name for file in tmp_path.glob("[acd]*")] == ["allowed"]
        session.send(confirm(confirmed), confirm(denied, "deny"))
        session.read("agent.message")
        eventually(
            lambda: api.beta.environments.work.retrieve(session.id, environment_id=environment).state == "stopped"
        )

    async def work():
        async with anthropic.AsyncAnthropic(**api.options) as client:
            worker = client.beta.environments.work.worker(
                environment_id=environment, environment_key=key, workdir=tmp_path, max_idle=0.1
            )
            running = asyncio.create_task(worker.run())
            try:
                await asyncio.to_thread(approve)
            finally:
                running.cancel()
                with contextlib.suppress(asyncio.CancelledError):
                    await running

    asyncio.run(work())
    assert sorted(file.name for file in tmp_path.glob("[acd]*")) == ["allowed", "confirmed"]
    assert session.read()[-1].stop_reason.type == "end_turn"
    assert api.rules() == []


def test_a_result_needs_an_environment_key_and_an_approval(api, hosted):
    environment, _, worker = hosted
    session = api.session(toolset(bash="always_ask"), environment_id=environment)
    events = session.turn(call("web_search") + "\n" + call())
    (id,) = waiting(events)
    with refused(403, "events[0]: `user.tool_result` may only be sent with environment credentials"):
        session.send(result(id))
    words = f'`tool_use_id` "{id}" has `evaluated_permission` "ask" and no `user.tool_confirmation` with `result` "allow" has been posted; send `user.tool_confirmation` first'
    with refused(400, words):
        worker.sessions.events.send(session.id, events=[result(id)])
    assert waiting(session.turn(confirm(id))) == [id]
    worker.sessions.events.send(session.id, events=[result(id)])
    assert texts(session.read(), "tool_result") == ["done", "ok"]
    assert api.rules() == ["result_before_approval", "invalid_request"]
    with refused(404):
        worker.sessions.retrieve(api.session().id)


def test_a_work_item_goes_through_its_lease(api, hosted):
    environment, _, worker = hosted
    work, owner, where = worker.environments.work, api.beta.environments.work, {"environment_id": environment}
    assert work.poll(environment, block_ms=1) is None
    session = api.session(environment_id=environment)
    assert owner.stats(environment).depth == 1
    item = work.poll(environment, anthropic_worker_id="one")
    assert (item.id, item.data.id, item.state) == (session.id, session.id, "queued")
    stats = owner.stats(environment)
    assert (stats.depth, stats.pending, stats.workers_polling) == (0, 1, 1)
    assert work.poll(environment) is None
    assert eventually(lambda: work.poll(environment, reclaim_older_than_ms=1)).id == item.id
    assert work.ack(item.id, **where).state == "starting"

    beat = work.heartbeat(item.id, **where, expected_last_heartbeat="NO_HEARTBEAT")
    assert (beat.state, beat.lease_extended) == ("active", True)
    with pytest.raises(anthropic.APIStatusError) as lost:
        work.heartbeat(item.id, **where, expected_last_heartbeat="NO_HEARTBEAT")
    assert type(lost.value).__name__ == "BetaHeartbeatPreconditionFailedError"
    work.heartbeat(item.id, **where, expected_last_heartbeat=beat.last_heartbeat, desired_ttl_seconds=1)
    assert eventually(lambda: work.poll(environment, block_ms=100)).id == item.id

    work.ack(item.id, **where)
    assert owner.update(item.id, **where, metadata={"host": "a"}).metadata == {"host": "a"}
    assert owner.stop(item.id, **where).state == "stopping"
    assert not work.heartbeat(item.id, **where).lease_extended
    stopped = work.stop(item.id, **where, force=True)
    assert stopped.state == "stopped" and work.stop(item.id, **where) == stopped
    session.send("wake up")
    assert [(each.state, each.metadata) for each in work.list(environment)] == [("queued", {"host": "a"})]


def test_each_work_route_takes_its_own_kind_of_key(api, hosted):
    environment, _, worker = hosted
    work, owner, id = worker.environments.work, api.beta.environments.work, api.session(environment_id=environment).id
    for operation in [owner.poll, owner.list]:
        with refused(401, "Invalid bearer token"):
            operation(environment)
    for operation in [
        owner.ack,
        owner.heartbeat,
        work.retrieve,
        lambda *args, **where: work.update(*args, **where, metadata={}),
    ]:
        with refused(401):
            operation(id, environment_id=environment)
    with refused(403, "Token not authorized for this environment"):
        work.stats(absent(environment))
    with refused(400, "block_ms"):
        work.poll(environment, block_ms=1000)
    api.mock.reset()
    with refused(401):
        work.poll(environment)


def test_the_queue_refuses_a_second_worker_and_keeps_its_environment(api, hosted):
    environment, _, worker = hosted
    work, where = worker.environments.work, {"environment_id": environment}
    api.session(environment_id=environment)
    with refused(400, "reclaim_older_than_ms"):
        work.poll(environment, reclaim_older_than_ms=0)
    item = work.poll(environment)
    assert item.started_at
    assert work.ack(item.id, **where) == work.ack(item.id, **where)
    with refused(412) as early:
        work.heartbeat(item.id, **where, expected_last_heartbeat="2026-01-01T00:00:00Z")
    assert early.value.body["error"]["details"]["current_state"]["last_heartbeat"] is None
    work.heartbeat(item.id, **where)
    with refused(409, "already active"):
        work.ack(item.id, **where)
    with refused(409, "force=true"):
        api.beta.environments.delete(environment)
    assert api.beta.environments.delete(environment, extra_query={"force": "true"}).id == environment
