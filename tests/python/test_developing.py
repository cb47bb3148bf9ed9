"""The mock as the back end of a front end: CORS, previews at a reading pace, settings.yaml and --watch."""

import json

import pytest

from support import END, INTERRUPT, MODEL, ROOT, call, cli, confirm, eventually, of, texts, types, waiting, write

MINUTE = 60_000
PAGE = {"origin": "http://localhost:5173", "anthropic-dangerous-direct-browser-access": "true"}


def agent(policy, name="Ops"):
    tools = [{"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": policy}}}]
    return json.dumps({"name": name, "model": MODEL, "tools": tools})


def save(api, folder, files, logged="loaded again"):
    before = api.server.log().count(logged)
    write(folder, files)
    eventually(lambda: api.server.log().count(logged) > before)


def test_a_preflight_needs_no_key_and_meets_no_fault(api):
    api.mock.fault({"on": {"request": "* /v1/agents"}, "do": {"status": 529}})
    asking = {"access-control-request-method": "POST", "access-control-request-headers": "x-api-key"}
    allowed = api.http.options("/v1/agents", headers={**asking, "origin": PAGE["origin"], "x-api-key": ""})
    assert (allowed.status_code, allowed.headers["access-control-allow-headers"]) == (200, "x-api-key")
    foreign = api.http.options("/v1/agents", headers={**asking, "origin": "https://app.example"})
    assert foreign.status_code == 403 and "access-control-allow-origin" not in foreign.headers
    assert api.mock.requests() == []

    faulted = api.http.get("/v1/agents", headers=PAGE)
    assert (faulted.status_code, faulted.headers["access-control-allow-origin"]) == (529, PAGE["origin"])
    assert "access-control-allow-origin" not in api.http.get("/v1/agents").headers


def test_a_page_that_does_not_say_that_it_is_one_gets_a_warning(api):
    api.http.get("/v1/agents", headers=PAGE)
    assert api.rules() == []
    assert api.http.get("/v1/agents", headers={"origin": PAGE["origin"]}).status_code == 200
    assert api.rules() == ["service_may_refuse"]


def paced(api):
    api.mock.settings(delta_delay_ms=MINUTE)
    api.mock.scenario({"steps": [{"say": "one two three four five six seven"}]})
    session = api.session(stream=False)
    session.connect(event_deltas=["agent.message"])
    session.turn("go", until="event_start")
    api.mock.advance_clock(MINUTE)
    assert next(session.stream).delta.content.text == "one two three "
    return session


def test_deltas_come_one_by_one_and_the_message_only_after_the_last(api):
    session = paced(api)
    api.mock.emit(session.id, {"type": "agent.thinking"})
    assert next(session.stream).type == "agent.thinking"
    assert session.get().status == "running" and not of(session.history(), "agent.message")
    api.mock.advance_clock(2 * MINUTE)
    assert types(session.read(END)) == ["event_delta", "event_delta", "agent.message", END]


def test_an_interrupt_ends_the_deltas(api):
    session = paced(api)
    assert not {"event_delta", "agent.message"} & set(types(session.turn(INTERRUPT)))
    api.mock.advance_clock(9 * MINUTE)
    api.mock.emit(session.id, {"type": "agent.thinking"})
    assert next(session.stream).type == "agent.thinking"


def test_a_client_that_asks_for_no_previews_does_not_wait_for_them(api):
    api.mock.settings(delta_delay_ms=MINUTE)
    assert api.session().turn("hello")[-1].stop_reason.type == "end_turn"


@pytest.mark.parametrize(
    "text", ["step_delay_ms: 7\nstale_idles: true\n", "\ufeffstep_delay_ms: 7\r\n\r\n---\r\nstale_idles: true"]
)
def test_the_settings_file_gives_every_workspace_its_defaults(start, tmp_path, text):
    api = start("--fixtures", write(tmp_path, {"settings.yaml": text}))
    assert (
        "2 settings" in cli("check", tmp_path).stdout
        and "2 settings" in cli("check", tmp_path / "settings.yaml").stdout
    )
    assert api.server.workspace().settings()["stale_idles"] is True
    assert api.mock.settings(step_delay_ms=0)["step_delay_ms"] == 0
    assert api.mock.settings(step_delay_ms=None)["step_delay_ms"] == 7
    api.mock.settings(step_delay_ms=1)
    api.mock.reset()
    assert api.mock.settings()["step_delay_ms"] == 7


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("settings.yaml", "stale_idles: true\nstep_dealy_ms: 5", "settings.yaml:2: unknown field"),
        ("settings.yaml", "step_delay_ms: 600001", "settings.yaml:1: step_delay_ms"),
        ("settings.yaml", "step_delay_ms: [", "settings.yaml:1"),
        ("settings.yaml", "settings: {step_delay_ms: 5}", "is skipped"),
        ("config/settings.yaml", "step_delay_ms: 5", "only settings.yaml at the top"),
    ],
)
def test_settings_that_would_not_count_fail_the_check(tmp_path, name, text, said):
    done = cli("check", "--strict", write(tmp_path, {"agent.json": agent("auto"), name: text}))
    assert done.returncode == 1 and said in done.stdout + done.stderr


@pytest.mark.parametrize("text", ["debug: true\npage_size: 20", "- a\n- b", "key: {{ template }", "{}"])
def test_another_programs_settings_are_left_alone(start, tmp_path, text):
    write(tmp_path, {"agent.json": agent("auto"), "settings.yaml": text})
    assert cli("check", "--strict", tmp_path).returncode == 0
    assert start("--fixtures", tmp_path).mock.settings()["page_size"] is None


def test_the_schema_of_settings_is_current():
    assert json.loads(cli("schema", "settings").stdout) == json.loads(
        (ROOT / "schemas/settings.schema.json").read_text()
    )


def test_a_reload_changes_new_sessions_and_keeps_the_old_ones_and_what_was_posted(start, tmp_path):
    api = start("--watch", "--fixtures", write(tmp_path, {"agents/ops.json": agent("always_ask")}))
    (ops,) = api.beta.agents.list().data
    api.mock.control("POST", "checkpoint")
    api.mock.settings(stale_idles=False, page_size=50)
    api.mock.scenario({"match": {"message": "posted"}, "steps": [{"say": "Posted"}]})
    old = api.session(agent=ops.id)
    (asked,) = waiting(old.turn(call()))

    files = {
        "agents/ops.json": agent("always_allow"),
        "agents/new.json": agent("auto", "New"),
        "scenarios/a.yaml": "steps: [{calls: [{tool: bash}]}, {say: Reloaded}]",
        "settings.yaml": "page_size: 9\nstep_delay_ms: 1",
    }
    save(api, tmp_path, files)

    assert old.turn(confirm(asked))[-1].stop_reason.type == "end_turn"
    assert old.turn("again")[-1].stop_reason.type == "requires_action"
    new = api.session(agent=ops.id)
    assert texts(new.turn("go") + new.turn("posted"), "agent.message") == ["Reloaded", "Posted"]
    assert [api.mock.settings()[name] for name in ("page_size", "step_delay_ms")] == [50, 1]
    api.mock.reset()
    assert [agent.name for agent in api.beta.agents.list()] == ["New", "Ops"]
    assert texts(api.session(agent=ops.id).turn("go"), "agent.message") == ["Reloaded"]


@pytest.mark.parametrize("broken", [{"scenarios/a.yaml": "steps: [{sya: Two}]"}, {"settings.yaml": "page_size: 0"}])
def test_broken_fixtures_leave_the_old_ones_and_say_why(start, tmp_path, broken):
    api = start("--watch", "--fixtures", write(tmp_path, {"scenarios/a.yaml": "steps: [{say: One}]"}))
    save(api, tmp_path, broken, logged="the old fixtures stay")
    assert f"{next(iter(broken))}:1: " in api.server.log()
    assert texts(api.session().turn("go"), "agent.message") == ["One"]
    save(api, tmp_path, {"scenarios/a.yaml": "steps: [{say: Two}]", "settings.yaml": ""})
    assert texts(api.session().turn("go"), "agent.message") == ["Two"]


def test_a_file_outside_the_folder_is_watched_and_an_untouched_resource_keeps_its_updates(start, tmp_path):
    tool = {"type": "custom", "name": "old", "description": "d", "input_schema": {"type": "object"}}
    files = {
        "project/agents/a.yaml": f"model: {MODEL}\ntools: [../../tool.json]",
        "project/agents/b.yaml": f"model: {MODEL}",
        "tool.json": json.dumps(tool),
    }
    api = start("--watch", "--fixtures", write(tmp_path, files) / "project")
    b, a = api.beta.agents.list().data
    api.beta.agents.update(b.id, version=1, description="Through the API")
    save(api, tmp_path, {"tool.json": json.dumps(tool | {"name": "newer"})})
    assert api.beta.agents.retrieve(a.id).tools[0].name == "newer"
    assert api.beta.agents.retrieve(b.id).description == "Through the API"


def test_watching_nothing_is_refused():
    assert "nothing to watch" in cli("--port", "0", "--watch").stderr
