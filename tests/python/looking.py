"""What the browser tests share."""

from playwright.sync_api import expect

from support import confirm, custom, custom_result, toolset, waiting

MARKUP = "</script><!--<script>window.hacked=1</script><img src=x onerror='window.hacked=1'>"
PHONE = {"width": 360, "height": 640}


def address_of(session):
    api = session.api
    workspace = api.http.get("/v1/agents").headers["anthropic-workspace-id"]
    return f"{api.server.inspector_url}#{workspace}/{session.id}"


def look(page, session):
    page.goto(address_of(session))
    expect(page.locator("#heading")).to_contain_text(session.id)


def card(page, name):
    return page.locator("#waiting").get_by_role("article", name=name, exact=True)


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def line(page, text):
    return page.locator("#timeline li", has_text=text)


def states(session):
    return [decision["state"] for decision in session.api.mock.decisions(session.id)]


def long_session(api, events):
    """Its first call names a tool that the agent lacks, and its last waits."""
    steps = [{"calls": [{"tool": "no_such_tool"}]}]
    steps += [{"say": f"Step {number}.", "calls": [{"tool": "read"}]} for number in range(events // 5)]
    api.mock.scenario({"steps": [*steps, {"calls": [{"tool": "bash"}]}]})
    api.mock.settings(start_grace_ms=0)
    session = api.session(toolset(bash="always_ask"), stream=False, title="Long")
    session.send("go")
    return session


def hostile_session(api):
    """It has markup in every field that the page shows."""
    api.mock.control("PUT", "test", {"name": MARKUP})
    helper = api.agent(toolset("always_ask"), name="helper" + MARKUP)
    multiagent = {"type": "coordinator", "agents": [helper.id]}
    lead = api.agent(toolset("always_ask", read="always_allow"), custom(), name=MARKUP, multiagent=multiagent)
    calls = [
        {"tool": "bash", "input": {MARKUP: MARKUP}},
        {"tool": "lookup"},
        {"tool": "read", "result": {"text": MARKUP, "is_error": True}},
        {"tool": MARKUP.replace("/", "")},
    ]
    delegation = {"agent": helper.name, "message": MARKUP, "steps": [{"calls": calls[:1]}]}
    emit = {"type": MARKUP, "content": [MARKUP, {"text": {"type": "img", "props": {"src": "x"}}}], "error": 7}
    api.mock.scenario({"steps": [{"say": MARKUP, "calls": calls}, {"delegate": [delegation]}]})
    session = api.session(agent=lead.id, title=MARKUP)
    asked, looked_up = waiting(session.turn(MARKUP))
    session.send(confirm(asked, "deny", deny_message=MARKUP), custom_result(looked_up, MARKUP))
    while not any(event.type == "agent.tool_use" for event in session.read()):
        pass
    api.mock.fault({"on": {"request": "GET /v1/sessions/*"}, "do": {"status": 500, "message": MARKUP}})
    api.http.get(f"/v1/sessions/{session.id}", params={MARKUP: MARKUP})
    api.http.post(f"/v1/sessions/{session.id}/events", json={"events": [confirm(MARKUP)]})
    api.mock.emit(session.id, emit)
    return session


def expect_markup_to_be_text(page):
    for place in ["nav .workspace", "nav .session", "h2", "#waiting pre", "#waiting dl", "#findings"]:
        expect(page.locator(place).first).to_contain_text(MARKUP)
    for words in ["user.message", "agent.message", "Denied by the client", "custom_tool_result", "fault: got 500"]:
        expect(line(page, words).last).to_contain_text(MARKUP)
    for summary in page.locator("#timeline summary").all():
        summary.click()
    assert page.evaluate("window.hacked") is None and page.locator("body :is(script, img)").count() == 0
