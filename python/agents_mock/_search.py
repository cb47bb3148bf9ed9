"""Calls a function for each run that the server plans."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from agents_mock._cases import Control, Result, Run
from agents_mock._process import set_variables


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
        with ExitStack() as variables:
            while step["run"]:
                run = self._begin(step["run"], variables)
                if run.is_alone:
                    run.call(self._function)
                    run.finish([])
                else:
                    run.call_in_a_thread(self._function)
                step = self._control("POST", "case/next")
        return self._conclude(step["result"])

    async def run_async(self) -> Result:
        __tracebackhide__ = True
        self.has_begun = True

        async def call(run: Run) -> None:
            await run.call_async(self._function)
            await asyncio.to_thread(run.finish, [])

        step = await asyncio.to_thread(self._control, "POST", self.name, self._options)
        tasks: set[asyncio.Task[Any]] = set()
        with ExitStack() as variables:
            variables.callback(lambda: [task.cancel() for task in tasks])
            while step["run"]:
                tasks.add(asyncio.create_task(call(self._begin(step["run"], variables))))
                asking = asyncio.create_task(asyncio.to_thread(self._control, "POST", "case/next"))
                tasks.add(asking)
                while asking in tasks:
                    done, tasks = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                    # What a run lets through, such as a skip, ends the search.
                    await asyncio.gather(*done)
                step = asking.result()
            await asyncio.gather(*tasks)
        return self._conclude(step["result"])

    def _begin(self, view: dict[str, Any], variables: ExitStack) -> Run:
        """The variables are those of the newest run. Runs that go side by side differ only in the case's name."""
        run = Run(self._control, view)
        variables.callback(set_variables(run.variables))
        return run

    def _conclude(self, result: Result) -> Result:
        __tracebackhide__ = True
        self.result = result
        for failure in result["failures"]:
            self._out.mkdir(parents=True, exist_ok=True)
            (self._out / failure["file_name"]).write_text(failure["yaml"], encoding="utf-8")
        if not result["ok"]:
            raise AssertionError(result["text"])
        return result
