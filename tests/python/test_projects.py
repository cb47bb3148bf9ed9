"""Projects laid out for `ant apply`: which files are read, their references and their ids."""

import io
import json
import zipfile
from datetime import timedelta

import pytest

from agents_mock import MockError, Server
from support import MODEL, cli, custom, refused, toolset, write

ENVIRONMENT = "name: Box\nconfig: {type: cloud}\n"
SKILL = "---\nname: ledger\ndescription: Keeps the books.\n---\nAdd it up.\n"
# The ids that are derived from the names `clerk` and `box`. Users store them, so they must never change.
CLERK, BOX = "agent_01toNMXoDtUtkpzfeKwK9cBK", "env_01zQmnNZbNGyJMTmzo31XRn6"
LOCKED = "01" + "K" * 22
DEPLOYMENT = """---
agent: ./agent.md
environment_id: {path: environment.yaml}
vault_ids: [./vault.yaml]
schedule: {type: cron, expression: 0 6 * * *, timezone: UTC}
resources:
  - {path: ./memory_store_facts.md, access: read_only}
---
Close the books.
"""
WHOLE = {
    "agents/audit/agent.md": f"---\nmodel: {MODEL}\ntools: [../tools/*.json]\nskills: [../../skills/*]\n"
    "multiagent: {type: coordinator, agents: [{path: ../count/agent.yaml, version: latest}]}\n---\nBe exact.\n",
    "agents/audit/environment.yaml": ENVIRONMENT,
    "agents/audit/vault.yaml": "type: vault\ndisplay_name: Keys\n",
    "agents/audit/memory_store_facts.md": "---\n---\nWhat we know.\n",
    "agents/audit/deployment.md": DEPLOYMENT,
    "agents/count/agent.yaml": f"name: Counter\nmodel: {MODEL}\n",
    "agents/tools/a.json": json.dumps([toolset("always_ask"), custom("one")]),
    "agents/tools/b.json": json.dumps(custom("two")),
    "skills/ledger/SKILL.md": SKILL,
    "skills/ledger/forms/agent.yaml": "part: of the skill",
    "skills/NOTES.md": "Not a skill",
}


def agent(more=""):
    return f"---\nname: Clerk\nmodel: {MODEL}\n{more}\n---\nBe brief.\n"


def lock(**entries):
    return json.dumps({"version": 1, "origin": {}, "resources": entries})


def check(folder, files, *flags):
    return cli("check", ".", *flags, cwd=write(folder, files))


def test_every_kind_loads_with_its_prose_and_its_references(start, tmp_path):
    assert check(tmp_path, WHOLE, "--strict").stdout == (
        "ok: . (2 agents, 1 environment, 1 skill, 1 memory store, 1 vault, 1 deployment)\n"
    )
    api = start("--fixtures", tmp_path)
    (lead, counter), [deployment] = api.beta.agents.list().data, api.beta.deployments.list().data
    [store], [vault] = api.beta.memory_stores.list().data, api.beta.vaults.list().data
    assert (lead.name, lead.system, lead.multiagent.agents[0].id) == ("audit", "Be exact.", counter.id)
    assert [getattr(tool, "name", None) for tool in lead.tools] == [None, "one", "two"]
    assert (store.name, store.description) == ("facts", "What we know.")
    assert (deployment.agent.id, deployment.vault_ids) == (lead.id, [vault.id])
    assert (deployment.resources[0].memory_store_id, deployment.resources[0].access) == (store.id, "read_only")
    skill = api.client.beta.skills.retrieve(lead.skills[0].skill_id)
    bundle = api.client.beta.skills.versions.download(skill.latest_version_id, skill_id=skill.id).read()
    assert sorted(zipfile.ZipFile(io.BytesIO(bundle)).namelist()) == ["ledger/SKILL.md", "ledger/forms/agent.yaml"]

    api.mock.advance_clock(timedelta(days=1, minutes=10))
    run = api.beta.deployment_runs.list().data[0]
    history = api.beta.sessions.events.list(run.session_id).data
    assert next(event for event in history if event.type == "user.message").content[0].text == "Close the books."
    assert api.rules() == ["nothing_called"]


@pytest.mark.parametrize(
    ("files", "contents"),
    [
        ({"agent.md": agent(), "environment.yaml": ENVIRONMENT}, "1 agent, 1 environment"),
        (
            {"agents/a.md": agent(), "environment_ci.yml": ENVIRONMENT, "agents/AGENTS.md": "# Notes"},
            "1 agent, 1 environment",
        ),
        (
            {"apps/a/agents/x.md": agent(), "apps/b/agents/x.markdown": agent(), "vaults/v.yaml": "display_name: V"},
            "2 agents, 1 vault",
        ),
        ({"infra/anything.md": agent("type: agent"), "environments/a.md": agent("type: agent")}, "2 agents"),
        (
            {"lead.md": agent(), "claude-lock.json": lock(**{"./lead.md": {"kind": "agent", "id": f"agent_{LOCKED}"}})},
            "1 agent",
        ),
        (
            {
                "agents/a.md": agent("multiagent: {type: coordinator, agents: [../shared/*.md]}"),
                "shared/agent-b.md": agent(),
            },
            "2 agents",
        ),
        ({"agents/a.md": agent("skills: [https://github.com/o/r/tree/main/s]"), ".gitignore": "agents/"}, "1 agent"),
        (
            {"scenarios/a.yaml": "steps: [{say: a}]\n---\n- steps: [{say: b}]\n- steps: [{say: c}]\n---\n"},
            "3 scenarios",
        ),
        (
            {"evaluator.yaml": "rules: [{verdict: ask}]\n---\nrules: [{verdict: deny}]", "scenarios/a.yaml": "# later"},
            "2 rules",
        ),
        ({"agent.yaml": f"---\nmodel: {MODEL}\n---\n# The end\n"}, "1 agent"),
        ({"scenarios/a.yaml": "- steps: &s [{say: a}]\n" + "- steps: *s\n" * 2000}, "2001 scenarios"),
    ],
)
def test_a_layout_loads_whole(tmp_path, files, contents):
    run = check(tmp_path, files, "--strict")
    verdict = "ok" if "agent" in contents else "valid, with no agent"
    assert (run.stdout, run.stderr) == (f"{verdict}: . ({contents})\n", "")


def test_other_tools_files_in_a_repository_are_passed_over_in_silence(tmp_path):
    files = {
        "agents/clerk.md": agent(),
        "agents/app/package.json": '{"name": "app", "dependencies": {}}',
        "agents/app/tsconfig.json": "// comment\n{}",
        "agents/app/node_modules/x/agent.md": agent(),
        "agents/._clerk.md": b"\x00\x05\x16\x07\xff",
        ".claude/worktrees/a/.git": "gitdir: elsewhere",
        ".claude/worktrees/a/agent.md": agent("tools: [{type: agent_toolset_20260401}]"),
        ".claude/agents/review.md": agent(),
        "plugin/agents/review.md": "---\nname: r\nmodel: claude-opus-5-5\ntools: Read, Grep\n---\n",
        "environment.yml": "name: base\nchannels: [conda-forge]\ndependencies: [python]",
        "deployments/web.yaml": "apiVersion: apps/v1\nkind: Deployment\n---\napiVersion: v1\nkind: Service",
        "chart/deployment.yaml": "apiVersion: apps/v1\n{{- if .Values.agent }}\nkind: [",
        "docs/deployment.md": "# How we deploy",
        "vault.yml": "db_password: hunter2",
        "logo.json": b"\xff\x00",
    }
    write(tmp_path, files)
    (tmp_path / "loop").symlink_to(tmp_path)
    run = check(tmp_path, {}, "--strict")
    assert (run.stdout, run.stderr) == ("ok: . (1 agent)\n", "")


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("scenario/a.yaml", "steps: [{say: a}]", "its folder is not named scenarios/"),
        ("memory-stores/a.yaml", "name: A", "its folder is not named memory_stores/"),
        ("tests/scenarios/a.yaml", "steps: [{say: a}]", "only scenarios/ at the top"),
        ("rules.yaml", "rules: [{verdict: deny}]", "only evaluator.yaml at the top"),
        ("agents/a/vault.yaml", "display_name: V", "it looks like a vault"),
        ("agents/helper.md", "Be brief.", "it does not start with front matter"),
        ("agents/helper.yaml.txt", "name: A", "only .md, .yaml"),
        ("expectations.json", "{}", "its keys are not those of a list of expectations"),
        ("agents/helper.yaml", "# name: A", "it defines nothing"),
        ("vaults/prod.yaml", "metadata: {}\npassword: hunter2", "its keys are not those of a vault"),
    ],
)
def test_a_skipped_file_that_looks_meant_is_named(tmp_path, name, text, why):
    run = check(tmp_path, {"agents/clerk.md": agent(), name: text})
    assert run.returncode == 0 and run.stderr.startswith(f"warning: ./{name}: is skipped: ") and why in run.stderr
    assert "hunter2" not in run.stderr
    assert check(tmp_path, {}, "--strict").returncode == 1
    assert check(tmp_path, {}, "--strict", "--allow", "skipped_file").returncode == 0


BOMB = "a: &a [x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join([f'*{last}'] * 9)}]\n" for last, name in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("files", "error"),
    [
        (
            {"agent.md": agent("tools: [./none/*.json]")},
            'agent.md:4: tools.0: "./none/*.json" matches no YAML or JSON file',
        ),
        ({"agent.md": agent("mcp_servers: [./hub.yaml]")}, 'agent.md:4: mcp_servers.0: "./hub.yaml" leads to no file'),
        ({"agent.md": agent("multiagent: {type: coordinator, agents: [b.md]}")}, '"b.md" leads to no file'),
        ({"agent.md": agent("multiagent: {type: coordinator, agents: [agent.md]}")}, "write {type: self}"),
        (
            {
                "agent.md": agent("multiagent: {type: coordinator, agents: [environment.yaml]}"),
                "environment.yaml": ENVIRONMENT,
            },
            "is an environment, and not an agent",
        ),
        (
            {f"agents/{a}.md": agent(f"multiagent: {{type: coordinator, agents: [{b}.md]}}") for a, b in ("ab", "ba")},
            "agents/a.md:4: Agent has invalid configuration: the subagent in agents/b.md has its own subagents",
        ),
        (
            {
                "agent.md": agent("tools: [t.yaml]"),
                "t.yaml": "- {type: agent_toolset_20260401}\n- type: custom\n  nmae: x",
            },
            't.yaml:3: unknown field "nmae"',
        ),
        (
            {**WHOLE, "agents/audit/vault.yaml": "type: vault\n---\ntype: vault"},
            "vault.yaml:3: this file has 2 documents",
        ),
        ({"vaults/v.md": "---\ndisplay_name: V\n---\nhunter2"}, "a vault takes no text below its front matter"),
        ({"environment.yaml": "name: A\nconfg: {type: cloud}"}, 'environment.yaml:2: unknown field "confg"'),
        ({"agent.yaml": f"model: {MODEL}\ntools: ["}, "agent.yaml:"),
        ({"agent.yaml": f"model: {MODEL}\nname: A\nname: B"}, 'agent.yaml:3: duplicate key "name"; keep only one'),
        ({"agent.md": agent().encode("utf-16")}, "agent.md:1: this is not valid UTF-8; save the file as UTF-8"),
        ({"agent.md": agent(), "claude-lock.json": '{"version": 2}'}, "claude-lock.json:1: only version 1"),
        ({"scenarios/a.yaml": "steps: [{say: a}]\n---\n\nsteps: [{sya: b}]"}, 'a.yaml:4: unknown field "sya"'),
        ({"keys.yaml": "type:\u00a0vault\ndisplay_name:\u00a0V"}, "put a plain space after each colon"),
        (
            {"agent.md": agent(), "claude-lock.json": lock(a={"kind": "Agent", "id": CLERK})},
            'expected the kind "agent"',
        ),
        ({"agent.md": agent("tools: [") + "Update the dependencies.", "environment.yaml": ENVIRONMENT}, "agent.md:"),
        ({"scenarios/a.yaml": BOMB}, "YAML may hold at most 250000 values"),
        ({"scenarios/a.yaml": f"- &a {'x' * 2_000_000}\n" + "- *a\n" * 9000}, "YAML may hold at most"),
        ({"scenarios/a.yaml": "[" * 100 + "]" * 100}, "YAML may nest at most 64 levels"),
    ],
)
def test_a_bad_project_is_refused_with_its_cause(tmp_path, files, error):
    run = check(tmp_path, files)
    assert run.returncode == 1 and error in run.stderr
    assert not any(word in run.stderr for word in ("hunter2", "Options", "from_str", "Policy", "budget"))
    with pytest.raises(MockError):
        Server("--fixtures", tmp_path)


@pytest.mark.parametrize(
    ("files", "error"),
    [
        ({"agents/clerk.md": agent("skills: [../skills/gone]")}, '"../skills/gone" leads to no folder with a SKILL.md'),
        (
            {"agents/clerk.md": agent("skills: [../s]"), "s/SKILL.md": "No front matter"},
            "SKILL.md: the file must start",
        ),
        ({"agents/clerk.json": f'{{"name": "A",\n"name": "Clerk", "model": "{MODEL}"}}'}, ':2: duplicate key "name"'),
        ({"agents/clerk.md": agent(), "environment.yaml": "name: A\nconfg: 1"}, 'unknown field "confg"'),
        ({"agents/clerk.md": agent(), "settings.yaml": "step_delay_ms: soon"}, "settings.yaml:1: "),
        ({"agents/clerk.md": agent(), "claude-lock.json": "{"}, "claude-lock.json:1: "),
        ({"agents/clerk.md": agent(), "old/agents/clerk.md": agent(f"id: {CLERK}")}, f"{CLERK} is taken"),
    ],
)
def test_a_bad_file_fails_check_and_stops_the_start_wherever_it_lies(tmp_path, files, error):
    run = check(tmp_path, files)
    assert run.returncode == 1 and error in run.stderr
    served = cli("run", "--fixtures", tmp_path, "--", "true")
    assert served.returncode == 1 and error in served.stderr


def test_a_file_in_a_top_folder_keeps_its_kind_and_id_whatever_is_beside_it(start, tmp_path):
    files = {
        "agents/team/clerk.md": agent(),
        "agents/team/deployment-helper.md": agent(),
        "agents/build/environment.md": agent(),
        "environments/agents/box.yaml": "name: Box",
        "a/agents/clerk.md": agent("description: Another"),
    }
    assert check(tmp_path, files).stdout == "ok: . (4 agents, 1 environment)\n"
    api = start("--fixtures", tmp_path)
    assert (api.beta.agents.retrieve(CLERK).description, api.beta.environments.retrieve(BOX).name) == (None, "Box")


@pytest.mark.parametrize("part", [".", "agents"])
def test_the_lock_file_gives_ids_and_versions_and_the_derived_id_leads_to_the_same_agent(start, tmp_path, part):
    locked = f"agent_{LOCKED}"
    entries = {
        "./agents/clerk.md": {"kind": "agent", "id": locked, "version": "3"},
        "./gone.md": {"kind": "later", "id": "later_1"},
    }
    api = start("--fixtures", write(tmp_path, {"agents/clerk.md": agent(), "claude-lock.json": lock(**entries)}) / part)
    assert [(found.id, found.version) for found in api.beta.agents.list()] == [(locked, 3)]
    assert api.beta.agents.update(CLERK, version=3, name="New").version == 4
    assert [found.name for found in api.beta.agents.versions.list(locked)] == ["New", "Clerk", "Clerk", "Clerk"]
    session = api.session(agent={"type": "agent", "id": CLERK, "version": 2})
    assert (session.created.agent.id, session.created.agent.version) == (locked, 2)
    assert [found.id for found in api.beta.sessions.list(agent_id=CLERK)] == [session.id]
    with refused(404):
        api.beta.agents.retrieve(locked, version=5)


def test_a_worker_can_poll_by_the_derived_id_of_a_locked_environment(start, tmp_path):
    entries = {"./environments/box.yaml": {"kind": "environment", "id": f"env_{LOCKED}"}}
    files = {"environments/box.yaml": "config: {type: self_hosted}", "claude-lock.json": lock(**entries)}
    api = start("--fixtures", write(tmp_path, files))
    session = api.session(environment_id=BOX)
    work = api.http.get(f"/v1/environments/{BOX}/work/poll", headers={"x-api-key": api.mock.environment_key(BOX)})
    assert work.json()["data"]["id"] == session.id


def test_what_is_named_by_an_id_outside_the_project_has_a_stand_in(start, tmp_path):
    files = {
        "agents/clerk.md": agent(f"multiagent: {{type: coordinator, agents: [agent_{LOCKED}]}}"),
        "deployments/d.md": f"---\nagent: ../agents/clerk.md\nenvironment_id: env_{LOCKED}\nvault_ids: [vlt_{LOCKED}]\n---\nGo",
    }
    run = check(tmp_path, files)
    assert run.returncode == 0 and f"no file has the id agent_{LOCKED}" in run.stderr
    api = start("--fixtures", tmp_path)
    assert api.beta.deployments.run(api.beta.deployments.list().data[0].id).error is None
