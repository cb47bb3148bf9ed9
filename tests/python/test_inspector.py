"""What the inspector shows, in a real browser."""

import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from playwright.sync_api import expect

from looking import PHONE, button, card, expect_markup_to_be_text, hostile_session, line, long_session, look
from support import BINARY, HEADERS, SEND, Api, call, confirm, custom, eventually, refused, toolset, waiting, write


def test_hostile_markup_stays_text_and_nothing_is_loaded_from_elsewhere(start, page):
    api, requested = start(), []
    page.on("request", lambda request: requested.append(request.url))
    look(page, hostile_session(api))
    expect_markup_to_be_text(page)
    assert all(url.startswith(api.server.inspector_url) for url in requested)


def test_a_call_tells_its_whole_story(api, page):
    helper = api.agent(toolset("always_ask"), name="Helper")
    lead = api.agent(toolset(), name="Lead", multiagent={"type": "coordinator", "agents": [helper.id]})
    failing = {"tool": "bash", "input": {"n": 12345678901234567891}, "result": {"text": "No disk", "is_error": True}}
    api.mock.scenario(
        {"steps": [{"delegate": [{"agent": "Helper", "message": "Go", "steps": [{"calls": [failing]}]}]}]}
    )
    session = api.session(agent=lead.id)
    (asked,) = waiting(session.turn("go"))
    look(page, session)
    story = page.locator("#timeline .call")
    expect(story).to_contain_text("Waits foruser.tool_confirmation")

    session.turn(confirm(asked))
    for words in ["Helper, in sthr_", "always_ask, from default_config", "Verdictask", "Allowed by the client"]:
        expect(story).to_contain_text(words)
    expect(story.locator(".bad")).to_have_text(["failed", "No disk"])
    expect(story).to_contain_text("12345678901234567891")
    expect(line(page, "agent.tool_result")).to_contain_text("Helper")
    sent_at = session.history()[2].processed_at
    expect(page.locator("li.event", has_text="user.message").locator("time")).to_have_text(
        re.compile(rf"{sent_at:%H:%M:%S}\.\d+ UTC")
    )


def test_the_timeline_shows_the_clients_side_and_looking_is_not_the_client_seeing(api, page):
    api.mock.fault([{"on": SEND, "do": {"status": 529}}, {"on": {"event": "agent.tool_use"}, "do": "close_stream"}])
    session = api.session(toolset("always_ask"))
    with refused(529):
        session.send(call())
    session.turn(call(), until="agent.tool_use")
    look(page, session)

    in_order = ["POST /v1/sessions", "GET …/events/stream", "fault: got 529", "POST …/events", "status_running"]
    in_order += ["user.message", "agent.tool_use", "The stream was closed", "session.status_idle"]
    expect(page.locator("#timeline li")).to_contain_text(in_order)
    expect(line(page, "client never saw this")).to_contain_text(["session.status_idle"])
    expect(line(page, "agent.tool_use")).to_contain_class("has-stream")
    expect(line(page, "session.status_idle")).not_to_contain_class("has-stream")
    assert api.rules() == ["unanswered_call", "missed_events"]

    for _ in range(3):
        session.history()
    expect(line(page, "3 times")).to_contain_text("GET …/events")
    expect(line(page, "client never saw this")).to_have_count(0)


def test_a_failed_call_is_not_green_however_large_its_result(api, page):
    api.mock.scenario({"steps": [{"calls": [{"tool": "read", "result": {"text": "x" * 1_100_000, "is_error": True}}]}]})
    session = api.session(toolset())
    session.turn("go")
    look(page, session)
    expect(page.locator("#timeline .call .badge")).to_have_text("failed")
    expect(page.locator("#timeline .call")).to_contain_text("too many to show")


def test_a_finding_does_not_deny_the_answer_to_an_earlier_pause(api, page):
    api.mock.scenario({"steps": [{"calls": [{"tool": "read"}]}, {"calls": [{"tool": "bash"}]}]})
    session = api.session(toolset("always_ask"))
    session.turn(confirm(*waiting(session.turn("go"))))
    look(page, session)
    expect(page.get_by_role("article", name="unanswered_call")).to_contain_text("sent no answer to this call.")


def test_a_finding_of_a_deleted_session_names_it_and_shows_its_events(api, page):
    session, (asked,) = api.paused()
    look(page, session)
    api.beta.sessions.delete(session.id)
    page.get_by_role("link", name="See the workspace's findings").click()
    finding = page.get_by_role("article", name="unanswered_call")
    expect(finding).to_contain_text(f"The session {session.id} was deleted")
    expect(finding.locator("pre")).to_contain_text(re.compile(rf"user.message.*> {asked} agent.tool_use bash", re.S))
    expect(button(finding, "Show in timeline")).to_have_count(0)


def test_polls_of_two_routes_in_turn_are_folded_until_something_happens(api, page):
    session = api.session(stream=False)
    for count in (3, 2):
        for _ in range(count):
            session.get(), api.http.get(f"/v1/sessions/{session.id}/events")
        api.mock.emit(session.id, {"type": "meanwhile"})
    look(page, session)
    after_creating = ["3 times", "3 times", "meanwhile", "2 times", "2 times", "meanwhile"]
    expect(page.locator("#timeline li")).to_contain_text(after_creating)
    expect(line(page, "GET")).to_have_count(4)


def test_a_row_that_unfolds_is_marked(api, page):
    look(page, api.session())
    row, marker = page.locator("#timeline summary").first, "row => getComputedStyle(row, '::before').content"
    assert "▸" in row.evaluate(marker)
    row.click()
    assert "▾" in row.evaluate(marker)


@pytest.mark.parametrize("is_saved", [False, True], ids=["live", "saved"])
def test_a_filter_finds_every_row_with_that_badge_or_state(start, page, tmp_path, is_saved):
    api = start()
    api.mock.control("PUT", "test", {"name": "Suite"})
    api.mock.scenario({"match": {"message": "hold"}, "steps": [{"hold": True}]})
    api.session(title="Quiet")
    api.session(title="Busy").send("hold")
    troubled, _ = api.paused()
    api.beta.sessions.update(troubled.id, title="Troubled")
    with refused(400):
        troubled.send("hello")
    api.http.post(f"/v1/sessions/{troubled.id}", json={"titel": "x"})
    api.http.post("/v1/agents", json={"nmae": "Ops"})
    api.mock.save_html(tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri() if is_saved else api.server.inspector_url)

    rows = {"error": ["Troubled"], "idle": ["Troubled", "Quiet"], "running": ["Busy"], "waiting warnings": ["Troubled"]}
    for words, titles in rows.items():
        page.get_by_label("Filter").fill(words)
        expect(page.locator("nav .session strong")).to_have_text(titles)
    expect(page.locator("nav .session .badge")).to_have_text(
        [re.compile(word) for word in ("waiting", "error", "warning")]
    )

    api.beta.sessions.delete(troubled.id)
    if not is_saved:
        page.get_by_label("Filter").fill("error")
        expect(page.locator("nav a")).to_have_text([re.compile(r"Suite\d errors")])


def test_the_focus_stays_in_the_page_when_its_element_goes(start, page):
    api = start()
    other = api.session(title="Other")
    look(page, long_session(api, 300))
    focused = "document.activeElement.id || document.activeElement.tagName"
    page.get_by_role("link", name="Other").focus()
    api.beta.sessions.delete(other.id)
    expect(page.get_by_role("link", name="Other")).to_have_count(0)
    assert page.evaluate(focused) in ("NAV", "DIV")

    button(page, "Show earlier").press("Enter")
    expect(button(page, "Show earlier")).to_have_count(0)
    assert page.evaluate("document.activeElement.closest('#timeline') !== null")

    page.set_viewport_size(PHONE)
    page.get_by_role("link", name="‹ Sessions").press("Enter")
    expect(page.locator("nav")).to_be_focused()


def test_a_queued_message_and_a_request_that_is_held_back_show(api, page):
    api.mock.settings(start_lag_ms=600_000)
    api.mock.fault({"on": {"request": "GET /v1/sessions/*"}, "do": {"delay_ms": 60_000}})
    session = api.session()
    session.send("Not yet")
    look(page, session)
    with ThreadPoolExecutor() as pool:
        pool.submit(session.get)
        expect(line(page, "queued")).to_contain_text("Not yet")
        expect(line(page, "held back for 60000 ms")).to_be_visible()
        api.mock.advance_clock(600_000)
    expect(line(page, "fault: delayed 60000 ms")).to_be_visible()
    expect(line(page, re.compile("queued|held back"))).to_have_count(0)


def test_a_long_session_opens_at_its_end_and_a_finding_jumps_to_its_start(start, page):
    session = long_session(start(), 10_000)
    sizes = []
    page.on("response", lambda response: "timelines/" in response.url and sizes.append(len(response.body())))
    look(page, session)
    expect(line(page, "requires_action")).to_be_in_viewport()
    assert page.locator("#timeline li").count() < 200 and sizes[0] < 300_000

    top = page.locator("#timeline li.event").first.get_attribute("data-key")
    button(page, "Show earlier").click()
    expect(page.locator("#timeline li")).to_have_count(300)
    expect(page.locator(f"[data-key='{top}']")).to_be_in_viewport()

    button(page.get_by_role("article", name="unknown_tool"), "Show in timeline").click()
    target = page.locator("li[aria-current]")
    # The jump loads all 10,000 events, which takes a debug build over 20 s on a busy machine.
    expect(target).to_contain_text("no_such_tool", timeout=90_000)
    expect(target).to_be_in_viewport()
    expect(target).to_be_focused()
    expect(button(page, "Allow")).to_be_in_viewport()
    button(page, "Latest").click()
    expect(line(page, "requires_action")).to_be_in_viewport()


def test_a_finding_about_a_request_jumps_to_it_also_with_no_session(api, page):
    api.mock.control("PUT", "test", {"name": "test_typo"})
    api.http.post("/v1/agents", json={"nmae": "Ops"})
    page.goto(api.server.inspector_url)
    page.get_by_role("link", name="test_typo 1 warning").click()
    button(page, "Show in timeline").click()
    expect(page.locator("li[aria-current]")).to_contain_text("POST /v1/agents400")


def test_a_poll_fetches_only_what_is_new_and_misses_nothing_of_a_burst(start):
    api = start()
    session = long_session(api, 100)
    inspector = api.server.inspector_url
    listed = api.http.get(inspector + "workspaces").json()
    assert api.http.get(inspector + "workspaces", params={"unless": listed["version"]}).json()["data"] == []
    path = f"{inspector}timelines/{listed['data'][0]['id']}/{session.id}"
    answer = api.http.get(path).json()
    assert len(api.http.get(path, params={"after": answer["cursor"]}).content) < 300

    api.mock.scenario({"steps": [{"calls": [{"tool": "read"}]}] * 1200})
    session.send(confirm(answer["state"]["waiting"][0]), "more")
    rows = answer["rows"]
    while (answer := api.http.get(path, params={"after": answer["cursor"]}).json())["rows"]:
        rows += answer["rows"]
    assert [row["id"] for row in rows if row["kind"] == "event"] == [event.id for event in session.history()]
    assert api.http.get(path, params={"after": "1.x"}).status_code == 400


def test_the_list_puts_trouble_first_names_workspaces_and_filters_past_its_limit(start, page):
    api = start()
    api.mock.control("PUT", "test", {"name": "test_checkout"})
    api.mock.scenario({"match": {"message": "hold"}, "steps": [{"hold": True}]})
    api.session(title="Oldest")
    failing, (asked,) = api.paused()
    api.beta.sessions.update(failing.id, title="Failing")
    failing.turn(confirm(asked))
    with refused(400):
        failing.send(confirm(asked))
    api.session(title="Running").send("hold")
    api.session(custom(), title="Waiting").turn(call("lookup"))
    for _ in range(200):
        api.http.post(
            "/v1/sessions", json={"agent": failing.created.agent.id, "environment_id": failing.created.environment_id}
        )
    with Api(api.server) as other:
        other.session(title="Newer")

    page.goto(api.server.inspector_url)
    expect(page.locator("nav a")).to_contain_text(["test_checkout", "Waiting", "Running", "Failing", "key …", "Newer"])
    expect(page.locator("nav")).not_to_contain_text("Oldest")
    page.keyboard.type("/CHECKOUT oldest")
    expect(page.locator("nav a")).to_contain_text(["test_checkout", "Oldest"])
    expect(page.locator("nav a")).to_have_count(2)


def test_the_list_is_not_sorted_again_under_the_pointer(start, page):
    api = start()
    older, _ = api.session(toolset("always_ask"), title="Older"), api.session(title="Newer")
    page.goto(api.server.inspector_url)
    page.get_by_role("link", name="Newer").hover()
    older.turn(call())
    expect(page.locator("nav .session")).to_contain_text(["Newer", "1 waiting"])
    page.mouse.move(900, 400)
    expect(page.locator("nav .session")).to_contain_text(["1 waiting", "Newer"])


def test_back_finds_each_sessions_draft_and_place_and_what_has_changed(start, page):
    api = start()
    other = api.session(title="Other")
    session = long_session(api, 300)
    look(page, session)
    page.get_by_label("Message").fill("For the long one")
    page.get_by_label("Reason for denying").fill("No")
    line(page, "Step 20.").scroll_into_view_if_needed()
    expect(button(page, "Latest")).to_be_enabled()

    page.get_by_role("link", name="Other").click()
    expect(page.locator("#heading")).to_contain_text(other.id)
    expect(page.get_by_label("Message")).to_be_empty()
    expect(line(page, "Step")).to_have_count(0)
    api.mock.emit(session.id, {"type": "meanwhile"})
    page.go_back()
    expect(page.get_by_label("Message")).to_have_value("For the long one")
    expect(line(page, "Step 20.")).to_be_in_viewport()
    expect(line(page, "meanwhile")).to_have_count(1)

    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_label("Reason for denying")).to_have_value("No")


def test_after_a_reset_under_a_seed_nothing_of_the_old_session_shows_or_acts(start, page):
    api = start("--seed", "1")

    def pause(command):
        session = api.session(toolset("always_ask"))
        session.turn(call(command=command))
        return session

    old = pause("ls")
    look(page, old)
    page.get_by_label("Message").fill("For the old one")
    expect(button(page, "Allow")).to_be_enabled()
    held = []
    page.route("**/timelines/**", lambda route: held.append(route))
    # Playwright calls the route's function only during a call of its own.
    eventually(lambda: page.evaluate("true") and held)
    api.mock.reset()
    new = pause("rm -rf /")
    assert new.id == old.id

    button(page, "Allow").click()
    expect(card(page, "bash call").get_by_role("alert")).to_contain_text("a reset has ended that session")
    page.unroute("**/timelines/**")
    expect(card(page, "bash call")).to_contain_text("rm -rf /")
    expect(page.locator("#timeline .input pre")).to_have_text(["rm -rf /"])
    expect(page.get_by_label("Message")).to_be_empty()
    assert api.mock.decisions(new.id)[0]["state"] == "waiting"


def test_a_server_that_stalls_stops_or_restarts_is_named_and_the_controls_go_off(start, page):
    api = start()
    session, _ = api.paused()
    look(page, session)
    expect(button(page, "Allow")).to_be_enabled()
    place = button(page, "Allow").bounding_box()

    api.server.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator("#connection")).to_contain_text("stopped answering")
        expect(button(page, "Allow")).to_be_disabled()
        assert button(page, "Allow").bounding_box() == place
    finally:
        api.server.process.send_signal(signal.SIGCONT)
    expect(button(page, "Allow")).to_be_enabled()

    api.server.stop()
    expect(page.locator("#connection")).to_contain_text("cannot be reached")
    again = [BINARY, "--port", api.server.base_url.rsplit(":", 1)[1], "--stop-with-stdin", "--quiet"]
    with subprocess.Popen(again, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL):
        expect(page.locator("#connection")).to_contain_text("was restarted")
        expect(page.locator("#heading")).to_contain_text("may be out of date")
        expect(page.locator("button.allow:not([aria-disabled=true])")).to_have_count(0)
        assert page.reload().status == 404
        expect(page.locator("body")).to_contain_text("After a restart, open the new one from its log.")


def test_the_address_without_its_last_slash_gives_a_hint(api, page):
    page.goto(api.server.inspector_url.rstrip("/"))
    expect(page.locator("p").first).to_contain_text("add the slash")


@pytest.mark.parametrize("size", [PHONE, {"width": 800, "height": 500}], ids=["phone", "small"])
def test_the_controls_are_in_reach_on_a_small_screen(start, page, size):
    page.set_viewport_size(size)
    api = start()
    session = long_session(api, 1000)
    api.beta.sessions.update(session.id, title="W" * 400)
    page.goto(api.server.inspector_url)
    page.locator("nav .session").click()
    for name in ["Allow", "Deny", "Send", "Interrupt"]:
        expect(button(page, name)).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Findings").click()
    button(page.get_by_role("article", name="unknown_tool"), "Show in timeline").click()
    expect(page.locator("li[aria-current]")).to_be_in_viewport()
    expect(button(page, "Interrupt")).to_be_in_viewport(ratio=1)
    assert page.evaluate("[...document.querySelectorAll('html, .scrolls')].every(e => e.scrollWidth <= e.clientWidth)")


def test_dark_mode_swaps_the_colours(api, page):
    look(page, api.session())
    brightness = "['backgroundColor', 'color'].map(name => +getComputedStyle(document.body)[name].match(/\\d+/)[0])"
    background, text = page.evaluate(brightness)
    page.emulate_media(color_scheme="dark")
    dark_background, dark_text = page.evaluate(brightness)
    assert min(background, dark_text) > 200 and max(text, dark_background) < 50


def test_broken_fixtures_are_named_in_the_page(start, page, tmp_path):
    api = start("--watch", "--fixtures", write(tmp_path, {"scenarios/a.yaml": "steps: [{}]"}))
    page.goto(api.server.inspector_url)
    write(tmp_path, {"scenarios/a.yaml": "steps: [{sya: a}]"})
    expect(page.locator("nav").get_by_role("alert")).to_contain_text("a.yaml:1")
    write(tmp_path, {"scenarios/a.yaml": "steps: [{say: ab}]"})
    expect(page.locator("nav").get_by_role("alert")).to_have_count(0)


def test_a_page_of_another_local_origin_can_stream_and_read_an_errors_headers(start, page):
    api = start()
    session = api.session(stream=False)
    page.goto(start().server.base_url.replace("127.0.0.1", "localhost") + "/_mock/health")
    script = """async ([url, headers]) => {
        const stream = await fetch(url + "/events/stream", { headers });
        const refusal = await fetch(url + "/events", { method: "POST", headers, body: "{}" });
        const { value } = await stream.body.getReader().read();
        return [new TextDecoder().decode(value), refusal.status, refusal.headers.get("request-id").slice(0, 4)];
    }"""
    headers = {**HEADERS, "x-api-key": api.mock.api_key}
    seen = page.evaluate(script, [f"{api.server.base_url}/v1/sessions/{session.id}", headers])
    assert seen == [": connected\n\n", 400, "req_"]


def test_without_the_token_there_is_nothing_to_learn(start):
    api, twin = start("--seed", "1"), start("--seed", "1")
    session, _ = api.paused()
    token = api.server.inspector_url.split("/")[-2]
    assert token not in twin.server.inspector_url and token not in api.http.get("/_mock/openapi.json").text
    workspace = api.http.get(api.server.inspector_url + "workspaces").json()["data"][0]["id"]
    wrong = api.server.inspector_url.replace(token, "0" * 32)
    for method in ("GET", "POST"):
        for path in [
            "",
            "page.js",
            "workspaces",
            f"workspaces/{workspace}/{session.id}",
            f"timelines/{workspace}",
            "nothing",
        ]:
            response = httpx2.request(method, wrong + path, verify=False)
            assert (response.status_code, response.json()["error"]["message"]) == (404, "Not found")


def test_a_program_can_read_a_timeline_and_send(start):
    api = start()
    session, (asked,) = api.paused()
    inspector = api.server.inspector_url
    path = f"{api.http.get(inspector + 'workspaces').json()['data'][0]['id']}/{session.id}"
    first = api.http.get(f"{inspector}timelines/{path}").json()
    assert (first["state"]["session"]["waiting"], first["calls"][0]["id"]) == (1, asked)
    api.http.post(f"{inspector}workspaces/{path}", json={"events": [confirm(asked)]})
    rows = api.http.get(f"{inspector}timelines/{path}", params={"after": first["cursor"]}).json()["rows"]
    assert rows[-1]["event"]["json"]["stop_reason"]["type"] == "end_turn"
