"""Agents, environments and sessions as stored objects."""

import re

import pytest

from support import MODEL, SERVERS, absent, custom, limited, mcp_toolset, message, refused, toolset

BUILTIN = {"type": "agent_toolset_20260401"}


def test_an_agent_is_normalised(api):
    fetch = {
        "name": "web_fetch",
        "allowed_domains": ["a.example"],
        "max_content_tokens": 9,
        "url_sources": {"user_input": "none"},
    }
    search = {"name": "web_search", "user_location": {"type": "approximate", "country": "FR"}}
    identity = {"type": "aws_role", "role_arn": "arn:aws:iam::1:role/r"}
    agent = api.agent(
        {**BUILTIN, "default_config": {"enabled": False}, "configs": [fetch, search]},
        mcp_toolset(),
        custom(),
        model={"id": MODEL, "effort": "low", "inference_geo": "us"},
        skills=[{"type": "anthropic", "skill_id": "xlsx"}],
        execution_identity=identity,
    ).to_dict(mode="json")
    assert re.fullmatch(r"agent_01[1-9A-HJ-NP-Za-km-z]{22}", agent["id"]) and agent["execution_identity"] == identity
    assert agent["model"] == {"id": MODEL, "effort": {"type": "low"}, "speed": "standard", "inference_geo": "us"}
    assert agent["skills"][0]["version"] == "latest"
    sources = {"user_input": {"type": "none"}, "client_tool_results": None, "server_tool_results": None}
    filled = {
        "type": "web_fetch",
        "enabled": False,
        "permission_policy": {"type": "always_allow"},
        "url_sources": sources,
    }
    assert agent["tools"][0]["configs"][0] == {**fetch, **filled}
    assert agent["tools"][1]["default_config"] == {"enabled": True, "permission_policy": {"type": "always_ask"}}
    assert agent["tools"][2] == custom()
    assert api.beta.agents.update(agent["id"], tools=agent["tools"], model=agent["model"]).version == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            {"tools": [toolset(find=None)]},
            'Failed to parse request: tools[0].configs[0].name: "find" is not a valid value; expected one of bash, edit, glob, grep, read, web_fetch, web_search, write',
        ),
        (
            {"tools": [toolset("always_deny")]},
            'Failed to parse request: tools[0].default_config.permission_policy.type: "always_deny" is not a valid value',
        ),
        (
            {"tools": [{**BUILTIN, "configs": [{"name": "bash"}] * 2}]},
            'tools.0.agent_toolset_20260401.configs.1: duplicate entry for tool "AGENT_TOOL_NAME_BASH"',
        ),
        (
            {"tools": [BUILTIN] * 2},
            "tools.1.agent_toolset_20260401: duplicate entry; at most one agent_toolset_20260401 is allowed",
        ),
        ({"tools": [mcp_toolset()]}, 'references server "hub" which is not defined in mcp_servers'),
        (
            {"mcp_servers": SERVERS},
            "Agent has invalid configuration: mcp_servers [hub] declared but no mcp_toolset in tools references them",
        ),
        (
            {"tools": [mcp_toolset()] * 2, "mcp_servers": SERVERS},
            'duplicate entry for server "hub"; each MCP server may have at most one mcp_toolset',
        ),
        ({"tools": [custom("a b")]}, "tools.0.custom.name: does not match regex pattern `^[a-zA-Z0-9_-]{1,128}$`"),
        ({"tools": [custom("")]}, "tools.0.name: minimum string length is 1"),
        ({"tools": [custom("mcp__x")]}, 'tools.0.custom.name: custom tool name "mcp__x" uses reserved MCP tool prefix'),
        ({"tools": [custom("a b"), toolset("x")]}, "Failed to parse request: tools[1]"),
        ({"tools": [{**BUILTIN, "default_config": {"permission_policy": ["auto"]}}]}, "expected an object"),
        (
            {"tools": [{**BUILTIN, "default_config": {"permission_policy": {"type": "auto", "x": 1}}}]},
            'unknown field "x"',
        ),
        (
            {"tools": [{**BUILTIN, "configs": [{"name": "bash", "allowed_domains": ["a.example"]}]}]},
            "not accepted for bash",
        ),
        ({"name": "é" * 257}, "name: maximum string length is 256"),
        (
            {"metadata": {str(n): "" for n in range(17)}},
            "invalid metadata: metadata map would have 17 entries, exceeding the maximum of 16",
        ),
        ({"model": "gpt-4"}, "is not supported"),
        ({"extra_body": {"colour": 1}}, 'Failed to parse request body: unknown field "colour"'),
    ],
)
def test_a_bad_agent_is_refused_in_the_services_words(api, change, words):
    with refused(400, words):
        api.beta.agents.create(**{"name": "a", "model": MODEL, **change})
    assert api.beta.agents.list().data == []


def test_agent_updates_make_versions(api):
    agents = api.beta.agents
    first = api.agent(toolset(), system="s", metadata={"a": "1", "b": "2"}, model={"id": MODEL, "effort": "max"})
    assert (
        agents.update(first.id) == agents.update(first.id, model=MODEL, version=1) == agents.retrieve(first.id) == first
    )
    second = agents.update(first.id, system="", tools=None, metadata={"a": None, "c": "3"})
    assert (second.version, second.system, second.tools, second.metadata) == (2, None, [], {"b": "2", "c": "3"})
    assert (
        list(agents.versions.list(first.id, limit=1)) == [second, first]
        and agents.retrieve(first.id, version=1) == first
    )
    with refused(409, "Concurrent modification detected") as stale:
        agents.update(first.id, version=1)
    assert (
        stale.value.body["error"]["type"] == "invalid_request_error"
        and "x-should-retry" not in stale.value.response.headers
    )
    with refused(
        400,
        'Failed to parse request: agent.model.effort: "x" is not a valid value; expected one of high, low, max, medium, xhigh',
    ):
        agents.update(first.id, model={"id": MODEL, "effort": "x"})
    with refused(404, "Agent version not found."):
        agents.retrieve(first.id, version=3)

    archived = agents.archive(first.id)
    assert (
        agents.archive(first.id).archived_at == agents.retrieve(first.id, version=1).archived_at == archived.archived_at
    )
    assert (agents.list().data, agents.list(include_archived=True).data) == ([], [archived])
    with refused(400, "Cannot modify archived agent"):
        agents.update(first.id, name="x")
    with refused(400, f"agent {first.id} is archived and cannot be used to create a session"):
        api.session(agent=first.id)
    for operation in [agents.retrieve, agents.archive, agents.versions.list]:
        with refused(404, "Agent not found."):
            operation(absent(first.id))
        with refused(400, "Invalid agent ID."):
            operation("agent_1")


def test_environments(api):
    environments = api.beta.environments
    limited = {"type": "limited", "allowed_hosts": ["a.example"]}
    made = environments.create(name="e", config={"type": "cloud", "networking": limited}, metadata={"a": "1"})
    assert (made.description, made.scope, made.config.networking.allow_mcp_servers) == (None, "organization", False)
    with refused(400, "allow_package_managers"):
        environments.update(made.id, config={"type": "cloud", "packages": {"pip": ["x"]}})
    with refused(400, "cannot be changed"):
        environments.update(made.id, config={"type": "self_hosted"})
    config = {
        "type": "cloud",
        "packages": {"pip": ["x"]},
        "networking": {"type": "limited", "allow_package_managers": True},
    }
    changed = environments.update(made.id, config=config, description="", metadata={"a": ""})
    assert (
        changed.config.networking.allowed_hosts,
        changed.config.packages.pip,
        changed.description,
        changed.metadata,
    ) == (["a.example"], ["x"], "", {})
    assert environments.list().data == [environments.retrieve(made.id)] == [changed]
    assert environments.archive(made.id).archived_at and environments.list().data == []
    with refused(400, "archived"):
        api.session(environment_id=made.id)
    assert environments.delete(made.id).to_dict() == {
        "id": made.id,
        "environment_id": made.id,
        "type": "environment_deleted",
    }
    for operation in [
        environments.retrieve,
        environments.archive,
        environments.delete,
        lambda id: api.session(environment_id=id),
    ]:
        with refused(404, f"Environment {made.id} not found."):
            operation(made.id)
    with refused(400, "scope"):
        environments.create(name="e", scope="account")


def test_overrides_replace_whole_fields_for_one_session(api):
    agent = api.agent(toolset(), mcp_toolset(), system="s", skills=[{"type": "custom", "skill_id": "skill_x"}])

    def create(**overrides):
        return api.session(agent={"type": "agent_with_overrides", "id": agent.id, **overrides}).created.agent

    copy = create(system=None, model="claude-haiku-5-5", tools=[toolset()], mcp_servers=[])
    assert (copy.id, copy.version, copy.system, copy.model.effort.type, len(copy.tools)) == (
        agent.id,
        1,
        None,
        "medium",
        1,
    )
    assert api.beta.agents.retrieve(agent.id) == agent
    for overrides in [{"model": None}, {"mcp_servers": []}, {"tools": [], "mcp_servers": []}]:
        with refused(400):
            create(**overrides)
    with refused(404, "agent.version: 999 not found"):
        create(version=999)


def test_one_bad_initial_event_means_no_session(api):
    for events, words in [
        (
            [{"type": "user.interrupt"}],
            'Failed to parse request: initial_events[0].type: "user.interrupt" is not a valid value',
        ),
        ([message("hi"), message("")], "initial_events.1.user_message.content.0.text: value is required"),
        ([message("hi")] * 51, "at most 50"),
    ]:
        with refused(400, words):
            api.session(initial_events=events)
    assert api.beta.sessions.list().data == []


def test_a_session_is_updated_archived_and_deleted(api):
    sessions, session = api.beta.sessions, api.session(title="old", metadata={"a": "1"})
    assert sessions.update(session.id, title="old") == session.created
    assert sessions.update(session.id, title="new", metadata={"b": "2"}).metadata == {"a": "1", "b": "2"}
    (event,) = session.history()
    assert (event.type, event.title, event.metadata, event.agent) == (
        "session.updated",
        "new",
        {"a": "1", "b": "2"},
        None,
    )
    with refused(400, "vault_ids"):
        sessions.update(session.id, vault_ids=["vlt_x"])
    assert sessions.archive(session.id).status == "terminated" and session.history() == [event]
    with refused(400, "Cannot modify archived session"):
        sessions.update(session.id, title="x")
    assert sessions.delete(session.id).to_dict() == {"id": session.id, "type": "session_deleted"}
    for operation in [sessions.retrieve, sessions.delete, sessions.events.list, sessions.events.stream]:
        with refused(404, f"Session not found: {session.id}"):
            operation(session.id)
    with refused(400, "Invalid session ID: x"):
        sessions.retrieve("x")


def test_sessions_page_both_ways_and_filter(api):
    made = [api.session(stream=False).created for _ in range(5)]
    ids, listing = [session.id for session in made], api.beta.sessions.list

    def listed(**options):
        return [session.id for session in listing(**options)]

    assert listed(limit=2) == ids[::-1] and listed(limit=2, order="asc") == ids
    first = listing(limit=2)
    back = listing(limit=2, page=listing(limit=2, page=first.next_page).prev_page)
    assert (back.data, back.prev_page, first.prev_page) == (first.data, None, None)
    assert listed(created_at_gt=made[1].created_at, created_at_lte=made[3].created_at) == [ids[3], ids[2]]
    assert listed(agent_id=made[2].agent.id, agent_version=1) == [ids[2]]
    api.beta.sessions.archive(ids[0])
    assert listed(statuses=["terminated", "running"], include_archived=True) == [ids[0]] and len(listed()) == 4
    for options, words in [
        ({"page": "page_x"}, "invalid page cursor"),
        ({"page": first.next_page, "order": "asc"}, "page token order does not match request"),
        ({"page": api.beta.agents.list(limit=1).next_page}, "page token is not valid for this endpoint"),
        ({"page": first.next_page, "created_at_lt": made[1].created_at}, "created_at"),
    ]:
        with refused(400, words):
            listing(**options)
    for operation in [listing, api.beta.agents.list, api.beta.environments.list, api.beta.vaults.list]:
        with refused(400, "limit: value must be greater than or equal to 1 and less than or equal to 100"):
            operation(limit=101)
    assert "next_page" not in api.http.get("/v1/sessions").json()
    assert api.http.get("/v1/environments").json()["next_page"] is None


def test_events_page_and_filter(api):
    session = api.session()
    events = session.turn("one") + session.turn("two")
    assert session.history(limit=4) == events and session.history(limit=4, order="desc") == events[::-1]
    assert session.history(types=["user.message", "agent.message"], limit=1) == [events[i] for i in (2, 4, 11, 13)]
    assert session.history(created_at_gte=events[3].processed_at, created_at_lt=events[6].processed_at) == events[3:6]
    for bad, words in [
        ([], "events: must contain at least 1 item"),
        ([{"type": "agent.message"}], 'events[0].type: "agent.message" is not a valid value'),
    ]:
        with refused(400, words):
            session.send(*bad)


def test_allowed_hosts_are_stored_in_lower_case(api):
    environment = api.beta.environments.create(name="a", **limited(allowed_hosts=["*.Example.COM"]))
    assert environment.config.networking.allowed_hosts == ["*.example.com"]
    updated = api.beta.environments.update(environment.id, **limited(allowed_hosts=["Docs.example.com"]))
    assert updated.config.networking.allowed_hosts == ["docs.example.com"]
