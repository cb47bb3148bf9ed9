"""Measures the cases, exploring and `approvals`, and whether their results hold under load. See docs/performance.md."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
BINARY = str(ROOT / "target/release/agents-mock")
CLIENT = [sys.executable, "-S", str(ROOT / "tests/python/one_mistake.py")]
APPROVER = [sys.executable, "-S", str(ROOT / "tests/python/approver.py"), "none"]
GROUPS = "turns,stalls,restart,interrupts,workers,webhooks"
ROUNDS = 5
REPEATS = 20


def timed(*command: str, **variables: str) -> tuple[float, str]:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
        return time.perf_counter() - start, done.stdout


def measure_in_process() -> None:
    """The tests' own time: with the server's start, and without Python's or the import of the SDK."""
    variables = {"AGENTS_MOCK_BIN": BINARY, "PYTHONPATH": str(ROOT / "python"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    test = f"{ROOT}/examples/test_client.py::test_the_client_gets_through"
    command = [sys.executable, "-m", "pytest", "-p", "agents_mock.plugin", "-q", "--durations=0", "-vv", test]
    runs = [timed(*command, **variables) for _ in range(ROUNDS)]
    assert all(" passed" in output and " failed" not in output for _, output in runs), runs[0][1]
    in_tests = [sum(map(float, re.findall(r"^([\d.]+)s (?:setup|call|teardown)", output, re.M))) for _, output in runs]
    print(
        f"Default cases in process: {median(in_tests):.1f} s, and {median(run[0] for run in runs):.1f} s with start-up"
    )


def measure_exploring(depth: int) -> None:
    runs = [timed(BINARY, "explore", f"--depth={depth}", "--", *CLIENT, "none") for _ in range(ROUNDS)]
    # Deeper runs follow from the requests that the client made, which can differ by one or two with its timing.
    count = median(int(re.findall(r"0 failures in (\d+) runs", output)[0]) for _, output in runs)
    print(f"Depth {depth}: {count} runs, {count / median(run[0] for run in runs):.0f} a second")


def measure_approvals(command: list[str]) -> None:
    runs = [timed(BINARY, "approvals", "--", *command) for _ in range(ROUNDS)]
    outputs = {output for _, output in runs}
    (count,) = re.findall(r"0 failures in (\d+ runs, with \d+ checks)", runs[0][1])
    print(f"Approvals: {median(run[0] for run in runs):.1f} s for {count}, and {len(outputs)} distinct output")


def measure_service() -> None:
    url = "http://127.0.0.1:8000"
    service = f"STALL_SECONDS=1 {sys.executable} {ROOT}/examples/approval_service/service.py"
    answer = f"""curl -sf --json '{{"allow": true}}' {url}/approvals/$AGENTS_MOCK_CALL_ID"""
    trigger = ["curl", "-sf", "--json", '{"text": "Hello"}', f"{url}/tasks"]
    for name in ("contract", "explore", "approvals"):
        command = [BINARY, name, "--service", service, "--ready", url, "--answer", answer, "--", *trigger]
        seconds, output = timed(*command)
        assert " passed" in output and "failure:" not in output, output
        print(f"The example service, {name}: {seconds:.1f} s")


def measure_depth_2_in_process() -> None:
    script = """
import agents_mock, anthropic, client, os
with agents_mock.Server() as server:
    mock = server.workspace()
    os.environ.update(mock.env)
    sdk = anthropic.Anthropic()
    print(mock.explore(lambda case: client.run(sdk, case.agent_id, case.environment_id), depth=2)["totals"])
"""
    variables = {"AGENTS_MOCK_BIN": BINARY, "PYTHONPATH": f"{ROOT / 'python'}{os.pathsep}{ROOT / 'examples'}"}
    seconds, output = timed(sys.executable, "-c", script, **variables)
    assert "'failed': 0" in output, output
    print(f"Depth 2 in process: {seconds:.0f} s; {output.strip()}")


def measure_stability() -> None:
    """The commands run side by side, next to a busy process."""
    commands = {
        "contract, correct": ["contract", "--with", GROUPS, "--jobs=8", "--", *CLIENT, "none"],
        "contract, faulty": ["contract", "--case=late_start", "--", *CLIENT, "idle_status_is_the_end"],
        "explore, correct": ["explore", "--", *CLIENT, "none"],
        "explore, faulty": ["explore", "--timeout=5", "--", *CLIENT, "answer_not_retried"],
    }

    def repeat(name: str) -> str:
        outputs = Counter(timed(BINARY, *commands[name])[1] for _ in range(REPEATS))
        endings = [f"{count} x {output.splitlines()[-1]}" for output, count in outputs.items()]
        return f"{name}: {len(outputs)} distinct output in {REPEATS} runs: {'; '.join(endings)}"

    with (
        subprocess.Popen([sys.executable, "-c", "while True: pass"]) as load,
        ThreadPoolExecutor(len(commands)) as pool,
    ):
        try:
            print("\n".join(pool.map(repeat, commands)))
        finally:
            load.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--under-load", action="store_true", help="repeat each command 20 times on a busy machine")
    parser.add_argument("--approver", nargs=argparse.REMAINDER, help="measure only `approvals`, with this command")
    parser.add_argument("--long", action="store_true", help="measure the example service, and depth 2 in process")
    options = parser.parse_args()
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    if options.under_load:
        return measure_stability()
    if options.long:
        measure_service()
        return measure_depth_2_in_process()
    if options.approver:
        return measure_approvals(options.approver)
    measure_in_process()
    start = median(timed(*CLIENT, "none", ANTHROPIC_BASE_URL="no port")[0] for _ in range(20))
    print(f"The client starts in {1000 * start:.0f} ms")
    measure_exploring(1)
    measure_exploring(2)
    measure_approvals(APPROVER)


if __name__ == "__main__":
    main()
