"""Runs a client under a case in this process. The server plans and judges; this only starts and stops the client."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import ctypes
import inspect
import json
import os
import signal
import subprocess
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any, Literal, TypedDict

from agents_mock._process import MockError, binary

Control = Callable[..., Any]
"""Calls the control API with a method, a path and a body."""

_ERROR_CHARS = 4000
_SECONDS_BETWEEN_SIGNALS = 0.5


@dataclass(frozen=True)
class Case:
    """What a client needs to know of its case. The variables that a command would get are set too."""

    name: str
    about: str
    agent_id: str
    environment_id: str
    environment_key: str | None
    turns: int
    interrupt: bool
    stall_seconds: float


class Failure(TypedDict):
    file_name: str
    yaml: str


class Totals(TypedDict):
    passed: int
    failed: int
    not_tested: int


class Result(TypedDict):
    ok: bool
    result: Literal["passed", "failed", "not_tested"]
    totals: Totals
    text: str
    has_notes: bool
    runs: int
    failures: list[Failure]


class OutOfTime(BaseException):
    """Stops a client that hangs. It is no Exception, so that a retry loop lets it through."""


def list_cases(names: Iterable[str | os.PathLike[str]] = (), groups: Iterable[str] = ()) -> list[dict[str, Any]]:
    """As `agents-mock contract` would select them."""
    flags = [f"--case={os.fspath(name)}" for name in names] + [f"--with={group}" for group in groups]
    listing = subprocess.run([binary(), "contract", "--list", "--json", *flags], capture_output=True, encoding="utf-8")
    if listing.returncode:
        raise MockError(listing.stderr.strip())
    return list(json.loads(listing.stdout))


def _describe(error: BaseException) -> str:
    """A failure shows the last lines: where it was raised, and the start of its message."""
    message = str(error).partition("\n")[0][: _ERROR_CHARS // 2]
    text = "".join(traceback.format_tb(error.__traceback__)) + f"{type(error).__name__}: {message}"
    return text[-_ERROR_CHARS:].encode(errors="replace").decode()


class Run:
    """One run that the server has begun."""

    def __init__(self, control: Control, view: dict[str, Any]) -> None:
        self.case = Case(**{field.name: view["case"][field.name] for field in fields(Case)})
        self.variables: dict[str, str | None] = view["env"]
        self.is_alone: bool = view["alone"]
        self.error: BaseException | None = None
        self._control = control
        self._number = view["number"]

    def call(self, function: Callable[..., object]) -> None:
        with self.timed():
            result = self._start(function)
        if self.error is None and inspect.iscoroutine(result):
            result.close()
            raise TypeError("the function returned a coroutine; declare it with async def")

    def call_in_a_thread(self, function: Callable[..., object]) -> None:
        """Returns at once, and finishes the run by itself. A thread that will not stop is left behind."""
        finishing = threading.Lock()

        def finish() -> None:
            if finishing.acquire(blocking=False):
                with contextlib.suppress(OSError, MockError):
                    self.finish([])

        def stop() -> None:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(OutOfTime))
            finish()

        def client() -> None:
            try:
                with self._watching(stop), self._keeping_error():
                    self._start(function)
            except BaseException as error:
                # A skip, say. The server repeats the run alone, where it reaches the test.
                self.error = error
            finish()

        thread = threading.Thread(target=contextvars.copy_context().run, args=[client], daemon=True)
        thread.start()

    async def call_async(self, function: Callable[..., Any]) -> None:
        async def client() -> None:
            with self._keeping_error():
                await self._start(function)

        loop = asyncio.get_running_loop()
        task = asyncio.create_task(client())
        with self._watching(lambda: loop.call_soon_threadsafe(task.cancel)):
            try:
                await asyncio.wait([task])
            finally:
                task.cancel()
        if task.cancelled():
            self.error = OutOfTime()

    def finish(self, allowed: list[str]) -> Any:
        """Returns the result of a case. A search asks for its next step by itself."""
        exit, text = "returned", ""
        if self.error:
            # pytest's own failures are no AssertionError.
            is_assertion = isinstance(self.error, AssertionError) or type(self.error).__name__ == "Failed"
            exit = "failed_assertion" if is_assertion else "raised"
            text = _describe(self.error)
        return self._control(
            "POST", "case/finish", {"run": self._number, "exit": exit, "error": text, "allow": allowed}
        )

    @contextlib.contextmanager
    def timed(self) -> Iterator[None]:
        """Keeps what the block raises. When the run's time is up, a signal raises OutOfTime in the block."""
        if not hasattr(signal, "pthread_kill") or threading.current_thread() is not threading.main_thread():
            # Then only the end of its streams can wake the client.
            with self._keeping_error(), self._watching(lambda: None):
                yield
            return
        is_running = True

        def interrupt(*_: object) -> None:
            if is_running:
                raise OutOfTime

        thread = threading.get_ident()
        previous = signal.signal(signal.SIGUSR2, interrupt)
        try:
            with self._keeping_error(), self._watching(lambda: signal.pthread_kill(thread, signal.SIGUSR2)):
                try:
                    yield
                finally:
                    is_running = False
        finally:
            signal.signal(signal.SIGUSR2, previous)

    def _start(self, function: Callable[..., Any]) -> Any:
        return function(self.case) if inspect.signature(function).parameters else function()

    @contextlib.contextmanager
    def _keeping_error(self) -> Iterator[None]:
        try:
            yield
        except SystemExit as error:
            self.error = error if error.code else None
        except BaseException as error:
            # A skip, Ctrl-C or a cancellation is not the client's doing.
            if not isinstance(error, Exception | OutOfTime) and type(error).__name__ != "Failed":
                raise
            self.error = error

    @contextlib.contextmanager
    def _watching(self, stop_client: Callable[[], object]) -> Iterator[None]:
        """Once the run's time is up, calls `stop_client` from another thread, again and again until the block ends."""
        has_ended, lock = threading.Event(), threading.Lock()

        def watch() -> None:
            with contextlib.suppress(OSError, MockError):
                is_out_of_time = self._control("GET", f"case/watch?run={self._number}")["timed_out"]
                while is_out_of_time:
                    with lock:
                        if has_ended.is_set():
                            return
                        stop_client()
                    has_ended.wait(_SECONDS_BETWEEN_SIGNALS)

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            with lock:
                has_ended.set()
