from __future__ import annotations

import asyncio
import inspect
import json
import logging
import os
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, TypedDict, cast
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from agents_mock._cases import list_cases
from agents_mock._effects import EFFECT_URL, effect, effect_url
from agents_mock._process import MockError
from agents_mock._search import Search

Document = Mapping[str, Any] | Sequence[Mapping[str, Any]] | str
"""One item, a list of them, or YAML text."""

_direct = build_opener(ProxyHandler({}))
_log = logging.getLogger("agents_mock")
_TIMEOUT_SECONDS = 60
_JOBS = 32


class Finding(TypedDict):
    rule: str
    kind: Literal["mistake", "omission", "not_checked", "advice"]
    severity: Literal["error", "warning"]
    session_id: str | None
    event_id: str | None
    message: str
    fix: str


class Report(TypedDict):
    ok: bool
    findings: list[Finding]


class Stop(TypedDict):
    """A session at a pause or an ending."""

    session_id: str
    at: str
    session: dict[str, Any] | None
    stop_reason: dict[str, Any] | None
    calls: list[dict[str, Any]]


class Workspace:
    """Everything that belongs to one API key. By default the key is new.

    With `strict`, warnings fail its reports too. It can be the text of AGENTS_MOCK_STRICT, which the server reads.
    With `needs_requests`, reports can have the error `no_requests`. `warn` shows the warnings of a check that passes.
    """

    def __init__(
        self,
        base_url: str,
        api_key: str | None = None,
        *,
        strict: bool | str = False,
        needs_requests: bool = False,
        warn: Callable[[str], None] = _log.warning,
    ) -> None:
        self.base_url = base_url.rstrip("/")
        self.api_key = api_key or f"mock-{uuid.uuid4().hex}"
        self.strict = strict
        self._needs_requests = needs_requests
        self._warn = warn
        self._allowed: list[str] = []
        self._logged: set[str] = set()
        self._searches: list[Search] = []

    @property
    def env(self) -> dict[str, str]:
        """The variables that point an official SDK at this workspace, and a tool at the URL for its effects."""
        return {
            "ANTHROPIC_BASE_URL": self.base_url,
            "ANTHROPIC_API_KEY": self.api_key,
            EFFECT_URL: effect_url(self.base_url, self.api_key),
        }

    def scenario(self, scenario: Document) -> None:
        self.control("POST", "scenarios", scenario)

    def improvise(self) -> None:
        """From now on, a prompt that matches no scenario gets a turn that uses the agent's own tools."""
        self.settings(improvise=True)

    def save_improvised(self, path: str | os.PathLike[str]) -> None:
        """Saves the turns that were improvised so far as a file of scenarios."""
        improvised = self.control("GET", "scenarios/improvised")
        if not improvised["data"]:
            raise MockError("no turn has been improvised; call improvise() before the prompt is sent")
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(improvised["yaml"], encoding="utf-8")

    def fault(self, fault: Document) -> None:
        """Logs a warning if it names no known route or event type."""
        for posted in self.control("POST", "faults", fault)["data"]:
            if (warning := posted.get("warning")) and warning not in self._logged:
                self._logged.add(warning)
                _log.warning("agents-mock: a fault may never fire: %s", warning)

    def stub(self, stub: Document) -> None:
        """Sets the reply of a route that is not emulated, or of /v1/messages."""
        self.control("POST", "stubs", stub)

    def dream(self, script: Mapping[str, Any] | str) -> None:
        """Scripts the next dream that has no script."""
        self.control("POST", "dreams", script)

    def settings(self, **changes: int | bool | None) -> dict[str, Any]:
        """Changes the given settings, and returns all."""
        return cast("dict[str, Any]", self.control("PATCH", "settings", changes))

    def evaluator(self, *, rules: Sequence[Mapping[str, Any]] = (), url: str | None = None) -> None:
        self.control("PUT", "evaluator", {"rules": rules, "url": url})

    def now(self) -> datetime:
        """The time on this workspace's clock."""
        return _parse_time(self.control("GET", "clock")["now"])

    def advance_clock(self, by: int | timedelta) -> datetime:
        """Moves the clock on by milliseconds or a timedelta. Returns the new time, once all that fell due is done."""
        advance_ms = round(by / timedelta(milliseconds=1)) if isinstance(by, timedelta) else by
        return _parse_time(self.control("POST", "clock", {"advance_ms": advance_ms})["now"])

    def release(self, session_id: str) -> None:
        self.control("POST", f"sessions/{session_id}/release")

    def emit(self, session_id: str, event: Mapping[str, Any]) -> None:
        self.control("POST", f"sessions/{session_id}/emit", event)

    def wait_for(
        self,
        kind: Literal["pause", "ending"],
        session_id: str | None = None,
        *,
        after: Stop | None = None,
        timeout_ms: int = 10_000,
    ) -> Stop:
        """Waits for any session, or this one. A timeout raises MockError, which says what the sessions are doing."""
        __tracebackhide__ = True
        query = {"for": kind, "session": session_id, "after": after and after["at"], "timeout_ms": timeout_ms}
        path = "wait?" + urlencode({name: value for name, value in query.items() if value is not None})
        return cast(Stop, json.loads(self._send("GET", path, timeout=_TIMEOUT_SECONDS + timeout_ms / 1000)))

    async def wait_for_async(
        self,
        kind: Literal["pause", "ending"],
        session_id: str | None = None,
        *,
        after: Stop | None = None,
        timeout_ms: int = 10_000,
    ) -> Stop:
        """The same, for a test that shares an asyncio loop with its client, which `wait_for` would block."""
        return await asyncio.to_thread(self.wait_for, kind, session_id, after=after, timeout_ms=timeout_ms)

    def explore(
        self,
        function: Callable[..., Any],
        *,
        cases: Sequence[str | os.PathLike[str]] = (),
        agent: str | None = None,
        depth: int | None = None,
        runs: int | None = None,
        seed: int = 0,
        skip: Sequence[str | int] = (),
        jobs: int = _JOBS,
        timeout: float | None = None,
        out: str | os.PathLike[str] = "agents-mock-failures",
    ) -> Any:
        """Calls the function again with each fault at each point, as `agents-mock explore` runs a command.

        The function takes a Case, or nothing. A failure raises AssertionError; else this returns a Result.
        In an async test, await this with an async function. Up to `jobs` calls go side by side, in threads or tasks.
        """
        __tracebackhide__ = True
        options = {"depth": depth, "runs": runs, "seed": seed, "jobs": jobs, "skip": [str(name) for name in skip]}
        return self._search("explore", function, cases, options | self._run_options(agent, timeout), Path(out))

    def approvals(
        self,
        function: Callable[..., Any],
        *,
        cases: Sequence[str | os.PathLike[str]] = (),
        agent: str | None = None,
        hold: float | None = None,
        runs: int | None = None,
        seed: int = 0,
        jobs: int = _JOBS,
        timeout: float | None = None,
        out: str | os.PathLike[str] = "agents-mock-failures",
    ) -> Any:
        """Looks for a call that the function should refuse and lets through, as `agents-mock approvals` does.

        A call that it has not answered after `hold` seconds counts as held. All else is as for `explore`.
        """
        __tracebackhide__ = True
        options = {"hold_ms": None if hold is None else round(hold * 1000), "runs": runs, "seed": seed, "jobs": jobs}
        return self._search("approvals", function, cases, options | self._run_options(agent, timeout), Path(out))

    def effect(self, call_id: str) -> None:
        """Reports that the tool of this call has run."""
        effect(call_id, self.env[EFFECT_URL])

    def decisions(self, session_id: str) -> list[dict[str, Any]]:
        return list(self.control("GET", f"sessions/{session_id}/decisions")["data"])

    def requests(self) -> list[dict[str, Any]]:
        return list(self.control("GET", "requests")["data"])

    def webhook(self, url: str, events: Sequence[str] | None = None, *, secret: str | None = None) -> str:
        """Adds an endpoint, and returns its signing secret."""
        return str(self.control("POST", "webhooks", {"url": url, "events": events, "secret": secret})["secret"])

    def send_webhook(self, type: str, id: str, **data: str) -> None:
        """Sends a webhook of any type about this id. `data` has more fields, such as vault_id."""
        self.control("POST", "webhooks/send", {"type": type, "id": id, "data": data})

    def environment_key(self, environment_id: str) -> str:
        return str(self.control("POST", f"environments/{environment_id}/key")["key"])

    def allow(self, *rules: str) -> None:
        """Waives rules in this workspace's reports."""
        self._allowed += rules

    def report(self) -> Report:
        return cast(Report, self.control("GET", self._with_policy("report")))

    def check(self) -> None:
        """Raises AssertionError with the report, unless that is ok. Warnings that pass are shown."""
        __tracebackhide__ = True
        result = self._check()
        if not result["ok"]:
            raise AssertionError(result["text"])
        self._warn_once(result["text"])

    def report_text(self) -> str:
        """The report for people, with the events around each finding."""
        return self._send("GET", self._with_policy("report", format="text")).decode()

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Saves the inspector's view of it, as one file that opens with no server."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(self._send("GET", self._with_policy("report", format="html")))

    def reset(self) -> None:
        self.control("POST", "reset")

    def control(self, method: str, path: str, body: Document | None = None) -> Any:
        """Calls any JSON route below /_mock/."""
        return json.loads(self._send(method, path, body))

    def _search(
        self,
        name: str,
        function: Callable[..., Any],
        cases: Sequence[str | os.PathLike[str]],
        options: dict[str, Any],
        out: Path,
    ) -> Any:
        __tracebackhide__ = True
        options["cases"] = [case["case"] for case in list_cases(cases)] if cases else []
        options["replay"] = f"explore(function, cases=[{str(out / '{}')!r}], depth=0)"
        search = Search(name, self._control_runs, options, out, function)
        self._searches.append(search)
        if not inspect.iscoroutinefunction(function):
            return search.run()
        return search.run_async() if _has_running_loop() else asyncio.run(search.run_async())

    def _control_runs(self, method: str, path: str, body: Document | None = None) -> Any:
        """With no timeout, since the server times a run."""
        __tracebackhide__ = True
        return json.loads(self._send(method, path, body, timeout=None))

    def _run_options(self, agent: str | None, timeout: float | None) -> dict[str, Any]:
        timeout = timeout or float(os.environ.get("AGENTS_MOCK_TIMEOUT") or 0)
        timeout_ms = round(timeout * 1000) or None
        return {"agent": agent, "timeout_ms": timeout_ms, "strict": self.strict, "allow": self._allowed}

    def _check(self, *, only_new: bool = False) -> dict[str, Any]:
        return dict(self.control("GET", self._with_policy("check", only_new=str(only_new).lower())))

    def _warn_once(self, text: str) -> None:
        if text and text not in self._logged:
            self._logged.add(text)
            self._warn(text)

    def _with_policy(self, path: str, **query: str) -> str:
        query |= {"allow": ",".join(self._allowed), "strict": str(self.strict)}
        return f"{path}?{urlencode(query)}&needs_requests={str(self._needs_requests).lower()}"

    def _send(
        self, method: str, path: str, body: Document | None = None, timeout: float | None = _TIMEOUT_SECONDS
    ) -> bytes:
        __tracebackhide__ = True
        data = None if body is None else (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "application/yaml" if isinstance(body, str) else "application/json"
        headers = {"x-api-key": self.api_key, "content-type": kind}
        try:
            with _direct.open(
                Request(f"{self.base_url}/_mock/{path}", data, headers, method=method), timeout=timeout
            ) as response:
                return bytes(response.read())
        except HTTPError as error:
            hint = error.headers.get("x-mock-hint")
            raise MockError(json.load(error)["error"]["message"] + (f" ({hint})" if hint else "")) from None


def _has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _parse_time(text: str) -> datetime:
    # Python 3.10 does not read the Z.
    return datetime.fromisoformat(text.replace("Z", "+00:00"))
