from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path
from typing import IO

from agents_mock._process import MockError, binary
from agents_mock._workspace import Workspace

# Each server runs until its pipe is closed. Here they outlast a `Server` that nobody holds any more.
_lifelines: set[IO[bytes]] = set()


def _leave_servers_to_the_parent() -> None:
    while _lifelines:
        _lifelines.pop().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_servers_to_the_parent)


class Server:
    """A server on a free port, which ends with this process at the latest. `flags` are those of `agents-mock serve`."""

    def __init__(self, *flags: str | os.PathLike[str]) -> None:
        # A file, because a pipe that nobody reads would fill up and lose lines.
        descriptor, path = tempfile.mkstemp(prefix="agents-mock-", suffix=".log")
        self._log_path = Path(path)
        command = [binary(), "serve", "--port", "0", "--stop-with-stdin", "--log-file", path, *flags]
        with open(descriptor, "ab") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        assert self.process.stdin and self.process.stdout
        self._lifeline = self.process.stdin
        _lifelines.add(self._lifeline)
        with self.process.stdout as output:
            ready = output.readline().decode()
        if not ready.startswith("listening on "):
            log_text = self.log()
            self.stop()
            raise MockError(f"agents-mock did not start:\n{log_text}")
        self.base_url = ready.split()[-1]

    @property
    def inspector_url(self) -> str | None:
        """None with `--quiet`."""
        return next((line.split()[-1] for line in self.log().splitlines() if " inspector: " in line), None)

    def log(self) -> str:
        return self._log_path.read_text(encoding="utf-8", errors="replace")

    def workspace(self) -> Workspace:
        """A new, empty workspace, or one with a copy of the fixtures."""
        return Workspace(self.base_url)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()
        self._lifeline.close()
        _lifelines.discard(self._lifeline)
        self._log_path.unlink(missing_ok=True)

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
