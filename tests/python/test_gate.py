"""The permission gate, as commands and while serving."""

import json
import re
import sys
from xml.etree import ElementTree

import pytest
import yaml

from agents_mock import MockError, Server
from support import MODEL, ROOT, SERVERS, cli, custom, limited, mcp_toolset, patched, policy, toolset, write

OUTSIDE = "agent_01" + "K" * 22
HOSTILE = "x`` @team <img src=x> [a](http://e.example) | %0A\n::error::y \x1b[31m ]]> {} \u202e"


def agent(name, *tools, **more):
    servers = SERVERS if any(tool["type"] == "mcp_toolset" for tool in tools) else []
    return yaml.dump(
        {"name": name, "model": MODEL, "mcp_servers": servers, "tools": list(tools), **more}, sort_keys=False
    )


def roster(*members):
    return {"multiagent": {"type": "coordinator", "agents": list(members)}}


HUB = {**mcp_toolset(), "configs": [{"name": "list_issues", **policy("always_allow")}]}
TEAM = {
    "agents/lead.yaml": agent("Release Lead", toolset("always_ask"), HUB, **roster("./helper.yaml")),
    "agents/helper.yaml": agent("Helper", toolset("always_ask", bash="always_allow"), custom("refund")),
}


def gate(folder, *arguments):
    run = cli(*arguments, "--format", "json", cwd=folder)
    result = json.loads(run.stdout)
    assert result["ok"] == (run.returncode == 0)
    return result["remarks"]


def text_at(folder, remark):
    return (folder / remark["file"]).read_text().splitlines()[remark["line"] - 1].strip()


@pytest.mark.parametrize(
    ("expectation", "broken"),
    [
        ("{agent: Release *, tool: bash, at_most: auto}", ["Release Lead bash"]),
        ("{tool: '{bash,read}', at_most: always_ask}", ["Helper bash", "Release Lead bash"]),
        ("{tool: 'web_*', is: always_ask}", []),
        ("{agent: Helper, tool: read, is: auto}", ["Helper read"]),
        ("{agent: Helper, tool: refund, at_most: auto}", ["Helper refund"]),
        ("{tool: hub/*, at_most: always_ask}", ["Release Lead hub/list_issues"]),
        ("{tool: hub/*, except: hub/list_*, at_most: always_ask}", []),
        ("{tool: hub/*, except: [hub/list_*, 'hub/?'], at_most: disabled}", ["Release Lead hub/*"]),
        ("{agent: Helper, tool: '*', except: '{bash,refund}', at_most: always_ask}", []),
        ("{tool: hub/delete_*, at_most: disabled}", ["Release Lead hub/*"]),
        ("{tool: '*delete*', at_most: disabled}", ["Release Lead hub/*"]),
        ("{tool: hub/merge, at_most: disabled}", ["Release Lead hub/merge"]),
        ("{tool: hub/merge, is: always_ask}", ["Helper hub/merge"]),
        ("{agent: Helper, tool: hub/*, at_most: disabled}", []),
        ("{agent: Made later, tool: other/*, at_most: disabled, in_code: true}", []),
    ],
)
def test_check_holds_all_that_an_agent_reaches(tmp_path, expectation, broken):
    remarks = gate(write(tmp_path, {**TEAM, "expectations.yaml": f"- {expectation}"}), "check", ".")
    assert [f"{remark['subject']['name']} {remark['tool']}" for remark in remarks] == broken


def test_a_name_matches_however_its_accents_were_saved(tmp_path):
    names = ["Caf\u00e9 [1]", "Cafe\u0301 [2]", "Cafe [3]"]
    files = {f"agents/{index}.yaml": agent(name, toolset()) for index, name in enumerate(names)}
    write(tmp_path, {**files, "expectations.yaml": "- {agent: 'Caf\u00e9 [?]', tool: bash, at_most: auto}"})
    assert [remark["subject"]["name"] for remark in gate(tmp_path, "check", ".")] == names[:2]


def test_a_breach_names_the_line_that_grants_the_tool_and_the_one_that_forbids_it(tmp_path):
    expectations = "# Ours\n- agent: Release *\n  tool: bash\n  at_most: always_ask\n  because: It can deploy"
    write(tmp_path, {**TEAM, "expectations.yaml": expectations})
    for path in (".", "expectations.yaml"):
        run = cli("check", path, cwd=tmp_path)
        assert (run.returncode, run.stdout) == (1, "")
        assert run.stderr == (
            'error: ./agents/helper.yaml:11: agent "Release Lead": bash is always_allow, through the subagent "Helper", '
            "but ./expectations.yaml:2 expects at most always_ask: It can deploy\n"
        )
    assert text_at(tmp_path, {"file": "agents/helper.yaml", "line": 11}) == "permission_policy:"


@pytest.mark.parametrize(
    ("expectation", "error"),
    [
        ("- {agent: Relaese *, tool: read, at_most: auto}", 'matches no agent; the nearest is "Release Lead"'),
        ("- {agent: '{Helper,Hepler}', tool: read, at_most: auto}", '"Hepler" matches no agent'),
        ("- {tool: bsah, at_most: auto}", 'matches no tool of any agent; the nearest is "bash"'),
        ("- {tool: '{read,wirte}', at_most: disabled}", '"wirte" matches no tool'),
        ("- {tool: hbu/*, at_most: auto}", 'the nearest is "hub/*"'),
        ("- {agent: Helper, tool: hub/*, at_most: auto}", "matches no tool of the agents that it names"),
        ("- {tool: hub/list_isues, at_most: auto}", 'the nearest, "hub/list_issues", would break this expectation'),
        ("- {tool: read, at_most: always_aks}", '"always_aks" is not a valid value'),
        ("- {tool: read, at_mots: auto}", 'unknown field "at_mots"'),
        ("- {agnet: Helper, tool: read, at_most: auto}", 'unknown field "agnet"'),
        ("- {tool: 'web_*', except: 'w*', at_most: auto}", 'except: leaves out all of "web_*"'),
        ("- {hosts: ['https://a.example']}", "hosts.0: contains a URL scheme"),
        ("- {environment: Prod, hosts: []}", '"Prod" matches no environment'),
        ("- {tool: read, at_most: auto, change: x, because: y}", 'unknown field "change"'),
        ("- {tool: read}", "give either at_most or is"),
        ("- {tool: read, is: auto, at_most: auto}", "give either at_most or is"),
        ("- tool: *\n  at_most: auto", "a value that starts with * needs quotes"),
        ("expectations:\n  - {tool: read, at_most: auto}", 'unknown field "expectations"'),
        ("- {waive: open_wbe, because: x}", '"open_wbe" is not a valid value'),
        ("- {waive: open_web}", "because: Field required"),
    ],
)
def test_an_expectation_with_a_typo_fails(tmp_path, expectation, error):
    run = cli("check", write(tmp_path, {**TEAM, "expectations.yaml": expectation}))
    assert run.returncode == 1 and "expectations.yaml:1: " in run.stderr and error in run.stderr


def test_expectations_that_cannot_be_held_do_not_pass(tmp_path):
    holds = "- {tool: read, at_most: auto}"
    misnamed = write(tmp_path / "a", {**TEAM, "expectation.yaml": holds})
    assert "name the file expectations.yaml" in cli("check", misnamed).stderr
    unseen = write(tmp_path / "b", {"agent.yaml": agent("A", **roster(OUTSIDE)), "expectations.yaml": holds})
    assert [remark["rule"] for remark in gate(unseen, "check", ".")] == ["unseen_agent", "doubtful"]
    with pytest.raises(MockError, match="at_mots"):
        Server("--fixtures", write(tmp_path / "c", {**TEAM, "expectations.yaml": "- {tool: read, at_mots: auto}"}))
    foreign = cli("check", write(tmp_path / "d", {**TEAM, "expectations.yaml": "- {tool: search, arguments: {is: 1}}"}))
    assert foreign.returncode == 0 and "is skipped" in foreign.stderr


def test_a_session_is_held_whether_its_agent_is_made_overridden_or_updated(start, tmp_path):
    api = start("--fixtures", write(tmp_path, {"expectations.yaml": "- {agent: Ops, tool: bash, at_most: always_ask}"}))
    careful, loose = api.agent(toolset("always_ask")), [toolset("auto")]
    kept = api.session(agent=careful.id)
    api.session(agent=api.agent(*loose, name="Other").id)
    assert api.rules() == []

    made = api.session(*loose)
    overridden = api.session(agent={"type": "agent_with_overrides", "id": careful.id, "tools": loose})
    through = api.session(agent=api.agent(**roster(api.agent(*loose, name="Other").id)).id)
    member = api.session(agent=api.agent(name="Lead", **roster(api.agent(*loose).id)).id)
    api.beta.sessions.update(kept.id, agent={"tools": loose})
    report = api.mock.report()
    assert not report["ok"] and set(api.rules()) == {"permission_exceeded"}
    assert [found["session_id"] for found in report["findings"]] == [
        made.id,
        overridden.id,
        through.id,
        member.id,
        kept.id,
    ]
    assert 'For the agent "Ops", bash is auto, through the subagent "Other", but' in report["findings"][2]["message"]


def test_run_fails_an_expectation_that_met_no_agent_and_a_case_is_not_blamed(tmp_path):
    write(tmp_path, {"expectations.yaml": "- {agent: Opps, tool: bash, is: auto}\n- {tool: '*', at_most: always_ask}"})
    run = cli("run", "--fixtures", tmp_path, "--", sys.executable, ROOT / "examples/quickstart.py")
    assert run.stdout.count("error[unused_expectation]") == 1 and "expectations.yaml:1 matched no tool" in run.stdout
    client = [sys.executable, ROOT / "examples/polling_client.py"]
    assert cli("contract", "--fixtures", tmp_path, "--case", "allowed_call", "--", *client).returncode == 0


def test_explain_shows_what_is_reached_and_where_it_can_go(tmp_path):
    fetch = {**toolset("always_ask"), "configs": [{"name": "web_fetch", "allowed_domains": ["docs.example"]}]}
    workflows = {"type": "enabled", "inline_agents": {"type": "disabled"}, "predefined_agents": ["./helper.yaml"]}
    multiagent = {"type": "multiagent_20261001", "workflows": workflows}
    lead = patched(agent("Lead", fetch, HUB, multiagent=multiagent), ("example.com", "example.com/?key=hunter2"))
    path = write(tmp_path, {**TEAM, "agents/lead.yaml": lead}) / "agents/lead.yaml"
    text = cli("explain", path).stdout
    assert 'note: bash is always_ask here, but "Helper" has it on always_allow, so it can run unasked.' in text
    assert "It can start inline agents" in text and "Its workflows can start Helper" in text
    assert "hub/*       https://mcp.example.com/?REDACTED" in text and "hunter2" not in text
    inline, helper = json.loads(cli("explain", path, "--json").stdout)["reaches"]
    assert (inline["through"], helper["through"]) == ("inline_subagent", "workflow")
    assert [web["allowed_domains"] for web in helper["web"]] == [["docs.example"], None]

    for tool, nearest in [
        ("bsah", "bash"),
        ("Bash", "bash"),
        ("hbu/list_issues", "hub"),
        ("list_issues", "hub/list_issues"),
    ]:
        run = cli("explain", path, "--call", tool)
        assert (run.returncode, run.stdout) == (1, "") and f'The nearest is "{nearest}"' in run.stderr
    assert 'The nearest is "hub/list_issues"' in cli("explain", path, "--call", "hub/list_isues").stderr
    bare = write(tmp_path, {"bare.yaml": agent("Bare")}) / "bare.yaml"
    assert json.loads(cli("explain", bare, "--call", "bash", "--json").stdout)["verdict"] == "deny"


def test_diff_exits_by_what_it_finds(tmp_path):
    careful = {**TEAM, "agents/helper.yaml": agent("Helper", toolset("always_ask"), custom("refund"))}
    moved = {name.replace("agents/", "team/agents/"): text for name, text in careful.items()}
    broken = {**TEAM, "agent.json": f'{{"model": "{MODEL}", "tools": [], "tools": []}}'}
    for name, files in [("old", careful), ("new", TEAM), ("moved", moved), ("broken", broken)]:
        write(tmp_path / name, files)
    (tmp_path / "empty").mkdir()

    def diff(old, new):
        return cli("diff", old, new, cwd=tmp_path)

    assert diff("old", "new").stdout == (
        'looser: new/agents/helper.yaml:11: agent "Helper": bash goes from always_ask to always_allow\n'
        'looser: new/agents/helper.yaml:11: agent "Release Lead": bash goes from always_ask to always_allow, '
        'through the subagent "Helper"\n2 looser, 0 tighter.\n'
    )
    assert diff("old", "moved").stdout == "No change in permissions.\n"
    statuses = {
        ("old", "new"): 1,
        ("new", "old"): 0,
        ("empty", "old"): 1,
        ("old/agents/lead.yaml", "new/agents/lead.yaml"): 1,
        ("new/agents/lead.yaml", "new/agents/helper.yaml"): 1,
        ("old/agents/helper.yaml", "moved/team/agents/helper.yaml"): 0,
        ("old", "broken"): 2,
        ("broken", "new"): 0,
        ("old", "nowhere"): 2,
        ("nowhere", "old"): 2,
        ("empty", "empty"): 2,
    }
    assert {pair: diff(*pair).returncode for pair in statuses} == statuses


def test_two_files_are_compared_whatever_they_are_called(tmp_path):
    write(tmp_path, {"before.yaml": agent("A", toolset("auto")), "after.yaml": agent("B", toolset("auto"))})
    assert gate(tmp_path, "diff", "before.yaml", "after.yaml") == []


def test_users_text_stays_text_in_every_format(tmp_path):
    name = "a,b:`c\nd"
    write(
        tmp_path,
        {
            "old/agents/a.yaml": agent("A"),
            "new/agents/a.yaml": agent("A"),
            f"new/agents/{name}.yaml": agent(HOSTILE, custom()),
        },
    )

    def output(format):
        return cli("diff", "old", "new", "--format", format, "--junit", "out/j.xml", cwd=tmp_path).stdout

    assert json.loads(output("json"))["remarks"][0]["subject"]["name"] == HOSTILE
    for format in ("text", "github", "markdown"):
        assert not re.search("[\x1b\u202e]|^::error::", output(format), re.MULTILINE)
    annotation, _ = output("github").splitlines()
    assert annotation.startswith(r"::error file=new/agents/a%2Cb%3A`c\nd.yaml,line=6,title=looser (tool)::agent ")
    assert "%250A" in annotation
    outside_code = re.sub(r"(`+)(?!`).*?(?<!`)\1(?!`)", "_", output("markdown").splitlines()[-1])
    assert outside_code == "- agent _: the custom tool _ goes from _ to _ (_)"
    assert "<img src=x>" in ElementTree.parse(tmp_path / "out/j.xml").find(".//failure").get("message")


def test_markdown_fits_in_a_comment(tmp_path):
    write(tmp_path, {f"new/agents/{number}.yaml": agent("A", toolset()) for number in range(200)})
    (tmp_path / "old").mkdir()
    text = cli("diff", "old", "new", "--format", "markdown", cwd=tmp_path).stdout
    assert len(text) < 65_536 and "1600 looser" in text and "more, which" in text


RISKY = {
    "agents/a.yaml": agent("A", toolset("auto", bash="always_allow"), HUB, system="Use sk-ant-" + "a1" * 20),
    "environments/open.yaml": "name: open\nconfig:\n  type: cloud\n  networking:\n    type: unrestricted",
    "environments/own.yaml": "config:\n  type: self_hosted",
    "environments/wide.yaml": "config:\n  type: cloud\n  networking:\n    type: limited\n"
    "    allow_package_managers: true\n    allow_mcp_servers: true",
    "memory_stores/m.yaml": "name: m",
    "deployments/d.md": "---\nagent: ../agents/a.yaml\nenvironment_id: ../environments/open.yaml\n"
    "resources:\n  - ../memory_stores/m.yaml\n---\nGo",
}


def test_the_audit_points_at_each_setting_and_fails_only_when_strict(tmp_path):
    remarks = gate(write(tmp_path, RISKY), "check", ".", "--audit")
    assert [(remark["rule"], remark["tool"], text_at(tmp_path, remark)[:24]) for remark in remarks] == [
        ("open_network", None, "type: unrestricted"),
        ("self_hosted", None, "type: self_hosted"),
        ("package_managers", None, "allow_package_managers: "),
        ("any_mcp_host", None, "allow_mcp_servers: true"),
        ("credential_in_file", None, "system: Use sk-ant-a1a1a"),
        ("open_web", "web_fetch", "- type: agent_toolset_20"),
        ("open_web", "web_search", "- type: agent_toolset_20"),
        ("unchecked_tool", "bash", "permission_policy:"),
        ("unchecked_tool", "hub/list_issues", "permission_policy:"),
        ("all_builtin_tools", None, "default_config:"),
        ("all_mcp_tools", "hub/*", "default_config: {}"),
        ("untrusted_input", "bash", "permission_policy:"),
        ("writable_memory", None, "- ../memory_stores/m.yam"),
        ("no_budget", None, "agent: ../agents/a.yaml"),
    ]
    assert "sk-ant" not in json.dumps(remarks) and gate(tmp_path, "check", ".", "--strict") == []
    assert [cli("check", tmp_path, "--audit", *flags).returncode for flags in ([], ["--strict"])] == [0, 1]
    every_rule = ",".join(remark["rule"] for remark in remarks)
    assert cli("check", tmp_path, "--audit", "--strict", "--allow", every_rule).returncode == 0
    assert cli("check", tmp_path, "--allow", "permission_exceeded").returncode == 2


def test_a_waiver_covers_only_what_it_names(tmp_path):
    waivers = [
        {"waive": "unchecked_tool", "file": "agents/*", "tool": "hub/list_*", "because": "It only reads"},
        {"waive": "open_network", "file": "environments/opne.yaml", "because": "A typo"},
    ]
    remarks = gate(write(tmp_path, {**RISKY, "expectations.yaml": yaml.dump(waivers)}), "check", ".", "--audit")
    found = [(remark["rule"], remark["tool"]) for remark in remarks]
    assert {("unused_waiver", None), ("open_network", None), ("unchecked_tool", "bash")} < set(found)
    assert ("unchecked_tool", "hub/list_issues") not in found


def test_an_agent_that_follows_the_guide_gets_no_advice(tmp_path):
    fetch = {"name": "web_fetch", "enabled": True, "allowed_domains": ["docs.example"], **policy("auto")}
    tools = {**toolset(), "default_config": {"enabled": False}, "configs": [fetch, {"name": "read", "enabled": True}]}
    limited = "config: {type: cloud, networking: {type: limited, allowed_hosts: [docs.example]}}"
    write(tmp_path, {"agent.yaml": agent("A", tools, custom()), "environment.yaml": limited})
    assert gate(tmp_path, "check", ".", "--audit", "--strict") == []


@pytest.mark.parametrize("glob", ["hub/.*", "hub/[a-z]*", "hub/!(list)", "hub/(merge|drop)", "^bash$", "{bash,web_.+}"])
def test_a_regular_expression_is_no_glob(tmp_path, glob):
    for key in ({"tool": glob}, {"tool": glob, "in_code": True}, {"tool": "*", "except": glob}):
        write(tmp_path, {**TEAM, "expectations.yaml": json.dumps([{**key, "at_most": "always_allow"}])})
        [remark] = gate(tmp_path, "check", ".")
        assert "reads like a regular expression" in remark["message"]


def test_hosts_bound_an_environment_in_a_file_and_in_a_session(start, tmp_path):
    environments = {
        "inside": limited(allowed_hosts=["x.a.example", "*.y.a.example", "B.example"], allow_package_managers=True),
        "outside": limited(allowed_hosts=["x.a.example", "a.example"]),
        "any_mcp": limited(allow_mcp_servers=True),
        "open": {"name": "open"},
        "own": {"config": {"type": "self_hosted"}},
    }
    hosts = "- {hosts: ['*.a.example', b.example], allow_package_managers: true, because: Data stays in}"
    files = {f"environments/{name}.json": json.dumps(body) for name, body in environments.items()}
    remarks = gate(write(tmp_path, {**files, "expectations.yaml": hosts}), "check", ".")
    assert [remark["subject"]["name"] for remark in remarks] == ["any_mcp", "open", "outside", "own"]
    assert remarks[2]["message"] == "it can reach a.example, which ./expectations.yaml:1 does not allow: Data stays in"

    api = start("--fixtures", tmp_path)
    for name in ("inside", "outside"):
        api.session(environment_id=api.beta.environments.create(name=f"Made {name}", **environments[name]).id)
    [message] = api.messages("permission_exceeded")
    assert message.startswith('For the environment "Made outside", it can reach a.example')


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("helper.md", f"---\n{agent('A')}---"),
        ("team/nameless.json", json.dumps({"model": MODEL, "tools": [toolset()]})),
        ("agents/helper.md", f"# Title\n---\n{agent('A')}---"),
        ("agents/helper.yaml.txt", agent("A")),
        ("vendor/agents/a.yaml", agent("A", toolset())),
        (".agents/a.yaml", agent("A", toolset())),
    ],
)
def test_an_agent_that_is_passed_over_is_an_error_unless_it_is_excluded(tmp_path, name, text):
    write(tmp_path, {**TEAM, name: text})
    [remark] = gate(tmp_path, "check", ".", "--allow", "skipped_file")
    assert (remark["kind"], remark["rule"], remark["file"]) == ("error", "skipped_agent", f"./{name}")
    assert cli("diff", ".", ".", cwd=tmp_path).returncode == 2
    assert gate(tmp_path, "check", ".", "--strict", "--exclude", name) == []
    assert gate(tmp_path, "diff", ".", ".", "--exclude", name) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", f"{{type: agent, model: {MODEL}}}"),
        ("agent.yaml", f"model: {MODEL}\n---\napiVersion: v1"),
        ("a.yaml", f"type: agent\nmodel: {MODEL}\n# ".encode() + b"\xff"),
        (".github/policy/expectations.yaml", "- {tool: bash, at_most: disabled}"),
    ],
)
def test_a_file_is_not_hidden_by_being_hard_to_read(tmp_path, name, text):
    [remark] = gate(write(tmp_path, {**TEAM, name: text}), "check", ".")
    assert (remark["kind"], remark["file"]) == ("error", f"./{name}")


def test_the_gate_reads_build_output_and_the_server_does_not(start, tmp_path):
    files = {f"{folder}/agents/copy.yaml": agent("Copy") for folder in ("build", "dist", "target")}
    write(tmp_path, {**TEAM, **files})
    assert cli("check", ".", cwd=tmp_path).stdout == "ok: . (5 agents)\n"
    assert cli("check", ".", "--exclude", "{build,dist}", cwd=tmp_path).stdout == "ok: . (3 agents)\n"
    assert len(start("--fixtures", tmp_path).beta.agents.list().data) == 2


def test_an_id_is_refused_only_in_a_file_that_ant_would_send(tmp_path):
    lock = {"version": 1, "resources": {"./agents/lead.yaml": {"kind": "agent", "id": "agent_01" + "L" * 22}}}
    described = agent("Outside", id=OUTSIDE)
    write(tmp_path / "a", {**TEAM, "agents/outside.yaml": described, "vaults/secrets.yaml": "password: hunter2"})
    write(tmp_path / "b", {**TEAM, "agents/outside/a.yaml": described, "claude-lock.json": json.dumps(lock)})
    assert gate(tmp_path, "check", "a", "b") == []
    [remark] = gate(write(tmp_path / "a", {"claude-lock.json": json.dumps(lock)}), "check", ".")
    assert (remark["rule"], text_at(tmp_path / "a", remark)) == ("ant_would_refuse", f"id: {OUTSIDE}")
    assert gate(tmp_path / "a", "check", ".", "--allow", "ant_would_refuse") == []


def test_a_check_that_read_no_agent_does_not_say_ok(tmp_path):
    write(tmp_path, {"some/scenarios/a.yaml": "steps: [{say: a}]"})
    (tmp_path / "none").mkdir()
    assert cli("check", "some", cwd=tmp_path).stdout == "valid, with no agent: some (1 scenario)\n"
    for arguments in (["none"], ["some", "--audit"]):
        run = cli("check", *arguments, cwd=tmp_path)
        assert run.returncode == 1 and "has no agent" in run.stderr


def test_check_takes_any_case_and_a_folder_of_them(tmp_path):
    cases = {
        "cases/a.yaml": "agent: Ops\nsteps: [{say: a}]",
        "cases/b.yaml": "steps: [{say: b}]",
        "cases/c.json": '{"turns": 2}',
    }
    write(tmp_path, {**cases, **TEAM, "deny.yaml": "about: It lies beside the project"})
    for path, contents in [
        ("cases/a.yaml", "1 case"),
        ("cases/c.json", "1 case"),
        ("cases", "3 cases"),
        (".", "2 agents"),
    ]:
        assert cli("check", path, cwd=tmp_path).stdout.endswith(f"({contents})\n")
    run = cli("check", write(tmp_path, {"cases/d.yaml": "agent: Ops\nstpes: []"}) / "cases")
    assert run.returncode == 1 and 'd.yaml:2: unknown field "stpes"' in run.stderr
