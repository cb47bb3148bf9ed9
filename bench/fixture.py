"""Measures what the pytest fixture adds to a test. It needs pytest. See docs/performance.md."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
TESTS = 1000
ROUNDS = 5
SOURCE = "import pytest\n\n@pytest.mark.parametrize('number', range({count}))\ndef test(number, {fixture}):\n    pass\n"


def seconds_for(fixture: str) -> float:
    """The whole run of pytest, with the server's start and stop."""
    variables = {
        "AGENTS_MOCK_BIN": str(ROOT / "target/release/agents-mock"),
        "PYTHONPATH": str(ROOT / "python"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_empty.py").write_text(SOURCE.format(count=TESTS, fixture=fixture))
        command = [sys.executable, "-m", "pytest", "-p", "agents_mock.plugin", "-q"]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, env=os.environ | variables, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


def main() -> None:
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    added = median(seconds_for("agents_mock") - seconds_for("") for _ in range(ROUNDS))
    print(f"The fixture adds {1000 * added / TESTS:.1f} ms to a test")


if __name__ == "__main__":
    main()
