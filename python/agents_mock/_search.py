"""Calls a function for each run that the server plans."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agents_mock._cases import Control, Result, Run


class Search:
    """`name` is that of the route: explore or approvals."""

    def __init__(
        self, name: str, control: Control, options: dict[str, Any], out: Path, function: Callable[..., Any]
    ) -> None:
        self.name = name
        self.has_begun = False
        self.result: Result | None = None
        self._control, self._options, self._out, self._function = control, options, out, function

    def run(self) -> Result:
        __tracebackhide__ = True
        self.has_begun = True
        step = self._control("POST", self.name, self._options)
        while step["run"]:
            run = Run(self._control, step["run"])
            run.call(self._function)
            step = run.finish([])
        return self._conclude(step["result"])

    async def run_async(self) -> Result:
        __tracebackhide__ = True
        self.has_begun = True
        step = await asyncio.to_thread(self._control, "POST", self.name, self._options)
        while step["run"]:
            run = Run(self._control, step["run"])
            await run.call_async(self._function)
            step = await asyncio.to_thread(run.finish, [])
        return self._conclude(step["result"])

    def _conclude(self, result: Result) -> Result:
        __tracebackhide__ = True
        self.result = result
        for failure in result["failures"]:
            self._out.mkdir(parents=True, exist_ok=True)
            (self._out / failure["file_name"]).write_text(failure["yaml"], encoding="utf-8")
        if not result["ok"]:
            raise AssertionError(result["text"])
        return result
