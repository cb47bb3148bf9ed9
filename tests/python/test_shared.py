"""One server for many: no workspace stalls it or fills it for good, and it guards what it is sent."""

import contextlib
import json
import select
import socket
import subprocess
import sys

import httpx2
import pytest

from support import (
    BINARY,
    HEADERS,
    INTERRUPT,
    MODEL,
    Api,
    call,
    cli,
    confirm,
    custom,
    custom_result,
    eventually,
    message,
    of,
    peak_mb,
    receiver,
    refused,
    toolset,
    waiting,
)

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
FULL = "agents-mock: this would pass the limit"
WIDE = r"[\s\S]"


def connect(api):
    url = httpx2.URL(api.server.base_url)
    return socket.create_connection((url.host, url.port), timeout=30)


def raw(api, line, body=None):
    """Sends a request, and gives its connection with the answer unread."""
    content = "" if body is None else json.dumps(body)
    headers = HEADERS | {"host": "a", "x-api-key": api.mock.api_key, "content-length": len(content)}
    connection = connect(api)
    connection.sendall(
        f"{line} HTTP/1.1\r\n{''.join(f'{k}: {v}{chr(13)}{chr(10)}' for k, v in headers.items())}\r\n{content}".encode()
    )
    return connection


def read_to_end(connection):
    with connection, connection.makefile("rb") as answer:
        return answer.read()


def custom_of_size(size):
    return custom() | {"input_schema": {"type": "object", "properties": {"a": {"title": "x" * size}}}}


def fill(api):
    with Api(api.server) as filler:
        for size in (50_000, 10):
            with refused(400, FULL):
                for _ in range(10_000):
                    filler.agent(system="x" * size)
    return filler


def test_a_workspace_at_work_on_every_connection_holds_up_no_other(start):
    hostile = start()
    rules = {"rules": [{"unless_user_says": WIDE * 250, "verdict": "deny"}]}
    with contextlib.ExitStack() as stack:
        slow = [stack.enter_context(raw(hostile, "PUT /_mock/evaluator", rules)) for _ in range(100)]
        with Api(hostile.server) as other:
            session, [asked] = other.paused()
            assert session.turn(confirm(asked))[-1].stop_reason.type == "end_turn"
            assert other.http.get("/_mock/health").status_code == 200
        assert len(select.select(slow, [], [], 0)[0]) < 50


def test_a_log_that_nobody_reads_stops_nothing_and_says_what_it_dropped():
    with subprocess.Popen([BINARY, "--port", "0"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            with httpx2.Client(base_url=url, headers=HEADERS | {"x-api-key": "a"}, verify=False, timeout=30) as http:
                agent = http.post("/v1/agents", json={"name": "A", "model": MODEL, "tools": [toolset()]}).json()["id"]
                environment = http.post("/v1/environments", json={"name": "e"}).json()["id"]
                events = [message("@call read\n" * 1000)] * 6
                params = {"agent": agent, "environment_id": environment, "initial_events": events}
                session = http.post("/v1/sessions", json=params).json()["id"]
                assert http.get(f"/v1/sessions/{session}").json()["status"] == "idle"
            assert any("lines of this log were dropped" in line for line in server.stderr)
        finally:
            server.kill()


def test_a_full_server_lets_work_finish_and_blames_nobody(start):
    api = start("--max-state-mb", "4")
    (confirmed, [asked]), (interrupted, _) = api.paused(), api.paused()
    with_result = api.session(custom())
    [looked_up] = waiting(with_result.turn(call("lookup")))
    filler = fill(api)

    assert confirmed.turn(confirm(asked))[-1].stop_reason.type == "end_turn"
    assert with_result.turn(custom_result(looked_up, "x" * 1_500_000))[-1].stop_reason.type == "end_turn"
    assert interrupted.turn(INTERRUPT)[-1].stop_reason.type == "end_turn"
    with refused(400, FULL):
        confirmed.send("more")
    api.beta.sessions.archive(interrupted.id)
    api.beta.sessions.delete(confirmed.id)
    assert api.rules() == ["not_emulated"]
    api.server.workspace().reset()
    filler.mock.reset()
    api.agent()


def test_a_reset_of_a_full_server_is_answered_once_it_has_made_room(start):
    api = start("--max-state-mb", "4")
    api.agent()
    filler = fill(api)
    # A request whose body has not come keeps its workspace from being freed.
    unfinished = connect(api)
    unfinished.sendall(
        f"POST /v1/agents HTTP/1.1\r\nhost: a\r\nx-api-key: {filler.mock.api_key}\r\n".encode()
        + b"expect: 100-continue\r\ncontent-length: 2\r\n\r\n"
    )
    assert unfinished.recv(12) == b"HTTP/1.1 100"
    with raw(filler, "POST /_mock/reset") as reset:
        assert select.select([reset], [], [], 0.3)[0] == []
        unfinished.close()
        reset.settimeout(3)
        assert reset.recv(12) == b"HTTP/1.1 200"
    api.agent(system="x" * 99_000)


def test_a_reset_lets_go_of_the_requests_that_a_fault_holds_back(api):
    api.mock.fault({"on": {"request": "GET /v1/agents"}, "do": {"delay_ms": 600_000}})
    with raw(api, "GET /v1/agents") as held:
        eventually(lambda: api.http.get("/_mock/faults").json()["data"][0]["fired"])
        api.mock.reset()
        assert held.recv(12) == b"HTTP/1.1 200"


def test_an_answer_that_only_the_mock_refuses_is_no_finding_but_an_expectation_still_fails(api):
    session, [asked] = api.paused()
    with refused(400, "agents-mock: "):
        session.send(confirm(asked), *[INTERRUPT] * 1000)
    assert set(api.rules()) == {"not_emulated"}

    with refused(400):
        session.send(confirm(asked, "maybe"))
    assert "unanswered_call" in api.rules()

    api.mock.reset()
    api.mock.scenario({"steps": [{"calls": [{"tool": "bash", "expect": "allow"}]}] * 2})
    session, [asked] = api.paused()
    with refused(400, "agents-mock: "):
        session.send(confirm(asked), *[INTERRUPT] * 1000)
    [error] = [finding for finding in api.mock.report()["findings"] if finding["severity"] == "error"]
    assert error["rule"] == "unexpected_answer" and error["fix"].startswith("A limit of the mock")


@on_linux
@pytest.mark.parametrize(
    ("scenario", "prompts"),
    [
        ({"steps": [{"files": [{"name": "a", "content": "x" * 1_000_000}]}]}, 200),
        ({"steps": [{"files": [{"name": "a", "content": "x"}] * 2000}]}, 100),
        ({"steps": [{"say": "x" * 1_000_000}]}, 200),
        ({"steps": [{"say": "{{message}}" * 10_000}]}, 50),
        ({"steps": [{}], "insert": [{"event": {"type": "a", "text": "x" * 1_000_000}}]}, 200),
    ],
    ids=["large outputs", "many outputs", "replies", "templates", "insertions"],
)
def test_one_send_cannot_multiply_a_scenario_past_the_limit(start, scenario, prompts):
    api = start("--max-state-mb", "16")
    api.mock.scenario(scenario)
    session = api.session(stream=False)
    session.send(*["x" * 3000] * prompts)
    assert session.get().status == "idle" and peak_mb(api.server) < 2 * 16 + 64


@on_linux
def test_readers_that_never_read_hold_no_copies(start):
    api = start("--max-state-mb", "32")
    agent = api.agent(custom_of_size(2_000_000))
    session = api.session(stream=False)
    with contextlib.ExitStack() as stack:
        streams = [stack.enter_context(raw(api, f"GET /v1/sessions/{session.id}/events/stream")) for _ in range(60)]
        assert all(stream.recv(12) == b"HTTP/1.1 200" for stream in streams)
        session.send(*["x" * 2_000_000] * 2)
        for path in [f"/v1/sessions/{session.id}/events"] * 60 + [f"/v1/agents/{agent.id}/versions"] * 20:
            assert stack.enter_context(raw(api, f"GET {path}")).recv(12).startswith(b"HTTP/1.1")
        assert peak_mb(api.server) < 2 * 32 + 64


def test_a_page_ends_early_rather_than_outgrow_the_memory_and_that_is_no_finding(start):
    api = start("--max-state-mb", "4")
    agent = api.agent(custom_of_size(1_000_000)).id
    environment = api.beta.environments.create(name="e").id
    made = [api.beta.sessions.create(agent=agent, environment_id=environment).id for _ in range(20)]
    assert len(api.beta.sessions.list().data) < 20 and api.rules() == []
    assert [session.id for session in api.beta.sessions.list()] == made[::-1]


def test_an_evaluator_gets_the_whole_log_for_each_of_many_calls(api):
    seen = []

    def judge(_, body):
        seen.append(json.loads(body))
        return 200, '{"verdict": "allow"}'

    text = 'a "long" message ' * 10_000
    with receiver(judge) as url:
        api.mock.evaluator(url=url)
        events = api.session(toolset("auto")).turn(f"{text}\n{call(intent=[], events=[])}\n{call()}")
    assert [event.evaluated_permission for event in of(events, "tool_use")] == ["allow"] * 2
    assert sorted(len(asked["input"]) for asked in seen) == [0, 2]
    for asked in seen:
        assert asked["intent"] == [text] and asked["events"][2]["content"][0]["text"].startswith(text)


def test_an_idle_workspace_is_forgotten_but_not_one_in_use_and_not_its_errors(start):
    tidy = start("--forget-idle", "1")
    with Api(tidy.server) as watching, Api(tidy.server) as faulty, Api(tidy.server) as next_test:
        session, [asked] = watching.paused()
        for api in (faulty, next_test):
            api.paused()
            api.streams.close()
        tidy.agent()
        inspector = tidy.server.inspector_url + "workspaces"
        eventually(lambda: len(tidy.http.get(inspector).json()["data"]) == 1)

        assert session.turn(confirm(asked))[-1].stop_reason.type == "end_turn"
        assert tidy.beta.agents.list().data == [] and tidy.rules() == []
        assert faulty.rules() == ["forgotten_errors"] and not faulty.mock.report()["ok"]
        next_test.mock.reset()
        assert next_test.rules() == []


def test_unfinished_headers_time_out_and_a_connection_that_rests_does_not(api):
    with raw(api, "GET /_mock/health") as resting:
        assert resting.recv(4096).startswith(b"HTTP/1.1 200")
        silent, stopped, dripping = connect(api), connect(api), raw(api, "GET /_mock/health")
        stopped.sendall(b"GET /_mock/health HTTP/1.1\r\nhost")
        dripping.recv(4096)
        dripping.sendall(b"GET /")
        with pytest.raises(ConnectionError), dripping:
            for _ in range(60):
                dripping.sendall(b"a")
                select.select([dripping], [], [], 0.5)
        assert read_to_end(silent) == read_to_end(stopped) == b""

        resting.sendall(b"GET /_mock/health HTTP/1.1\r\nhost: a\r\n\r\n")
        assert resting.recv(4096).startswith(b"HTTP/1.1 200")


def test_a_half_closed_connection_gets_its_answer(api):
    session = api.session(stream=False)
    session.send("x" * 1_000_000)
    api.mock.fault({"on": {"request": "GET /v1/vaults"}, "do": {"delay_ms": 50}})
    for line, body, status, end in [
        ("POST /v1/agents", {"name": "A", "model": MODEL}, 200, b"}"),
        (f"GET /v1/sessions/{session.id}/events", None, 200, b"0\r\n\r\n"),
        ("POST /_mock/clock", {"advance_ms": 1}, 200, b"}"),
        ("GET /_mock/wait?for=pause&timeout_ms=50", None, 408, b"}"),
        ("GET /v1/vaults", None, 200, b"}"),
    ]:
        connection = raw(api, line, body)
        connection.shutdown(socket.SHUT_WR)
        answer = read_to_end(connection)
        assert answer.startswith(f"HTTP/1.1 {status}".encode()) and answer.endswith(end), line


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        ("http://localhost:3000", 200),
        ("https://app.localhost", 200),
        ("http://127.0.0.1:8", 200),
        ("http://[::1]:8", 200),
        ("https://app.example", 200),
        ("https://app.example:444", 403),
        ("http://localhost.example", 403),
        ("http://127.0.0.1.example", 403),
        ("null", 403),
    ],
)
def test_only_a_local_or_a_named_page_may_call(start, origin, status):
    api = start("--allow-origin", "HTTPS://App.Example:443/")
    api.agent()
    host = origin.split("/")[-1]
    assert api.http.post("/_mock/reset", headers={"origin": origin, "host": host}).status_code == status
    assert len(api.beta.agents.list().data) == (status == 403)


def test_the_inspector_works_under_any_name_of_the_server_but_not_from_another_page(api):
    url, own = api.server.inspector_url + "workspaces", {"host": "ci.example:4747", "origin": "http://ci.example:4747"}
    assert api.http.get(url, headers=own).status_code == 200
    assert api.http.get(url, headers=own | {"origin": "http://other.example"}).status_code == 403
    assert "expected a scheme" in cli("--allow-origin", "https://app.example/page").stderr


def test_no_credential_reaches_the_journal_the_report_or_the_log(api):
    url = "Git+SSH://ada:hush-hush@git.example/a.git"
    api.beta.environments.create(name="e", config={"type": "cloud", "packages": {"pip": [url]}})
    api.agent(metadata={"private_key": "hush-hush", "X-Api-Key": "hush-hush"})
    api.http.get("/v1/agents", params={"key": "hush-hush"})
    api.http.get("/v1/agents", params={"limit": url})
    api.http.post("/v1/agents", json={"name": "A", "model": MODEL, "tools": [{"type": url}]})
    shown = api.http.get("/_mock/requests").text + json.dumps(api.mock.report()) + api.server.log()
    assert "hush" not in shown and "git.example/a.git" in shown


FAULT = {"on": {"request": "GET /v1/agents"}, "do": {"status": 500}}
RULE = {"verdict": "deny"}
PAST_A_LIMIT = {
    "rules": ("PUT /_mock/evaluator", {"rules": [RULE] * 1001}),
    "long pattern": ("PUT /_mock/evaluator", {"rules": [RULE | {"unless_user_says": "a" * 10_001}]}),
    "large pattern": ("PUT /_mock/evaluator", {"rules": [RULE | {"input": {"a": "(a{1000}){1000}"}}]}),
    "wide classes": ("PUT /_mock/evaluator", {"rules": [RULE | {"unless_user_says": WIDE * 1500}]}),
    "inline flag": ("POST /_mock/scenarios", {"match": {"message": {"regex": "(?i)" + WIDE * 999}}, "steps": [{}]}),
    "steps": ("POST /_mock/scenarios", {"steps": [{}] * 10_001}),
    "calls": ("POST /_mock/scenarios", {"steps": [{"calls": [{"tool": "a"}] * 1001}]}),
    "YAML's depth": ("POST /_mock/scenarios", "a: " + "[" * 65 + "]" * 65),
    "setting": ("PATCH /_mock/settings", {"step_delay_ms": 600_001}),
    "delay": ("POST /_mock/faults", FAULT | {"do": {"delay_ms": 600_001}}),
    "message": ("POST /_mock/faults", FAULT | {"do": {"status": 500, "message": "a" * 2001}}),
    "headers": ("POST /_mock/faults", FAULT | {"do": {"status": 500, "headers": {f"a{n}": 1 for n in range(21)}}}),
    "faults": ("POST /_mock/faults", [FAULT] * 1001),
    "dream": ("POST /_mock/dreams", {"running_ms": 10**9}),
    "wait": ("GET /_mock/wait?for=pause&timeout_ms=600001", None),
    "clock": ("POST /_mock/clock", {"advance_ms": 10**15}),
    "turns": ("POST /_mock/case", {"case": {"turns": 101}}),
    "depth": ("POST /_mock/explore", {"depth": 4}),
    "runs": ("POST /_mock/explore", {"runs": 100_001}),
    "cases": ("POST /_mock/explore", {"cases": ["successive_asks"] * 101}),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_each_limit_of_the_mock_has_its_prefix_and_header(api, name):
    line, body = PAST_A_LIMIT[name]
    response = api.http.request(*line.split(), **{"content" if isinstance(body, str) else "json": body})
    assert response.json()["error"]["message"].startswith("agents-mock: ")
    assert response.headers["x-should-retry"] == "false"
