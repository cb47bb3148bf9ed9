"""Gates, workspaces, limits and bad input."""

import json
import resource
import socket
import subprocess
import sys

import httpx2
import pytest

from support import HEADERS, MODEL, ROOT, Api, call, message, of, refused, toolset

KEY = {"x-api-key": "gates"}
VERSION, BETA = ({name: value} for name, value in HEADERS.items())
BOTH_BETAS = "agent-memory-2026-07-22,managed-agents-2026-04-01"


@pytest.mark.parametrize(
    ("request_line", "headers", "status", "words"),
    [
        ("GET /v1/nothing", {}, 404, "Not found"),
        ("PUT /v1/agents", {}, 405, "Method Not Allowed"),
        ("DELETE /v1/agents/x", KEY | HEADERS, 404, "Not found"),
        ("GET /v1/agents", {}, 401, "Authentication failed"),
        ("GET /v1/agents", KEY, 404, "not found"),
        ("POST /v1/agents", KEY | VERSION, 400, 'Failed to parse request body: unknown field "model"'),
        ("GET /v1/agents", KEY | BETA, 400, "anthropic-version: header is required"),
        ("GET /v1/environments", KEY | VERSION | {"anthropic-beta": "x"}, 400, "Unexpected value(s) `x`"),
        ("GET /v1/agents?x=1", KEY | HEADERS, 400, 'Failed to parse request body: unknown field "x"'),
        ("POST /v1/agents", KEY | HEADERS, 400, "model: Field required"),
        ("GET /v1/tunnels", KEY | HEADERS, 404, "agents-mock: this route of the real API's /v1/tunnels"),
        ("GET /v1/dreams", KEY | HEADERS, 404, "not found"),
        ("GET /v1/memory_stores", KEY | VERSION, 404, "not found"),
        ("GET /v1/memory_stores", KEY | VERSION | {"anthropic-beta": BOTH_BETAS}, 400, "anthropic-beta: agent-memory"),
        ("GET /_mock/report", {}, 401, "Authentication failed"),
    ],
)
def test_gates(server, request_line, headers, status, words):
    method, path = request_line.split()
    response = httpx2.request(method, server.base_url + path, headers=headers, verify=False)
    body = response.json()
    assert (response.status_code, body["type"], body["request_id"]) == (status, "error", response.headers["request-id"])
    assert body["error"]["message"].startswith(words)
    assert ("x-should-retry" in response.headers) == (words.startswith(("Not found", "Auth", "agents-mock")))


def test_each_key_is_a_workspace_and_a_seed_repeats_ids(start):
    def ids(api):
        session = api.session(toolset())
        return [session.id, *(event.id for event in session.turn(call()))]

    first, second = start("--seed", "7"), start("--seed", "7")
    expected = ids(first)
    assert ids(second) == expected != ids(start("--seed", "8"))
    with refused(404):
        Api(first.server).beta.sessions.retrieve(expected[0])
    first.mock.reset()
    assert first.beta.sessions.list().data == [] and ids(first) == expected


def test_a_clients_text_cannot_forge_a_header_or_a_log_line(api):
    response = api.http.post("/v1/agents", json={"é\r\nforged: 1\x1b": 1})
    assert (
        response.status_code == 400 and "forged" not in response.headers and "forged" in response.headers["x-mock-hint"]
    )
    assert "\nforged" not in api.server.log() and "\x1b" not in api.server.log()


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with a Linux limit")
def test_bad_bodies_get_a_4xx_under_a_memory_cap_and_the_server_goes_on(start):
    api = start()
    resource.prlimit(api.server.process.pid, resource.RLIMIT_AS, (2 << 30, 2 << 30))
    session = api.session()
    bodies = [
        (b'"' + b"x" * (32 << 20) + b'"', 413),
        (b"[" * 1_000_000, 400),
        (b'{"a":' * 101 + b"1" + b"}" * 101, 400),
        (b"[" + b'{"a":0},' * 4_000_000 + b"0]", 413),
        (b'{"name": "a", "mod', 400),
        (b'{"name": "\xff\xfe"}', 400),
        (b'{"name": "\\ud800"}', 400),
        (b"[1]", 400),
        (b"1e999", 400),
        (b"\0", 400),
    ]
    for path in ["/v1/agents", f"/v1/sessions/{session.id}/events", "/v1/files", "/_mock/scenarios", "/_mock/faults"]:
        for body, status in bodies:
            response = api.http.post(path, content=body)
            assert response.json()["type"] == "error"
            assert response.status_code == status or (response.status_code in (400, 413) and "/v1/agents" not in path)
    assert api.http.post("/v1/agents", content=(b" " * (1 << 20) for _ in range(33))).status_code == 413
    bomb = "a: &a [x, x]\n" + "".join(
        f"{chr(98 + n)}: &{chr(98 + n)} [{', '.join(['*' + chr(97 + n)] * 9)}]\n" for n in range(20)
    )
    assert api.http.post("/_mock/scenarios", content=bomb).status_code == 400
    with refused(400, "agents-mock: a request may hold at most 1000 events"):
        session.send(*["hi"] * 1001)
    assert of(session.turn("x" * 2_000_000), "agent.message")


def test_a_body_that_stops_short_is_refused(api):
    url = httpx2.URL(api.server.base_url)
    headers = "".join(f"{name}: {value}\r\n" for name, value in (KEY | HEADERS).items())
    with socket.create_connection((url.host, url.port), timeout=10) as connection:
        connection.sendall(f"POST /v1/agents HTTP/1.1\r\nhost: a\r\n{headers}content-length: 99\r\n\r\n{{".encode())
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(4096).startswith(b"HTTP/1.1 400")


def test_a_session_takes_only_so_many_waiting_messages(api):
    api.mock.scenario({"steps": [{"hold": True}]})
    path = f"/v1/sessions/{api.session(stream=False).id}/events"
    assert [api.http.post(path, json={"events": [message("hi")] * 1000}).status_code for _ in range(6)] == [200] * 5 + [
        400
    ]
    assert api.http.post(path, json={"events": [{"type": "user.interrupt"}]}).status_code == 200


def test_a_template_that_would_explode_ends_the_turn(api):
    api.mock.scenario({"steps": [{"say": "{{message}}" * 10_000}]})
    events = api.session().turn("x" * 1_000_000)
    assert of(events, "session.error")[0].error.message.startswith("agents-mock:")


def test_past_the_state_limit_writes_are_refused_until_room_is_freed(start):
    api = start("--max-state-mb", "1")
    params = {
        "agent": api.agent().id,
        "environment_id": api.beta.environments.create(name="e").id,
        "initial_events": [message("x" * 5000)],
    }
    api.mock.settings(start_grace_ms=0)
    made = []
    with refused(400, "agents-mock: this would pass the limit of 1 MB") as full:
        while len(made) < 1000:
            made.append(api.beta.sessions.create(**params).id)
    assert full.value.response.headers["x-should-retry"] == "false"
    assert len(list(api.beta.sessions.list())) == len(made) > 10
    # The findings of the refusal and of the deletes take some of the room too.
    for session in made[:8]:
        api.beta.sessions.delete(session)
    for _ in range(4):
        api.beta.sessions.create(**params)
    api.mock.reset()
    for _ in range(100):
        api.agent(system="x" * 1000)


def test_workspaces_count_as_state(start):
    api = start("--max-state-mb", "1")
    statuses = [api.http.get("/v1/agents", headers={"x-api-key": f"key-{n}"}).status_code for n in range(600)]
    assert (statuses[0], statuses[-1]) == (200, 400)


def test_the_openapi_description_has_every_operation(api):
    paths = api.http.get("/_mock/openapi.json").json()["paths"]
    assert sum(len(methods) for path, methods in paths.items() if path.startswith("/v1/")) == 95 + 4


def test_schemathesis_finds_no_fault(start, tmp_path):
    api = start("--fixtures", ROOT / "fixtures")
    headers = [
        word
        for name, value in api.http.headers.items()
        if name.startswith(("x-", "anthropic"))
        for word in ("-H", f"{name}: {value}")
    ]
    checks = "not_a_server_error,content_type_conformance,response_schema_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{api.server.base_url}/_mock/openapi.json", *headers]
    # A stream never ends, and the other routes would have the mock call out or fail on purpose.
    options = [
        "--exclude-path-regex",
        "stream$|webhooks|evaluator|faults|reset|settings|stubs|case|explore",
        "--phases",
        "fuzzing",
        "--seed",
        "1",
        "-n",
        "3",
        "-c",
        checks,
    ]
    run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-5000:]
    assert len(api.mock.requests()) > 100 and "panicked" not in api.server.log()


def test_the_older_sdk_runs_the_approval_flow(api):
    script = (ROOT / "examples/quickstart.py").read_text() + (
        "for n in 'ab': client.beta.files.upload(file=(n, b'x'))\n"
        "print(anthropic.__version__, *(file.filename for file in client.beta.files.list(limit=1)))\n"
    )
    run = subprocess.run(
        [ROOT / ".venv-old-sdk/bin/python", "-c", script], env=api.mock.env, capture_output=True, text=True, timeout=60
    )
    assert run.stdout.split() == ["requires_action", "end_turn", "0.121.0", "b", "a"], run.stderr
    assert "beta=true" in json.dumps(api.mock.requests()) and MODEL in script and api.rules() == []


def test_the_older_sdk_drives_skills_memory_deployments_and_dreams(api):
    script = ROOT / "tests/python/old_sdk.py"
    run = subprocess.run(
        [ROOT / ".venv-old-sdk/bin/python", script], env=api.mock.env, capture_output=True, text=True, timeout=60
    )
    assert run.stdout.strip() == "0.121.0", run.stderr
    assert api.rules() == []

    served = api.routes_served(("/v1/skills", "/v1/memory_stores", "/v1/deployment", "/v1/dreams"))
    assert len(served) == 38 and served <= set(api.routes_requested())
