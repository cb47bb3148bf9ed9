"""The inspector works in Firefox too. Playwright needs its own build of Firefox, so Mozilla's driver runs this one."""

import shutil

import pytest
from marionette_driver.marionette import Marionette

from looking import address_of, states
from support import call, eventually, free_port, toolset

FIREFOX = shutil.which("firefox-esr")
pytestmark = pytest.mark.skipif(not FIREFOX, reason="left out, because firefox-esr is not installed")


@pytest.fixture
def firefox(tmp_path):
    driver = Marionette(bin=FIREFOX, headless=True, port=free_port(), gecko_log=str(tmp_path / "gecko.log"))
    try:
        driver.start_session()
        driver.set_window_rect(width=1280, height=900)
        driver.timeout.implicit = 20
        yield driver
    finally:
        driver.cleanup()


def test_a_person_can_read_and_allow_a_call(api, firefox):
    session = api.session(toolset("always_ask"), title="In Firefox")
    session.turn(call(command="ls\u202e\npwd", timeout=12345678901234567891))
    firefox.navigate(address_of(session))

    def find(selector):
        return firefox.find_element("css selector", selector)

    # The list needs Map.groupBy, the number JSON.rawJSON, and the colour light-dark().
    assert "In Firefox" in find("nav .session[aria-current]").text
    assert find("#waiting .input").text == "command (2 lines)\nlsU+202E\npwd\ntimeout\n12345678901234567891"
    allow = find("button.allow[aria-disabled=false]")
    assert allow.value_of_css_property("background-color") == "rgb(22, 110, 59)"
    allow.click()
    eventually(lambda: "Allowed by a person" in find("#timeline .call").text)
    assert states(session) == ["ran"]
