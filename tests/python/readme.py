"""Runs the shell blocks of the README and the guides in a fresh clone.

A block that must fail says so after its language, as in `sh exit=1`. A `text` block after it is a part of its output, in
which `…` stands for any text.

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
from dataclasses import dataclass
from pathlib import Path

from support import ROOT, free_port, git


@dataclass
class Step:
    commands: str
    status: int
    shown: str

    def check(self, status, output):
        assert status == self.status, f"{self.commands}exited with {status}:\n{output}"
        # Alone on a line, … stands for any number of lines.
        lines = [
            r"(?:.*\n)*?" if line == "…" else re.escape(line).replace("…", ".*") + r"\n"
            for line in self.shown.splitlines()
        ]
        assert re.search("^" + "".join(lines), output, re.M), f"{self.commands}did not print:\n{self.shown}\n{output}"


def blocks_of(page):
    """Each is the text after its opening fence, and its content."""
    return re.findall(r"^```(.*)\n((?:.*\n)*?)```$", page.read_text(), re.M)


def steps_of(page):
    steps = []
    for label, text in blocks_of(page):
        if shell := re.fullmatch(r"sh(?: exit=(\d+))?", label):
            steps.append(Step(text, int(shell[1] or 0), ""))
        elif label == "text":
            steps[-1].shown += text
    return steps


# A new block fails here until it has a test.
INSTALL, APPROVALS, SERVE, RUN_CLIENT = steps_of(ROOT / "README.md")
GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))


class Clone:
    def __init__(self, folder):
        self.folder = folder
        ours = ("AGENTS_MOCK", "ANTHROPIC", "PYTEST", "PYTHONPATH", "CARGO_TARGET_DIR")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.replacements = {}
        if not os.environ.get("README_VERBATIM"):
            self.take_shortcuts()

    def take_shortcuts(self):
        port, service_port = str(free_port()), str(free_port())
        self.env["CARGO_TARGET_DIR"] = str(ROOT / os.environ.get("CARGO_TARGET_DIR", "target"))
        self.env["PYTHONPATH"] = os.environ["PYTHONPATH"]
        self.env["MATURIN_PEP517_ARGS"] = "--profile dev"
        self.env["AGENTS_MOCK_PORT"] = port
        self.env["PORT"] = service_port
        self.replacements = {" --release": "", "4747": port, "8000": service_port}

    def spawn(self, block, **options):
        for old, new in self.replacements.items():
            block = block.replace(old, new)
        command = ["bash", "-e", "-c", block]
        return subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=subprocess.PIPE, text=True, **options)

    def run(self, block):
        with self.spawn(block, stderr=subprocess.STDOUT) as shell:
            output = shell.communicate()[0]
        assert shell.returncode == 0, output
        return output

    def follow(self, *steps):
        """Runs them in one shell, as a reader does who has installed the package. Any failing line gives a step its status."""
        script = ". .venv/bin/activate; set +e; trap 'status=$?' ERR\n"
        script += "".join(f'status=0\n{step.commands}echo "@@ $status"\n' for step in steps)
        results = re.findall(r"(.*?)@@ (\d+)\n", self.run(script), re.S)
        for step, (output, status) in zip(steps, results, strict=True):
            step.check(int(status), output)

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
    git(folder, "init")
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "Clone")
    try:
        yield Clone(folder)
    finally:
        shutil.rmtree(folder)
