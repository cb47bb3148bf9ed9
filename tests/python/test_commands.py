"""serve, run and contract, as processes."""

import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import BINARY, ROOT, cli, toolset

POLLING = ROOT / "examples/polling_client.py"
STREAMING = ROOT / "examples/client.py"
# The polling client without its loop: it leaves a call unanswered.
ABANDON = (
    POLLING.read_text().split("session = api")[0]
    + """
agent = api("agents", {"name": "a", "model": "claude-opus-5", "tools": [{"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "always_ask"}}}]})
first = {"type": "user.message", "content": [{"type": "text", "text": "@call bash"}]}
api("sessions", {"agent": agent["id"], "environment_id": api("environments", {"name": "e"})["id"], "initial_events": [first]})
"""
)


def is_gone(pid):
    stat = Path(f"/proc/{pid}/stat")
    return not stat.exists() or stat.read_text().split()[2] == "Z"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_server_cleanly_with_streams_open(start, number):
    api = start()
    session, _ = api.paused()
    port = api.server.base_url.rsplit(":", 1)[1]
    assert cli("health", env={"AGENTS_MOCK_PORT": port}).returncode == 0
    assert "cannot listen" in cli("--port", port).stderr
    api.server.process.send_signal(number)
    assert list(session.stream) == [] and api.server.process.wait(10) == 0
    assert cli("health", "--port", port).returncode == 1


def test_a_server_under_nohup_outlives_a_hangup():
    with subprocess.Popen(["nohup", BINARY, "--port", "0", "--quiet"], stdout=subprocess.PIPE, text=True) as server:
        port = server.stdout.readline().rsplit(":", 1)[1].strip()
        server.send_signal(signal.SIGHUP)
        health = cli("health", "--port", port)
        server.terminate()
    assert (health.returncode, server.returncode) == (0, 0)


def test_the_readmes_example_reaches_a_pause_and_the_end():
    example = ROOT / "examples/quickstart.py"
    assert example.read_text() in (ROOT / "README.md").read_text()
    run = cli("run", "--quiet", "--", sys.executable, example)
    assert (run.returncode, run.stdout, run.stderr) == (
        0,
        "requires_action\nend_turn\nagents-mock: 0 errors, 0 warnings\n",
        "",
    )


def test_run_exits_with_the_commands_status_or_else_by_the_report(tmp_path):
    junit, abandon = tmp_path / "out/report.xml", ["--", sys.executable, "-c", ABANDON]
    run = cli("run", "--junit", junit, *abandon)
    assert run.returncode == 1 and "error[unanswered_call]" in run.stdout
    assert ElementTree.parse(junit).getroot().get("failures") == "1"
    assert cli("run", "--allow", "unanswered_call", *abandon).returncode == 0
    assert cli("run", *abandon[:-1], ABANDON + "exit(7)").returncode == 7
    reset = "urlopen(Request(os.environ['ANTHROPIC_BASE_URL'] + '/_mock/reset', b'', HEADERS))"
    assert cli("run", *abandon[:-1], ABANDON + reset).returncode == 1
    assert "cannot run" in cli("run", "--", tmp_path / "missing").stderr


def test_an_interrupted_run_reports_the_hang_and_leaves_no_process():
    hang = (
        ABANDON
        + "import subprocess\nprint(subprocess.Popen(['sh', '-c', 'trap \"\" TERM; sleep 100']).pid, flush=True)\ntime.sleep(100)"
    )
    with subprocess.Popen([BINARY, "run", "--", sys.executable, "-c", hang], stdout=subprocess.PIPE, text=True) as run:
        grandchild = int(run.stdout.readline())
        run.terminate()
        assert "error[unanswered_call]" in run.communicate(timeout=20)[0]
    assert run.returncode == 128 + signal.SIGTERM and is_gone(grandchild)


def test_a_command_under_run_can_read_the_terminal():
    primary, terminal = os.openpty()
    become_its_session = f"import os; os.login_tty({terminal}); os.execv({BINARY!r}, ['agents-mock', 'run', '--', 'sh', '-c', 'read code; exit $code'])"
    with subprocess.Popen([sys.executable, "-c", become_its_session], pass_fds=[terminal]) as run:
        os.write(primary, b"5\n")
        assert run.wait(20) == 5


@pytest.mark.parametrize(
    "client",
    [
        [sys.executable, STREAMING],
        [sys.executable, POLLING],
        ["node", "--import", "tsx", ROOT / "examples/client.mts"],
    ],
    ids=["python", "polling", "typescript"],
)
def test_the_example_clients_pass_every_case(client, tmp_path):
    run = cli("contract", "--timeout", "60", "--strict", "--junit", tmp_path / "cases.xml", "--", *client, cwd=ROOT)
    count = len(cli("contract", "--list").stdout.splitlines())
    assert run.returncode == 0 and count >= 20, run.stdout
    assert (
        len(re.findall(r" pass$", run.stdout, re.M))
        == len(list(ElementTree.parse(tmp_path / "cases.xml").iter("testcase")))
        == count
    )


@pytest.mark.parametrize("example", ["client.py", "polling_client.py", "client.mts"])
@pytest.mark.parametrize("settings", [{}, {"start_lag_ms": 100, "page_size": 7, "stale_idles": True}], ids=str)
def test_the_example_clients_take_further_turns(api, example, settings):
    source = (ROOT / "examples" / example).read_text()
    (turn,) = re.findall(r'^.*"Hello".*\n.*finish_?[tT]urn.*\n', source, re.M)
    runner = ["node", "--input-type=module", "-e"] if example.endswith("ts") else [sys.executable, "-c"]
    if example.endswith("ts"):
        compiler = [ROOT / "node_modules/.bin/esbuild", "--loader=ts"]
        source = subprocess.check_output(compiler, input=source.replace(turn, turn * 3), text=True)
    else:
        source = source.replace(turn, turn * 3)
    api.mock.settings(**settings)
    api.mock.scenario({"steps": [{"calls": [{"tool": "bash", "expect": "allow"}]}]})
    ids = {
        "AGENTS_MOCK_AGENT_ID": api.agent(toolset("always_ask")).id,
        "AGENTS_MOCK_ENVIRONMENT_ID": api.beta.environments.create(name="test").id,
    }
    subprocess.run([*runner, source], env=os.environ | api.mock.env | ids, cwd=ROOT, check=True, timeout=60)
    decisions = api.mock.decisions(api.mock.wait_for("ending")["session_id"])
    assert [decision["state"] for decision in decisions] == ["ran"] * 3 and api.rules() == []


NO_HISTORY = (
    "history = sessions.events.list(session_id)",
    "history = []",
)
SUBSCRIBE_FIRST = (
    'sessions.events.send(session.id, events=[{"type": "user.message", "content": [{"type": "text", "text": "Hello"}]}])\n',
    "",
)
SEND_ONCE_OPEN = (
    "                history =",
    '                if not seen: sessions.events.send(session_id, events=[{"type": "user.message", "content": [{"type": "text", "text": "Hello"}]}])\n                history =',
)
LIVE = [SUBSCRIBE_FIRST, SEND_ONCE_OPEN]


@pytest.mark.parametrize(
    ("case", "edits", "words"),
    [
        (
            "parallel_asks",
            [
                (
                    "for call_id in event.stop_reason.event_ids:",
                    "for call_id in event.stop_reason.event_ids[-1:] * (len(unanswered) == 3):",
                )
            ],
            ["unanswered_call", "answered only 1 of the 3 calls"],
        ),
        (
            "ask_builtin",
            [('if event.stop_reason.type != "requires_action":', "if True:")],
            ["unanswered_call", "take any idle for the end"],
        ),
        (
            "parallel_asks",
            [("unanswered.pop(call_id, None)", "unanswered.get(call_id)")],
            ["duplicate_answer", "second user.tool_confirmation"],
        ),
        (
            "stream_cut_before_pause",
            [*LIVE, NO_HISTORY],
            ["unanswered_call", "stream was cut, and it did not read the history"],
        ),
        (
            "stream_closed_during_pause",
            [*LIVE, NO_HISTORY],
            ["missed_events", "stream was closed, and it did not read the history"],
        ),
        (
            "retrying_error",
            [('event.type == "session.status_terminated"', 'event.type == "session.error"')],
            ["unanswered_call", "take that error as fatal"],
        ),
        (
            "short_pages",
            [*LIVE, ("sessions.events.list(session_id)", "sessions.events.list(session_id).data")],
            ["ignored_next_page", "ignored next_page"],
        ),
        (
            "status_lag",
            [('while sessions.retrieve(session_id).status == "running":', "while False:")],
            ["invalid_request", "status trails its idle event"],
        ),
    ],
)
def test_a_client_with_one_mistake_fails_a_case_that_names_it(case, edits, words):
    source = STREAMING.read_text()
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    run = cli("contract", "--case", case, "--timeout", "12", "--", sys.executable, "-c", source)
    assert run.returncode == 1 and re.search(rf"{case} +FAIL .*{words[0]}", run.stdout), run.stdout
    assert words[1] in run.stdout


def test_a_client_that_does_nothing_does_not_pass():
    run = cli("contract", "--case", "plain_reply", "--", "true")
    assert run.returncode == 1 and "without being shown the end" in run.stdout


def test_run_in_strict_mode_fails_a_command_that_never_reaches_the_mock():
    assert cli("run", "--", "true").returncode == 0
    strict = cli("run", "--strict", "--", "true")
    assert strict.returncode == 1 and strict.stdout.startswith("warning[no_requests]")
    assert cli("run", "--strict", "--allow", "no_requests", "--", "true").returncode == 0


@pytest.mark.parametrize(("variables", "has_colour"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_the_report_has_colour_on_a_terminal(variables, has_colour, tmp_path):
    ours, theirs = pty.openpty()
    command = [BINARY, "run", "--quiet", "--junit", tmp_path / "report.xml", "--", "true"]
    subprocess.run(command, stdout=theirs, env={"TERM": "xterm", "PATH": os.environ["PATH"]} | variables, check=True)
    output = os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert b"warning[no_requests]" in output and (b"\x1b[33m" in output) == has_colour
    assert "[33m" not in (tmp_path / "report.xml").read_text()


def test_a_server_can_stop_with_its_stdin():
    with subprocess.Popen(
        [BINARY, "--port", "0", "--stop-with-stdin"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        assert server.stdout.readline().startswith(b"listening on") and server.poll() is None
        server.stdin.close()
        assert server.wait(timeout=20) == 0
