"""What a person can do in the inspector, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from looking import button, card, line, look, states
from support import INTERRUPT, call, confirm, custom, custom_result, of, refused, texts, toolset, waiting

HARMLESS, HARMFUL = {"tool": "read"}, {"tool": "bash", "input": {"command": "rm -rf /"}}


@pytest.mark.parametrize(
    "steps", [[{"calls": [HARMLESS, HARMFUL]}], [{"calls": [HARMLESS]}, {"calls": [HARMFUL]}]], ids=["both", "next"]
)
def test_a_double_click_answers_one_call_however_slow_and_nothing_moves(api, page, steps):
    api.mock.scenario({"steps": steps})
    session = api.session(toolset("always_ask"))
    session.turn("go")
    page.clock.install()
    look(page, session)
    allow = button(card(page, "read call"), "Allow")
    expect(allow).to_be_enabled()
    place = allow.bounding_box()

    allow.dblclick()
    expect(card(page, "read call")).to_contain_text("Allowed by a person")
    expect(button(card(page, "bash call"), "Allow")).to_be_enabled()
    for _ in range(4):
        page.clock.fast_forward(1000)
    page.mouse.down()
    page.mouse.up()
    assert allow.bounding_box() == place and states(session)[1] == "waiting"

    page.mouse.move(900, 10)
    expect(card(page, "read call")).to_have_count(0)
    assert states(session)[1] == "waiting"


def test_a_call_that_has_just_appeared_takes_no_click(api, page):
    session = api.session(toolset("always_ask"))
    look(page, session)
    page.evaluate(
        """new MutationObserver((_, observer) => {
            const allow = document.querySelector("button.allow");
            if (allow) { allow.click(); observer.disconnect(); }
        }).observe(document.body, { childList: true, subtree: true })"""
    )
    session.turn(call())
    expect(button(page, "Allow")).to_be_enabled()
    assert states(session) == ["waiting"]


def test_a_waiting_call_behind_499_others_is_in_reach(api, page):
    api.mock.scenario({"steps": [{"calls": [HARMFUL, *[HARMLESS] * 499]}]})
    session = api.session(toolset(bash="always_ask"))
    session.turn("go")
    look(page, session)
    expect(button(card(page, "bash call"), "Deny")).to_be_in_viewport(ratio=1)
    button(page, "Deny").click()
    assert session.read()[-1].stop_reason.type == "end_turn" and states(session)[0] == "denied"


def test_each_of_500_waiting_calls_has_its_card(api, page):
    api.mock.scenario({"steps": [{"calls": [*[HARMLESS] * 499, HARMFUL]}]})
    session = api.session(toolset("always_ask"))
    session.turn("go")
    look(page, session)
    expect(page.locator("#waiting article")).to_have_count(500)
    expect(button(page, "Interrupt")).to_be_in_viewport()
    button(card(page, "bash call"), "Allow").click()
    expect(page.locator("#heading")).to_contain_text("499 waiting")
    assert states(session)[499] == "pending"


def test_a_custom_call_takes_a_confirmation_and_then_a_result_or_an_error(api, page):
    session = api.session(custom("refund", "always_ask"), custom("lookup"))
    session.turn(call("refund") + "\n" + call("lookup"))
    look(page, session)
    button(card(page, "refund call"), "Allow").click()
    card(page, "refund call").get_by_label("Result").fill("Paid\nin full")
    button(card(page, "refund call"), "Send result").click()
    button(card(page, "lookup call"), "Send as error").click()
    session.read("agent.message")
    answers = [decision["answer"] for decision in api.mock.decisions(session.id)]
    assert [(one["result"], one["is_error"]) for one in answers] == [("Paid\nin full", False), ("", True)]
    expect(page.locator("#timeline .call").last).to_contain_text("failed")


def test_a_workers_call_takes_a_result(api, page):
    hosted = api.beta.environments.create(name="own", config={"type": "self_hosted"})
    session = api.session(toolset(), environment_id=hosted.id)
    session.turn(call())
    look(page, session)
    button(page, "Send result").click()
    assert session.read()[-1].stop_reason.type == "end_turn"


def test_one_click_releases_one_hold(api, page):
    api.mock.scenario({"steps": [{"hold": True, "calls": [HARMLESS | {"hold": True}, HARMFUL | {"hold": True}]}]})
    session = api.session(toolset())
    session.send("go")
    look(page, session)
    button(card(page, "held model request"), "Release").dblclick()
    button(card(page, "held read call"), "Release").click()
    session.read("agent.tool_result")
    assert states(session) == ["ran", "pending"]


def test_it_all_works_by_keyboard(start, page):
    api = start()
    session = api.session(toolset("always_ask"))
    page.goto(api.server.inspector_url)
    expect(page.locator("nav .session")).to_be_visible()

    def tab_to(control):
        expect(control).to_be_enabled()
        for _ in range(12):
            page.keyboard.press("Tab")
            if control.evaluate("control => control === document.activeElement"):
                return
        pytest.fail("it is more than 12 tabs away")

    tab_to(page.locator("nav .session"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_label("Message"))
    page.keyboard.type(f"{call('read')}\n{call('bash')}")
    page.keyboard.press("Control+Enter")
    assert texts(session.read(), "user.message") == [f"{call('read')}\n{call('bash')}"]
    expect(page.get_by_label("Message")).to_be_empty()

    tab_to(button(card(page, "read call"), "Allow"))
    page.keyboard.down("Enter")
    expect(card(page, "read call")).to_have_count(0)
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    expect(button(page, "Deny")).to_be_enabled()
    tab_to(page.get_by_label("Reason for denying"))
    page.keyboard.type("\n \n")
    page.keyboard.press("Backspace")
    page.keyboard.type("Not that\n")
    assert texts(session.read("agent.message"), "tool_result")[1].endswith("Rejection message: Not that")


def test_a_refusal_shows_beside_its_control_and_keeps_the_draft(api, page):
    session = api.session(toolset("always_ask"), custom())
    _, looked_up = waiting(session.turn(call() + "\n" + call("lookup")))
    look(page, session)
    page.get_by_label("Message").fill("Hello")
    place = button(page, "Send").bounding_box()
    button(page, "Send").click()
    expect(page.locator(".compose").get_by_role("alert")).to_contain_text("waiting on responses")
    expect(page.get_by_label("Message")).to_have_value("Hello")
    assert button(page, "Send").bounding_box() == place

    def let_the_client_be_first(route):
        session.send(custom_result(looked_up))
        route.continue_()

    page.route("**/workspaces/*/*", let_the_client_be_first)
    button(page, "Send result").click()
    expect(card(page, "lookup call").get_by_role("alert")).to_contain_text("no effect")
    expect(card(page, "lookup call").get_by_role("alert")).to_contain_text("Result from the client")


def test_a_refusal_goes_once_it_no_longer_holds(api, page):
    session, (asked,) = api.paused()
    look(page, session)
    page.get_by_label("Message").fill("Hello")
    button(page, "Send").click()
    expect(page.locator(".compose").get_by_role("alert")).to_contain_text("waiting on responses")
    session.turn(confirm(asked))
    expect(page.locator(".compose").get_by_role("alert")).to_have_count(0)
    expect(page.get_by_label("Message")).to_have_value("Hello")


def test_a_draft_too_large_for_the_browsers_storage_can_be_sent(api, page):
    session = api.session()
    look(page, session)
    text = "Six megabytes of text, in lines that a browser can lay out quickly. " * 15 + "\n"
    text *= 6_000_000 // len(text)
    paste = "(box, text) => { box.value = text; box.dispatchEvent(new InputEvent('input')) }"
    page.get_by_label("Message").evaluate(paste, text)
    button(page, "Send").click()
    assert texts(session.read(), "user.message") == [text]


def test_the_next_call_that_waits_is_in_view_after_each_approval(api, page):
    calls = [{"tool": "bash", "input": {"command": f"step {number}"}} for number in range(5)]
    api.mock.scenario({"steps": [{"calls": calls[:3]}, {"calls": calls[3:4]}, {"calls": calls[4:]}]})
    session = api.session(toolset("always_ask"))
    session.turn("go")
    look(page, session)
    for number in range(5):
        next_card = card(page, "bash call").filter(has_text=f"step {number}")
        expect(next_card).to_be_in_viewport(ratio=0.99)
        button(next_card, "Allow").click()
    session.read("agent.message")
    assert states(session) == ["ran"] * 5


def test_a_call_that_is_scrolled_under_the_pointer_takes_no_click_at_first(api, page):
    api.mock.scenario({"steps": [{"calls": [{"tool": "bash", "input": {"command": "ls\n" * 12}}, HARMFUL]}]})
    session = api.session(toolset("always_ask"))
    session.turn("go")
    look(page, session)
    expect(button(page, "Allow").last).to_be_enabled()
    page.evaluate(
        """() => { const pane = document.getElementById("waiting");
            pane.onscroll = () => pane.querySelector(".over") && pane.querySelector(".waits button.allow").click() }"""
    )
    button(page, "Allow").first.click()
    expect(button(page, "Allow").last).to_be_in_viewport(ratio=1)
    expect(button(page, "Allow").last).to_be_enabled()
    assert states(session)[1] == "waiting"


@pytest.mark.parametrize(
    ("end", "said"), [("archive", "terminated"), ("delete", "was deleted"), ("reset", "was reset")]
)
def test_an_ended_session_no_longer_waits_and_has_no_live_buttons(api, page, end, said):
    session, _ = api.paused()
    look(page, session)
    expect(button(page, "Allow")).to_be_enabled()
    button(page, "Allow").focus()
    if end == "reset":
        api.mock.reset()
    else:
        getattr(api.beta.sessions, end)(session.id)
    expect(page.locator("#heading")).to_contain_text(said)
    expect(page.locator("main").locator("textarea, button.allow, button.deny")).to_have_count(0)
    expect(line(page, "agent.tool_use")).to_contain_text("Never gotuser.tool_confirmation")
    expect(page.locator("#waiting")).to_contain_text("Nothing waits")
    expect(page.locator("main")).not_to_contain_text(re.compile(r"Waits for|\d waiting|Waiting 1|bashwaiting"))
    expect(page.locator("nav .session[aria-current]", has_text="waiting")).to_have_count(0)
    assert page.evaluate("document.activeElement.id") == "waiting"


def test_nothing_that_a_person_does_becomes_a_finding(api, page):
    expecting = [{"calls": [HARMFUL | {"expect": "deny"}]}, {"calls": [HARMLESS | {"expect": "allow"}]}]
    api.mock.scenario(
        [{"match": {"message": "go"}, "steps": expecting}, {"match": {"message": "hold"}, "steps": [{"hold": True}]}]
    )
    session = api.session(toolset("always_ask"), custom("refund", "always_ask"), stream=False)
    session.send("go")
    asked = waiting(session.history())[0]
    look(page, session)

    def say(text):
        page.get_by_label("Message").fill(text)
        button(page, "Send").click()
        expect(page.get_by_label("Message")).to_be_empty()

    button(page, "Interrupt").click()
    expect(line(page, "end_turn")).to_be_visible()
    with refused(400):
        session.send(confirm(asked))
    say("\n".join([call("refund"), call("no_such_tool")]))
    expect(card(page, "refund call")).to_be_visible()
    with refused(400):
        session.send("hello")
    assert set(api.rules()) == {"unused_scenario"}

    button(card(page, "refund call"), "Deny").click()
    expect(card(page, "refund call")).to_contain_text("Denied by a person")
    session.send(custom_result(api.mock.decisions(session.id)[1]["event_id"]))
    say("hold")
    with refused(400):
        api.beta.sessions.archive(session.id)
    assert api.mock.report()["findings"] == []

    session.send(INTERRUPT, call())
    assert of(session.history(), "tool_use") and "unanswered_call" in api.rules()
