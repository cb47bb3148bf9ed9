"""Nothing that the mock starts outlives it, and `run` is a job like any other."""

import os
import re
import select
import signal
import subprocess
import sys

import pytest

from support import BINARY, ROOT, eventually, is_gone

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

# Prints the id of a grandchild that takes no hint.
STUBBORN = ["sh", "-c", "trap '' TERM HUP; sleep 100 & echo $!; wait"]
PYTHON_HELPER = """
import gc, os, time
from agents_mock import Server
pid = Server().process.pid
gc.collect()
if fork := os.fork():
    print(pid, fork, flush=True)
time.sleep(100)
"""
NODE_HELPER = """
require("./npm/src/server.ts").Server.start().then(() => console.log("started"));
"""


def children_of(pid):
    return [int(word) for word in subprocess.check_output(["pgrep", "-P", str(pid), "agents-mock"]).split()]


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_the_command_of_a_killed_run_ends(kill):
    with subprocess.Popen([BINARY, "run", "--", *STUBBORN], stdout=subprocess.PIPE, start_new_session=True) as run:
        started = [int(run.stdout.readline()), *children_of(run.pid)]
        kill(run.pid, signal.SIGKILL)
    eventually(lambda: all(map(is_gone, started)))


def test_the_client_of_a_killed_contract_ends(tmp_path):
    noted = tmp_path / "pid"
    # More output than a pipe holds, so that it goes on only once contract has taken charge of it.
    command = [BINARY, "contract", "--", "sh", "-c", 'head -c 200000 /dev/zero; echo $$ > "$0"; exec sleep 100', noted]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as contract:
        client = int(eventually(lambda: noted.exists() and noted.read_text()))
        contract.kill()
    eventually(lambda: is_gone(client))


def test_the_server_of_a_killed_python_ends_also_if_that_has_forked():
    env = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    with subprocess.Popen([sys.executable, "-c", PYTHON_HELPER], stdout=subprocess.PIPE, env=env) as parent:
        server, fork = map(int, parent.stdout.readline().split())
        assert not is_gone(server)
        parent.kill()
    try:
        eventually(lambda: is_gone(server))
    finally:
        os.kill(fork, signal.SIGKILL)


@pytest.mark.parametrize("program", [["-e", NODE_HELPER], ["npm/src/cli.ts", "--port", "0"]])
def test_the_server_of_a_killed_node_ends(program):
    with subprocess.Popen(["node", "--import", "tsx", *program], cwd=ROOT, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline()
        started = children_of(parent.pid)
        parent.kill()
    eventually(lambda: all(map(is_gone, started)))


@pytest.mark.parametrize(("before", "status"), [(["nohup"], 5), ([], 128 + signal.SIGHUP)])
def test_a_hangup_ends_the_command_unless_under_nohup(before, status):
    script = "kill -HUP $PPID; sleep 0.2; kill -HUP $$; exit 5"
    # These tests may be under nohup themselves.
    command = ["env", "--default-signal=HUP", *before, BINARY, "run", "--", "sh", "-c", script]
    done = subprocess.run(command, capture_output=True, timeout=30)
    assert done.returncode == status


def test_run_raises_its_own_descriptor_limit_and_not_the_commands():
    show = "until ! grep -q 'open files  *300 ' /proc/$PPID/limits; do sleep 0.01; done; ulimit -Sn"
    run = subprocess.check_output(
        ["sh", "-c", 'ulimit -Sn 300; "$@"', "-", BINARY, "run", "--allow=no_requests", "--", "sh", "-c", show],
        timeout=20,
    )
    assert run.startswith(b"300\n")


def test_ctrl_z_gives_the_shell_back_and_fg_goes_on():
    primary, terminal = os.openpty()
    login = f"import os; os.login_tty({terminal}); os.execvp('bash', ['bash', '--norc', '-i'])"

    def type_and_expect(keys, pattern):
        os.write(primary, keys.encode())
        seen = ""
        while not re.search(pattern, seen):
            assert select.select([primary], [], [], 20)[0], seen
            seen += os.read(primary, 4096).decode()

    with subprocess.Popen(
        [sys.executable, "-c", login], pass_fds=[terminal], env=os.environ | {"HISTFILE": ""}
    ) as shell:
        try:
            script = "while read word; do echo got-$word; test $word = end && exit 5; done"
            type_and_expect(f"{BINARY} run -- sh -c '{script}'\n", "inspector: ")
            for word in ("one", "two"):
                type_and_expect(f"{word}\n", f"got-{word}")
                type_and_expect("\x1a", "Stopped")
                type_and_expect("echo $((6 * 7))\n", r"42\r")
                type_and_expect("fg\n", "done'")
            type_and_expect("end\n", "no_requests")
            type_and_expect("echo status-$?\n", "status-5")
        finally:
            shell.kill()
            os.close(primary), os.close(terminal)
