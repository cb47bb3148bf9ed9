"""The manual's links lead somewhere, and the files that it shows are the real ones. `test_packages.py` runs its commands."""

import re

import pytest

from readme import GUIDES, Step, blocks_of, steps_of
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), f"{path}#{anchor}"


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\(([^)#]*\.md)", PAGES[0].read_text()))
    assert linked == {page.relative_to(ROOT).as_posix() for page in PAGES[1:]}


def test_a_file_that_a_guide_shows_is_the_real_one():
    shown = {label.split("file=")[1]: text for guide in GUIDES for label, text in blocks_of(guide) if "file=" in label}
    assert shown and shown == {path: (ROOT / path).read_text() for path in shown}


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_each_guide_shows_a_failure_with_its_output(guide):
    assert any(step.status and step.shown for step in steps_of(guide))


def test_a_step_fails_on_another_status_or_output():
    step = Step("run", 1, "a in … s\n…\nc\n")
    step.check(1, "first\na in 2 s\nb\nc\n")
    for status, output in [(0, "a in 2 s\nc\n"), (1, "c\na in 2 s\n"), (1, "a in 2 s\ncd\n"), (1, "ba in 2 s\nc\n")]:
        with pytest.raises(AssertionError):
            step.check(status, output)
