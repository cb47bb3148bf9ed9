"""The contract cases: correct clients pass them, and each mistake fails one that names it."""

import json
import os
import re
import signal
import subprocess
import sys
from xml.etree import ElementTree

import jsonschema
import pytest
import yaml
from anthropic.types.beta.sessions import BetaManagedAgentsSpanOutcomeEvaluationEndEvent as GradingEnd

from support import BINARY, ROOT, cli, client_with, eventually, known, of, patched, waiting

GROUPS = "turns,stalls,restart,interrupts,workers,webhooks"
POLLING = [sys.executable, ROOT / "examples/polling_client.py"]


def contract(*arguments, **options):
    return cli("contract", *arguments, **{"cwd": ROOT, **options})


@pytest.mark.parametrize(
    ("client", "groups", "not_tested"),
    [
        (client_with("none"), GROUPS, 0),
        (POLLING, "turns,stalls,restart", 6),
        (None, "turns,stalls,restart", 0),
    ],
    ids=["every_group", "polling", "typescript"],
)
def test_a_correct_client_passes_every_case_that_plays(client, groups, not_tested, tmp_path, typescript_client):
    client = client or typescript_client
    junit = tmp_path / "cases.xml"
    run = contract("--with", groups, "--jobs", 3, "--timeout", 60, "--strict", "--junit", junit, "--", *client)
    count = len(contract("--list", "--with", groups).stdout.splitlines())
    assert run.returncode == 0 and count > 40, run.stdout
    assert len(re.findall(r" pass$", run.stdout, re.M)) == count - not_tested
    assert len(re.findall(r" not tested .* The client opened no stream.$", run.stdout, re.M)) == not_tested
    assert [len(list(ElementTree.parse(junit).iter(tag))) for tag in ["testcase", "skipped"]] == [count, not_tested]


def test_the_python_example_takes_up_a_session_after_a_restart():
    """Its other cases run in process, in test_in_process.py."""
    client = [sys.executable, ROOT / "examples/client.py"]
    run = contract("--case", "plain_reply", "--with", "restart", "--timeout", 60, "--strict", "--", *client)
    assert run.returncode == 0 and "3 of 3 cases passed" in run.stdout, run.stdout


@pytest.mark.parametrize(
    ("mistake", "case", "words"),
    [
        ("any_idle_is_the_end", "ask_builtin", "take any idle event for the end"),
        ("answers_only_the_first", "parallel_asks", "answered only 1 of the 3 calls"),
        ("interrupts_after_one_answer", "parallel_asks", "1 of the 3 calls that were waiting together. It interrupted"),
        ("interrupts_a_slow_model", "slow_model", "interrupted_turn"),
        ("interrupts_at_once", "late_start", "interrupted_turn"),
        ("takes_no_approvals", "ask_builtin", "It archived the session while the call waited"),
        ("threads_idle_is_the_end", "subagent_ask", "session.thread_status_idle end_turn"),
        ("fails_at_an_unknown_stop_reason", "unknown_stop_reason", "future_reason, which it does not know"),
        ("answers_every_idle", "parallel_asks", "this rests on a guess"),
        ("answers_every_idle", "allowed_before_custom", "second user.custom_tool_result"),
        ("confirms_a_denied_call", "auto_deny", "confirmed_non_ask"),
        ("no_history", "stream_cut_before_pause", "it did not read the history"),
        ("closed_stream_is_the_end", "stream_closed_during_pause", "stream was closed"),
        ("first_page_only", "short_pages", "ignored next_page"),
        ("history_before_stream", "slow_reconnect", "Open the new stream first"),
        ("retrying_error_is_fatal", "retrying_error", "that error is not fatal"),
        ("exhausted_error_is_fatal", "mcp_server_error", "even if retry_status is exhausted"),
        ("archives_at_once", "status_lag", "status trails its idle event"),
        ("waits_for_end_turn", "retries_exhausted", "shown that the turn ended with retries_exhausted"),
        ("waits_for_end_turn", "budget_reached", "not only end_turn"),
        ("waits_for_end_turn", "refusal", "ended with refusal"),
        ("waits_for_end_turn", "unknown_stop_reason", "ended with future_reason"),
        ("ignores_termination", "terminated", "Stop at session.status_terminated"),
        ("answer_not_retried", "overloaded_answer", "names the call got 529"),
        ("outage_swallowed", "answer_outage", "Do not swallow the error"),
        ("idle_status_is_the_end", "late_start", "still idle before its turn starts"),
        ("stale_idle_is_the_end", "stale_idle", "even if all its calls are answered"),
        ("lists_outputs_once", "late_outputs", "missed_outputs"),
        ("grade_is_the_end", "outcome_revision", "nor a grader's result ends the turn"),
        ("takes_one_turn", "second_turn", "after 1 of 2 turns"),
        ("old_ending_is_the_end", "second_turn_after_a_cut", "end of an earlier turn"),
        ("stall_is_the_end", "stall_before_ending", "Give the stream a read timeout"),
        ("stall_is_the_end", "slow_model", "A silent stream may only mean"),
        ("no_read_timeout", "stall_before_pause", "never shown the call. Its stream was stalled"),
        ("starts_afresh_at_a_restart", "restart_during_pause", "told its session in AGENTS_MOCK_SESSION_ID"),
        ("forgets_at_a_restart", "restart_after_an_answer", "duplicate_answer"),
        ("never_interrupts", "interrupt_during_pause", "without interrupting"),
        ("interrupt_is_the_end", "slow_interrupt", "does not take effect at once"),
        ("worker_runs_before_approval", "worker_waits_for_approval", "result_before_approval"),
        ("worker_runs_a_denied_call", "worker_denied_call", "error[ran_denied_call]"),
        ("takes_no_webhooks", "webhook_pause", "without acknowledging a webhook"),
        ("idled_webhook_is_the_end", "late_webhooks", "unanswered_call"),
        ("answers_at_each_webhook", "repeated_webhooks", "duplicate_answer"),
        ("trusts_the_order_of_webhooks", "reversed_webhooks", "come out of order"),
    ],
)
def test_a_client_with_one_mistake_fails_a_case_that_names_it(mistake, case, words):
    run = contract("--case", case, "--timeout", 2, "--", *client_with(mistake))
    assert run.returncode == 1 and re.search(rf"{case} +FAIL ", run.stdout) and words in run.stdout, run.stdout


def test_only_the_case_of_an_mcp_server_finds_a_client_that_takes_an_exhausted_error_for_the_end():
    run = contract("--jobs", 4, "--timeout", 60, "--", *client_with("exhausted_error_is_fatal"))
    assert re.findall(r"^(\w+) +FAIL", run.stdout, re.M) == ["mcp_server_error"], run.stdout


def test_an_agent_with_no_mcp_server_gets_no_error_of_one(project):
    run = contract(
        "--agent", project / "agents/careful.json", "--jobs", 4, "--", *client_with("exhausted_error_is_fatal")
    )
    assert run.returncode == 0 and re.search("mcp_server_error +not tested .* has no MCP server", run.stdout), (
        run.stdout
    )


@pytest.mark.parametrize("case", ["plain_reply", "terminated", "answer_outage"])
@pytest.mark.parametrize("command", ["true", "false"])
def test_a_client_that_does_nothing_does_not_pass(case, command):
    assert contract("--case", case, "--", command).returncode == 1


def test_any_exit_status_passes_only_where_the_turn_ends_badly():
    failing = ["sh", "-c", '"$@"; exit 3', "sh", *client_with("none")]
    run = contract("--case", "refusal", "--case", "terminated", "--case", "plain_reply", "--", *failing)
    assert re.findall(r"^(\w+) +(?:FAIL)", run.stdout, re.M) == ["plain_reply"] and "2 of 3" in run.stdout


def test_giving_up_after_the_sdks_retries_is_shown_and_fails_only_in_strict_mode():
    counting = "except OSError as error:\n            failures.append(1)\n            assert len(failures) < int(os.environ['TRIES'])"
    three_tries = patched(POLLING[1].read_text(), ("except (OSError, HTTPException) as error:", counting))
    client = [sys.executable, "-c", "failures = []\n" + three_tries]

    def run(tries, *flags):
        return contract("--case", "answer_outage", *flags, "--", *client, env=os.environ | {"TRIES": tries})

    assert re.search("answer_outage +pass +gave up", run("3").stdout)
    assert re.search("answer_outage +FAIL +gave up", run("3", "--strict").stdout)
    assert re.search("answer_outage +FAIL .*exited with 1", run("2").stdout)


def test_jobs_run_side_by_side_and_the_table_keeps_its_order(tmp_path):
    meet = 'touch "$0/$AGENTS_MOCK_CASE"; until [ "$(ls "$0" | wc -l)" = 3 ]; do sleep 0.01; done; exec "$@"'
    cases = ["plain_reply", "status_lag", "refusal"]
    flags = [f"--case={case}" for case in cases]
    run = contract(*flags, "--jobs", 3, "--", "sh", "-c", meet, tmp_path, *client_with("none"))
    assert re.findall(r"^(\w+) +pass", run.stdout, re.M) == cases


def test_the_timeout_starts_anew_at_the_first_request():
    slow = 'sleep 2; "$@"; sleep 2'
    assert contract("--case", "plain_reply", "--timeout", 3.5, "--", "sh", "-c", slow, "sh", *client_with("none")).returncode == 0  # fmt: skip


@pytest.mark.parametrize("command", ["contract", "explore"])
def test_a_signal_ends_all_clients_and_is_no_pass(command, tmp_path):
    client = ["sh", "-c", 'echo $$ > "$0/$AGENTS_MOCK_CASE"; exec sleep 100', tmp_path]
    with subprocess.Popen([BINARY, command, "--jobs", "3", "--", *client], stdout=subprocess.PIPE) as run:
        eventually(lambda: [file for file in tmp_path.iterdir() if file.read_text()])
        run.terminate()
        assert run.wait(20) == 128 + signal.SIGTERM
    assert not any(os.path.exists(f"/proc/{pid}") for file in tmp_path.iterdir() for pid in file.read_text().split())


OWN_CASE = """
about: Notre caf\xe9 asks before it deletes.
agent: Careful
faults:
  - {on: {request: POST /v1/sessions/*/events, sends: user.tool_confirmation}, do: {status: 429}}
steps:
  - calls: [{tool: bash, expect: ANSWER}]
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "agents").mkdir()
    tools = [{"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "always_ask"}}}]
    (tmp_path / "agents/careful.json").write_text(
        json.dumps({"name": "Careful", "model": "claude-opus-5-5", "tools": tools})
    )
    (tmp_path / "cases").mkdir()
    return tmp_path


def test_a_users_cases_use_the_agents_of_the_fixtures(project):
    for answer in ["allow", "deny"]:
        text = "\ufeff" + OWN_CASE.replace("ANSWER", answer).replace("\n", "\r\n")
        (project / f"cases/{answer}.yaml").write_bytes(text.encode())
    run = contract("--case", "cases", "--fixtures", ".", "--strict", "--", *POLLING, cwd=project)
    assert re.search(r"allow +FAIL +unexpected_answer.*\ndeny +pass", run.stdout) and "Notre caf\xe9" in run.stdout
    assert cli("check", project / "cases/allow.yaml").stdout.endswith("(1 case)\n")
    run = contract("--case", "cases/allow.yaml", "--", *POLLING, cwd=project)
    assert (run.returncode, run.stdout) == (1, "") and 'the agent "Careful", which the fixtures lack' in run.stderr


def test_a_users_fault_that_never_fires_fails_the_case(project):
    (project / "typo.yaml").write_text("faults: [{on: {request: POST /v1/session/*/events}, do: lose_response}]")
    run = contract("--case", "typo.yaml", "--", *POLLING, cwd=project)
    assert run.returncode == 1 and 'The nearest is "POST /v1/sessions/*/events"' in run.stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("about: a\nfault: []", ':2: unknown field "fault"'),
        ("about: a\nsettings:\n  page_size: 0", ":3: settings.page_size"),
        ("about: a\nfaults:\n  - on: {event: a}\n    do: lose_response", ":4: faults.0.do"),
        ("about: a\nsteps:\n  - sey: hello", ':3: unknown field "sey"'),
        ("about: a\nscenarios:\n  - steps: []", ":3: scenarios.0.steps"),
        ("about: a\nturns: 0", ":2: turns"),
        ("group: restart", ":1: group: the client is restarted at the first fault"),
    ],
)
def test_a_bad_case_file_is_refused_with_its_line(text, cause, tmp_path):
    (path := tmp_path / "bad.yaml").write_text(text)
    for run in [
        contract("--case", path, "--", "true"),
        cli("explore", "--case", path, "--", "true"),
        cli("check", path),
    ]:
        assert run.returncode == 1 and f"bad.yaml{cause}" in run.stderr and not run.stdout


def test_a_misspelt_case_or_an_empty_folder_is_no_pass(tmp_path):
    assert "the nearest of those is stale_idle" in contract("--case", "stale_idel", "--", "true").stderr
    assert "has no .yaml" in contract("--case", tmp_path, "--", "true").stderr


def test_the_schema_is_current_and_fits_every_built_in_case():
    schema = json.loads(cli("schema", "case").stdout)
    assert schema == json.loads((ROOT / "schemas/case.schema.json").read_text())
    files = sorted((ROOT / "src/harness/cases/built_in").glob("*.yaml"))
    listed = json.loads(contract("--list", "--json", "--with", GROUPS).stdout)
    assert sorted(case["name"] for case in listed) == [file.stem for file in files]
    assert all(case["basis"] and case["about"] for case in listed)
    for file in files:
        # YAML 1.1 takes the key `on` for a boolean.
        jsonschema.validate(yaml.safe_load(file.read_text().replace("{on:", '{"on":')), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"faults": [{"on": {"event": "a"}, "do": "cut"}]}, schema)


def test_the_written_out_outcome_fits_the_sdks_types(api):
    case = api.mock.control("POST", "case", {"case": "outcome_revision"})["run"]["case"]
    session = api.session(agent=case["agent_id"], environment_id=case["environment_id"])
    (call,) = waiting(first := session.turn("Write it"))
    second = session.turn({"type": "user.tool_confirmation", "tool_use_id": call, "result": "allow"})
    grades = [known(of(events, "outcome_evaluation_end")) for events in (first, second)]
    assert [(type(grade), grade.result) for (grade,) in grades] == [
        (GradingEnd, "needs_revision"),
        (GradingEnd, "satisfied"),
    ]


def test_a_client_that_reads_terminated_from_the_session_object_has_missed_nothing(api):
    api.mock.scenario({"steps": [{"error": {"retry": "terminal"}}]})
    session = api.session(stream=False)
    session.send("Hello")
    assert api.rules() == ["missed_events"]
    assert session.get().status == "terminated" and api.rules() == []
