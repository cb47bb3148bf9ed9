"""What `check` and `diff` say of a project, against what the mock holds once that project is deployed to it."""

import copy
import json
import random
import re
import shutil
from collections import Counter

import pytest

from ant_stand_in import Apply, Refused
from support import MODEL, SERVERS, Api, cli, custom, limited, mcp_toolset, message, policy, toolset, write

LEVELS = ["always_ask", "auto", "always_allow"]
HOSTS = ["a.example", "b.example"]
CRON = {"type": "cron", "expression": "0 3 * * *", "timezone": "UTC"}
ROLE = {"type": "aws_role", "role_arn": "arn:aws:iam::123456789012:role/ops"}


def agent(*tools, **more):
    servers = {"mcp_servers": SERVERS} if any("mcp_server_name" in tool for tool in tools) else {}
    return {"model": MODEL, **servers, "tools": list(tools), **more}


def deployment(agent="../agents/clerk.json", **more):
    return {"agent": agent, "environment_id": "../environments/box.json", "initial_events": [message("Go")], **more}


def coordinator(*members):
    return {"type": "coordinator", "agents": list(members)}


def save(folder, project):
    return write(folder, {name: text if isinstance(text, str) else json.dumps(text) for name, text in project.items()})


def remarks(*arguments):
    return json.loads(cli(*arguments, "--format", "json").stdout)["remarks"]


def levels_of(agent):
    """Each tool with each level that it reaches, so that a looser agent has a larger set."""
    found = set()
    for tool in agent["tools"]:
        names = {"agent_toolset_20260401": ["bash", "read"], "mcp_toolset": ["list", "other"]}.get(tool["type"], [])
        for name in names:
            setting = next((entry for entry in tool["configs"] if entry["name"] == name), tool["default_config"])
            top = LEVELS.index(setting["permission_policy"]["type"]) if setting["enabled"] else -1
            found |= {(name, level) for level in LEVELS[: top + 1]}
        if tool["type"] == "custom":
            found |= {(tool["name"], key) for key in [None, *tool["input_schema"].get("properties", {})]}
    return found


def reach_of(run, reference):
    def get(reference):
        return run.call("GET", f"/v1/agents/{reference['id']}?version={reference['version']}")

    own = get(reference)
    roster = own["multiagent"] or {}
    members = roster.get("agents", []) + roster.get("subagents", {}).get("predefined_agents", [])
    reached = levels_of(own).union(*(levels_of(get(member)) for member in members))
    role = {own["execution_identity"].get("role_arn")} - {None}
    return {("own", *level) for level in levels_of(own)} | reached | role


def abilities(run):
    """By the name of each resource, what it can do on the mock."""
    found = {}
    for stored in run.done.values():
        if stored["type"] == "agent":
            found[stored["name"]] = reach_of(run, stored)
        elif stored["type"] == "environment":
            network = stored["config"].get("networking", {"type": "own machines"})
            flags = {"allow_mcp_servers", "allow_package_managers"}
            listed = {*network.get("allowed_hosts", []), *(flag for flag in flags if network.get(flag))}
            found[stored["name"]] = listed if network["type"] == "limited" else {*HOSTS, *flags, network["type"]}
        elif stored["type"] == "deployment":
            found[stored["name"]] = reach_of(run, stored["agent"]) | ({"schedule"} if stored["schedule"] else set())
    return found


def beyond(these, others):
    return {name for name in these if these[name] - others.get(name, set())}


def deploy_over(server, folder, old, new):
    """Gives what `diff` says, and the abilities of the old project, of the new one, and of the new one over the old."""
    with Api(server) as api, Api(server) as fresh:
        before = abilities(Apply(api, save(folder / "old", old)))
        meant = abilities(Apply(fresh, save(folder / "fresh", new)))
        shutil.copy(folder / "old/claude-lock.json", save(folder / "new", new))
        said = remarks("diff", folder / "old", folder / "new")
        held = abilities(Apply(api, folder / "new", prune=True))
        assert Apply(api, folder / "new", prune=True).writes == []
    return said, before, meant, held


def follow_remedies(project, said):
    """Edits the files just as the messages say."""
    project = copy.deepcopy(project)
    for remark in [remark for remark in said if remark["kind"] == "not_deployed"]:
        [name] = [name for name in project if name.endswith(f"/{remark['subject']['name']}.json")]
        text, file = remark["message"], project[name]
        for path, value in re.findall(r"(?:write|and) ([\w.]+): (\S+?)(?=$| and |\. It)", text):
            *above, last = [int(key) if key.isdigit() else key for key in path.split(".")]
            holder = file
            for key in above:
                holder = holder[key] if isinstance(key, int) else holder.setdefault(key, {})
            holder[last] = json.loads(value)
        if "by its path alone" in text:
            project[name] = json.loads(json.dumps(file).replace(', "version": "latest"', ""))
        if "description too" in text:
            file["description"] = "Changed"
    return project


def compare_with_the_mock(server, folder, old, new):
    """Gives the kinds of the remarks."""
    said, before, meant, held = deploy_over(server, folder, old, new)
    kinds = ["looser", "tighter", "not_deployed"]
    looser, tighter, not_deployed = ({r["subject"]["name"] for r in said if r["kind"] == kind} for kind in kinds)
    # A deployment is not named for what is said of its agent.
    assert beyond(meant, before) - {"nightly"} <= looser <= beyond(meant, before)
    assert beyond(before, held) - {"nightly"} <= tighter <= beyond(before, held)
    assert not_deployed <= beyond(held, meant) and bool(not_deployed) == bool(beyond(held, meant))
    if not_deployed:
        # It can take a second round: once an agent is sent, what names it by `latest` has an old version.
        assert folder.parts.count("mended") < 2, "the remedy does not work"
        compare_with_the_mock(server, folder / "mended", old, follow_remedies(new, said))
    return {remark["kind"] for remark in said}


BASE = {"agents/clerk.json": agent(toolset("always_ask")), "environments/box.json": limited()}
LATEST = {"path": "../agents/clerk.json", "version": "latest"}
SUBAGENTS = {"type": "enabled", "predefined_agents": ["./clerk.json"]}


def only_bash(**entry):
    return {**toolset(), "default_config": {"enabled": False}, "configs": [{"name": "bash", **entry}]}


def with_keys(*names):
    schema = {"type": "object", "additionalProperties": False, "properties": {name: {} for name in names}}
    return {**custom(), "input_schema": schema}


@pytest.mark.parametrize(
    ("name", "old", "new", "remedy"),
    [
        ("environments/box.json", limited(allowed_hosts=HOSTS), limited(), "config.networking.allowed_hosts: []"),
        ("environments/box.json", limited(allow_mcp_servers=True), limited(), "allow_mcp_servers: false"),
        ("deployments/nightly.json", deployment(schedule=CRON), deployment(description="New"), "schedule: null"),
        (
            "agents/ops.json",
            agent(mcp_toolset("always_allow")),
            agent(mcp_toolset()),
            'tools.0.default_config.permission_policy: {"type":"always_ask"}',
        ),
        ("agents/ops.json", agent(only_bash(enabled=True)), agent(only_bash()), "tools.0.configs.0.enabled: false"),
        ("agents/ops.json", agent(with_keys("to", "force")), agent(with_keys("to")), "description too"),
        (
            "agents/ops.json",
            agent(multiagent={"type": "multiagent_20261001", "subagents": SUBAGENTS}),
            agent(multiagent={"type": "multiagent_20261001"}, system="New"),
            '"predefined_agents":[],"type":"enabled"}',
        ),
    ],
)
def test_a_deletion_that_changes_nothing_is_not_deployed_and_its_remedy_works(server, tmp_path, name, old, new, remedy):
    assert compare_with_the_mock(server, tmp_path, {**BASE, name: old}, {**BASE, name: new}) == {"not_deployed"}
    run = cli("diff", tmp_path / "old", tmp_path / "fresh", "--accept", "It cannot be")
    assert run.returncode == 1 and remedy in run.stdout and not (tmp_path / "fresh/accepted.yaml").exists()


@pytest.mark.parametrize(
    "naming",
    [{"agents/lead.json": agent(multiagent=coordinator(LATEST))}, {"deployments/nightly.json": deployment(LATEST)}],
)
def test_what_names_an_agent_by_latest_keeps_its_old_version(server, tmp_path, naming):
    old, new = {**BASE, **naming, "agents/clerk.json": agent(toolset("auto"))}, {**BASE, **naming}
    assert compare_with_the_mock(server, tmp_path, old, new) == {"tighter", "not_deployed"}


def test_a_deleted_token_stays(api, tmp_path):
    def project(**token):
        repository = {"type": "github_repository", "url": "https://github.com/a/b", **token}
        return {**BASE, "deployments/nightly.json": deployment(resources=[repository])}

    Apply(api, save(tmp_path / "old", project(authorization_token="hunter2")))
    new = save(shutil.copytree(tmp_path / "old", tmp_path / "new"), project())
    [remark] = remarks("diff", tmp_path / "old", new)
    assert remark["kind"] == "not_deployed" and "hunter2" not in remark["message"] and Apply(api, new).writes == []


def test_a_deleted_role_stays(server, tmp_path):
    old, new = {"agents/ops.json": agent(execution_identity=ROLE)}, {"agents/ops.json": agent(system="New")}
    said, _, meant, held = deploy_over(server, tmp_path, old, new)
    assert beyond(held, meant) == {"ops"} and 'execution_identity: {"type":"service_account"}' in said[-1]["message"]
    said, _, meant, held = deploy_over(server, tmp_path / "mended", old, follow_remedies(new, said))
    assert held == meant and [remark["kind"] for remark in said] == ["looser"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"config": {"type": "self_hosted"}}, limited()),
        (
            {"config": {**limited(allow_package_managers=True)["config"], "packages": {"pip": ["numpy"]}}},
            limited(allow_package_managers=False),
        ),
    ],
)
def test_an_update_that_the_service_refuses_is_not_deployed(api, tmp_path, old, new):
    Apply(api, save(tmp_path / "old", {"environment.json": old}))
    save(shutil.copytree(tmp_path / "old", tmp_path / "new"), {"environment.json": new})
    kinds = [remark["kind"] for remark in remarks("diff", tmp_path / "old", tmp_path / "new")]
    assert "not_deployed" in kinds and "tighter" not in kinds
    with pytest.raises(Refused, match="config"):
        Apply(api, tmp_path / "new")


def random_project(pick):
    def some(**choices):
        """Leaves out the keys for which it picks None."""
        return {key: value for key in choices if (value := pick(choices[key])) is not None}

    def setting():
        return some(enabled=[None, True, True, False], permission_policy=[None, *({"type": kind} for kind in LEVELS)])

    def tools():
        builtin = {**toolset(), "default_config": setting(), "configs": [{"name": "bash", **setting()}]}
        return builtin, {**mcp_toolset(), "default_config": setting(), "configs": [{"name": "list", **setting()}]}

    member = pick(["../agents/clerk.json", LATEST])
    pool = {"type": "enabled", **some(predefined_agents=[None, [], [member], [member]])}
    rosters = [None, coordinator(member), {"type": "multiagent_20261001", **some(subagents=[None, pool, pool])}]
    flags = [None, True, False]
    network = some(allowed_hosts=[None, [], HOSTS[:1], HOSTS], allow_mcp_servers=flags, allow_package_managers=flags)
    return {
        "agents/clerk.json": agent(*tools(), **some(system=[None, "Be brief"])),
        "agents/lead.json": agent(*tools(), **some(multiagent=rosters)),
        "environments/box.json": pick([limited(**network)] * 4 + [{"name": "box"}]),
        "deployments/nightly.json": deployment(member, **some(schedule=[None, CRON, CRON])),
    }


def random_edit(seed):
    """Two projects that differ in a few choices. Many of those delete a key."""
    dice, choices = random.Random(seed), []

    def pick(options):
        choices.append(dice.randrange(len(options)))
        return options[choices[-1]]

    old, replayed = random_project(pick), iter(choices)

    def pick_again(options):
        choice, roll = next(replayed), dice.random()
        return options[0] if roll < 0.1 else dice.choice(options) if roll < 0.15 else options[choice]

    return old, random_project(pick_again)


@pytest.mark.parametrize("seeds", [range(40), range(40, 80)], ids=str)
def test_diff_says_of_generated_edits_what_the_mock_holds(server, tmp_path, seeds):
    counts = Counter()
    for seed in seeds:
        counts.update(compare_with_the_mock(server, tmp_path / str(seed), *random_edit(seed)) or ["nothing"])
    assert all(counts[kind] >= 3 for kind in ("looser", "tighter", "not_deployed")), f"the edits are too tame: {counts}"


def test_a_project_is_created_updated_and_pruned_and_a_second_run_changes_nothing(api, tmp_path):
    project = {
        **BASE,
        "agents/lead.json": agent(multiagent=coordinator("./clerk.json")),
        "vaults/keys.json": {"display_name": "Keys"},
        "memory_stores/notes.md": "---\n---\nWhat we know.",
        "deployments/nightly.json": deployment(
            vault_ids=["../vaults/keys.json"], resources=["../memory_stores/notes.md"]
        ),
    }
    assert len(Apply(api, save(tmp_path / "old", project)).writes) == len(project)
    new = save(shutil.copytree(tmp_path / "old", tmp_path / "new"), {"agents/clerk.json": agent()})
    (new / "deployments/nightly.json").unlink()
    [warning] = [remark for remark in remarks("diff", tmp_path / "old", new) if remark["kind"] == "warning"]
    assert warning["rule"] == "needs_prune" and warning["file"].endswith("nightly.json")
    assert Apply(api, new).writes == ["update ./agents/clerk.json", "update ./agents/lead.json"]
    assert Apply(api, new, prune=True).writes == ["archive ./deployments/nightly.json"]
    assert Apply(api, new, prune=True).writes == [] and api.beta.deployments.list().data == []
    assert remarks("check", new, "--strict") == [] and api.rules() == []


LOOSE, SHELL = agent(toolset()), toolset()
AS_MARKDOWN = f"---\n{json.dumps(LOOSE)}\n---\nBe brief."
PROSE_AND_EVENTS = f"---\n{json.dumps(deployment())}\n---\nGo."
LAYOUTS = [
    {"agents/.draft.md": AS_MARKDOWN},
    {"agents/README.md": AS_MARKDOWN},
    {"agents/README.md": "# Our agents"},
    {"agents/README.md": "---\ntitle: Our agents\n---\n"},
    {"target/agent.json": LOOSE},
    {"env/pyvenv.cfg": "", "env/agents/ops.json": LOOSE},
    {"a/b/.x.json": {"type": "agent", **LOOSE}},
    {"docs/agent-onboarding.md": "# How we onboard", "docs/agents/intro.md": "Prose."},
    {"agents/ops.json": {"$schema": "https://example.com/agent.json", "$comment": "Ours", **LOOSE}},
    {"agents/ops.json": agent("./tools/[!_]*"), "agents/tools/_a.json": SHELL, "agents/tools/b.json": custom()},
    {"agents/ops.json": agent("./tools/[^_]*"), "agents/tools/_a.json": SHELL, "agents/tools/b.json": custom()},
    {"agents/ops.json": agent("./tools/[a].json"), "agents/tools/a.json": SHELL, "agents/tools/[a].json": custom()},
    {"agents/ops.json": agent("./tools/{a,b}*"), "agents/tools/a.json": custom()},
    {"agents/ops.json": agent("./shell.json"), "agents/shell.json": SHELL},
    {"agents/ops.json": agent("./shell.json"), "agents/shell.json": [SHELL]},
    {"agents/ops.json": agent("../two.yaml"), "two.yaml": f"{json.dumps(SHELL)}\n---\n{json.dumps(custom())}"},
    {"agents/lead.json": agent(multiagent=coordinator("../ops.json")), "ops.json": LOOSE},
    {"agents/lead.json": agent(multiagent=coordinator("../ops.md")), "ops.md": AS_MARKDOWN},
    {"agents/lead.json": agent(multiagent=coordinator("./team/*")), "agents/team/ops.json": LOOSE},
    {"agents/lead.json": agent(multiagent=coordinator({"path": "./clerk.json", "type": "agent"}))},
    {"deployments/nightly.md": PROSE_AND_EVENTS},
    {"vaults/keys.json": {"metadata": {}, "type": "vault"}},
    {"scenarios/deployment_fails.yaml": "steps: [{say: It failed.}]"},
    {"tests/agent_run.yaml": "interactions: []"},
    {"agents/ops.json": agent({**SHELL, "default_config": policy("never")})},
]


@pytest.mark.parametrize("files", LAYOUTS, ids=lambda files: " ".join(files))
def test_check_fails_where_deploying_does_and_else_sees_every_agent_that_is_deployed(api, tmp_path, files):
    folder = save(tmp_path, {**BASE, **files})
    passes = cli("check", folder, "--strict").returncode == 0
    write(folder, {"expectations.yaml": "- {tool: bash, at_most: always_ask}"})
    seen = {remark["file"] for remark in remarks("check", folder) if remark["rule"] == "permission_exceeded"}
    try:
        run = Apply(api, folder)
    except Refused:
        assert not passes
    else:
        assert passes and bool(seen) == any(("bash", "auto") in found for found in abilities(run).values())
