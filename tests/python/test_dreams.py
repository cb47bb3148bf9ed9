"""Dreams, which move by the clock."""

import pytest

from agents_mock import MockError
from support import MODEL, absent, refused, types, webhooks

HOUR = 3_600_000
SLOW = {"pending_ms": HOUR, "running_ms": 10 * HOUR}


class Dreamer:
    def __init__(self, api):
        self.api, self.dreams, self.stores = api, api.beta.dreams, api.beta.memory_stores
        self.store = self.stores.create(name="Notes").id
        for path in ["/a.md", "/old.md"]:
            self.stores.memories.create(self.store, path=path, content="before")
        self.sessions = sorted((api.session(stream=False).id for _ in range(2)), reverse=True)

    def create(self, store=None, sessions=None, **more):
        inputs = [
            {"type": "memory_store", "memory_store_id": store or self.store},
            {"type": "sessions", "session_ids": sessions or self.sessions},
        ]
        return self.dreams.create(**{"inputs": inputs, "model": MODEL, **more})

    def start(self, script=None, **more):
        self.api.mock.dream(SLOW | (script or {}))
        return self.create(**more)

    def after(self, hours, dream):
        self.api.mock.advance_clock(hours * HOUR)
        return self.dreams.retrieve(dream.id)

    def contents(self, store):
        return {memory.path: memory.content for memory in self.stores.memories.list(store, view="full")}


@pytest.fixture
def dreamer(api):
    return Dreamer(api)


def test_a_dream_goes_through_its_states_and_writes_a_copy(api, dreamer):
    dream = dreamer.start({"memories": {"/a.md": "after", "/old.md": None}}, instructions="Merge")
    assert (dream.status, dream.outputs, dream.session_id, dream.usage.input_tokens) == ("pending", [], None, 0)
    assert (dream.model.id, dream.inputs[1].session_ids) == (MODEL, sorted(dreamer.sessions))
    dream = dreamer.after(1, dream)
    assert (dream.status, dream.outputs) == ("running", [])
    with webhooks(api) as sent:
        dream = dreamer.after(1, dream)
        assert [data.id for data in sent("memory_store.created")] == [dream.outputs[0].memory_store_id]
    output, before = dream.outputs[0].memory_store_id, dreamer.contents(dreamer.store)
    assert dreamer.contents(output) == before and api.rules() == []

    with api.client.beta.sessions.events.stream(dream.session_id) as stream:
        dream = dreamer.after(9, dream)
        assert types(stream)[-1] == "session.status_idle"
    assert dream.status == "completed" and dream.ended_at and api.beta.sessions.retrieve(dream.session_id).archived_at
    assert (dreamer.contents(output), dreamer.contents(dreamer.store)) == ({"/a.md": "after"}, before)
    with refused(400, "completed or failed"):
        dreamer.dreams.cancel(dream.id)
    archived = dreamer.dreams.archive(dream.id)
    assert archived.status == "completed" and dreamer.dreams.archive(dream.id) == archived
    assert dreamer.dreams.list().data == dreamer.dreams.list(include_archived=True, statuses=["failed"]).data == []
    assert dreamer.dreams.list(include_archived=True, statuses=["completed"]).data == [archived]


def test_a_dream_with_no_script_completes_and_a_script_with_no_dream_is_reported(api, dreamer):
    assert dreamer.after(1, dreamer.create()).status == "completed" and api.rules() == []
    with pytest.raises(MockError, match="must start with /"):
        api.mock.dream({"memories": {"a.md": "x"}})
    api.mock.dream({"error": {"type": "timeout"}})
    assert api.rules() == ["unused_scenario"]


def test_partial_output_survives_a_failure(dreamer):
    dream = dreamer.after(11, dreamer.start({"memories": {"/half.md": "x"}, "error": {"type": "timeout"}}))
    assert (dream.status, dream.error.type) == ("failed", "timeout")
    assert "/half.md" in dreamer.contents(dream.outputs[0].memory_store_id)


@pytest.mark.parametrize("lost", ["memory_store", "session"])
def test_losing_an_input_fails_it(api, dreamer, lost):
    dream = dreamer.after(2, dreamer.start())
    if lost == "session":
        api.beta.sessions.delete(dreamer.sessions[0])
    else:
        dreamer.stores.archive(dreamer.store)
    assert dreamer.after(9, dream).error.type == f"input_{lost}_unavailable"
    assert api.beta.sessions.retrieve(dream.session_id).status == "terminated"


def test_one_dream_at_a_time_updates_a_store_in_place(api, dreamer):
    in_place = {"output_behavior": {"type": "update_existing", "memory_store_id": dreamer.store}}
    first = dreamer.after(2, dreamer.start({"memories": {"/never.md": "x"}}, **in_place))
    with refused(409):
        dreamer.create(**in_place)
    with refused(400, "cancel it first"):
        dreamer.dreams.archive(first.id)
    canceled = dreamer.dreams.cancel(first.id)
    assert canceled.status == "canceled" and api.beta.sessions.retrieve(first.session_id).archived_at
    second = dreamer.after(11, dreamer.start({"memories": {"/old.md": None}}, **in_place))
    assert second.outputs[0].memory_store_id == dreamer.store and dreamer.contents(dreamer.store) == {"/a.md": "before"}
    assert dreamer.dreams.cancel(first.id) == canceled


def test_bad_inputs_are_refused(dreamer):
    for status, fields in [
        (400, {"inputs": [{"type": "memory_store", "memory_store_id": dreamer.store}] * 2}),
        (400, {"sessions": dreamer.sessions * 2}),
        (400, {"model": {"id": MODEL, "speed": "fast"}}),
        (400, {"instructions": ""}),
        (400, {"output_behavior": {"type": "update_existing", "memory_store_id": absent(dreamer.store)}}),
        (404, {"store": absent(dreamer.store)}),
        (404, {"sessions": [absent(dreamer.sessions[0])]}),
    ]:
        with refused(status):
            dreamer.create(**fields)
    assert dreamer.dreams.list().data == []
