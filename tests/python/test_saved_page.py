"""The saved page, opened from disk with no server."""

import json
import re
import shlex
import sys

import pytest
from playwright.sync_api import expect

from looking import MARKUP, button, expect_markup_to_be_text, hostile_session, line, long_session
from support import MODEL, Api, approver, call, cli, client_that_gives_up, client_with, run_in, toolset, write

CLIENT = """
import os, sys, anthropic
beta = anthropic.Anthropic().beta

def abandon(agent=None, environment=None):
    tools = [{"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "always_ask"}}}]
    agent = agent or beta.agents.create(name="Ops", model="claude-opus-5-5", tools=tools).id
    session = beta.sessions.create(agent=agent, environment_id=environment or beta.environments.create(name="e").id)
    beta.sessions.events.send(session.id, events=[{"type": "user.message", "content": [{"type": "text", "text": "@call bash"}]}])
    beta.sessions.delete(session.id)
"""


def open_file(page, path):
    page.context.set_offline(True)
    page.on("request", lambda request: request.url.startswith("file:") or pytest.fail(f"it loads {request.url}"))
    page.goto(path.as_uri())


def replay(page, folder):
    """Runs the command that the page shows under the fix."""
    expect(page.locator("#findings dt")).to_contain_text(["Fix", "Replay"])
    return cli(*shlex.split(page.locator(".replay").inner_text())[1:], cwd=folder)


def test_hostile_markup_stays_text_and_nothing_can_be_done(start, page, tmp_path):
    api = start()
    hostile_session(api)
    api.mock.save_html(tmp_path / "page.html")
    api.server.stop()
    open_file(page, tmp_path / "page.html")
    expect_markup_to_be_text(page)
    expect(page.locator("main").locator("textarea, button.allow, button.deny")).to_have_count(0)


def test_a_finding_jumps_across_ten_thousand_events(start, page, tmp_path):
    api = start()
    long_session(api, 10_000)
    api.mock.save_html(tmp_path / "page.html")
    open_file(page, tmp_path / "page.html")
    expect(line(page, "requires_action")).to_be_in_viewport()
    button(page.get_by_role("article", name="unknown_tool"), "Show in timeline").click()
    expect(page.locator("li[aria-current]")).to_contain_text("no_such_tool")
    expect(page.locator("li[aria-current]")).to_be_in_viewport()


def test_it_holds_no_key_and_no_secret(start, tmp_path):
    server = start().server
    with Api(server, key="my own key, of no known form") as api:
        hosted = api.beta.environments.create(name="own", config={"type": "self_hosted"})
        secrets = [
            api.mock.api_key,
            api.mock.environment_key(hosted.id),
            api.mock.webhook("http://127.0.0.1:9/?k=hush"),
        ]
        secrets += ["sk-ant-api03-hush-hush", "postgres://ada:hush@db"]
        vault = api.beta.vaults.create(display_name="v")
        auth = {"type": "static_bearer", "mcp_server_url": "https://mcp.example.com", "token": "hush"}
        api.beta.vaults.credentials.create(vault.id, auth=auth)
        text = "\n".join(secrets)
        session = api.session(toolset("always_ask"), title=text)
        session.turn(text + "\n" + call(password="hush", headers=[{"name": "X-Api-Key", "value": "hush"}], all=text))
        api.mock.save_html(tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text()
    assert "postgres://db [redacted]" in html and session.id in html
    for secret in [*secrets, "hush", server.inspector_url.split("/")[-2], "key …"]:
        assert secret not in html


def test_a_contract_has_every_case_and_opens_at_the_one_that_failed(page, tmp_path):
    cases = ["--case", "plain_reply", "--case", "parallel_asks", "--timeout", "2"]
    done = cli("contract", *cases, "--html", tmp_path / "out/page.html", "--", *client_with("answers_only_the_first"))
    assert done.returncode == 1
    open_file(page, tmp_path / "out/page.html")
    expect(page.locator("nav .workspace")).to_have_text(["parallel_asksfailed", "plain_replypassed"])
    expect(page.locator("#findings")).to_contain_text("still running after 2 s")
    button(page.get_by_role("article", name="unanswered_call").first, "Show in timeline").click()
    expect(page.locator("li[aria-current]")).to_contain_text("Waits foruser.tool_confirmation")

    assert "parallel_asks  FAIL" in replay(page, tmp_path).stdout

    page.get_by_label("Filter").fill("passed")
    expect(page.locator("nav .workspace")).to_have_count(1)
    page.locator("nav .session").click()
    expect(line(page, "end_turn")).to_be_visible()
    page.get_by_role("link", name="saved page").click()
    expect(page.locator("main")).to_contain_text("1 of 2 cases passed")


def test_a_client_that_never_connects_has_its_output_in_the_page(page, tmp_path):
    script = "import os, sys; sys.exit(sys.argv[1] + ' ' + os.environ['ANTHROPIC_API_KEY'])"
    cli("contract", "--case", "plain_reply", "--html", tmp_path / "a.html", "--", sys.executable, "-c", script, MARKUP)
    open_file(page, tmp_path / "a.html")
    page.get_by_text("The end of the client's output").click()
    expect(page.locator("#findings pre")).to_have_text(MARKUP + " REDACTED")
    assert page.evaluate("window.hacked") is None


ALL_BUT_TWO_FAULTS = "529,429,500,lose_response,close_stream,stall_stream,slow_stream"


def test_an_exploration_has_each_run_once(page, tmp_path):
    flags = ["--case", "plain_reply", "--runs", "20", "--skip", ALL_BUT_TWO_FAULTS, "--out", tmp_path]
    done = cli("explore", *flags, "--html", tmp_path / "a.html", "--", *client_that_gives_up("never_reconnects"))
    open_file(page, tmp_path / "a.html")
    expect(page.locator("nav .workspace")).to_have_count(21)
    assert "failure: " in done.stdout and "excused: " in done.stdout
    for kind, name in re.findall(r"^(failure|excused): (\S+)", done.stdout, re.M) or pytest.fail(done.stdout):
        outcome = "failed" if kind == "failure" else "passed"
        expect(page.get_by_role("link", name=f"{name} {outcome}", exact=True)).to_have_count(1)


def test_an_approvals_failure_shows_the_refused_call_beside_the_one_that_got_through(page, tmp_path):
    write(tmp_path, {"agent.yaml": json.dumps({"name": "Mine", "model": MODEL, "tools": [toolset(bash="always_ask")]})})
    flags = ["--agent", "agent.yaml", "--html", "a.html"]
    done = cli("approvals", *flags, "--", *approver("misses_newline"), cwd=tmp_path)
    open_file(page, tmp_path / "a.html")
    denied, allowed = (
        page.get_by_role("region", name=f"{answer} call").locator("pre") for answer in ("denied", "allowed")
    )
    assert f"bash: {denied.inner_text()}" in done.stdout and allowed.inner_text().endswith("\n" + denied.inner_text())
    assert denied.bounding_box()["y"] == allowed.bounding_box()["y"]
    assert "0 of 1 case" in replay(page, tmp_path).stdout


def test_run_keeps_a_session_that_was_deleted_in_a_workspace_that_was_reset(page, tmp_path):
    reset = "anthropic.Anthropic().post('/_mock/reset', cast_to=object); beta.agents.list()"
    done = cli("run", "--html", tmp_path / "a.html", "--", sys.executable, "-c", f"{CLIENT}\nabandon(); {reset}")
    assert done.returncode == 1
    open_file(page, tmp_path / "a.html")
    expect(page.locator("nav .workspace")).to_have_text(["Workspace (1)", "Workspace (2)"])
    expect(page.locator("#heading")).to_contain_text("deleted")
    expect(page.get_by_role("article", name="unanswered_call")).to_have_count(1)
    expect(line(page, "agent.tool_use")).to_be_visible()


def test_a_page_that_cannot_be_written_fails_the_command(tmp_path):
    done = cli("run", "--html", tmp_path, "--", "true")
    assert done.returncode != 0 and "cannot write" in done.stderr


TESTS = """
import pytest

def test_abandons(agents_mock):
    abandon()

def test_does_nothing(agents_mock):
    pass

@pytest.mark.agents_mock_cases("ask_builtin", "ask_mcp")
def test_case(agents_mock_case):
    abandon(agents_mock_case.agent_id, agents_mock_case.environment_id)

def test_explores(agents_mock):
    agents_mock.explore(lambda case: abandon(case.agent_id, case.environment_id))
"""


def test_pytest_saves_a_page_for_each_test_that_used_the_mock(page, tmp_path):
    write(tmp_path, {"test_app.py": CLIENT + TESTS, "pytest.ini": "[pytest]\nagents_mock_env = true"})
    output = run_in(tmp_path, "--agents-mock-html", "pages")
    pages = sorted((tmp_path / "pages").iterdir())
    assert "4 failed, 1 passed" in output and [str(path) in output for path in pages] == [True] * 4, output
    labels = ["test_app.py::test_abandons", "ask_builtinfailed", "ask_mcpfailed", "successive_asksfailed"]
    for path, label in zip(pages, labels, strict=True):
        open_file(page, path)
        expect(page.locator("nav .workspace")).to_have_text([label])
        expect(page.get_by_role("article", name="unanswered_call")).to_be_visible()

    output = run_in(tmp_path, "--agents-mock-html", "test_app.py", "-k", "abandons")
    assert "error[unanswered_call]" in output and "could not save its page" in output
