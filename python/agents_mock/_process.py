"""What the helpers need of this process: the binary, and the variables."""

from __future__ import annotations

import os
import shutil
import sysconfig
from collections.abc import Callable, Mapping


class MockError(Exception):
    """The server did not start, it refused a control request, or a wait timed out."""


def binary() -> str:
    # The environment's own scripts come first: it need not be activated.
    folders = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    path = os.environ.get("AGENTS_MOCK_BIN") or shutil.which("agents-mock", path=folders)
    if not path:
        raise MockError("the agents-mock binary was not found; set AGENTS_MOCK_BIN")
    return path


def set_variables(values: Mapping[str, str | None]) -> Callable[[], None]:
    """None removes a variable. Undoing spares one that someone else has changed meanwhile."""
    before = {name: os.environ.get(name) for name in values}
    _write(values)
    return lambda: _write({name: before[name] for name in values if os.environ.get(name) == values[name]})


def _write(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
