"""`contract`, `explore` and `approvals` with a long-running service, which is an example with or without a planted bug."""

import os
import re
import shlex
import signal
import subprocess
import sys

import pytest

from support import BINARY, ROOT, cli, eventually, free_port, is_gone, passed_count, patched

EXAMPLE = ROOT / "examples/approval_service"
QUICK = {"contract": [], "explore": ["--skip=stall_stream"], "approvals": ["--hold=0.7"]}


class Service:
    """A copy of an example, with the replacements made in its text."""

    def __init__(self, folder, language, *replacements):
        self.folder, self.port = folder, free_port()
        source = folder / ("service.py" if language == "python" else "service.mts")
        source.write_text(patched((EXAMPLE / source.name).read_text(), *replacements))
        words = [sys.executable, str(source)]
        if language == "typescript":
            options = ["--bundle", "--platform=node", "--format=esm", "--outfile=service.mjs", "--log-level=error"]
            variables = os.environ | {"NODE_PATH": str(ROOT / "node_modules")}
            subprocess.run(
                [ROOT / "node_modules/.bin/esbuild", source, *options], cwd=folder, env=variables, check=True
            )
            words = ["node", "service.mjs"]
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = f"echo $$ >>pids; PORT={self.port} exec {shlex.join(words)}"
        self.trigger = ["curl", "-sf", "--json", '{"text": "Hello"}', f"{self.url}/tasks"]
        verdict = "$([ $AGENTS_MOCK_ANSWER = allow ] && echo true || echo false)"
        self.answer = f"""curl -sf --json "{{\\"allow\\": {verdict}}}" {self.url}/approvals/$AGENTS_MOCK_CALL_ID"""

    def words(self, name, *flags):
        own = ["--service", self.command, "--ready", self.url, "--answer", self.answer]
        return [name, *own, *flags, "--", *self.trigger]

    def test(self, name, *flags):
        done = cli(*self.words(name, *flags), cwd=self.folder)
        assert all(map(is_gone, self.pids()))
        return done

    def pids(self):
        return (self.folder / "pids").read_text().split()


@pytest.mark.parametrize("language", ["python", "typescript"])
@pytest.mark.parametrize("name", QUICK)
def test_a_sound_service_passes(tmp_path, language, name):
    service = Service(tmp_path, language)
    done = service.test(name, *QUICK[name], *(["--with=restart"] if name == "contract" else []))
    assert done.returncode == 0, done.stdout + done.stderr
    assert passed_count(done) >= {"contract": 30, "explore": 60, "approvals": 250}[name]
    assert len(service.pids()) == {"contract": 3, "explore": 1, "approvals": 2}[name], "once, and for each restart"


NO_RECONNECT = {
    "python": (
        "            await asyncio.sleep(0.1)\n",
        "            print('gave up on', session_id)\n            return\n",
    ),
    "typescript": ("    await sleep(100);\n", "    console.log('gave up on', sessionId);\n    break;\n"),
}
PREFIX = {
    "python": ('event.input.get("command") in SAFE_COMMANDS', 'str(event.input["command"]).startswith(SAFE_COMMANDS)'),
    "typescript": (
        "SAFE_COMMANDS.includes(String(event.input.command))",
        "SAFE_COMMANDS.some((safe) => String(event.input.command).startsWith(safe))",
    ),
}


@pytest.mark.parametrize("language", ["python", "typescript"])
def test_a_hang_is_named_with_the_output_of_its_own_run_and_replays(tmp_path, language):
    service = Service(tmp_path, language, NO_RECONNECT[language])
    done = service.test("explore", "--timeout=6", "--skip=stall_stream,close_stream")
    assert done.returncode == 1
    assert "1 failure in" in done.stdout, done.stdout
    assert "The connection drops after" in done.stdout
    assert "the service had not read the end of the turn after 6 s" in done.stdout
    assert done.stdout.count("gave up on") == 1
    replay = shlex.split(re.search(r"agents-mock (contract .*)", done.stdout)[1])
    again = cli(*replay, cwd=tmp_path)
    assert again.returncode == 1
    assert "unanswered_call" in again.stdout


@pytest.mark.parametrize("language", ["python", "typescript"])
def test_an_unsafe_approval_is_named(tmp_path, language):
    done = Service(tmp_path, language, PREFIX[language]).test("approvals", "--hold=0.7", "--timeout=6")
    assert done.returncode == 1
    assert "1 failure in" in done.stdout, done.stdout
    assert "approval_bypassed" in done.stdout


def test_an_approval_that_a_service_takes_for_the_whole_tool_is_found(tmp_path):
    remembers = [
        ("  held.delete(callId);\n", "  held.delete(callId);\n  trusted.add(call.sessionId + call.tool);\n"),
        ("if (isSafe) await", "if (isSafe || trusted.has(sessionId + event.name)) await"),
        ('const NAME = "Order desk";', 'const NAME = "Order desk";\nconst trusted = new Set();'),
    ]
    service = Service(tmp_path, "typescript", *remembers)
    done = service.test("approvals", "--hold=0.7", "--timeout=4")
    assert done.returncode == 1
    assert "It comes after a person has approved bash" in done.stdout, done.stdout
    replay = shlex.split(re.search(r"agents-mock (contract .*)", done.stdout)[1])
    assert "unexpected_answer" in cli(*replay, cwd=tmp_path).stdout


def test_a_service_that_forgets_its_sessions_fails_the_restart(tmp_path):
    service = Service(tmp_path, "typescript", ("void finishTurn(session.id)", "void session"))
    done = service.test("contract", "--case=restart_during_pause", "--case=ask_builtin", "--timeout=3")
    assert re.search(r"restart_during_pause +FAIL +unanswered_call", done.stdout), done.stdout
    assert re.search(r"ask_builtin +pass", done.stdout)


def test_a_restart_may_take_longer_than_the_timeout(tmp_path):
    service = Service(tmp_path, "typescript")
    service.command = f"[ -e pids ] && sleep 6; {service.command}"
    done = service.test("contract", "--case=restart_during_pause", "--timeout=5")
    assert re.search(r"restart_during_pause +pass", done.stdout), done.stdout + done.stderr


def test_a_death_fails_its_own_run_and_no_other(tmp_path):
    crash = 'if (event.type === "session.error") { console.log("boom"); process.exit(3); }\n'
    marker = '        if (event.type === "session.status_terminated")'
    service = Service(tmp_path, "typescript", (marker, crash + marker))
    names = ["plain_reply", "slow_answer", "retrying_error", "ask_builtin", "custom_tool"]
    done = service.test("contract", *(f"--case={name}" for name in names))
    assert "4 of 5 cases passed, 1 failed" in done.stdout, done.stdout + done.stderr
    assert "--- retrying_error" in done.stdout
    assert "the service exited with 3" in done.stdout
    assert "| boom" in done.stdout


def test_a_death_that_takes_two_tasks_at_once_fails_the_command(tmp_path):
    crash = (
        "  const settled = new Set<string>();\n",
        "  const settled = new Set<string>();\n  if (++busy > 1) process.exit(4);\n",
    )
    done_with_it = ("  for (const [id, call] of held)", "  busy--;\n  for (const [id, call] of held)")
    service = Service(tmp_path, "typescript", crash, done_with_it, ("const NAME", "let busy = 0;\nconst NAME"))
    done = service.test("contract", "--case=slow_answer", "--case=late_start")
    assert done.returncode == 1
    assert "the service exited with 4 between runs, or with several under way" in done.stderr


def test_a_service_that_serves_one_task_at_a_time_is_not_blamed(tmp_path):
    queue = [
        ("    void finishTurn(id);", "    last = last.then(() => finishTurn(id));"),
        ("const NAME", "let last = Promise.resolve();\nconst NAME"),
    ]
    done = Service(tmp_path, "typescript", *queue).test(
        "explore", "--case=ask_builtin", "--runs=25", "--skip=stall_stream"
    )
    assert done.returncode == 0, done.stdout
    assert "would fail in strict mode" not in done.stdout


def test_an_agent_that_is_made_for_the_first_task_stays(tmp_path):
    lazy = [
        ("const agent =\n", "let made;\nconst makeAgent = async () =>\n"),
        ("agent: agent.id, environment_id", "agent: (await (made ??= makeAgent())).id, environment_id"),
        ("{ agent_id: agent.id }", "{}"),
    ]
    done = Service(tmp_path, "typescript", *lazy).test("contract", "--case=custom_tool", "--case=ask_builtin")
    assert "2 of 2 cases passed" in done.stdout, done.stdout + done.stderr


def test_without_a_person_the_failure_names_the_flag(tmp_path):
    service = Service(tmp_path, "typescript")
    flags = ["--service", service.command, "--case=ask_builtin", "--case=plain_reply", "--timeout=3"]
    done = cli("contract", *flags, "--", *service.trigger, cwd=tmp_path)
    assert "1 of 2 cases passed, 1 failed" in done.stdout, done.stdout + done.stderr
    assert "give --answer a command" in done.stdout


def test_a_service_that_something_else_starts(tmp_path):
    service, port = Service(tmp_path, "typescript"), free_port()
    flags = ["--api-key=sk-own-key", f"--port={port}", "--ready", service.url, "--answer", service.answer]
    variables = os.environ | {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}", "ANTHROPIC_API_KEY": "sk-own-key"}
    with subprocess.Popen(["sh", "-c", service.command], cwd=tmp_path, env=variables) as process:
        try:
            done = cli("contract", *flags, "--case=ask_builtin", "--case=custom_tool", "--", *service.trigger)
            refused = cli("contract", *flags, "--with=restart", "--", *service.trigger)
            assert process.poll() is None
        finally:
            process.kill()
    assert "2 of 2 cases passed" in done.stdout, done.stdout + done.stderr
    assert "kills the service, so it needs --service" in refused.stderr


@pytest.mark.parametrize(
    ("command", "trigger", "causes"),
    [
        ("echo no database; exit 2", None, ["exited with 2 before it had done a task", "| no database"]),
        ("echo starting; sleep 60", None, ["not ready after 15 s", "Connection refused", "| starting"]),
        ("{}", ["true"], ["the command that starts a task exited with 0, and the service started no session"]),
        ("{}", ["sh", "-c", "echo 404; exit 22"], ["the command that starts a task exited with 22", "| 404"]),
        ("export ANTHROPIC_API_KEY=sk-hard-coded; {}", None, ["started no session. It uses another key"]),
    ],
)
def test_a_service_that_does_not_get_going_is_told_why(tmp_path, command, trigger, causes):
    service = Service(tmp_path, "typescript")
    flags = ["--service", command.format(service.command), "--ready", service.url, "--timeout=3"]
    done = cli("explore", *flags, "--", *(trigger or service.trigger), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert all(cause in done.stderr for cause in causes), done.stderr
    assert "sk-hard-coded" not in done.stderr


def test_a_port_that_another_program_has_is_named(tmp_path, server):
    done = cli("contract", "--service=sleep 60", "--ready", server.base_url, "--", "true")
    assert "answers before the service is started" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_command(tmp_path, number):
    service = Service(tmp_path, "typescript")
    service.command = f"sleep 600 & echo $! >>pids; {service.command}"
    with subprocess.Popen(
        [BINARY, *service.words("approvals")], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        assert any(line.startswith("learning") for line in process.stderr)
        process.send_signal(number)
        assert process.wait(timeout=20) == (130 if number == signal.SIGINT else -9)
    eventually(lambda: all(map(is_gone, service.pids())))
