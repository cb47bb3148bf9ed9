"""The pytest plugin: the `agents_mock` fixture."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterator

import pytest

from agents_mock import MockError, Server, Workspace

_SERVER = pytest.StashKey[Server]()
_WORKSPACE = pytest.StashKey[Workspace]()
_SHARED_URL = "agents_mock_url"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--agents-mock-url", help="use this running agents-mock server (or set AGENTS_MOCK_URL)")
    parser.addini("agents_mock_fixtures", "fixture folders for the agents-mock server", type="paths")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "agents_mock_allow(*rules): waive these rules of the agents-mock report")


def _url(config: pytest.Config) -> str:
    given = config.getoption("agents_mock_url") or os.environ.get("AGENTS_MOCK_URL")
    if url := given or getattr(config, "workerinput", {}).get(_SHARED_URL):
        return str(url)
    if _SERVER not in config.stash:
        server = Server(*(f"--fixtures={folder}" for folder in config.getini("agents_mock_fixtures")))
        config.stash[_SERVER] = server
        config.add_cleanup(server.stop)
    return config.stash[_SERVER].base_url


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: pytest.Item) -> None:
    """Under xdist, all workers share the controller's server."""
    try:
        node.workerinput[_SHARED_URL] = _url(node.config)  # type: ignore[attr-defined]
    except MockError:
        return  # Each test that needs the server will report why it cannot start.


@pytest.fixture
def agents_mock(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Iterator[Workspace]:
    """A workspace of the test's own, with the SDKs' variables set. An error finding fails the test."""
    workspace = Workspace(_url(request.config))
    for name, value in workspace.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
    for marker in request.node.iter_markers("agents_mock_allow"):
        workspace.allow(*marker.args)
    request.node.stash[_WORKSPACE] = workspace
    yield workspace
    workspace.reset()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Checks here and not at teardown, so that a finding is the test's failure and not an error beside a pass."""
    __tracebackhide__ = True
    try:
        yield
    except (Exception, pytest.fail.Exception):
        # A hang that a timeout ended is where the report helps most.
        if problems := _problems(item):
            item.add_report_section("call", "agents-mock", problems)
        raise
    if problems := _problems(item):
        pytest.fail(problems, pytrace=False)


def _problems(item: pytest.Item) -> str | None:
    try:
        if workspace := item.stash.get(_WORKSPACE, None):
            workspace.check()
    except AssertionError as report:
        return str(report)
    return None
