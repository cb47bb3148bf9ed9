"""Times the inspector in Chromium: a long session, live and saved, and the list of a crowded server."""

from __future__ import annotations

import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import anthropic
import httpx2
from playwright.sync_api import Browser, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "python"))
os.environ.setdefault("AGENTS_MOCK_BIN", str(ROOT / "target/release/agents-mock"))

from agents_mock import Server, Workspace  # noqa: E402

EVENTS = 10_000
SESSIONS = 2000
ROUNDS = 5


def add_sessions(mock: Workspace, count: int, steps: int) -> str:
    """Each step writes five events. Gives the last session's id."""
    step = {"say": "One more.", "calls": [{"tool": "read", "input": {"file_path": "notes.md"}}]}
    mock.scenario({"steps": [{"calls": [{"tool": "no_such_tool"}]}, *[step] * steps, {"say": "The end."}]})
    mock.settings(start_grace_ms=0)
    beta = anthropic.Anthropic(base_url=mock.base_url, api_key=mock.api_key).beta
    agent = beta.agents.create(name="Ops", model="claude-opus-5-5", tools=[{"type": "agent_toolset_20260401"}])
    environment = beta.environments.create(name="bench")
    for _ in range(count):
        session = beta.sessions.create(agent=agent.id, environment_id=environment.id)
        beta.sessions.events.send(
            session.id, events=[{"type": "user.message", "content": [{"type": "text", "text": "go"}]}]
        )
    return session.id


def seconds_for(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def open_and_jump(browser: Browser, url: str) -> tuple[float, float]:
    with browser.new_context() as context:
        page = context.new_page()
        opening = seconds_for(lambda: page.goto(url)) + seconds_for(page.get_by_text("The end.").wait_for)
        jump = page.locator("[aria-label=unknown_tool] button")
        return opening, seconds_for(jump.click) + seconds_for(page.locator("li[aria-current]").wait_for)


def main() -> None:
    with Server() as server, sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        mock, saved = server.workspace(), Path(folder, "page.html")
        session = add_sessions(mock, 1, EVENTS // 5)
        print(f"saving: {seconds_for(lambda: mock.save_html(saved)):.2f} s, {saved.stat().st_size / 1e6:.1f} MB")
        http, listing = httpx2.Client(), f"{server.inspector_url}workspaces"
        live = f"{server.inspector_url}#{http.get(listing).json()['data'][0]['id']}/{session}"
        browser = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))
        for name, url in {"live": live, "saved": saved.as_uri()}.items():
            openings, jumps = zip(*(open_and_jump(browser, url) for _ in range(ROUNDS)), strict=True)
            print(f"{name}: opens in {statistics.median(openings):.2f} s, jumps in {statistics.median(jumps):.2f} s")

        add_sessions(server.workspace(), SESSIONS, 1)
        polls = [seconds_for(lambda: http.get(listing)) for _ in range(ROUNDS)]
        print(f"the list of {SESSIONS} sessions: {1000 * statistics.median(polls):.0f} ms")


if __name__ == "__main__":
    main()
