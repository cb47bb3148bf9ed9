"""scripts/drift.py, which finds what the SDK has and the mock lacks."""

import dataclasses
import runpy
import subprocess
import sys
from types import SimpleNamespace

import pytest

from support import BINARY, ROOT

SCRIPT = ROOT / "scripts/drift.py"


@pytest.fixture(scope="module")
def drift():
    script = SimpleNamespace(**runpy.run_path(str(SCRIPT)))
    script.operations, script.event_types = list(script.sdk_operations()), script.sdk_event_types()
    return script


@pytest.fixture
def description(api):
    return api.http.get("/_mock/openapi.json").json()


def take_away(value, name):
    """Removes a property or a query parameter, wherever the description has it."""
    if isinstance(value, dict):
        value.get("properties", {}).pop(name, None)
        if isinstance(value.get("parameters"), list):
            value["parameters"] = [parameter for parameter in value["parameters"] if parameter["name"] != name]
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
        take_away(inner, name)


def test_the_mock_lacks_nothing_and_the_coverage_page_says_so():
    done = subprocess.run([sys.executable, SCRIPT, BINARY], capture_output=True, text=True)
    assert done.returncode == 0 and "95 of 95" in done.stdout, done.stdout + done.stderr
    assert done.stdout in (ROOT / "docs/coverage.md").read_text()


@pytest.mark.parametrize(
    ("name", "reported"),
    [
        ("title", "sessions.create: title"),
        ("deny_message", "sessions.events.send: events.deny_message"),
        ("permission_policy", "agents.update: tools.configs.permission_policy.type"),
        ("created_at[gte]", "agents.list: created_at_gte"),
        ("files[]", "skills.create: files"),
    ],
)
def test_a_field_that_is_taken_away_is_reported(drift, description, name, reported):
    take_away(description, name)
    report, has_all = drift.compare(description, drift.operations, drift.event_types)
    assert not has_all and f"`{reported}`" in report


def test_an_operation_or_an_event_type_that_is_taken_away_is_reported(drift, description):
    del description["paths"]["/v1/dreams"]["post"]
    description["info"]["x-event-types"].remove("agent.thinking")
    report, has_all = drift.compare(description, drift.operations, drift.event_types)
    assert not has_all and "94 of 95" in report and "`agent.thinking`" in report


def test_it_fails_if_it_finds_too_little_in_the_sdk(drift, description):
    bare = [dataclasses.replace(operation, fields=set()) for operation in drift.operations]
    for operations, event_types, cause in [
        (bare, drift.event_types, "0 request fields"),
        ([], drift.event_types, "0 operations"),
        (drift.operations, [], "0 event types"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            drift.compare(description, operations, event_types)
