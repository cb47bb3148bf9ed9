"""`explore` finds each mistake about a failed request or a broken stream, and blames no correct client."""

import json
import re
import shlex
import sys
from xml.etree import ElementTree

import pytest

from support import ROOT, cli, client_that_gives_up, client_with, patched

# With the fault that finds it. The others are skipped, since the tests of correct clients run them all.
ONE_FAULT = {
    "create_not_retried": ("529", "The 1st POST /v1/sessions gets 529."),
    "message_not_retried": ("529", "The 1st send of a user.message gets 529."),
    "answer_not_retried": ("529", "The 1st send of a user.tool_confirmation gets 529."),
    "rate_limit_is_fatal": ("429", "gets 429."),
    "server_error_is_fatal": ("500", "gets 500."),
    "outage_swallowed": ("outage", "gets 529, and so do the next two."),
    "resends_blindly": ("lose_response", "is handled, and its response is lost."),
    "stream_not_retried": ("529", "The 1st GET /v1/sessions/*/events/stream gets 529."),
    "never_reconnects": ("cut_stream", "The connection drops after the 1st session.status_running."),
    "closed_stream_is_the_end": ("close_stream", "The stream ends cleanly after the 1st session.status_running."),
    "no_history": ("cut_stream", "The connection drops after the 1st session.status_running."),
    "forgets_at_a_reconnect": ("cut_stream", "duplicate_answer"),
    "last_message_is_the_end": ("cut_stream", "The connection drops after the 1st agent.message."),
    "stall_is_the_end": ("stall_stream", "The stream goes silent after the 1st session.status_running."),
}
# With the fault that has to follow a cut. The others are skipped, which saves a minute each.
TWO_FAULTS = {
    "failed_history_is_empty": ("529", "The 1st GET /v1/sessions/*/events gets 529."),
    "reconnects_once": ("cut_stream", "The connection drops after the 1st user.tool_confirmation."),
    "first_page_only": ("page_size", "Each page holds one item"),
    "history_before_stream": ("slow_stream", "The 2nd GET /v1/sessions/*/events/stream takes 500 ms"),
}
FAULTS = {"529", "429", "500", "outage", "lose_response", "close_stream", "stall_stream", "slow_stream", "page_size"}
RACES = {"start_grace_ms", "start_lag_ms", "step_delay_ms", "unblock_delay_ms", "interrupt_delay_ms", "status_lag_ms"}
RACES |= {"output_lag_ms", "stale_idles", "late_subagent_calls", "ordered_answers", "duplicate_webhooks"}


@pytest.fixture
def explore(tmp_path):
    return lambda *arguments: cli("explore", "--timeout", 4, *arguments, cwd=tmp_path)


def failures(run):
    return re.findall(r"^failure: .*\n(?:  .*\n)+", run.stdout, re.M)


def check_replays(run, folder):
    """The failure's own command fails, and the same case passes for a correct client."""
    failure = failures(run)[0]
    program, *arguments = shlex.split(re.search(r"replay +(.*)", failure)[1])
    assert program == "agents-mock" and cli(*arguments, cwd=folder).returncode == 1
    saved = ["--case", folder / "agents-mock-failures"]
    correct = cli("contract", *saved, "--jobs", 4, "--", *client_with("none"))
    assert correct.returncode == 0 and f"{len(failures(run))} cases passed" in correct.stdout, correct.stdout
    faulty = cli("contract", *saved, "--jobs", 8, "--timeout", 2, *arguments[arguments.index("--") :])
    assert "\n0 of " in faulty.stdout, faulty.stdout


@pytest.mark.parametrize("mistake", ONE_FAULT)
def test_one_fault_finds_a_mistake_and_its_saved_cases_replay_it(mistake, explore, tmp_path):
    fault, words = ONE_FAULT[mistake]
    others = (FAULTS | RACES | {"cut_stream"}) - {fault}
    run = explore("--case", "successive_asks", "--skip", ",".join(others), "--", *client_with(mistake))
    assert run.returncode == 1 and words in "".join(failures(run)), run.stdout
    check_replays(run, tmp_path)


@pytest.mark.parametrize("mistake", TWO_FAULTS)
def test_two_faults_find_a_mistake_that_one_does_not(mistake, explore, tmp_path):
    second, words = TWO_FAULTS[mistake]
    run = explore("--depth", 2, "--skip", ",".join((FAULTS | RACES) - {second}), "--", *client_with(mistake))
    assert run.returncode == 1 and f"\n          {words}" in run.stdout, run.stdout
    assert all(re.match(r"failure: successive_asks--[^\n]+--", failure) for failure in failures(run))
    check_replays(run, tmp_path)


@pytest.mark.parametrize(
    "client", [client_with("none"), [sys.executable, ROOT / "examples/polling_client.py"]], ids=["streaming", "polling"]
)
def test_a_correct_client_survives_two_faults(client, explore, tmp_path):
    run = explore("--depth", 2, "--runs", 300, "--strict", "--", *client)
    assert run.returncode == 0 and int(re.search(r"0 failures in (\d+) runs", run.stdout)[1]) > 200, run.stdout
    assert re.search(r"^depth 2: \d+ runs", run.stderr, re.M) and not list(tmp_path.iterdir())
    assert re.search(r"depth [12]: \d+ of \d+ runs, about \d+ s left", run.stderr)


def test_the_typescript_example_survives_a_sample(typescript_client):
    run = cli("explore", "--runs", 20, "--strict", "--timeout", 60, "--", *typescript_client, cwd=ROOT)
    assert run.returncode == 0 and "left out by the limit" in run.stdout, run.stdout


def test_a_client_that_keeps_waiting_on_a_stall_is_shown_and_fails_only_in_strict_mode(explore):
    flags = ["--runs", 30, "--", *client_with("no_read_timeout")]
    run = explore(*flags)
    assert run.returncode == 0 and re.match(r"not tested: successive_asks--stall_stream", run.stdout), run.stdout
    assert "read timeout" in failures(explore("--strict", *flags))[0]
    assert explore("--strict", "--skip", "stall_stream", *flags).returncode == 0


def test_giving_up_is_told_once_wherever_it_happens(explore):
    others = ",".join(FAULTS - {"outage"} | {"cut_stream"})
    run = explore("--skip", others, "--", *client_that_gives_up("none"))
    assert run.returncode == 0 and run.stdout.count("excused: ") == 1 and "more runs" in run.stdout, run.stdout


def test_a_client_that_is_slow_after_a_fault_is_not_blamed(explore):
    source = patched(client_with("none")[2].read_text(), ("time.sleep(0.005)", "time.sleep(2)"))
    flags = ["--runs", 8, "--timeout", 20, "--skip", "outage,cut_stream,close_stream,stall_stream,slow_stream"]
    run = cli("explore", *flags, "--seed", 1, "--", sys.executable, "-c", source, "none")
    assert run.returncode == 0 and "replaying" in run.stderr, run.stdout + run.stderr


def test_a_seed_gives_the_same_runs_and_the_same_output(explore, tmp_path):
    def sample(seed, jobs):
        (log := tmp_path / "log").write_text("")
        client = ["sh", "-c", 'echo $AGENTS_MOCK_CASE >> log; exec "$@"', "sh", *client_with("rate_limit_is_fatal")]
        run = explore("--runs", 40, "--seed", seed, "--jobs", jobs, "--skip", "stall_stream,slow_stream", "--", *client)
        return sorted(log.read_text().split()), run.stdout

    assert sample(1, 2) == sample(1, 9) and sample(1, 9)[0] != sample(2, 9)[0]


def test_a_failure_without_any_fault_ends_the_search(explore, tmp_path):
    run = explore("--junit", "out.xml", "--", *client_with("any_idle_is_the_end"))
    assert run.returncode == 1 and "1 failure in 1 run," in run.stdout and "unanswered_call" in run.stdout
    assert ElementTree.parse(tmp_path / "out.xml").getroot().get("failures") == "1"


def test_it_works_on_a_client_with_its_own_agent_and_the_users_scenarios(explore, tmp_path):
    tool = {"type": "custom", "name": "weather", "description": "Tells it", "input_schema": {"type": "object"}}
    own = f'call("POST", "agents", {json.dumps({"name": "Own", "model": "claude-opus-5-5", "tools": [tool]})})["id"]'
    source = patched(client_with("none")[2].read_text(), ('ENV("AGENTS_MOCK_AGENT_ID")', own))
    (tmp_path / "scenarios").mkdir()
    (tmp_path / "scenarios/ask.yaml").write_text("steps: [{calls: [{tool: weather}]}]")
    (tmp_path / "client.py").write_text(source)
    run = explore(
        "--fixtures", ".", "--skip", "stall_stream", "--", sys.executable, "-S", "client.py", "answer_not_retried"
    )
    assert "The 1st POST /v1/agents gets 529" in run.stdout and "send of a user.custom_tool_result gets" in run.stdout
    assert "--fixtures . " in failures(run)[0] and "unknown_tool" not in run.stdout


def test_a_session_whose_creation_was_lost_is_not_held_against_the_client(explore, tmp_path):
    first = '"initial_events": [{"type": "user.message", "content": [{"type": "text", "text": "Hi"}]}], "agent":'
    source = patched((ROOT / "examples/polling_client.py").read_text(), ('"agent":', first))
    run = explore("--strict", "--", sys.executable, "-c", source)
    assert run.returncode == 0, run.stdout


def test_users_text_stays_text_in_a_failure_and_in_a_files_name(explore, tmp_path):
    (tmp_path / "case.json").write_text(json.dumps({"name": "../up", "about": "a\n\x1b[2Jb", "steps": [{"say": "x"}]}))
    run = explore("--case", "case.json", "--out", "a b", "--", "sh", "-c", "printf '\\033[2J'")
    assert "\x1b" not in run.stdout and r"a\n\u{1b}[2Jb" in run.stdout and "--case 'a b/___up.yaml'" in run.stdout
    assert [file.name for file in (tmp_path / "a b").iterdir()] == ["___up.yaml"]
