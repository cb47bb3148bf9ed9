from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from agents_mock._process import MockError, binary
from agents_mock._workspace import Workspace

_Text = str | os.PathLike[str]

# Each server runs until its pipe is closed. Here they outlast a `Server` that nobody holds any more.
_lifelines: set[IO[bytes]] = set()


def _leave_servers_to_the_parent() -> None:
    while _lifelines:
        _lifelines.pop().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_servers_to_the_parent)


def _as_flags(name: str, value: _Text | float | bool | Sequence[_Text] | None) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    values = [value] if isinstance(value, str | os.PathLike | int | float) else value
    return [f"{flag}={os.fspath(one) if isinstance(one, os.PathLike) else one}" for one in values]


class Server:
    """A server on a free port, which ends with this process at the latest.

    The options are the flags of `agents-mock serve`, by name or as they are written: `Server(fixtures="agents")`.
    """

    def __init__(self, *flags: _Text, **options: _Text | float | bool | Sequence[_Text] | None) -> None:
        # A file, because a pipe that nobody reads would fill up and lose lines.
        descriptor, path = tempfile.mkstemp(prefix="agents-mock-", suffix=".log")
        self._log_path = Path(path)
        words = [os.fspath(flag) for flag in flags] + [word for item in options.items() for word in _as_flags(*item)]
        has_a_port = any(word.partition("=")[0] == "--port" for word in words)
        port = [] if has_a_port else ["--port", "0"]
        command = [binary(), "serve", *port, "--stop-with-stdin", "--log-file", path, *words]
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
