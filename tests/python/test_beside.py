"""What applications call beside Managed Agents: models, messages, and routes that only a stub answers."""

import pytest

from agents_mock import MockError
from support import MODEL, Checked, cli, refused

PROMPT = {"model": MODEL, "messages": [{"role": "user", "content": "Name this session"}]}


def stub(request, **reply):
    return {"on": {"request": request}, "reply": reply}


def replies(api):
    """Not streamed, and streamed."""
    with api.client.messages.stream(**PROMPT, max_tokens=20) as stream:
        return [Checked(api.client).messages.create(**PROMPT, max_tokens=20), stream.get_final_message()]


def test_models_page_by_id_and_resolve_aliases(api):
    models = Checked(api.client).models
    ids = [model.id for model in models.list(limit=3)]
    assert MODEL in ids and ids == [model.id for model in api.beta.models.list(limit=1000).data]
    assert [model.id for model in models.list(before_id=ids[5], limit=2).data] == ids[3:5]
    assert all(model.id not in ids for model in models.list(lifecycle=["retired"]))
    haiku = models.retrieve("claude-haiku-4-5")
    assert (haiku.id, haiku.display_name, haiku.line) == ("claude-haiku-4-5-20251001", "Claude Haiku 4.5", "haiku")
    assert models.retrieve("claude-opus-4-5").retires_at.isoformat().startswith("2027-01-22")
    assert all(api.agent(model=id) for id in ids) and api.rules() == []
    with refused(404):
        models.retrieve("claude-none")


def test_a_message_gets_a_short_reply_and_a_count_of_tokens(api):
    tokens = api.client.messages.count_tokens(**PROMPT).input_tokens
    for reply in [*replies(api), api.beta.messages.create(**PROMPT, max_tokens=20)]:
        assert (reply.content[0].text, reply.stop_reason) == ("A reply from agents-mock.", "end_turn")
        assert reply.usage.input_tokens == tokens
    assert api.beta.messages.count_tokens(**PROMPT, system="Be brief").input_tokens > tokens > 0
    assert api.http.post("/v1/messages", json=PROMPT).json()["error"]["message"] == "max_tokens: Field required"


def test_a_stub_sets_that_reply_as_a_text_a_whole_message_or_an_error(api):
    api.mock.stub(stub("POST /v1/messages", body="Café ✓"))
    plain, streamed = replies(api)
    assert plain.content[0].text == streamed.content[0].text == "Café ✓"
    use = {"type": "tool_use", "id": "toolu_1", "name": "title", "input": {"text": "Hi"}}
    api.mock.stub(stub("POST /v1/messages", body={**plain.to_dict(), "content": [use], "stop_reason": "tool_use"}))
    assert [(reply.content[0].input, reply.stop_reason) for reply in replies(api)] == [({"text": "Hi"}, "tool_use")] * 2
    api.mock.stub(stub("POST /v1/messages", status=529, body={"type": "error", "error": {"message": "Busy"}}))
    with refused(529, "Busy"):
        replies(api)
    assert api.rules() == []


def test_a_stub_answers_a_route_that_is_not_emulated_and_no_other(api):
    api.mock.stub(
        [
            stub("PUT /v1/tunnels/*", status=201, headers={"x-count": 2}, body={"id": "t"}),
            stub("GET /**", headers={"content-type": "text/csv"}, body="a,b"),
        ]
    )
    response = api.http.put("/v1/tunnels/t?beta=true", content=b"anything")
    assert (response.status_code, response.headers["x-count"], response.json()) == (201, "2", {"id": "t"})
    assert api.messages("unused_stub") == ['The stub for "GET /**" answered no request.']
    assert api.http.get("/v1/organizations/me").text == "a,b" and api.beta.agents.list().data == []
    api.mock.fault({"on": {"request": "PUT /v1/tunnels/*"}, "do": {"status": 500}})
    assert api.http.put("/v1/tunnels/t").status_code == 500 and api.rules() == []
    for bad, words in [
        (stub("GET /v1/sessions/*"), "takes no stub"),
        (stub("GET /_mock/report"), "takes no stub"),
        (stub("GET /x", status=99), "reply.status"),
        (stub("GET /x", headers={"a": "b\nc"}), "line break"),
    ]:
        with pytest.raises(MockError, match=words):
            api.mock.stub([stub("GET /fine"), bad])
    assert len(api.mock.control("GET", "stubs")["data"]) == 2 and api.mock.control("DELETE", "stubs")["data"] == []
    assert api.http.put("/v1/tunnels/t").status_code == 404


def test_stubs_can_be_fixtures(start, tmp_path):
    file = tmp_path / "stubs.yaml"
    file.write_text("- on: {request: POST /v1/messages}\n  reply: {body: From a file}\n")
    assert "1 stub" in cli("check", tmp_path).stdout
    assert replies(start("--fixtures", tmp_path))[0].content[0].text == "From a file"
    (tmp_path / "evaluator.yaml").write_text("rules: []")
    for text, status, words in [
        ("- on: {request: GET /v1/agents}\n  reply: {}\n", 1, "would never answer"),
        ("- on: {request: GET /x}\n  replies: {}\n", 1, "stubs.yaml:2"),
        ("mappings: [of another tool]\n", 0, "is skipped"),
    ]:
        file.write_text(text)
        run = cli("check", tmp_path)
        assert run.returncode == status and words in run.stderr
