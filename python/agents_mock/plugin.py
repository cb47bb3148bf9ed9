"""The pytest plugin. It does nothing until a test takes one of its fixtures, or `agents_mock_env` is set."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path

import pytest

from agents_mock import Case, MockError, Server, Workspace
from agents_mock._cases import Run, list_cases
from agents_mock._link import Link
from agents_mock._pages import save_page
from agents_mock._process import set_variables

_LINK = pytest.StashKey[Link]()
_WORKSPACE = pytest.StashKey[Workspace]()
_RESTORE_VARIABLES = pytest.StashKey[Callable[[], None]]()
_RUN = pytest.StashKey[Run]()
# Set once a test has been checked, and has passed. Its teardown is then checked too.
_HAS_PASSED = pytest.StashKey[bool]()


class AgentsMockWarning(UserWarning):
    """A warning of the agents-mock report."""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--agents-mock-url", help="use this running agents-mock server (or set AGENTS_MOCK_URL)")
    parser.addoption("--agents-mock-strict", action="store_true", help="warnings of agents-mock fail a test too")
    parser.addoption(
        "--agents-mock-html",
        metavar="DIR",
        help="save the inspector's view of each test here (or set AGENTS_MOCK_HTML)",
    )
    parser.addini("agents_mock_fixtures", "fixture folders for the agents-mock server", type="paths")
    parser.addini(
        "agents_mock_env", "point the SDKs at agents-mock before any import, and check every test", type="bool"
    )
    parser.addini("agents_mock_strict", "warnings of agents-mock fail a test too", type="bool")


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    """A conftest, or another plugin's hook, may import the application."""
    _link_whole_run(early_config)
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "agents_mock_allow(*rules): waive these rules of the agents-mock report")
    config.addinivalue_line("markers", "agents_mock_strict: warnings of the agents-mock report fail this test too")
    config.addinivalue_line(
        "markers",
        "agents_mock_cases(*names_or_files, groups=(), agent=None, timeout=15): for agents_mock_case",
    )
    # A plugin that a conftest names misses the hook above.
    _link_whole_run(config)


def _link_whole_run(config: pytest.Config) -> None:
    if not config.getini("agents_mock_env") or _LINK in config.stash:
        return
    try:
        link = _link(config)
    except MockError as error:
        # Going on would leave a real key in place.
        raise pytest.UsageError(str(error)) from None
    config.add_cleanup(link.set_variables())


def _link(config: pytest.Config) -> Link:
    if _LINK not in config.stash:
        config.stash[_LINK] = Link(_given_url(config) or _start_server(config))
        config.add_cleanup(config.stash[_LINK].close)
    return config.stash[_LINK]


def _given_url(config: pytest.Config) -> str | None:
    option = getattr(config.option, "agents_mock_url", None) or getattr(
        config.known_args_namespace, "agents_mock_url", None
    )
    return option or os.environ.get("AGENTS_MOCK_URL")


def _start_server(config: pytest.Config) -> str:
    """Each worker of xdist has its own, so that a request under any key belongs to the test that is running."""
    fixtures = [f"--fixtures={folder}" for folder in config.getini("agents_mock_fixtures")]
    server = Server("--check-other-keys", *fixtures)
    config.add_cleanup(server.stop)
    return server.base_url


def pytest_runtest_setup(item: pytest.Item) -> None:
    """Runs ahead of all the test's fixtures, so that one of a wider scope can build a client."""
    if "agents_mock" not in getattr(item, "fixturenames", ()) and not item.config.getini("agents_mock_env"):
        if link := item.config.stash.get(_LINK, None):
            link.may_have_leftovers = True
        return
    # If the server cannot start, the fixture will say why, unless another skips the test first.
    with contextlib.suppress(MockError):
        _prepare(item)


def _prepare(item: pytest.Item) -> None:
    if _RESTORE_VARIABLES not in item.stash:
        link = _link(item.config)
        link.drop_leftovers()
        item.stash[_RESTORE_VARIABLES] = link.set_variables()


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(request: pytest.FixtureRequest) -> None:
    """The test's own doings start with its first function-scoped fixture."""
    if request.scope == "function" and _RESTORE_VARIABLES in request.node.stash:
        _begin(request.node)


def _begin(item: pytest.Item) -> Workspace:
    if _WORKSPACE in item.stash:
        return item.stash[_WORKSPACE]
    link = _link(item.config)
    link.keep_resources()
    url, key = link.workspace.base_url, link.workspace.api_key
    workspace = Workspace(url, key, strict=_strict(item), needs_requests=True, warn=partial(_show_warning, item))
    workspace.control("PUT", "test", {"name": item.nodeid, "saves_html": _html_folder(item.config) is not None})
    for marker in item.iter_markers("agents_mock_allow"):
        workspace.allow(*marker.args)
    item.stash[_WORKSPACE] = workspace
    item.addfinalizer(partial(_end, item, workspace))
    return workspace


def _end(item: pytest.Item, workspace: Workspace) -> None:
    """Runs once the test's function-scoped fixtures are torn down."""
    __tracebackhide__ = True
    try:
        _check_teardown(item, workspace)
    finally:
        workspace.reset()


def _check_teardown(item: pytest.Item, workspace: Workspace) -> None:
    __tracebackhide__ = True
    if item.stash.get(_HAS_PASSED, False):
        result = workspace._check(only_new=True)
        if not result["ok"]:
            pytest.fail(f"During the teardown:\n{result['text']}", pytrace=False)
        workspace._warn_once(result["text"])


def pytest_fixture_post_finalizer(request: pytest.FixtureRequest) -> None:
    """A fixture of a wider scope is torn down after the reset that ends a test."""
    if request.scope != "function" and (link := request.config.stash.get(_LINK, None)):
        link.may_have_leftovers = True


def _html_folder(config: pytest.Config) -> Path | None:
    folder: str | None = config.getoption("agents_mock_html") or os.environ.get("AGENTS_MOCK_HTML")
    return config.invocation_params.dir / folder if folder else None


def _strict(item: pytest.Item) -> bool | str:
    config = item.config
    is_asked_for = config.getoption("agents_mock_strict") or config.getini("agents_mock_strict")
    return bool(is_asked_for or item.get_closest_marker("agents_mock_strict")) or os.getenv("AGENTS_MOCK_STRICT", False)


@pytest.fixture
def agents_mock(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Workspace:
    """A fresh workspace, with the SDKs' variables set. An error finding fails the test."""
    _prepare(request.node)
    workspace = _begin(request.node)
    # Again, since an earlier fixture may have put its own stand-ins there.
    for name, value in workspace.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
    return workspace


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "agents_mock_case" not in metafunc.fixturenames:
        return
    marker = metafunc.definition.get_closest_marker("agents_mock_cases")
    names, options = (marker.args, dict(marker.kwargs)) if marker else ((), {})
    groups, agent, timeout = options.pop("groups", ()), options.pop("agent", None), options.pop("timeout", None)
    if options:
        raise pytest.UsageError(f"agents_mock_cases takes groups, agent and timeout, and not {', '.join(options)}")
    cases = list_cases(names, [groups] if isinstance(groups, str) else groups)
    params = [pytest.param((case, agent, timeout), id=case["name"]) for case in cases]
    metafunc.parametrize("agents_mock_case", params, indirect=True)


@pytest.fixture
def agents_mock_case(request: pytest.FixtureRequest, agents_mock: Workspace) -> Generator[Case, None, None]:
    """Runs the test once for each contract case, and judges it as `agents-mock contract` judges a command."""
    listed, agent, timeout = request.param
    options = {"case": listed["case"], "optional": listed["optional"], **agents_mock._run_options(agent, timeout)}
    step = agents_mock.control("POST", "case", options)
    run = request.node.stash[_RUN] = Run(agents_mock._control_runs, step["run"])
    restore = set_variables(run.variables)
    yield run.case
    restore()
    del request.node.stash[_RUN]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Checks here and not at teardown, so that a finding is the test's failure and not an error beside a pass."""
    __tracebackhide__ = True
    if _RESTORE_VARIABLES in item.stash:
        _begin(item)
    has_failed = True
    try:
        yield from _call_and_check(item)
        has_failed = False
    finally:
        item.stash[_HAS_PASSED] = not has_failed
        _save_page(item, has_failed)


def _save_page(item: pytest.Item, has_failed: bool) -> None:
    workspace, folder = item.stash.get(_WORKSPACE, None), _html_folder(item.config)
    if workspace is None or folder is None:
        return
    try:
        if path := save_page(workspace, folder, item.nodeid, has_failed=has_failed):
            item.add_report_section("call", "agents-mock page", str(path))
    except (OSError, MockError) as error:
        # It must not take the place of the test's own result.
        _show_warning(item, f"agents-mock could not save its page: {error}")


def _call_and_check(item: pytest.Item) -> Generator[None, None, None]:
    __tracebackhide__ = True
    if run := item.stash.get(_RUN, None):
        with run.timed():
            yield
        return _judge(item, run)
    try:
        yield
    except (Exception, pytest.fail.Exception):
        # A hang that a timeout ended is where the report helps most.
        if (workspace := item.stash.get(_WORKSPACE, None)) and (text := workspace._check()["text"]):
            item.add_report_section("call", "agents-mock", text)
        raise
    if workspace := item.stash.get(_WORKSPACE, None):
        _check(item, workspace)


def _judge(item: pytest.Item, run: Run) -> None:
    __tracebackhide__ = True
    result = run.finish(item.stash[_WORKSPACE]._allowed)["result"]
    if result["result"] == "not_tested":
        pytest.skip(result["text"])
    if result["ok"]:
        if result["has_notes"]:
            _show_warning(item, result["text"])
        return
    if run.error is None or result["timed_out"]:
        pytest.fail(result["text"], pytrace=False)
    item.add_report_section("call", "agents-mock", result["text"])
    raise run.error


def _check(item: pytest.Item, workspace: Workspace) -> None:
    __tracebackhide__ = True
    for search in workspace._searches:
        if not search.has_begun:
            pytest.fail(f"agents_mock.{search.name}() got an async function, and was never awaited", pytrace=False)
        if search.result and search.result["has_notes"]:
            _show_warning(item, search.result["text"])
    result = workspace._check()
    if not result["ok"]:
        pytest.fail(result["text"], pytrace=False)
    workspace._warn_once(result["text"])


def _show_warning(item: pytest.Item, text: str) -> None:
    """Past the filters of `warnings`: under `-W error` it would fail the test, which is for strict mode to do."""
    warning = AgentsMockWarning(text)
    path, line, _ = item.reportinfo()
    recorded = warnings.WarningMessage(warning, AgentsMockWarning, str(path), (line or 0) + 1)
    arguments = {"warning_message": recorded, "when": "runtest", "nodeid": item.nodeid, "location": None}
    item.ihook.pytest_warning_recorded.call_historic(kwargs=arguments)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, None, None]:
    """Leaves nothing on the item, which a plugin may run again."""
    __tracebackhide__ = True
    try:
        yield
        if (workspace := item.stash.get(_WORKSPACE, None)) and _link(item.config).may_have_leftovers:
            _check_teardown(item, workspace)
    finally:
        item.stash[_HAS_PASSED] = False
        if _WORKSPACE in item.stash:
            del item.stash[_WORKSPACE]
        if _RESTORE_VARIABLES in item.stash:
            item.stash[_RESTORE_VARIABLES]()
            del item.stash[_RESTORE_VARIABLES]
