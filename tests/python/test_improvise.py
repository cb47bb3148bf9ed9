"""Improvised turns, and the advice for a test whose model called nothing or called it wrongly."""

import datetime
import decimal
import enum
import sys
import uuid
from typing import Annotated, Literal

import jsonschema
import pytest
from pydantic import AnyUrl, BaseModel, ConfigDict, Field

from agents_mock import MockError, Server
from support import MODEL, ROOT, Api, call, cli, confirm, custom, custom_result, mcp_toolset, message, of, toolset


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Card(BaseModel):
    kind: Literal["card"]
    last_digits: Annotated[str, Field(pattern=r"^\d{4}$")]


class Invoice(BaseModel):
    kind: Literal["invoice"]
    due: datetime.date


class Part(BaseModel):
    id: uuid.UUID
    card: Card | None


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid")
    payment: Annotated[Card | Invoice, Field(discriminator="kind")]
    parts: Annotated[list[Part], Field(min_length=2)]
    tags: Annotated[set[str], Field(min_length=3)]
    colours: Annotated[dict[Colour, float], Field(min_length=1)]
    corner: tuple[int, str]
    price: Annotated[decimal.Decimal, Field(gt=0, max_digits=6, decimal_places=2)]
    share: Annotated[float, Field(gt=0, lt=1, multiple_of=0.25)]
    link: AnyUrl
    at: datetime.datetime
    lasts: datetime.timedelta


# In the manner of Zod: draft 7, a pattern beside each format, and lookaheads.
ZOD = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "properties": {
        "to": {"type": "string", "format": "email", "pattern": r"^(?!\.)(?!.*\.\.)[\w.+-]+@([a-z0-9-]+\.)+[a-z]{2,}$"},
        "count": {"type": "integer", "exclusiveMinimum": 0, "maximum": 9007199254740991},
        "range": {"type": "array", "items": [{"type": "number"}, {"type": "boolean"}], "minItems": 2, "maxItems": 2},
        "note": {"anyOf": [{"not": {}}, {"type": "string", "minLength": 20}]},
    },
    "required": ["to", "count", "range", "note"],
    "additionalProperties": False,
}


def inlined(schema, definitions=None):
    """The service refuses the references that Pydantic writes."""
    if isinstance(schema, list):
        return [inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    definitions = schema.get("$defs", definitions)
    if "$ref" in schema:
        return inlined(definitions[schema["$ref"].split("/")[-1]], definitions)
    return {key: inlined(value, definitions) for key, value in schema.items() if key != "$defs"}


def with_schema(name, schema):
    return custom(name) | {"input_schema": schema}


def play(api, agent, text):
    """Allows and answers all, and gives the session's events."""
    environment = api.client.beta.environments.create(name="test")
    sessions = api.client.beta.sessions
    session = sessions.create(agent=agent.id, environment_id=environment.id)
    events, answered = [], set()
    with sessions.events.stream(session.id) as stream:
        sessions.events.send(session.id, events=[message(text)])
        for event in stream:
            events.append(event)
            if event.type != "session.status_idle":
                continue
            if event.stop_reason.type != "requires_action":
                return session.id, events
            for id in set(event.stop_reason.event_ids) - answered:
                is_custom = id in [one.id for one in of(events, "custom_tool_use")]
                sessions.events.send(session.id, events=[custom_result(id) if is_custom else confirm(id)])
                answered.add(id)


def make_agent(api, *tools, **more):
    return api.client.beta.agents.create(name=more.pop("name", "Desk"), model=MODEL, tools=list(tools), **more)


def calls_in(events):
    return [(event.name, event.input) for event in of(events, "tool_use")]


def rules(api):
    return [finding["rule"] for finding in api.mock.report()["findings"]]


def test_input_is_valid_for_what_pydantic_and_zod_write(api):
    api.mock.improvise()
    agent = make_agent(api, with_schema("order", inlined(Order.model_json_schema())), with_schema("mail", ZOD))
    inputs = dict(calls_in(play(api, agent, "Write to kim@example.org")[1]))
    Order.model_validate(inputs["order"])
    jsonschema.validate(inputs["order"], Order.model_json_schema())
    jsonschema.validate(inputs["mail"], ZOD)
    assert inputs["mail"]["to"] == "kim@example.org"
    assert rules(api) == []


def test_a_turn_uses_the_whole_agent_and_a_saved_one_plays_the_same(start, tmp_path):
    def turn(api):
        helper = make_agent(api, custom("count"), name="Helper")
        servers = [{"type": "url", "name": "hub", "url": "https://mcp.example.com"}]
        team = {"type": "coordinator", "agents": [helper.id]}
        agent = make_agent(api, toolset("always_ask"), mcp_toolset(), custom(), mcp_servers=servers, multiagent=team)
        session, events = play(api, agent, "Read input.csv, and save a summary as report.md and outputs/data.json.")
        files = sorted(
            file.filename for file in api.client.beta.files.list(scope_id=session, betas=["managed-agents-2026-04-01"])
        )
        assert rules(api) == []
        return calls_in(events), files, [event.model_usage.input_tokens for event in of(events, "request_end")]

    api = start("--improvise")
    calls, files, tokens = first = turn(api)
    assert [name for name, _ in calls[1:]] == ["bash", "search", "lookup", "count"]
    assert files == ["data.json", "report.md"]
    assert tokens[0] > 3000
    assert turn(start("--improvise")) == first
    assert turn(start("--improvise", "--seed=1")) != first

    api.mock.save_improvised(tmp_path / "scenarios/turn.yaml")
    assert turn(start("--fixtures", tmp_path)) == first


def test_a_scenario_and_a_call_line_come_first(api):
    api.mock.improvise()
    api.mock.scenario({"match": {"message": "scripted"}, "steps": [{"say": "Yes."}]})
    agent = make_agent(api, toolset(), custom())
    assert calls_in(play(api, agent, "A scripted one")[1]) == []
    assert calls_in(play(api, agent, call("bash", command="pwd"))[1]) == [("bash", {"command": "pwd"})]
    with pytest.raises(MockError, match="no turn has been improvised"):
        api.mock.save_improvised("never.yaml")


def test_a_schema_that_nothing_fits_is_named_and_the_turn_goes_on(api):
    api.mock.improvise()
    never = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer", "minimum": 2, "maximum": 1}}}
    _, events = play(api, make_agent(api, with_schema("never", never), custom()), "Go")
    assert calls_in(events) == [("lookup", {})]
    (finding,) = api.mock.report()["findings"]
    assert (finding["rule"], "does not call never" in finding["message"]) == ("tool_not_improvised", True)


def test_a_scripted_call_that_breaks_the_schema_gets_advice(api):
    schema = {"type": "object", "properties": {"token": {"type": "integer"}}}
    play(api, make_agent(api, with_schema("pay", schema)), call("pay", token="hunter2"))
    (finding,) = api.mock.report()["findings"]
    assert (finding["rule"], finding["kind"]) == ("invalid_tool_input", "advice")
    assert 'pay: at /token, value is not of type "integer"' in finding["message"]


@pytest.mark.parametrize(
    ("tool", "text", "found"),
    [
        (toolset("always_ask"), "Hello", ["nothing_called"]),
        (custom(), "Hello", ["nothing_called"]),
        (toolset("always_allow"), "Hello", []),
        (custom(), call("lookup"), []),
    ],
)
def test_a_test_that_saw_no_call_gets_advice(api, tool, text, found):
    play(api, make_agent(api, tool), text)
    assert rules(api) == found


def test_run_takes_the_flag(tmp_path):
    script = "import os, agents_mock as m; print(m.Workspace(os.environ['ANTHROPIC_BASE_URL']).settings()['improvise'])"
    assert cli("run", "--improvise", "--", sys.executable, "-c", script, cwd=ROOT / "python").stdout.startswith("True")


def test_a_server_takes_its_options_by_name():
    with (
        Server(fixtures=ROOT / "fixtures", improvise=True, watch=False, seed=None, max_state_mb=64) as server,
        Api(server) as api,
    ):
        assert api.mock.settings()["improvise"] is True
        assert list(api.client.beta.agents.list())
    with pytest.raises(MockError, match="--fixture-folder"):
        Server(fixture_folder="x")
