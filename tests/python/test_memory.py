"""Memory stores: through the API, in a session, and as the SDK's worker syncs them."""

import asyncio
import base64
import contextlib
import hashlib
import json
import os
import uuid
from pathlib import Path

import anthropic
import pytest

from support import absent, call, confirm, eventually, of, refused, texts, toolset, waiting, webhooks

MOUNTS = Path("/mnt/memory")


class Store:
    def __init__(self, api, name="Team Notes", **contents):
        self.stores = api.beta.memory_stores
        self.id = self.stores.create(name=name).id
        self.memories, self.where = self.stores.memories, {"memory_store_id": self.id}
        for name, content in contents.items():
            self.add(f"/{name}.md", content)

    def add(self, path, content=""):
        return self.memories.create(self.id, path=path, content=content)

    def mount(self, **more):
        return {"type": "memory_store", **self.where, **more}

    def contents(self):
        return {memory.path: memory.content for memory in self.memories.list(self.id, view="full")}

    def versions(self, **filters):
        return list(self.stores.memory_versions.list(self.id, **filters))


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def precondition(text):
    return {"type": "content_sha256", "content_sha256": sha(text)}


def test_a_store_is_updated_archived_and_deleted(api):
    with webhooks(api) as sent:
        store = Store(api, a="one")
        stores, (memory,) = store.stores, store.memories.list(store.id)
        assert "archived_at" not in api.http.get(f"/v1/memory_stores/{store.id}").json()
        for changes in [{}, {"name": ""}, {"metadata": None}, {"name": "a\nb"}]:
            with refused(400):
                stores.update(store.id, **changes)
        updated = stores.update(store.id, description="Ours", metadata={"team": "a"})
        assert stores.list(created_at_gte=updated.created_at).data == [updated] == [stores.retrieve(store.id)]
        archived = stores.archive(store.id)
        assert archived.updated_at == archived.archived_at and stores.archive(store.id) == archived
        assert stores.list().data == [] and stores.list(include_archived=True).data == [archived]
        for write in [
            lambda: stores.update(store.id, name="New"),
            lambda: store.add("/b.md"),
            lambda: store.memories.update(memory.id, **store.where, content="two"),
            lambda: api.session(resources=[store.mount()]),
        ]:
            with refused(400, "archived"):
                write()
        store.memories.delete(memory.id, **store.where)
        stores.delete(store.id)
        for read in [store.versions, lambda: api.session(resources=[store.mount()])]:
            with refused(404):
                read()
        assert [data.type.split(".")[1] for data in sent("memory_store")] == ["created", "archived", "deleted"]


def test_each_change_is_a_version_and_a_stale_one_is_refused(api):
    store = Store(api)
    memories, versions, where = store.memories, store.stores.memory_versions, store.where
    memory = store.add("/a.md", "é")
    assert (memory.content, memory.content_sha256, memory.content_size_bytes) == (None, sha("é"), 2)
    updated = memories.update(memory.id, **where, content="two", precondition=precondition("é"), view="full")
    assert memories.retrieve(memory.id, **where) == updated and updated.content == "two"
    for stale in [
        lambda: memories.update(memory.id, **where, content="three", precondition=precondition("é")),
        lambda: memories.delete(memory.id, **where, expected_content_sha256=sha("é")),
    ]:
        with refused(409) as caught:
            stale()
        assert caught.value.body["error"]["type"] == "memory_precondition_failed_error"
        assert caught.value.response.headers["x-should-retry"] == "false"
    assert memories.update(memory.id, **where, content="two", precondition=precondition("é"), view="full") == updated
    assert api.rules() == []
    for bad in [{}, {"content": None}, {"content": "x", "precondition": {"type": "content_sha256"}}]:
        with refused(400):
            memories.update(memory.id, **where, **bad)

    renamed = memories.update(memory.id, **where, path="/a.md/b.md")
    with refused(400, "current version"):
        versions.redact(renamed.memory_version_id, **where)
    memories.delete(memory.id, **where, expected_content_sha256=sha("two"))
    assert [(each.operation, each.path, each.content) for each in store.versions(view="full")] == [
        ("deleted", "/a.md/b.md", None),
        ("modified", "/a.md/b.md", "two"),
        ("modified", "/a.md", "two"),
        ("created", "/a.md", "é"),
    ]
    redacted = versions.redact(memory.memory_version_id, **where)
    assert (redacted.path, redacted.content_sha256, redacted.redacted_by) == (None, None, redacted.created_by)
    assert versions.retrieve(redacted.id, **where) == redacted
    assert store.versions(operation="created", api_key_id=redacted.created_by.api_key_id) == [redacted]
    assert store.versions(memory_id=absent(memory.id)) == store.versions(session_id="sesn_1") == []


def test_paths_and_content_have_rules(api):
    store = Store(api)
    taken = store.add("/a/b", "x" * 102_400)
    for path in ["/a", "/a/b", "/a/b/c"]:
        with refused(409) as caught:
            store.add(path)
        error = caught.value.body["error"]
        assert (error["type"], error["conflicting_memory_id"]) == ("memory_path_conflict_error", taken.id)
    for path in ["a", "/", "/a//c", "/a/../c", "/c/", "/e\u0301", "/a\u200b", "/a\n", "/x" * 21, "/" + "é" * 512]:
        with refused(400, "path: "):
            store.add(path)
    with refused(400, "content: "):
        store.add("/big", "é" * 51_201)
    assert store.add("/A") and store.add("/a/bc") and store.add("/é") and len(store.versions()) == 4


def test_memories_list_at_any_depth_or_by_folder(api):
    store = Store(api)
    for path in ["/n/b/1", "/n/c", "/n-old/x", "/n/b/2", "/n/a"]:
        store.add(path)

    def paths(**query):
        return [item.path for item in store.memories.list(store.id, **query)]

    assert paths(path_prefix="/n/", limit=1) == ["/n/a", "/n/b/2", "/n/c", "/n/b/1"]
    assert paths(path_prefix="/n/", depth=1, limit=1) == ["/n/a", "/n/b/", "/n/c"]
    assert paths(depth=1) == ["/n-old/", "/n/"]
    cursor = store.memories.list(store.id, limit=1).next_page
    for query in [{"depth": 0}, {"depth": 2}, {"path_prefix": "/n"}, {"depth": 1, "page": cursor}]:
        with refused(400):
            paths(**query)
    for number in range(20):
        store.add(f"/more/{number}")
    assert len(store.memories.list(store.id, limit=100).data) == 25
    assert len(store.memories.list(store.id, limit=100, view="full").data) == 20


def test_a_mount_is_named_after_its_store(api):
    stores = [Store(api, name) for name in ["Team  Notes!", "team-notes", "日本"]]
    session = api.session(resources=[store.mount() for store in stores])
    fallback = stores[2].id.replace("_", "-").lower()
    assert [Path(each.mount_path).name for each in session.created.resources] == [
        "team-notes",
        "team-notes-2",
        fallback,
    ]
    assert api.rules() == []
    api.session(resources=[{"type": "memory_store", "memory_store_id": absent(stores[0].id)}])
    assert api.rules() == ["service_may_refuse"]


def write(name, content="new", folder="team-notes"):
    return call("write", file_path=f"/mnt/memory/{folder}/{name}", content=content)


def edit(old, new, **more):
    return call("edit", file_path="/mnt/memory/team-notes/a.md", old_string=old, new_string=new, **more)


def test_only_a_write_that_was_permitted_and_ran_changes_the_store(api):
    store = Store(api)
    session = api.session(toolset("always_ask"), resources=[store.mount()])
    allowed, denied = waiting(session.turn(write("allowed.md") + "\n" + write("denied.md")))
    session.turn(confirm(allowed))
    assert store.contents() == {}
    session.turn(confirm(denied, "deny"))
    session.turn(write("interrupted.md"))
    session.turn({"type": "user.interrupt"})
    assert store.contents() == {"/allowed.md": "new"}
    assert [version.created_by.session_id for version in store.versions(session_id=session.id)] == [session.id]


def test_a_write_or_an_edit_that_cannot_be_done_gets_an_error(api):
    store, locked = Store(api, a="one one two"), Store(api, "Locked")
    session = api.session(toolset(), resources=[store.mount(), locked.mount(access="read_only")])
    for attempt, words in [
        (write("x.md", folder="locked"), "Read-only"),
        (write("x.md", folder="team-notes/../locked"), "Read-only"),
        (write("x.md", folder="elsewhere"), "Read-only"),
        (write("a.md/below.md"), "conflicts"),
        (edit("three", "3"), "not found"),
        (edit("one", "1"), "appears 2 times"),
        (edit("one", "1" * 60_000, replace_all=True), "at most 102400 bytes"),
    ]:
        (result,) = of(session.turn(attempt), "tool_result")
        assert result.is_error and words in result.content[0].text
    failing = {"tool": "write", "input": json.loads(write("x.md")[12:]), "result": {"text": "Full", "is_error": True}}
    api.mock.scenario({"match": {"message": "fail"}, "steps": [{"calls": [failing]}]})
    session.turn("fail")
    assert (
        texts(session.turn(edit("one", "1", replace_all=True) + "\n" + edit("two", "2")), "tool_result") == ["ok"] * 2
    )
    assert (store.contents(), locked.contents()) == ({"/a.md": "1 1 2"}, {})


@pytest.fixture
def hosted(api):
    environment = api.beta.environments.create(name="own", config={"type": "self_hosted"}).id
    return environment, api.mock.environment_key(environment)


def test_a_work_items_token_reaches_only_what_its_session_has(api, hosted):
    environment, key = hosted
    store, locked, foreign = Store(api), Store(api, "Locked"), Store(api, "Foreign")
    session = api.session(environment_id=environment, resources=[store.mount(), locked.mount(access="read_only")])
    other = api.session(environment_id=environment)
    with anthropic.Anthropic(**{**api.options, "api_key": key}) as worker:
        secret = worker.beta.environments.work.poll(environment).secret
        token = json.loads(base64.urlsafe_b64decode(secret))["sessions_token"]
        bearer = worker.with_options(api_key=token).beta
        assert bearer.environments.work.ack(session.id, environment_id=environment).secret is None
        bearer.memory_stores.memories.create(store.id, path="/a", content="")
        for status, attempt in [
            (401, lambda: worker.beta.memory_stores.memories.list(store.id)),
            (403, lambda: bearer.memory_stores.memories.list(foreign.id)),
            (403, lambda: bearer.memory_stores.memories.create(locked.id, path="/a", content="")),
            (403, lambda: bearer.environments.work.poll(environment)),
            (403, lambda: bearer.environments.work.ack(other.id, environment_id=environment)),
            (404, lambda: bearer.sessions.retrieve(other.id)),
        ]:
            with refused(status):
                attempt()
        assert store.versions()[0].created_by.session_id == session.id
        assert token not in json.dumps(api.mock.requests()) + api.server.log()
        api.mock.reset()
        with refused(401):
            bearer.sessions.retrieve(session.id)


@pytest.fixture
def mounts():
    """The worker puts a store at its literal mount_path."""
    is_ours = not MOUNTS.exists()
    if not os.access(MOUNTS.parent if is_ours else MOUNTS, os.W_OK):
        pytest.skip(f"{MOUNTS} cannot be written")
    yield
    if is_ours and MOUNTS.exists():
        MOUNTS.rmdir()


def test_the_sdks_worker_syncs_a_store_and_fetches_a_skill(api, hosted, mounts, tmp_path):
    environment, key = hosted
    folder = f"test-{uuid.uuid4().hex}"
    store = Store(api, folder, kept="as it was", edited="one", removed="gone")
    skill = api.beta.skills.create(files=[("notes/SKILL.md", b"---\ndescription: Takes notes\n---\n")])
    agent = api.agent(toolset(), skills=[{"type": "custom", "skill_id": skill.id}])
    session = api.session(agent=agent.id, environment_id=environment, resources=[store.mount()])
    command = f"cd {MOUNTS / folder} && rm removed.md && cat kept.md {tmp_path}/skills/notes/SKILL.md > copy.md"
    change = call("edit", file_path=f"{MOUNTS / folder}/edited.md", old_string="one", new_string="two")
    session.send("\n".join([write("new.md", folder=folder), change, call(command=command)]))

    def has_stopped():
        return api.beta.environments.work.retrieve(session.id, environment_id=environment).state == "stopped"

    async def work():
        async with anthropic.AsyncAnthropic(**api.options) as client:
            worker = client.beta.environments.work.worker(
                environment_id=environment, environment_key=key, workdir=tmp_path, max_idle=0.1
            )
            running = asyncio.create_task(worker.run())
            try:
                await asyncio.to_thread(eventually, has_stopped)
            finally:
                running.cancel()
                with contextlib.suppress(asyncio.CancelledError):
                    await running

    asyncio.run(work())
    copy = "as it was---\ndescription: Takes notes\n---\n"
    assert store.contents() == {"/kept.md": "as it was", "/edited.md": "two", "/new.md": "new", "/copy.md": copy}
    assert len(store.versions(session_id=session.id)) == 4 and api.rules() == []
