import os
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
os.environ.setdefault("AGENTS_MOCK_BIN", str(ROOT / "target/debug/agents-mock"))
os.environ["PYTHONPATH"] = str(ROOT / "tests/python/startup")
runpy.run_path(str(ROOT / "tests/python/startup/sitecustomize.py"))
pytest.register_assert_rewrite("support")

from agents_mock import Server  # noqa: E402
from support import Api  # noqa: E402


def pytest_collection_modifyitems(items):
    """A test's own timeout comes first, and so wins."""
    for item in items:
        item.add_marker(pytest.mark.timeout(180))


@pytest.fixture(scope="session")
def server():
    with Server() as server:
        yield server
        assert "panicked" not in server.log()


@pytest.fixture
def api(server):
    with Api(server) as api:
        yield api


@pytest.fixture
def start():
    """Starts a server with flags, and gives an Api for it."""
    servers = []

    def start(*flags):
        servers.append(Server(*flags))
        return Api(servers[-1])

    yield start
    for server in servers:
        server.stop()


@pytest.fixture(scope="session")
def typescript_client(tmp_path_factory):
    """The example as one file, so that each of its many starts need not compile it and load the SDK's modules."""
    bundle = tmp_path_factory.mktemp("typescript") / "client.mjs"
    options = ["--bundle", "--platform=node", "--format=esm", "--minify", f"--outfile={bundle}"]
    subprocess.run([ROOT / "node_modules/.bin/esbuild", ROOT / "examples/client.mts", *options], check=True)
    return ["node", bundle]


@pytest.fixture(scope="module")
def browser():
    found = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    chromium = os.environ.get("CHROMIUM") or next(filter(None, found), None)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        expect.set_options(timeout=20_000)
        yield browser


@pytest.fixture
def page(browser):
    """An error in its script, or anything that its content policy blocks, fails the test."""
    problems = []
    with browser.new_context(viewport={"width": 1280, "height": 800}, timezone_id="Asia/Tokyo") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        yield page
    assert problems == []
