"""Makes docs/inspector.png: a client that lost its stream, and never saw the pause. Build the binary first."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path

import anthropic
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "python"))
os.environ.setdefault("AGENTS_MOCK_BIN", str(ROOT / "target/debug/agents-mock"))

from agents_mock import Server, Workspace  # noqa: E402

TESTS = {"tool": "bash", "input": {"command": "make test"}, "result": "48 passed", "auto": "allow"}
DEPLOY = {"tool": "bash", "input": {"command": "make deploy ENV=production"}, "auto": "ask"}


def run_test(mock: Workspace, name: str, title: str, *, loses_stream: bool = False) -> None:
    mock.control("PUT", "test", {"name": name})
    mock.scenario({"steps": [{"calls": [TESTS]}, {"calls": [DEPLOY]} if loses_stream else {"say": "All pass."}]})
    if loses_stream:
        mock.fault({"on": {"event": "agent.tool_result"}, "do": "close_stream"})
    beta = anthropic.Anthropic(base_url=mock.base_url, api_key=mock.api_key).beta
    agent = beta.agents.create(
        name="Release Manager",
        model="claude-opus-5-5",
        tools=[{"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "auto"}}}],
    )
    session = beta.sessions.create(agent=agent.id, environment_id=beta.environments.create(name="ci").id, title=title)
    with beta.sessions.events.stream(session.id) as stream:
        beta.sessions.events.send(
            session.id, events=[{"type": "user.message", "content": [{"type": "text", "text": title}]}]
        )
        next((event for event in stream if event.type == "session.status_idle"), None)


def main() -> None:
    with Server() as server, sync_playwright() as playwright:
        run_test(server.workspace(), "test_runs_the_tests", "Run the tests")
        run_test(server.workspace(), "test_survives_a_lost_stream", "Ship version 2.4", loses_stream=True)
        browser = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 860})
        page.goto(server.inspector_url or "")
        page.locator("nav .session").first.click()
        page.get_by_role("button", name="Allow").click(trial=True)
        page.mouse.move(0, 0)
        page.screenshot(path=ROOT / "docs/inspector.png")


if __name__ == "__main__":
    main()
