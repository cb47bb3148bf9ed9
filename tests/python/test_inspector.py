"""The inspector, in a real browser."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from support import call, of, texts, toolset

MARKUP = "<script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'>"


@pytest.fixture
def page():
    chromium = os.environ.get("CHROMIUM") or next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        expect.set_options(timeout=20_000)
        yield browser.new_page()


def test_a_person_allows_one_call_and_denies_another_while_a_client_waits(start, page):
    api = start()
    session = api.session(agent=api.agent(toolset("always_ask"), name=MARKUP).id)
    session.turn("\n".join([MARKUP, call(command=MARKUP), call("write")]))
    api.session(title="Newer, but not waiting")
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with ThreadPoolExecutor(1) as pool:
        client = pool.submit(session.read, "agent.message")
        page.goto(api.server.inspector_url)
        expect(page.get_by_role("link").first).to_contain_text("2 waiting")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        bash, write = (page.get_by_role("article", name=f"{tool} call") for tool in ("bash", "write"))
        expect(bash).to_contain_text("always_ask, from default_config")
        for place in [bash, page.locator("#heading"), page.locator("#timeline")]:
            expect(place).to_contain_text(MARKUP)
        expect(page.locator("#findings")).to_contain_text("unanswered_call")

        write.get_by_label("Reason for denying").fill("Not there")
        bash.get_by_role("button", name="Allow").press("Enter")
        expect(bash).to_contain_text("pending")
        write.get_by_label("Reason for denying").press("Enter")
        assert texts(client.result(), "tool_result") == [
            "ok",
            "Permission to use write has been rejected. Rejection message: Not there",
        ]
    expect(write).to_contain_text("denied")

    session.read()
    page.get_by_label("Message", exact=True).fill(call())
    page.get_by_role("button", name="Send").click()
    assert session.read()[-1].stop_reason.type == "requires_action"
    page.get_by_role("button", name="Interrupt").click()
    assert of(session.read(), "user.interrupt")
    assert page.evaluate("window.hacked") is None and page.locator("main script, main img, nav img").count() == 0
    assert all(url.startswith(api.server.inspector_url) for url in requested) and api.rules() == []


def test_looking_is_not_the_client_seeing(start, page):
    api = start()
    session = api.session(stream=False)
    session.send("hello")
    page.goto(api.server.inspector_url)
    page.get_by_role("link").click()
    expect(page.locator("#timeline")).to_contain_text("end_turn")
    assert api.rules() == ["missed_events"]


def test_without_the_token_there_is_nothing_to_learn(start):
    api, twin = start("--seed", "1"), start("--seed", "1")
    session, _ = api.paused()
    token = api.server.inspector_url.split("/")[-2]
    assert token not in twin.server.inspector_url and token not in api.http.get("/_mock/openapi.json").text
    workspace = api.http.get(api.server.inspector_url + "workspaces").json()["data"][0]["id"]
    wrong = api.server.inspector_url.replace(token, "0" * 32)
    for method in ("GET", "POST"):
        for path in ["", "page.js", "workspaces", f"workspaces/{workspace}/{session.id}", "nothing"]:
            response = httpx2.request(method, wrong + path, verify=False)
            assert (response.status_code, response.json()["error"]["message"]) == (404, "Not found")
