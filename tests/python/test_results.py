"""A case is passed only if it played, it fits the session's own agent, and a failure is told once, by its cause."""

import json
import re
import sys
from xml.etree import ElementTree

import jsonschema
import pytest

from support import MODEL, cli, client_that_gives_up, client_with, custom, patched, toolset, write

RACES_AND_STREAMS = [
    "stream_cut_before_pause",
    "stream_closed_during_pause",
    "slow_reconnect",
    "short_pages",
    "overloaded_send",
    "status_lag",
    "late_start",
    "late_outputs",
    "stall_before_pause",
    "stall_before_ending",
    "slow_model",
    "second_turn_starts_late",
    "second_turn_after_a_cut",
]
RACES_OF_AN_ANSWER = ["stale_idle", "slow_answer", "ordered_answers", "late_subagent_call"]
SCHEMA = {
    "type": "object",
    "properties": {
        "order": {"type": "string", "pattern": "^[A-Z]{2}-[0-9]+$"},
        "cents": {"type": "integer", "minimum": 50},
    },
    "required": ["order", "cents"],
    "additionalProperties": False,
}


def results(run):
    return dict(re.findall(r"^(\w+) +(pass|FAIL|not tested)", run.stdout, re.M))


def changed(client, old, new):
    """The client of one_mistake.py, with a part of its source replaced."""
    source = client[3] if "-c" in client else client[2].read_text()
    return [sys.executable, "-S", "-c", patched(source, (old, new)), client[-1]]


def with_its_own_agent(*tools, mistake="none"):
    body = {"name": "Own", "model": MODEL, "tools": tools}
    return changed(
        client_with(mistake), 'ENV("AGENTS_MOCK_AGENT_ID")', f'persist(call, "POST", "agents", {body})["id"]'
    )


def test_a_client_that_takes_no_approvals_is_tested_on_races_and_streams_with_the_unattended_agent():
    flags = ["--agent", "unattended", "--with", "turns,stalls,restart,interrupts,webhooks", "--jobs", 4, "--strict"]
    run = cli("contract", *flags, "--", *client_with("takes_no_approvals"))
    assert run.returncode == 0 and {results(run)[case] for case in RACES_AND_STREAMS} == {"pass"}, run.stdout
    assert {results(run)[case] for case in ["ask_builtin", *RACES_OF_AN_ANSWER]} == {"not tested"}


@pytest.mark.parametrize(
    ("mistake", "case"),
    [
        ("no_history", "stream_cut_before_pause"),
        ("closed_stream_is_the_end", "stream_closed_during_pause"),
        ("history_before_stream", "slow_reconnect"),
        ("first_page_only", "short_pages"),
        ("message_not_retried", "overloaded_send"),
        ("archives_at_once", "status_lag"),
        ("idle_status_is_the_end", "late_start"),
        ("retrying_error_is_fatal", "retrying_error"),
        ("last_message_is_the_end", "outcome_revision"),
    ],
)
def test_the_unattended_agent_still_shows_a_mistake(mistake, case):
    run = cli("contract", "--agent", "unattended", "--case", case, "--timeout", 2, "--", *client_with(mistake))
    assert results(run) == {case: "FAIL"} and "did not play" not in run.stdout, run.stdout


def test_a_client_with_its_own_agent_gets_calls_to_its_own_tools_with_input_that_fits(tmp_path):
    helper = {"multiagent": {"type": "coordinator", "agents": [{"type": "self"}]}}
    write(
        tmp_path,
        {
            "own.json": json.dumps(
                {"name": "Own", "model": MODEL, "tools": [{**custom("refund"), "input_schema": SCHEMA}], **helper}
            )
        },
    )
    noting = 'print(json.dumps([use["name"], use["input"]]), file=open("calls", "a")); self.calls[use["id"]] = use'
    client = changed(client_with("none"), 'self.calls[use["id"]] = use', noting)
    run = cli("contract", "--agent", "own.json", "--jobs", 4, "--", *client, cwd=tmp_path)
    assert run.returncode == 0 and results(run)["ask_builtin"] == "not tested", run.stdout
    assert {results(run)[case] for case in ["custom_tool", "lost_result_response", *RACES_OF_AN_ANSWER]} == {"pass"}
    ((name, input),) = map(json.loads, set((tmp_path / "calls").read_text().splitlines()))
    assert name == "refund" and jsonschema.validate(input, SCHEMA) is None


def test_a_case_that_never_asked_is_not_tested_and_fails_if_it_was_named(tmp_path):
    client = with_its_own_agent(toolset(), mistake="takes_no_approvals")
    run = cli("contract", "--jobs", 4, "--junit", tmp_path / "a.xml", "--html", tmp_path / "a.html", "--", *client)
    not_tested = list(results(run).values()).count("not tested")
    assert (
        run.returncode == 0
        and not_tested > 20
        and f"{42 - not_tested} of 42 cases passed, {not_tested} not tested" in run.stdout
    )
    assert len(list(ElementTree.parse(tmp_path / "a.xml").iter("skipped"))) == not_tested
    assert (tmp_path / "a.html").read_text().count('"outcome":"not_tested"') == not_tested
    named = cli("contract", "--case", "parallel_asks", "--", *client)
    assert named.returncode == 1 and 'the agent "Own" has no tool that asks' in named.stdout


def test_an_agent_that_is_not_there_is_refused_before_any_run():
    run = cli("contract", "--agent", "unatended", "--", "true")
    assert (run.returncode, run.stdout) == (1, "") and 'the nearest name is "unattended"' in run.stderr


@pytest.mark.parametrize(
    ("mistake", "words"),
    [("any_idle_is_the_end", "Do not take any idle"), ("takes_no_approvals", "If the client takes no")],
)
def test_one_cause_is_told_once_with_the_cases_that_it_fails(mistake, words):
    cases = [
        "ask_builtin",
        "ask_mcp",
        "parallel_asks",
        "stale_idle",
        "retrying_error",
        "outcome_revision",
        "subagent_ask",
    ]
    run = cli("contract", *[f"--case={case}" for case in cases], "--jobs", 4, "--", *client_with(mistake))
    (fix,) = re.findall(r"^  fix: (.*)", run.stdout, re.M)
    (others,) = re.findall(r"^The same cause fails 6 more cases: (.*)", run.stdout, re.M)
    assert fix.startswith(words) and sorted(others.split(", ")) == sorted(cases[1:])


def test_two_crashes_are_two_causes_and_neither_is_taken_for_leaving_at_an_idle():
    crashes = (
        'use["evaluation"]; assert use["type"] != "agent.mcp_tool_use", "no MCP here"; self.calls[use["id"]] = use'
    )
    client = changed(client_with("none"), 'self.calls[use["id"]] = use', crashes)
    run = cli("contract", "--case", "ask_mcp", "--case", "legacy_events", "--", *client)
    assert run.stdout.count("fix: The client failed on its own") == 2 and "any idle" not in run.stdout, run.stdout


def test_a_client_that_reached_the_mock_with_no_request_or_with_another_key_is_told_so():
    assert "and made no request\n" in cli("contract", "--case", "plain_reply", "--", "true").stdout
    client = changed(client_with("none"), "key or ENV('ANTHROPIC_API_KEY')", "'a-hard-coded-9f3k'")
    assert "it used another (key …9f3k)" in cli("contract", "--case", "plain_reply", "--", *client).stdout


OUTAGE = "faults: [{on: {request: POST /v1/sessions/*/events, sends: %s}, do: {status: 529}, times: 3}]\n"
BASH, LOOKUP = "{tool: bash}", "{tool: lookup_order}"


@pytest.mark.parametrize(
    ("sends", "steps", "passes"),
    [
        ("user.message", f"[{{calls: [{BASH}]}}]", True),
        ("user.tool_confirmation", f"[{{calls: [{BASH}, {BASH}, {LOOKUP}]}}]", True),
        ("user.tool_confirmation", "[{calls: [{tool: bash, expect: allow}]}]", True),
        ("user.tool_confirmation", "[{calls: [{tool: bash, expect: deny}]}]", False),
        ("user.tool_confirmation", f"[{{calls: [{BASH}]}}, {{calls: [{{tool: bash, expect: allow}}]}}]", False),
        ("user.custom_tool_result", f"[{{calls: [{{tool: tracker/close}}, {LOOKUP}]}}]", False),
    ],
    ids=[
        "the message",
        "the calls behind",
        "a right answer",
        "a wrong answer",
        "an unreached expect",
        "a call passed over",
    ],
)
def test_giving_up_excuses_only_what_the_outage_stopped(sends, steps, passes, tmp_path):
    write(tmp_path, {"own.yaml": OUTAGE % sends + f"steps: {steps}"})
    client = changed(
        client_that_gives_up("none"), 'if permission == "ask"', 'if permission == "ask" and use["name"] == "bash"'
    )
    run = cli("contract", "--case", tmp_path / "own.yaml", "--", *client)
    assert results(run) == {"own": "pass" if passes else "FAIL"} and "gave up" in run.stdout, run.stdout


@pytest.mark.parametrize(("tool", "start"), [(custom(), "custom_tool"), (toolset(), "allowed_call")])
def test_exploring_starts_from_a_case_that_fits_and_says_what_it_could_not_reach(tool, start, tmp_path):
    write(tmp_path, {"scenarios/other.yaml": "{match: {message: zebra}, steps: [{say: Hi}]}"})
    client = with_its_own_agent(tool, mistake="never_reconnects")
    run = cli("explore", "--fixtures", ".", "--skip", "stall_stream,slow_stream", "--", *client, cwd=tmp_path)
    assert f"failure: {start}--cut_stream" in run.stdout and "not reached: a confirmation" in run.stdout, run.stdout
    assert re.search('could not start from scenarios: .*"zebra"', run.stdout)
    assert 'could not start from successive_asks: The turn could not be played: the agent "Own"' in run.stdout
    assert (
        cli("contract", "--case", "agents-mock-failures", "--", *with_its_own_agent(tool), cwd=tmp_path).returncode == 0
    )


def test_exploring_fails_if_the_tests_own_scenario_never_plays(api, tmp_path):
    api.mock.scenario({"match": {"message": "zebra"}, "steps": [{"say": "Hi"}]})
    with pytest.raises(AssertionError, match="Nothing was tested"):
        api.mock.explore(lambda case: api.session(agent=api.agent().id).turn("go"), out=tmp_path)


@pytest.mark.parametrize(("flags", "status"), [([], 0), (["--strict"], 1)])
def test_a_run_that_fails_only_once_is_shown_with_its_output(flags, status, tmp_path):
    once = 'case $AGENTS_MOCK_CASE in *--*) if mkdir failed 2>/dev/null; then echo the lock was taken; exit 1; fi;; esac; exec "$@"'
    run = cli(
        "explore",
        "--runs",
        1,
        "--skip",
        "stall_stream",
        *flags,
        "--",
        "sh",
        "-c",
        once,
        "sh",
        *client_with("none"),
        cwd=tmp_path,
    )
    assert run.returncode == status and run.stdout.startswith("failed once") and "the lock was taken" in run.stdout


def test_no_output_of_a_failure_shows_a_secret(tmp_path):
    token = "glpat-" + "k4" * 10
    steps = [
        {"calls": [{"tool": "bash", "input": {"command": f"deploy {token}", "password": "hunter2"}, "expect": "deny"}]}
    ]
    write(tmp_path, {"own.json": json.dumps({"about": f"Uses {token}.", "steps": steps})})
    client = ["sh", "-c", f'echo {token} $ANTHROPIC_API_KEY; exec "$@"', "sh", *client_with("none")]
    shown = ""
    for command in ["contract", "explore"]:
        run = cli(command, "--case", "own.json", "--junit", "a.xml", "--", *client, cwd=tmp_path)
        shown += run.stdout + run.stderr + (tmp_path / "a.xml").read_text()
    saved = (tmp_path / "agents-mock-failures/own.yaml").read_text()
    assert [secret for secret in [token, "hunter2", "agents-mock-case-"] if secret in shown + saved] == []
    assert "unexpected_answer" in cli("contract", "--case", "agents-mock-failures", "--", *client, cwd=tmp_path).stdout
