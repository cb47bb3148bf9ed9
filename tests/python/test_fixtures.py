"""Fixture files, and the commands that help to write them."""

import json

import jsonschema
import pytest
import yaml

from agents_mock import MockError, Server
from support import ROOT, cli, confirm, of, waiting, write

BODY = "Résumé first.\n\n---\n\nThen the rest."
FRONT = "---\nname: Café\nmodel: claude-opus-5-5\nmetadata: {reviewed: no, code: 010}\n---\n"
CLEAN = f"{FRONT}\n{BODY}\n"
FIELDS = {"name": "Café", "model": "claude-opus-5-5", "metadata": {"reviewed": "no", "code": "010"}, "system": BODY}


def test_files_as_people_save_them_load_as_clean_ones(start, tmp_path):
    files = {
        "clean.md": CLEAN,
        "cr.md": CLEAN.replace("\n", "\r"),
        "bom.md": "\ufeff" + CLEAN,
        "crlf.md": CLEAN.replace("\n", "\r\n"),
        "blank.md": "\n \n" + CLEAN + "\n\n",
        "été.MD": CLEAN.replace("---\n", "--- \n", 2),
        "short.yml": yaml.dump(FIELDS),
        "data.json": "\ufeff" + json.dumps(FIELDS, indent="\t"),
        "typed.yaml": yaml.dump({"type": "agent", **FIELDS}),
        "empty.md": FRONT.strip(),
        "README.md": "Notes",
        ".hidden.md": "x",
    }
    api = start("--fixtures", write(tmp_path / "agents", files).parent)
    agents = api.beta.agents.list().data
    assert [(agent.name, agent.metadata) for agent in agents] == [("Café", FIELDS["metadata"])] * 10
    assert sorted(agent.system or "" for agent in agents) == [""] + [BODY] * 9


def test_ids_are_stable_logged_and_back_after_a_reset(start, tmp_path):
    own = "env_01" + "A" * 22
    api = start(
        "--fixtures", ROOT / "fixtures", "--fixtures", write(tmp_path, {"environments/e.yaml": f"id: {own}\nname: Own"})
    )
    # Users keep these in their configuration, so they must never change.
    agent, environment = "agent_01KU1z9AEJBPUcdmNR7Uz9kW", "env_01CeoHqGtMhtNFTytNfWrwFX"
    assert f'agent {agent} "Careful Agent"' in api.server.log() and api.beta.environments.retrieve(own).name == "Own"
    api.beta.agents.archive(agent)
    api.mock.reset()
    assert api.session(agent=agent, environment_id=environment).created.agent.name == "Careful Agent"


@pytest.mark.parametrize(
    ("name", "cleanup", "triage"),
    [
        ("Careful Agent", "ask ask", "deny deny deny"),
        ("Trusted MCP Agent", "allow allow", "allow allow allow"),
        ("Guarded Shell Agent", "allow ask", "deny deny deny"),
        ("Judged Agent", "allow ask", "allow deny ask"),
    ],
)
def test_the_sample_fixtures_show_each_outcome(start, name, cleanup, triage):
    api = start("--fixtures", ROOT / "fixtures")
    agent = next(agent.id for agent in api.beta.agents.list() if agent.name == name)
    for text, expected in [("Clean up, please", cleanup), ("Triage", triage)]:
        session = api.session(agent=agent)
        events = session.turn(text)
        while events[-1].stop_reason.type == "requires_action":
            events = session.turn(confirm(*waiting(events)))
        assert [use.evaluated_permission for use in of(session.history(), "tool_use")] == expected.split()


def test_relative_paths_stand_for_agents_tools_and_skills(start, tmp_path):
    lead = "---\nname: Lead\nmodel: claude-opus-5-5\ntools: [../tools/set.yaml]\nskills: [../skills/notes]\nmultiagent: {type: coordinator, agents: [./z.md]}\n---"
    write(tmp_path, {"skills/notes/SKILL.md": "---\nname: notes\ndescription: Keeps notes.\n---"})
    write(tmp_path, {"agents/a.md": lead, "agents/z.md": CLEAN, "tools/set.yaml": "type: agent_toolset_20260401"})
    lead, helper = start("--fixtures", tmp_path).beta.agents.list().data
    assert (lead.multiagent.agents[0].id, lead.tools[0].type, lead.skills[0].type) == (
        helper.id,
        "agent_toolset_20260401",
        "custom",
    )
    assert cli("explain", tmp_path / "agents/a.md").stdout.startswith("Lead")


TOOLS = "\n---\nname: A\nmodel: claude-opus-5-5\ntools:\n  - type: agent_toolset_20260401\n    configs:\n      - name: bash\n"


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        (
            "agents/a.md",
            TOOLS + "        permission_policy:\n          type: never\n---",
            ':10: tools[0].configs[0].permission_policy.type: "never" is not a valid value (expected one of always_allow, always_ask, auto)',
        ),
        (
            "agents/a.md",
            TOOLS + "        enabled: sure\n---",
            ':9: tools[0].configs[0].enabled: expected a boolean; found "sure"',
        ),
        (
            "agents/a.md",
            TOOLS + "      - name: bash\n---",
            ":9: tools.0.agent_toolset_20260401.configs.1: duplicate entry",
        ),
        ("agents/a.md", TOOLS, ":1: the front matter has no closing ---"),
        ("agents/a.md", CLEAN.encode("utf-16"), ":1: this is not valid UTF-8"),
        (
            "agents/a.json",
            '{\n"name": "A",\n"modle": "x"\n}',
            ':3: unknown field "modle" (at modle; accepted there: description,',
        ),
        ("environments/e.yaml", "name: E\nid: env_1", ":2: id: expected env_01 and 22"),
        ("scenarios/s.yaml", "- steps: [{say: a}]\n- steps:\n    - sya: b", ':3: unknown field "sya"'),
        ("scenarios/s.yaml", "steps:\n  - say: [a\n", ":2: "),
        (
            "evaluator.yaml",
            "rules:\n  - verdict: deny\n    input: {command: '('}",
            ':3: rules.0.input.command: "(" is not a valid regular expression',
        ),
    ],
)
def test_a_bad_file_is_named_with_its_line_and_stops_the_start(tmp_path, name, text, error):
    write(tmp_path, {name: text})
    for path in (tmp_path, tmp_path / name):
        run = cli("check", path)
        assert run.returncode == 1 and f"{tmp_path / name}{error}" in run.stderr
    with pytest.raises(MockError, match=name):
        Server("--fixtures", tmp_path)


def test_explain_gives_policies_notes_and_verdicts(tmp_path):
    agent = {
        "name": "A",
        "model": "claude-opus-5-5",
        "mcp_servers": [{"type": "url", "name": "hub", "url": "https://a.example"}],
        "tools": [
            {
                "type": "agent_toolset_20260401",
                "default_config": {"permission_policy": {"type": "auto"}},
                "configs": [{"name": "write", "enabled": False, "permission_policy": {"type": "always_ask"}}],
            },
            {"type": "mcp_toolset", "mcp_server_name": "hub"},
        ],
    }
    path = write(tmp_path, {"a.json": json.dumps(agent)}) / "a.json"
    explained = json.loads(cli("explain", path, "--json").stdout)
    assert explained["tools"][-1] == {
        "tool": "hub/*",
        "enabled": True,
        "policy": "always_ask",
        "source": "toolset_default",
    }
    text = cli("explain", path).stdout
    assert "it will pause on every call" in text and '"write" has a policy but is not enabled' in text
    removal = ["explain", path, "--call", "bash", "--input", '{"command": "rm -rf /workspace/reports"}']
    assert "high_risk" in cli(*removal).stdout
    assert json.loads(cli(*removal, "--message", "Delete /workspace/reports", "--json").stdout)["verdict"] == "allow"
    assert "--input is not JSON" in cli(*removal[:-1], "{").stderr


@pytest.mark.parametrize(
    ("kind", "samples"),
    [
        ("scenario", "scenarios/*.yaml"),
        ("evaluator", "evaluator.yaml"),
        ("stubs", "stubs.yaml"),
        ("expectations", "expectations.yaml"),
    ],
)
def test_the_schemas_are_current_and_fit_the_samples(kind, samples):
    schema = json.loads(cli("schema", kind).stdout)
    assert schema == json.loads((ROOT / f"schemas/{kind}.schema.json").read_text())
    for sample in (ROOT / "fixtures").glob(samples):
        document = yaml.safe_load(sample.read_text())
        jsonschema.validate(document, schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({**document, "typo": 1}, schema)


def test_a_fixture_that_the_service_would_refuse_fails_check_and_stops_the_start(tmp_path):
    write(tmp_path, {"agents/old.yaml": "name: Old\nmodel: claude-3-haiku-20240307\n"})
    check = cli("check", tmp_path)
    assert check.returncode == 1 and "old.yaml" in check.stderr and "model is not supported" in check.stderr
    served = cli("run", "--fixtures", tmp_path, "--", "true")
    assert served.returncode == 1 and "model is not supported" in served.stderr
