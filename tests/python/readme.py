"""Runs the README's shell blocks in a fresh clone.

By default they reuse the debug build's dependencies and take a free port. With README_VERBATIM set, nothing is changed.
"""

import contextlib
import hashlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from support import ROOT, free_port

TEXT = (ROOT / "README.md").read_text()
# A new block fails here until it has a test.
INSTALL, APPROVALS, TEST, EXPLORE, SERVE, RUN_CLIENT = re.findall(r"```sh\n(.*?)```", TEXT, re.S)
BYPASSED, EXPLORED = re.findall(r"```text\n(failure: .*?)```", TEXT, re.S)


class Clone:
    def __init__(self, folder):
        self.folder = folder
        ours = ("AGENTS_MOCK", "ANTHROPIC", "PYTEST", "PYTHONPATH", "CARGO_TARGET_DIR")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.replacements = {}
        if not os.environ.get("README_VERBATIM"):
            self.take_shortcuts()

    def take_shortcuts(self):
        port = str(free_port())
        self.env["CARGO_TARGET_DIR"] = str(ROOT / os.environ.get("CARGO_TARGET_DIR", "target"))
        self.env["PYTHONPATH"] = os.environ["PYTHONPATH"]
        self.env["MATURIN_PEP517_ARGS"] = "--profile dev"
        self.env["AGENTS_MOCK_PORT"] = port
        self.replacements = {" --release": "", "4747": port}

    def spawn(self, block, **options):
        for old, new in self.replacements.items():
            block = block.replace(old, new)
        command = ["bash", "-e", "-c", block]
        return subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=subprocess.PIPE, text=True, **options)

    def run(self, block, status=0):
        with self.spawn(block, stderr=subprocess.STDOUT) as shell:
            output = shell.communicate()[0]
        assert shell.returncode == status, output
        return output

    @contextlib.contextmanager
    def serving(self, block):
        with self.spawn(block, start_new_session=True) as shell:
            try:
                assert shell.stdout.readline().startswith("listening on http://127.0.0.1:")
                yield
            finally:
                os.killpg(shell.pid, signal.SIGTERM)


@contextlib.contextmanager
def fresh_clone():
    """What a clone would hold if the work tree were committed."""
    # The same path each time, or every run would leave another build in the shared target folder.
    folder = Path(tempfile.gettempdir(), f"agents-mock-clone-{hashlib.sha256(bytes(ROOT)).hexdigest()[:12]}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, folder / name)
    try:
        yield Clone(folder)
    finally:
        shutil.rmtree(folder)
