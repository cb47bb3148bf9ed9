"""What the SDK gets from the mock fits the mock's own description."""

import itertools
import json

import jsonschema
import pytest

import every_event
from support import message, toolset


@pytest.fixture
def fits(api):
    description = api.http.get("/_mock/openapi.json").json()

    def fits(value, path, method="get", kind="application/json"):
        schema = description["paths"][path][method]["responses"]["200"]["content"][kind]["schema"]
        jsonschema.Draft202012Validator({**schema, "components": description["components"]}).validate(value)

    fits.event_types = set(description["info"]["x-event-types"])
    return fits


def test_an_event_of_every_type_fits_its_schema_and_a_wrong_one_does_not(api, fits):
    session = every_event.new_session(api)
    deleted = api.session(stream=False)

    def stream(id):
        url = f"/v1/sessions/{id}/events/stream?event_deltas[]=agent.message&event_deltas[]=agent.thinking"
        return api.streams.enter_context(api.http.stream("GET", url))

    streams = [stream(session.id), stream(deleted.id)]
    api.mock.emit(deleted.id, {"type": "agent.novel"})
    fits(every_event.play(session), "/v1/sessions/{session_id}/events", "post")
    fits(api.http.delete(f"/v1/sessions/{deleted.id}").json(), "/v1/sessions/{session_id}", "delete")

    events = [json.loads(line[6:]) for each in streams for line in each.iter_lines() if line.startswith("data: ")]
    for event in events:
        fits(event, "/v1/sessions/{session_id}/events/stream", kind="text/event-stream")
    assert {event["type"] for event in events} == fits.event_types | {"event_start", "event_delta", "agent.novel"}
    for path in ["", "/events", "/threads"]:
        fits(api.http.get(f"/v1/sessions/{session.id}{path}").json(), "/v1/sessions/{session_id}" + path)
    fits(api.mock.control("GET", f"sessions/{session.id}/decisions"), "/_mock/sessions/{session_id}/decisions")
    for path in ["/v1/agents", "/v1/sessions", "/_mock/scenarios", "/_mock/requests", "/_mock/report", "/_mock/clock"]:
        fits(api.http.get(path).json(), path)

    use = next(event for event in events if event["type"] == "agent.tool_use")
    for wrong in [{**use, "evaluated_permission": "maybe"}, {**use, "extra": 1}, {"type": "agent.tool_use"}]:
        with pytest.raises(jsonschema.ValidationError):
            fits({"data": [wrong]}, "/v1/sessions/{session_id}/events")


def test_files_and_mounts_fit_their_schemas(api, fits):
    file = api.beta.files.upload(file=("a.txt", b"x"))
    repository = {"type": "github_repository", "url": "https://github.com/a/b"}
    resources = [{"type": "file", "file_id": file.id}, repository, {"type": "memory_store", "memory_store_id": "m"}]
    session = api.session(toolset(), resources=resources, stream=False)
    fits(api.http.get(f"/v1/sessions/{session.id}/resources").json(), "/v1/sessions/{session_id}/resources")
    for headers in [{}, {"anthropic-beta": "files-api-2025-04-14"}]:
        fits(api.http.get("/v1/files?limit=1", headers=headers).json(), "/v1/files")
    removed = api.http.delete(f"/v1/sessions/{session.id}/resources/{session.created.resources[0].id}")
    fits(removed.json(), "/v1/sessions/{session_id}/resources/{resource_id}", "delete")


def test_the_other_resources_fit_their_schemas(api, fits):
    beta, session = api.beta, api.session(stream=False)
    skill = beta.skills.create(files=[("notes/SKILL.md", b"---\ndescription: d\n---\n")]).id
    store = beta.memory_stores.create(name="s").id
    beta.memory_stores.memories.create(store, path="/a/b", content="x")
    mount = {"type": "memory_store", "memory_store_id": store}
    beta.deployments.create(
        name="d",
        agent=session.created.agent.id,
        environment_id=session.created.environment_id,
        initial_events=[message("go")],
        resources=[mount, {"type": "github_repository", "url": "https://github.com/a/b", "authorization_token": "t"}],
        schedule={"type": "cron", "expression": "0 3 * * *", "timezone": "UTC"},
    )
    beta.dreams.create(inputs=[mount, {"type": "sessions", "session_ids": [session.id]}], model="claude-opus-5-5")
    api.mock.advance_clock(2 * 86_400_000)
    lists = [
        "skills",
        "skills/{skill_id}/versions",
        "memory_stores",
        "deployments",
        "deployment_runs",
        "dreams",
        "models",
        "sessions",
    ]
    lists += ["memory_stores/{memory_store_id}/" + end for end in ["memories", "memories?depth=1", "memory_versions"]]
    betas = "managed-agents-2026-04-01,dreaming-2026-04-21"
    for path, dialect in itertools.product(lists, ["", ",skills-2025-10-02"]):
        url = "/v1/" + path.format(skill_id=skill, memory_store_id=store)
        page = api.http.get(url, headers={"anthropic-beta": betas + dialect}).json()
        assert page["data"]
        fits(page, "/v1/" + path.split("?")[0])
