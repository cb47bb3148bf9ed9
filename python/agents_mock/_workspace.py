from __future__ import annotations

import json
import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, TypedDict, cast
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

Document = Mapping[str, Any] | Sequence[Mapping[str, Any]] | str
"""One item, a list of them, or YAML text."""

_direct = build_opener(ProxyHandler({}))


class MockError(Exception):
    """The server did not start, or refused a control request."""


class Finding(TypedDict):
    rule: str
    severity: Literal["error", "warning"]
    session_id: str | None
    event_id: str | None
    message: str
    fix: str


class Report(TypedDict):
    ok: bool
    findings: list[Finding]


class Workspace:
    """Everything that belongs to one API key. By default the key is new."""

    def __init__(self, base_url: str, api_key: str | None = None) -> None:
        self.base_url = base_url.rstrip("/")
        self.api_key = api_key or f"mock-{uuid.uuid4().hex}"
        self._allowed: list[str] = []

    @property
    def env(self) -> dict[str, str]:
        """The variables that point an official SDK at this workspace."""
        return {"ANTHROPIC_BASE_URL": self.base_url, "ANTHROPIC_API_KEY": self.api_key}

    def scenario(self, scenario: Document) -> None:
        self.control("POST", "scenarios", scenario)

    def fault(self, fault: Document) -> None:
        self.control("POST", "faults", fault)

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

    def decisions(self, session_id: str) -> list[dict[str, Any]]:
        return list(self.control("GET", f"sessions/{session_id}/decisions")["data"])

    def requests(self) -> list[dict[str, Any]]:
        return list(self.control("GET", "requests")["data"])

    def webhook(self, url: str, events: Sequence[str] | None = None) -> str:
        """Adds an endpoint, and returns its signing secret."""
        return str(self.control("POST", "webhooks", {"url": url, "events": events})["secret"])

    def environment_key(self, environment_id: str) -> str:
        return str(self.control("POST", f"environments/{environment_id}/key")["key"])

    def allow(self, *rules: str) -> None:
        """Waives rules in this workspace's reports."""
        self._allowed += rules

    def report(self) -> Report:
        return cast(Report, self.control("GET", f"report?{self._waivers()}"))

    def check(self) -> None:
        """Raises AssertionError, with the report as its message, if there is an error finding."""
        __tracebackhide__ = True
        if not self.report()["ok"]:
            raise AssertionError(self._send("GET", f"report?format=text&{self._waivers()}").decode())

    def reset(self) -> None:
        self.control("POST", "reset")

    def control(self, method: str, path: str, body: Document | None = None) -> Any:
        """Calls any JSON route below /_mock/."""
        return json.loads(self._send(method, path, body))

    def _waivers(self) -> str:
        return urlencode({"allow": ",".join(self._allowed)})

    def _send(self, method: str, path: str, body: Document | None = None) -> bytes:
        data = None if body is None else (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "application/yaml" if isinstance(body, str) else "application/json"
        headers = {"x-api-key": self.api_key, "content-type": kind}
        try:
            with _direct.open(
                Request(f"{self.base_url}/_mock/{path}", data, headers, method=method), timeout=60
            ) as response:
                return bytes(response.read())
        except HTTPError as error:
            hint = error.headers.get("x-mock-hint")
            raise MockError(json.load(error)["error"]["message"] + (f" ({hint})" if hint else "")) from None


def _parse_time(text: str) -> datetime:
    # Python 3.10 does not read the Z.
    return datetime.fromisoformat(text.replace("Z", "+00:00"))
