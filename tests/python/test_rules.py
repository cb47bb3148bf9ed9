"""The limits, formats and cross-field rules that the guides and the SDK state, for agents and a session's set-up."""

import pytest

from support import MODEL, call, custom, mcp_toolset, of, refused, texts, toolset

PDF = {"type": "anthropic", "skill_id": "pdf"}
ASYNC = {"type": "enabled"}


def web(tool="web_fetch", **options):
    return {"type": "agent_toolset_20260401", "configs": [{"name": tool, **options}]}


def limited(api, *hosts, **switches):
    networking = {"type": "limited", "allowed_hosts": hosts, **switches}
    return api.beta.environments.create(name="e", config={"type": "cloud", "networking": networking}).id


def mounted(api):
    return {"type": "file", "file_id": api.beta.files.upload(file=("a.txt", b"x")).id}


def with_schema(**schema):
    return {**custom(), "input_schema": {"type": "object", **schema}}


def roster(*members):
    return {"type": "coordinator", "agents": members}


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("claude-3-7-sonnet-20250219", "model is not supported"),
        ("claude-opus-4-1", "model is not supported"),
        ("claude-sonnet-4-20250514", "model is not supported"),
        ({"id": "claude-haiku-4-5-20251001", "effort": "low"}, '`model.effort`: "low" is not available'),
        ({"id": "claude-sonnet-4-6", "effort": "xhigh"}, '`model.effort`: "xhigh" is not available'),
        ({"id": "claude-opus-4-5", "effort": "max"}, '`model.effort`: "max" is not available'),
        ({"id": "claude-sonnet-5", "speed": "fast"}, '`model.speed`: "fast" is not available'),
        ({"id": "claude-haiku-4-5", "inference_geo": "us"}, '`model.inference_geo`: "us" is not available'),
        ({"id": MODEL, "inference_geo": "mars"}, 'must be "us" or "global"'),
    ],
)
def test_a_model_is_refused_what_it_lacks_however_it_is_set(api, model, words):
    agent = api.agent()
    with refused(400, words):
        api.agent(model=model)
    with refused(400, words):
        api.beta.agents.update(agent.id, model=model)
    with refused(400, words):
        api.session(agent={"type": "agent_with_overrides", "id": agent.id, "model": model})


def test_each_model_has_its_default_effort_and_an_override_starts_from_it(api):
    efforts = [api.agent(model=f"claude-{name}").model.effort for name in ["haiku-4-5", "opus-5-5", "sonnet-5"]]
    assert [effort and effort.type for effort in efforts] == [None, "medium", "high"]
    agent = api.agent(model={"id": MODEL, "effort": "max", "speed": "fast", "inference_geo": "us"})
    session = api.session(agent={"type": "agent_with_overrides", "id": agent.id, "model": MODEL})
    assert session.created.agent.model.effort.type == "medium" and api.rules() == []


def test_async_tools_need_a_model_that_has_them(api):
    with refused(400, "does not support async tools"):
        api.session(agent=api.agent(model="claude-sonnet-4-6").id, async_tools=ASYNC)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"model": "claude-quill-9"}, "knows no model"),
        ({"model": {"id": "claude-opus-4-6", "speed": "fast"}}, "may not be available"),
        ({"skills": [{"type": "anthropic", "skill_id": "pfd"}], "tools": [toolset()]}, "is no skill's id"),
        ({"tools": [custom("bash")]}, "name of a built-in tool"),
    ],
)
def test_where_the_evidence_is_thin_an_agent_is_accepted_with_a_warning(api, fields, words):
    api.agent(**fields)
    report = api.mock.report()
    (finding,) = report["findings"]
    assert report["ok"] and finding["rule"] == "service_may_refuse" and words in finding["message"]


@pytest.mark.parametrize(
    ("domains", "words"),
    [
        ([], "Empty list of domains"),
        ([f"host{number}.example.com" for number in range(65)], "64"),
        (["a." * 130 + "com"], "255"),
        (["example.com", "EXAMPLE.com/"], "duplicate domain"),
        (["https://example.com"], "a scheme"),
        (["example.com:8443"], "a port"),
        (["me@example.com"], "credentials"),
        (["*.example.com"], "wildcards"),
        (["example.com/docs"], "a path"),
        (["bücher.example"], "non-ASCII"),
        (["exa mple.com"], "whitespace"),
        (["-a.example.com"], "hyphen"),
        *[([address], "IP addresses") for address in ["10.0.0.1", "[::1]", "0x7f000001"]],
        *[([name], "private names") for name in ["localhost", "wiki.internal", "printer.local"]],
        *[([name], "top-level domain") for name in ["com", "co.uk"]],
    ],
)
@pytest.mark.parametrize("field", ["allowed_domains", "blocked_domains"])
def test_a_web_tools_domains_are_plain_public_hostnames(api, field, domains, words):
    with refused(400, words):
        api.agent(web(**{field: domains}))


def test_a_trailing_slash_passes_and_only_a_search_takes_a_path(api):
    api.agent(web(allowed_domains=["example.com/", "xn--bcher-kva.example.org"]))
    api.agent(web("web_search", allowed_domains=["example.com/docs"]))
    with refused(400, "reserved character"):
        api.agent(web("web_search", allowed_domains=["example.com/docs?page=1"]))


@pytest.mark.parametrize(
    ("tools", "words"),
    [
        ([web(max_content_tokens=0)], "must be positive"),
        ([web("web_search", user_location={"type": "approximate", "country": "UK"})], "not a country"),
        ([web("web_search", user_location={"type": "approximate", "timezone": "Paris"})], "IANA time zone"),
        ([custom("ant__lookup")], "reserved prefix"),
        ([toolset(), custom("bash")], "that of a built-in tool"),
        ([with_schema(anyOf=[{}])], "anyOf is not supported at the top level"),
        ([with_schema(properties={"a": {"items": {"$ref": "#/$defs/b"}}})], "$ref is not supported"),
        ([with_schema(properties={"first name": {}})], "does not match regex"),
    ],
)
def test_a_bad_tool_is_refused_in_an_agent_and_in_an_update_of_a_session(api, tools, words):
    with refused(400, words):
        api.agent(*tools)
    with refused(400, words):
        api.beta.sessions.update(api.session().id, agent={"tools": tools})


def test_a_schemas_data_and_property_names_are_not_keywords(api):
    tool = with_schema(properties={"anyOf": {"default": {"$ref": "x"}}})
    assert api.agent(tool).tools[0].name == "lookup"


def test_rosters(api):
    pinned = api.agent(model={"id": MODEL, "inference_geo": "us"})
    advisor = {"type": "advisor", "model": MODEL}
    with refused(400, "same inference_geo"):
        api.agent(multiagent=roster(pinned.id))
    with refused(400, "not permitted as an advisor"):
        api.agent(multiagent=roster({**advisor, "model": "claude-haiku-4-5"}))
    with refused(400, "reserved for the advisor"):
        api.agent(multiagent=roster(api.agent(name="anthropic.advisor").id, advisor))
    members = api.agent(multiagent=roster(advisor, api.agent().id)).multiagent.agents
    assert [member.type for member in members] == ["agent", "advisor"]


def test_skills_are_unique_and_at_most_500_in_a_session(api):
    with refused(400, "duplicate skill_id"):
        api.agent(toolset(), skills=[PDF, PDF])

    def skilled(prefix, **more):
        skills = [{"type": "custom", "skill_id": f"skill_{prefix}{number}"} for number in range(30)]
        return api.agent(toolset(), name=f"Agent {prefix}", skills=skills, **more).id

    with refused(400, "at most 500 skills"):
        api.session(agent=skilled("lead", multiagent=roster(*[skilled(f"m{number}x") for number in range(16)])))


def test_skills_and_files_need_the_read_tool(api):
    no_read = web("read", enabled=False)
    with refused(400, "skills require the read tool"):
        api.session(agent=api.agent(no_read, skills=[PDF]).id)
    with refused(400, "file resources require the read tool"):
        api.session(no_read, resources=[mounted(api)])
    with refused(400, "file resources require the read tool"):
        api.beta.sessions.resources.add(api.session().id, **mounted(api))


@pytest.mark.parametrize(
    ("host", "words"),
    [("example.com:443", "a port"), ("https://example.com", "a URL scheme"), ("example.com/a", "a path"), ("*", "nor")],
)
def test_an_environments_hosts_are_bare(api, host, words):
    with refused(400, words):
        limited(api, host)
    with refused(400, words):
        networking = {"type": "limited", "allowed_hosts": [host]}
        api.beta.environments.update(limited(api), config={"type": "cloud", "networking": networking})


def test_the_older_name_of_a_cloud_environment_is_accepted(api):
    assert api.beta.environments.create(name="e", config={"type": "anthropic_cloud"}).config.type == "cloud"


def test_a_limited_network_must_reach_the_agents_mcp_servers(api):
    agent = api.agent(mcp_toolset())
    blocked = 'blocked by environment network policy: "hub" (mcp.example.com).'
    with refused(400, blocked):
        api.session(agent=agent.id, environment_id=limited(api, "example.com"))
    with refused(400, blocked):
        change = {"tools": [mcp_toolset()], "mcp_servers": [server.to_dict() for server in agent.mcp_servers]}
        api.beta.sessions.update(api.session(environment_id=limited(api)).id, agent=change)
    for environment in [limited(api, "*.example.com"), limited(api, allow_mcp_servers=True)]:
        api.session(agent=agent.id, environment_id=environment)
    assert "service_may_refuse" not in api.rules()
    api.session(agent=api.agent(multiagent=roster(agent.id)).id, environment_id=limited(api))
    assert "service_may_refuse" in api.rules()


def test_allowed_domains_must_lie_within_a_limited_network(api):
    tool = web(allowed_domains=["docs.example.com"])
    with refused(400, "not within the environment's allowed_hosts"):
        api.session(tool, environment_id=limited(api, "example.org"))
    api.session(tool, environment_id=limited(api, "docs.example.com"))


@pytest.mark.parametrize(
    ("options", "hosts"),
    [
        ({"allowed_domains": ["example.com"]}, None),
        ({"blocked_domains": ["example.org"]}, None),
        ({}, ["*.example.com"]),
    ],
)
def test_a_fetch_outside_the_limits_gets_an_error_result(api, options, hosts):
    session = api.session(web(**options), environment_id=hosts and limited(api, *hosts))
    events = session.turn("\n".join(call("web_fetch", url=f"https://www.example.{end}/a") for end in ["com", "org"]))
    assert texts(events, "tool_result") == ["ok", "Web fetch error: url_not_allowed"]
    assert [result.is_error for result in of(events, "tool_result")] == [False, True]


def test_a_search_leaves_out_what_is_blocked_and_is_counted(api):
    def found(source):
        content = [{"type": "text", "text": "x"}]
        return dict(type="search_result", source=source, title="t", content=content, citations={"enabled": True})

    result = {"content": [found("https://example.com/a"), found("https://example.org/b")]}
    api.mock.scenario({"steps": [{"calls": [{"tool": "web_search", "result": result}]}]})
    events = api.session(web("web_search", blocked_domains=["example.org"])).turn("go")
    assert [block.source for block in of(events, "tool_result")[0].content] == ["https://example.com/a"]
    assert of(events, "session.usage")[0].usage.server_tool_use.web_search_requests == 1


def test_a_self_hosted_session_takes_no_file_or_repository(api):
    hosted = api.beta.environments.create(name="own", config={"type": "self_hosted"}).id
    for resource in [mounted(api), {"type": "github_repository", "url": "https://github.com/acme/site"}]:
        with refused(400, "is a self-hosted environment"):
            api.session(toolset(), environment_id=hosted, resources=[resource])
    api.session(environment_id=hosted, resources=[{"type": "memory_store", "memory_store_id": "memstore_1"}])


@pytest.mark.parametrize("field", ["tools", "mcp_servers"])
def test_an_update_of_a_session_may_clear_tools_or_servers_alone(api, field):
    assert getattr(api.beta.sessions.update(api.session(mcp_toolset()).id, agent={field: []}).agent, field) == []


def test_a_message_has_no_redacted_block_and_at_most_100_file_documents(api):
    session = api.session(toolset())
    document = {"type": "document", "source": {"type": "file", "file_id": mounted(api)["file_id"]}}
    with refused(400, "redacted"):
        session.send({"type": "user.message", "content": [{"type": "redacted"}]})
    with refused(400, "100"):
        api.session(toolset(), initial_events=[{"type": "user.message", "content": [document] * 101}])


def test_an_unknown_query_key_is_answered_with_the_valid_ones(api):
    events = f"/v1/sessions/{api.session().id}/events"
    for url, valid in [(f"{events}?after=x", "created_at[gt]"), ("/v1/sessions?statuses=idle", "statuses[]")]:
        answer = api.http.get(url)
        assert answer.status_code == 400 and valid in answer.json()["error"]["message"]
