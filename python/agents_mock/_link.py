"""What ties one pytest process to a server."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from agents_mock._process import MockError, set_variables
from agents_mock._workspace import Workspace


class Link:
    """All tests of a process have one key, so that a client may outlive a test. A reset sets them apart."""

    def __init__(self, base_url: str) -> None:
        self.workspace = Workspace(base_url)
        # Since the last reset, an unchecked test or the teardown of a wider fixture may have used a client.
        self.may_have_leftovers = False

    def set_variables(self) -> Callable[[], None]:
        """Points the SDKs at the workspace. Returns what undoes that."""
        return set_variables({**self.workspace.env, "ANTHROPIC_AUTH_TOKEN": None})

    def keep_resources(self) -> None:
        """What was made outside any test, such as the agent of a session-scoped fixture, is there for each one."""
        self.workspace.control("POST", "checkpoint")

    def drop_leftovers(self) -> None:
        if self.may_have_leftovers:
            self.may_have_leftovers = False
            self.keep_resources()
            self.workspace.reset()

    def close(self) -> None:
        """Frees the workspace, for a server that lives on."""
        with contextlib.suppress(OSError, MockError):
            self.workspace.control("DELETE", "checkpoint")
            self.workspace.reset()
