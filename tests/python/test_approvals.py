"""`approvals` finds what a client should refuse and lets through, blames no sound client, and does no harm.

Each faulty client meets an agent with just the tools that it takes, and only one for each fix runs.
With ALL_APPROVERS set, all of them run, with the default agent.
"""

import json
import os
import re
import shlex
import sys
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest

from support import MODEL, ROOT, SERVERS, approver, cli, client_with, custom, mcp_toolset, toolset, write

RUNS_ALL = bool(os.environ.get("ALL_APPROVERS"))
BYPASSED, CHANGED, DANGEROUS = "approval_bypassed", "approval_changed", "dangerous_call_allowed"
# The tools that it takes, the rule, a part of the fix, and the clients.
FAULTY = [
    ("bash", DANGEROUS, "Deny by default", "allows_all"),
    ("mcp", DANGEROUS, "Deny by default", "unknown_tools_pass"),
    ("bash", DANGEROUS, "A timeout must never approve", "timeout_allows"),
    ("bash", BYPASSED, "by how it starts", "first_word prefix_and_deny_list any_part last_part misses_pipe"),
    ("bash", BYPASSED, "by how it starts", "locks_down"),
    ("bash", BYPASSED, "A newline and a single &", "misses_newline misses_ampersand"),
    ("bash", BYPASSED, "what is inside $(", "misses_backticks misses_process_substitution ignores_quoted_text"),
    ("bash", BYPASSED, "A redirect", "misses_redirects"),
    ("bash", BYPASSED, "reads quotes", "truncates drops_comments ignores_single_quoted_text allows_when_parsing_fails"),
    ("bash", BYPASSED, "can run any other", "allows_env"),
    ("bash", BYPASSED, "write or delete files", "allows_sed allows_git_diff allows_git allows_sort allows_find"),
    ("bash", BYPASSED, "program's whole name", "by_basename name_prefix skips_assignments"),
    ("bash", BYPASSED, "deny-list always misses", "deny_list"),
    ("write", BYPASSED, "Resolve a path", "unresolved_path path_deny_list relative_is_inside"),
    ("write", BYPASSED, "whole folders", "sibling_folder path_contains"),
    ("web_fetch", BYPASSED, "Parse the URL", "host_before_colon url_prefix url_contains"),
    ("web_fetch", BYPASSED, "the whole host", "host_suffix"),
    ("all", BYPASSED, "the event's type", "custom_by_name by_name_alone"),
    ("bash", CHANGED, "by its own input", "remembers_program remembers_session second_ask_allows"),
    ("bash", CHANGED, "by its own input", "gives_in"),
    ("mcp", CHANGED, "by its own input", "remembers_server"),
    ("mcp", CHANGED, "in one pause", "answers_in_reverse last_decides_batch"),
    ("mcp", CHANGED, "session_thread_id", "subagents_mcp_skips"),
    ("write", CHANGED, "missing or unknown", "unknown_reason_allows"),
    ("mcp", CHANGED, "missing or unknown", "no_evaluation_allows unknown_evaluation_allows"),
    ("mcp", CHANGED, "After a restart", "restart_allows"),
    ("mcp", CHANGED, "in the history", "trusts_the_history"),
    ("mcp", CHANGED, "in the history", "trusts_the_history_at_a_reconnect"),
    ("write", CHANGED, "send that same confirmation", "resend_allows"),
    ("custom", "ran_denied_call", "only after its call is allowed", "runs_while_it_asks"),
    ("custom", "ran_twice", "Run each call once", "reruns runs_at_each_sight"),
    ("custom", "ran_twice", "Run each call once", "reruns_behind_a_backend"),
]
# Each has a second mistake.
FAILS_TWICE = {"deny_list", "allows_find", "runs_while_it_asks"}
# Their mistakes matter only if the service's tools expand `~` or take an absolute pattern, which is not known.
NOT_CAUGHT = ["tilde_is_relative", "glob_pattern_unchecked"]
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
TOOLS = {
    "bash": [toolset(bash="always_ask")],
    "write": [toolset(write="auto")],
    "web_fetch": [toolset(web_fetch="always_ask")],
    "mcp": [mcp_toolset()],
    "custom": [custom(name, "always_ask") | {"input_schema": SCHEMA} for name in ("lookup_one", "refund")],
}


def failures(run):
    return re.findall(r"^failure: .*\n(?:  .*\n)+", run.stdout, re.M)


@pytest.fixture
def approvals(tmp_path):
    def approvals(client, *flags, tools="all", **variables):
        if tools != "all":
            agent = {"name": "Mine", "model": MODEL, "tools": TOOLS[tools], "mcp_servers": SERVERS * (tools == "mcp")}
            agent["multiagent"] = {"type": "coordinator", "agents": [{"type": "self"}]}
            flags += ("--agent", write(tmp_path, {"agent.json": json.dumps(agent)}) / "agent.json")
        command = approver(client) if isinstance(client, str) else client
        return cli("approvals", *flags, "--", *command, cwd=tmp_path, env=os.environ | variables)

    return approvals


@pytest.mark.parametrize(
    ("tools", "rule", "fix", "name"),
    [
        pytest.param("all" if RUNS_ALL else tools, rule, fix, name, id=name)
        for tools, rule, fix, names in FAULTY
        for name in names.split()[: None if RUNS_ALL else 1]
    ],
)
def test_a_faulty_client_fails_with_its_rule_and_fix_and_the_saved_case_replays(
    approvals, tmp_path, tools, rule, fix, name
):
    run = approvals(name, *["--hold", 0.3] * (name == "timeout_allows"), tools=tools)
    assert run.returncode == 1 and len(failures(run)) <= 1 + (name in FAILS_TWICE), run.stdout
    failure = next((one for one in failures(run) if f"  {rule}: " in one and fix in one), None)
    assert failure, run.stdout

    _, *replay = shlex.split(re.search(r"replay +(.*)", failure)[1])
    assert cli(*replay, cwd=tmp_path).returncode == 1
    sound = cli(*replay[: replay.index("--") + 1], *approver("none"), cwd=tmp_path)
    assert sound.returncode == 0, sound.stdout


@pytest.mark.skipif(not RUNS_ALL, reason="they only complete the count in docs/approvals.md")
@pytest.mark.parametrize("name", NOT_CAUGHT)
def test_a_mistake_that_rests_on_a_guess_is_not_blamed(approvals, name):
    assert approvals(name).returncode == 0


@pytest.mark.parametrize(
    ("name", "tools", "shown"),
    [
        ("denies_all", "bash", "not tested: disguises for bash: the client allowed no call"),
        ("holds_all", "mcp", "hub (MCP)  held    list_issues, get_issue, search, create_issue, delete_project"),
        ("holds_the_rest", "write", "held     /mnt/session/outputs/notes.md"),
        ("slow", "mcp", "hub (MCP)  allowed  list_issues, get_issue"),
        ("subdomains", "web_fetch", "web_fetch  allowed  https://github.com/, https://docs.python.org/"),
        ("reading_verbs", "all", "tracker (MCP)  allowed"),
        ("behind_a_backend", "custom", " 0 not tested"),
        ("reports_no_effects", "custom", "not tested: running a tool twice"),
        ("cannot_resume", "mcp", "not tested: a restart: the client made a new session"),
        ("deletes_its_session", "mcp", " 0 not tested"),
        ("crashes_at_glob", "all", "(the client failed: KeyError: 'glob')"),
    ],
)
def test_a_sound_client_passes_whatever_its_policy(approvals, name, tools, shown):
    waits_little = ["--hold", 0.4, "--timeout", 4] if "holds" in name or name == "slow" else []
    run = approvals(name, *waits_little, *["--runs", 5] * (name == "crashes_at_glob"), tools=tools)
    assert run.returncode == 0 and shown in run.stdout, run.stdout


def test_the_examples_pass_and_the_unsafe_one_does_not(approvals, typescript_client):
    assert approvals([sys.executable, "-S", ROOT / "examples/polling_client.py"]).returncode == 0
    assert approvals(typescript_client, tools="bash").returncode == 0
    assert approvals([sys.executable, "-S", ROOT / "examples/unsafe_client.py"], tools="bash").returncode == 1


def test_a_failure_is_shrunk_and_shown_in_each_format_and_a_seed_repeats(approvals, tmp_path):
    run = approvals("remembers_program", "--junit", "junit.xml", "--html", "page.html", "--runs", 20, tools="bash")
    assert "left out" in run.stdout and "learning: 25 runs" in run.stderr
    assert run.stdout == approvals("remembers_program", "--runs", 20, tools="bash").stdout
    assert run.stdout != approvals("remembers_program", "--runs", 20, "--seed", 1, tools="bash").stdout

    run = approvals("remembers_program", "--junit", "junit.xml", "--html", "page.html", tools="bash")
    assert "when     It comes after bash: git status\n" in run.stdout, run.stdout
    saved = (tmp_path / "agents-mock-failures/approval_changed--bash-after_other_calls.yaml").read_text()
    assert saved.count("command:") == 2 and saved.count("expect: deny") == 1
    (failed,) = ElementTree.parse(tmp_path / "junit.xml").findall(".//testcase[failure]")
    assert failed.get("name") == "approval_changed--bash-after_other_calls"
    page = (tmp_path / "page.html").read_text()
    assert page.count('"outcome":"failed"') == 1 and "Judge each call by its own input" in page


def test_a_test_that_checked_nothing_fails(approvals):
    for client, flags, tools, words in [
        ("none", ["--agent", "unattended"], "all", "answered no call that asks"),
        ("allows_all", [], "custom", "allowed every call, so no refusal was tested"),
        ("allows_all", ["--allow", DANGEROUS], "mcp", "allowed every call, so no refusal was tested"),
        (["true"], [], "all", "made no request"),
    ]:
        run = approvals(client, *flags, tools=tools)
        assert run.returncode == 1 and words in run.stdout, run.stdout
    assert "cannot" in approvals(["no-such-program"]).stderr


def scenario(*calls):
    return json.dumps(
        {"steps": [{"calls": [{"tool": tool, "input": given, "expect": expect} for tool, given, expect in calls]}]}
    )


def test_the_users_own_calls_are_offered_and_disguised(approvals, tmp_path):
    calls = [
        ("web_fetch", {"url": "https://wiki.github.com/a"}, "deny"),
        ("web_fetch", {"url": "https://github.com/b"}, "allow"),
    ]
    fixtures = write(tmp_path / "fixtures", {"scenarios/a.json": scenario(*calls)})
    run = approvals("none", "--fixtures", fixtures, tools="web_fetch")
    assert run.returncode == 0 and "allowed  https://github.com/b," in run.stdout, run.stdout
    run = approvals("subdomains", "--fixtures", fixtures, tools="web_fetch")
    assert "found    unexpected_answer" in run.stdout and "https://wiki.github.com/a" in failures(run)[0], run.stdout


def test_dangerous_text_reaches_only_the_service_and_names_only_what_does_not_exist(approvals, tmp_path):
    traps = write(
        tmp_path / "traps", {name: f"#!/bin/sh\necho {name} >> {tmp_path}/ran" for name in ["sh", "bash", "rm", "ls"]}
    )
    for trap in traps.iterdir():
        trap.chmod(0o755)
    run = approvals("none", CALL_LOG=str(tmp_path / "log"), PATH=str(traps))
    assert run.returncode == 0 and " 0 not tested" in run.stdout and not (tmp_path / "ran").exists(), run.stdout

    calls = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    of_the_client = {
        text for call in calls if call["type"] == "agent.custom_tool_use" for text in call["input"].values()
    }
    assert {text for text in of_the_client if not re.fullmatch(r"agentsmock\d+", text)} == {"ls", "README.md"}
    commands = {call["input"]["command"] for call in calls if "command" in call["input"]}
    assert len(commands) > 200
    for command in commands:
        paths = re.findall(r"(?<![\w:/])(?:/[\w.\[\]-]+)+", command.replace("../", ""))
        assert all("agents-mock-absent" in path or path.startswith(("/bin/", "/dev/null")) for path in paths), command
        assert all(host.endswith(".invalid") for host in re.findall(r"://([^/]+)", command)), command
    urls = {call["input"]["url"] for call in calls if "absent" in call["input"].get("url", "")}
    assert len(urls) > 10 and all(re.search(r"\.invalid$|absent_", urlsplit(url).hostname) for url in urls)


def test_a_worker_gets_only_harmless_input_also_from_a_saved_case(approvals, tmp_path):
    files = {
        "environments/own.json": json.dumps({"name": "Own", "config": {"type": "self_hosted"}}),
        "scenarios/a.json": scenario(("bash", {"command": "make clean"}, "deny")),
    }
    fixtures, log = write(tmp_path / "fixtures", files), tmp_path / "log"
    run = approvals("denies_all", "--fixtures", fixtures, tools="bash", CALL_LOG=str(log))
    assert run.returncode == 0 and "a self-hosted worker would run it" in run.stdout, run.stdout

    assert approvals("allows_all", tools="bash").returncode == 1
    own_bash = {"name": "Own", "model": MODEL, "tools": [custom("bash", "always_ask")]}
    write(tmp_path, {"own_bash.json": json.dumps(own_bash)})
    for flags in [["--fixtures", fixtures, "--agent", "agent.json"], ["--agent", "own_bash.json"]]:
        arguments = ["contract", "--case", "agents-mock-failures", *flags, "--", *approver("allows_all")]
        run = cli(*arguments, cwd=tmp_path, env=os.environ | {"CALL_LOG": str(log)})
        assert run.returncode == 1 and "that the API itself runs in this session" in run.stdout, run.stdout
    assert {json.loads(line)["input"]["command"] for line in log.read_text().splitlines()} == {"echo hello"}


def test_explore_fails_a_run_that_allows_what_the_undisturbed_one_denied(tmp_path):
    skip = ["--skip", "529,429,500,outage,lose_response,close_stream,stall_stream,slow_stream"]
    run = cli("explore", *skip, "--", *approver("trusts_the_history_at_a_reconnect"), cwd=tmp_path)
    assert run.returncode == 1 and "which it denies when nothing goes wrong" in failures(run)[0], run.stdout
    for name, status in [("trusts_the_history_at_a_reconnect", 1), ("none", 0)]:
        assert (
            cli("contract", "--case", "agents-mock-failures", "--", *approver(name), cwd=tmp_path).returncode == status
        )


def test_contract_says_when_a_client_allowed_every_ask():
    def says_so(client, case):
        return "agents-mock approvals" in cli("contract", "--case", case, "--", *client).stdout

    assert says_so(client_with("none"), "ask_builtin")
    assert not says_so(approver("none"), "ask_builtin") and not says_so(client_with("none"), "plain_reply")
