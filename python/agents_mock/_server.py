from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path

from agents_mock._process import MockError, binary
from agents_mock._workspace import Workspace


class Server:
    """A server process on a free port. `flags` are those of `agents-mock serve`."""

    def __init__(self, *flags: str | os.PathLike[str]) -> None:
        command = [binary(), "serve", "--port", "0", *flags]
        # A file, because a pipe that nobody reads would fill up and stall the server.
        descriptor, path = tempfile.mkstemp(prefix="agents-mock-", suffix=".log")
        self._log_path = Path(path)
        with open(descriptor, "wb") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log)
        assert self.process.stdout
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
        self._log_path.unlink(missing_ok=True)

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
