"""serve and run, as processes."""

import os
import pty
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from support import BINARY, ROOT, cli, is_gone, patched, write

POLLING = ROOT / "examples/polling_client.py"
# The polling client without its loop: it leaves a call unanswered.
ABANDON = (
    POLLING.read_text().split("\ndef main(")[0]
    + """
agent = api("agents", {"name": "a", "model": "claude-opus-5", "tools": [{"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "always_ask"}}}]})
first = {"type": "user.message", "content": [{"type": "text", "text": "@call bash"}]}
api("sessions", {"agent": agent["id"], "environment_id": api("environments", {"name": "e"})["id"], "initial_events": [first]})
"""
)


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


def test_run_fails_a_command_that_never_reaches_the_mock():
    run = cli("run", "--", "true")
    assert run.returncode == 1 and run.stdout.startswith("error[no_requests]")
    assert cli("run", "--strict", "--allow", "no_requests", "--", "true").returncode == 0


@pytest.mark.parametrize(("status", "failures"), [(0, []), (3, ["command"])])
def test_the_junit_file_of_run_fails_if_the_command_does(status, failures, tmp_path):
    run = cli("run", "--allow", "no_requests", "--junit", tmp_path / "a.xml", "--", "sh", "-c", f"exit {status}")
    cases = ElementTree.parse(tmp_path / "a.xml").iter("testcase")
    assert (run.returncode, [case.get("name") for case in cases if case.find("failure") is not None]) == (
        status,
        failures,
    )


@pytest.mark.parametrize(("variables", "has_colour"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_the_report_has_colour_on_a_terminal(variables, has_colour, tmp_path):
    ours, theirs = pty.openpty()
    command = [BINARY, "run", "--quiet", "--junit", tmp_path / "report.xml", "--", "true"]
    subprocess.run(command, stdout=theirs, env={"TERM": "xterm", "PATH": os.environ["PATH"]} | variables)
    output = os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert b"error[no_requests]" in output and (b"\x1b[31m" in output) == has_colour
    assert "[31m" not in (tmp_path / "report.xml").read_text()


def test_a_server_can_stop_with_its_stdin():
    with subprocess.Popen(
        [BINARY, "--port", "0", "--stop-with-stdin"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        assert server.stdout.readline().startswith(b"listening on") and server.poll() is None
        server.stdin.close()
        assert server.wait(timeout=20) == 0


@pytest.mark.parametrize(("extra", "status"), [("", 1), ("optional: true", 0)])
def test_run_fails_if_no_scenario_played_though_one_expects_an_answer(extra, status, tmp_path):
    scenario = f"match: {{message: zebra}}\nsteps: [{{calls: [{{tool: bash, expect: deny}}]}}]\n{extra}"
    write(tmp_path, {"scenarios/a.yaml": scenario})
    source = patched((ROOT / "examples/quickstart.py").read_text(), ("@call", "Run"))
    run = cli("run", "--fixtures", tmp_path, "--", sys.executable, "-c", source)
    assert (run.returncode, "error[unused_scenario]" in run.stdout) == (status, status == 1), run.stdout
