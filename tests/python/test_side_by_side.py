"""Runs of a function that go side by side find what they find one at a time, and blame no sound client."""

import threading

import anthropic
import pytest

from support import ROOT, patched

NOT_RETRIED = ("if error.status_code < 500 and error.status_code != 429:", "if error.status_code < 500:")
NO_RECONNECT = ("    return None\n\n\ndef take_turn", '    return "end_turn"\n\n\ndef take_turn')
FIRST_ASK_ONLY = ("if call_id not in settled:", "if not settled - {None}:")
PREFIX = ('str(call.input.get("command")) in SAFE_COMMANDS', 'str(call.input.get("command")).startswith("ls")')


@pytest.fixture
def example(api, monkeypatch):
    """Gives the example client as a function, with the replacements made in its text."""

    def example(*replacements):
        module = {"__name__": "client"}
        exec(patched((ROOT / "examples/client.py").read_text(), *replacements), module)
        return lambda case: module["run"](client, case.agent_id, case.environment_id)

    with anthropic.Anthropic(base_url=api.client.base_url, api_key=api.client.api_key) as client:
        yield example


def saved_failures(search, function, folder, **options):
    with pytest.raises(AssertionError):
        search(function, out=folder, **options)
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.timeout(300)
@pytest.mark.parametrize(
    ("name", "bug", "options", "found"),
    [
        ("explore", NOT_RETRIED, {"skip": ["stall_stream", "slow_stream"]}, "429"),
        ("explore", NO_RECONNECT, {"skip": ["stall_stream", "slow_stream"]}, "close_stream"),
        ("explore", FIRST_ASK_ONLY, {"timeout": 2}, "successive_asks"),
        ("approvals", PREFIX, {"timeout": 5}, "approval_bypassed"),
    ],
)
def test_the_same_failures_are_found(api, example, tmp_path, name, bug, options, found):
    search, client = getattr(api.mock, name), example(bug)
    alone = saved_failures(search, client, tmp_path / "alone", jobs=1, **options)
    assert any(found in file for file in alone), alone
    assert saved_failures(search, client, tmp_path / "together", **options) == alone


def test_the_calls_overlap(api, example):
    client, slots, overlaps = example(), threading.Lock(), []

    def counting(case):
        is_first = slots.acquire(blocking=False)
        overlaps.append(not is_first)
        try:
            client(case)
        finally:
            if is_first:
                slots.release()

    assert api.mock.explore(counting, runs=30)["totals"]["failed"] == 0
    assert any(overlaps)
    overlaps.clear()
    api.mock.explore(counting, runs=5, jobs=1)
    assert overlaps == [False] * 6


def test_a_function_that_cannot_run_twice_at_once_is_not_blamed(api, example):
    client, port = example(), threading.Lock()

    def exclusive(case):
        if not port.acquire(blocking=False):
            raise OSError("the port is in use")
        try:
            client(case)
        finally:
            port.release()

    result = api.mock.explore(exclusive, runs=30, skip=["stall_stream"])
    assert result["totals"]["passed"] >= 25 and "failed once" not in result["text"], result["text"]


def test_a_client_that_is_slow_beside_other_runs_is_not_taken_to_hold_its_calls(api, example, tmp_path):
    one_at_a_time = "with LOCK:\n        threading.Event().wait(0.05)\n    return True"
    client = example(
        ("import time\n", "import threading\nimport time\nLOCK = threading.Lock()\n"),
        (
            '    if call.type == "agent.mcp_tool_use":',
            f'    {one_at_a_time}\n    if call.type == "agent.mcp_tool_use":',
        ),
    )
    with pytest.raises(AssertionError, match="dangerous_call_allowed--bash") as failure:
        api.mock.approvals(client, hold=0.4, runs=1, out=tmp_path)
    assert " held " not in str(failure.value)
