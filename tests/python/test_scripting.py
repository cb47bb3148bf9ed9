"""Whatever a real session can hold, a scenario can script, and no key of it is ignored in silence."""

import json

import pytest

from support import END, IDLE, REPLY, START, custom, custom_result, mcp_toolset, of, texts, toolset, types, waiting

BLOCKS = [
    {"type": "text", "text": "{{message}} stays as it is"},
    {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
    {"type": "document", "title": "Terms", "source": {"type": "text", "media_type": "text/plain", "data": "None."}},
    {
        "type": "search_result",
        "source": "https://example.com",
        "title": "Example",
        "content": [{"type": "text", "text": "Found"}],
        "citations": {"enabled": True},
    },
]


def test_a_result_can_be_content_blocks(api):
    api.mock.scenario({"steps": [{"calls": [{"tool": "read", "result": {"content": BLOCKS}}]}]})
    (result,) = of(api.session(toolset()).turn("go"), "tool_result")
    assert [block.to_dict() for block in result.content] == BLOCKS


def test_the_turn_goes_on_after_an_mcp_error(api):
    error = {"type": "mcp_authentication_failed_error", "retry": "exhausted"}
    api.mock.scenario({"steps": [{"error": error, "say": "I will do without."}]})
    events = api.session(mcp_toolset()).turn("go")
    assert types(events)[3:] == ["session.error", *REPLY] and events[-1].stop_reason.type == "end_turn"
    assert events[3].error.mcp_server_name == "hub"


def test_a_turn_can_stop_for_a_reason_that_no_sdk_knows(api):
    api.mock.scenario({"steps": [{"say": "Hm", "stop": {"type": "moon_phase", "details": {"type": "full"}}}]})
    session = api.session(stream=False)
    session.send("go")
    idle = api.http.get(f"/v1/sessions/{session.id}/events").json()["data"][-1]
    assert (idle["stop_reason"], idle["stop_details"]) == ({"type": "moon_phase"}, {"type": "full"})


def test_an_inserted_event_stands_where_it_is_told_to(api):
    insert = [{"after": END, "nth": 2, "event": {"type": "agent.thread_context_compacted"}}]
    api.mock.scenario({"steps": [{"say": "One"}, {"say": "Two"}], "insert": insert})
    events = api.session().turn("go")
    assert types(events)[6:] == [START, "agent.message", END, "agent.thread_context_compacted", *IDLE]


def test_an_allowed_call_ahead_of_a_custom_one_pauses_twice_and_its_result_waits(api):
    api.mock.scenario({"steps": [{"calls": [{"tool": "read"}, {"tool": "lookup"}]}]})
    session = api.session(toolset(), custom())
    first, second = session.turn("go"), session.read()
    assert waiting(first) == waiting(second) and not of(first + second, "tool_result")
    assert types(second)[0] == "session.status_running"
    assert texts(session.turn(custom_result(*waiting(first))), "tool_result") == ["42", "ok"]
    assert api.rules() == []


def test_numbers_in_a_tools_input_keep_their_values(api):
    numbers = [number / 7 for number in range(300)] + [2**63, -(2**63), 1e300]
    events = api.session(custom()).turn("@call lookup " + json.dumps({"numbers": numbers}))
    assert of(events, "tool_use")[0].input["numbers"] == numbers


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ({"steps": [{"calls": [{"tool": "lookup", "result": "x"}]}]}, "`result` on the lookup call has no effect"),
        ({"steps": [{"calls": [{"tool": "lookup", "hold": True}]}]}, "`hold` on the lookup call has no effect"),
        ({"steps": [{"calls": [{"tool": "read", "auto": "deny"}]}]}, "policy is not auto"),
        ({"steps": [{"say": "Hi"}], "grades": [{"result": "failed"}]}, "the client has defined no outcome"),
    ],
)
def test_a_key_with_no_effect_gets_a_warning(api, scenario, words):
    api.mock.scenario(scenario)
    api.session(toolset(), custom()).turn("go")
    (finding,) = [each for each in api.mock.report()["findings"] if each["rule"] == "ignored_scenario_key"]
    assert words in finding["message"]


@pytest.mark.parametrize(
    ("scenario", "key"),
    [
        ({"steps": [{"stop": "refusal"}, {"say": "Never"}]}, "steps.1: is never played"),
        ({"steps": [{"say": "Hi"}], "grades": [{"result": "failed"}, {"result": "satisfied"}]}, "grades.1"),
        ({"steps": [{"error": {"retry": "retrying", "fields": {"message": "x"}}}]}, "error.fields.message"),
        ({"steps": [{"calls": [{"tool": "bash", "auto": {"verdict": "allow", "reason_code": "x"}}]}]}, "reason_code"),
    ],
)
def test_a_key_that_can_never_have_an_effect_is_refused(api, scenario, key):
    response = api.http.post("/_mock/scenarios", json=scenario)
    assert response.status_code == 400 and key in response.text
