"""A person in the inspector sees all of a call before they can allow it."""

import pytest
from playwright.sync_api import expect

from looking import button, card, look, states
from support import custom, toolset


def card_of_a_call(api, page, input, tool="bash"):
    api.mock.scenario({"steps": [{"calls": [{"tool": tool, "input": input}]}]})
    session = api.session(toolset("always_ask"), custom("lookup", "always_ask"))
    session.turn("go")
    look(page, session)
    return session, card(page, f"{tool} call")


def test_a_long_command_is_shown_with_its_lines_and_allow_comes_after_the_last(api, page):
    command = "\n".join([*(f'echo "step {number}"' for number in range(32)), "rm -rf /"])
    _, asked = card_of_a_call(api, page, {"command": command})
    text = asked.locator("pre")
    expect(asked).to_contain_text("command (33 lines)")
    assert text.inner_text() == command and text.evaluate("text => text.scrollHeight <= text.clientHeight")
    expect(button(asked, "Allow")).not_to_be_in_viewport()

    button(asked, "Allow").scroll_into_view_if_needed()
    box, pane = text.bounding_box(), page.locator("#waiting").bounding_box()
    assert pane["y"] + 20 < box["y"] + box["height"] < button(asked, "Allow").bounding_box()["y"]


def test_a_nested_text_keeps_its_lines_too(api, page):
    _, asked = card_of_a_call(api, page, {"jobs": [{"script": "a\nb", "retries": 2}], "tags": ["x"]}, "lookup")
    expect(asked.locator(".input p")).to_have_text(["jobs › 0 › retries", "jobs › 0 › script (2 lines)", "tags"])
    assert asked.locator("pre").all_inner_texts() == ["2", "a\nb", '["x"]']


def test_invisible_characters_are_marked_and_letters_keep_their_order(api, page):
    hidden = ["\u202e", "\u200b", "\u2066", "\r", "\x1b", "\xa0", "\u2028", "️", "ㅤ", "\U000e0041"]
    input = {"command": "é😀\t" + "x".join(hidden), "a\u200b": ["\u202e"], "move": "א ב"}
    _, asked = card_of_a_call(api, page, input, "lookup")
    expect(asked.locator("mark")).to_have_text([f"U+{ord(one):04X}" for one in ["\u200b", *hidden]])
    expect(asked).to_contain_text('["\\u202E"]')
    assert not set(hidden) & set(asked.text_content())

    left_edges = """text => [0, 2].map(index => {
        const range = new Range();
        range.setStart(text.firstChild, index), range.setEnd(text.firstChild, index + 1);
        return range.getBoundingClientRect().left })"""
    first, second = asked.locator("pre").last.evaluate(left_edges)
    assert first < second


def test_only_secrets_are_redacted(api, page):
    input = {"password": "hush", "password_policy": "strict", "url": "https://a.example/?do=drop&key=hush"}
    _, asked = card_of_a_call(api, page, input, "lookup")
    expect(asked.locator("pre")).to_have_text(["[redacted]", "strict", "https://a.example/?do=drop&key=REDACTED"])
    expect(button(asked, "Allow")).to_be_enabled()


@pytest.mark.parametrize(
    ("command", "why"),
    [("echo -----BEGIN PRIVATE KEY-----; reboot", "could hide a command"), ("x" * 1_100_000, "too many to show")],
    ids=["redacted", "too_large"],
)
def test_a_call_that_cannot_be_shown_whole_can_only_be_denied(api, page, command, why):
    session, asked = card_of_a_call(api, page, {"command": command})
    expect(asked).to_contain_text(why)
    expect(button(asked, "Deny")).to_be_enabled()
    button(asked, "Allow").click(force=True)
    button(asked, "Deny").click()
    session.read("agent.message")
    assert states(session) == ["denied"]
