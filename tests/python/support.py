"""Drives the mock through the newest official SDK, and holds everything that comes back to the SDK's types."""

import contextlib
import itertools
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import anthropic
import httpx2
import pytest
from pydantic import BaseModel

from agents_mock import Workspace

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ["AGENTS_MOCK_BIN"]
MODEL = "claude-opus-5-5"
HEADERS = {"anthropic-version": "2023-06-01", "anthropic-beta": "managed-agents-2026-04-01"}
SERVERS = [{"type": "url", "name": "hub", "url": "https://mcp.example.com"}]
RUN = ["session.status_running", "session.thread_status_running"]
IDLE = ["session.thread_status_idle", "session.usage", "session.status_idle"]
START, END = "span.model_request_start", "span.model_request_end"
REPLY = [START, "agent.message", END, *IDLE]
SEND = {"request": "POST /v1/sessions/*/events"}
INTERRUPT = {"type": "user.interrupt"}
INTERRUPTED = "Tool execution was interrupted before completion. Please retry."


def policy(name):
    return {"permission_policy": {"type": name}} if name else {}


def toolset(default=None, **overrides):
    configs = [{"name": name, **policy(kind)} for name, kind in overrides.items()]
    return {"type": "agent_toolset_20260401", "default_config": policy(default), "configs": configs}


def mcp_toolset(default=None):
    return {"type": "mcp_toolset", "mcp_server_name": "hub", "default_config": policy(default)}


def custom(name="lookup", kind=None):
    return {
        "type": "custom",
        "name": name,
        "description": "Looks up",
        "input_schema": {"type": "object"},
        **policy(kind),
    }


def limited(**settings):
    return {"config": {"type": "cloud", "networking": {"type": "limited", **settings}}}


def call(tool="bash", **input):
    return f"@call {tool} {json.dumps(input)}"


def message(text):
    return {"type": "user.message", "content": [{"type": "text", "text": text}]}


def confirm(id, result="allow", **more):
    return {"type": "user.tool_confirmation", "tool_use_id": id, "result": result, **more}


def custom_result(id, text="42"):
    return {"type": "user.custom_tool_result", "custom_tool_use_id": id, "content": [{"type": "text", "text": text}]}


def types(events):
    return [event.type for event in events]


def of(events, suffix):
    return [event for event in events if event.type.endswith(suffix)]


def texts(events, suffix):
    return [event.content[0].text for event in of(events, suffix)]


def waiting(events):
    return events[-1].stop_reason.event_ids


def absent(id):
    return id[:-4] + "zzzz"


def known(value):
    """Fails on a key that the SDK's types lack. The service does send `state` on an environment, and `prefixes`."""
    if isinstance(value, BaseModel):
        assert set(value.model_extra or {}) <= {"state" if getattr(value, "type", "") == "environment" else "prefixes"}
        for name in value.model_fields_set:
            known(getattr(value, name))
    elif isinstance(value, list):
        for item in value:
            known(item)
    return value


class Checked:
    """An SDK resource whose every result goes through `known`."""

    def __init__(self, target):
        self.target = target

    def __getattr__(self, name):
        return Checked(getattr(self.target, name))

    def __call__(self, *args, **kwargs):
        return known(self.target(*args, **kwargs))


@contextlib.contextmanager
def refused(status, text=""):
    with pytest.raises(anthropic.APIStatusError) as caught:
        yield caught
    assert caught.value.status_code == status
    assert text in caught.value.body["error"]["message"]


def eventually(probe, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
OWN_PORTS = itertools.cycle(range(10_000 + 200 * WORKER, 10_200 + 200 * WORKER))


def free_port():
    """For a program that listens later. A port that came from binding port 0 could go to another test by then."""
    for port in itertools.islice(OWN_PORTS, 200):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no free port")


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def peak_mb(server):
    """A debug build has far more code in memory, so that counts as 16 MB at most."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    peak, code = (int(status.split(label)[1].split()[0]) / 1024 for label in ("VmHWM:", "RssFile:"))
    return peak - code + min(code, 16)


def cli(*args, **options):
    return subprocess.run([BINARY, *map(str, args)], capture_output=True, text=True, timeout=170, **options)


def passed_count(done):
    """Of `contract`, `explore` or `approvals`."""
    return int(re.search(r"(\d+) (of \d+ cases )?passed", done.stdout)[1])


def route(method, path):
    """The same for a request as for its operation."""
    return method.upper(), re.sub(r"/(\{\w+\}|\w+_01\w+|\d+)", "/*", path.split("?")[0])


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True).stdout


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def patched(text, *replacements):
    """A replacement that does not apply would leave a sound client, and a test that proves nothing."""
    for old, new in replacements:
        assert text.count(old) == 1, f"{old!r} is there {text.count(old)} times"
        text = text.replace(old, new)
    return text


def run_in(folder, *flags, **variables):
    """Runs pytest with the plugin, and gives its output."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    env["PYTHONPATH"] += os.pathsep + str(ROOT / "python")
    env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200"}
    # Nothing listens on this port, so a client that escapes the mock reaches nobody.
    env |= {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9", "ANTHROPIC_API_KEY": "real", "ANTHROPIC_AUTH_TOKEN": "real"}
    plugins = ["-p", "agents_mock.plugin", "-p", "xdist.plugin", "-p", "anyio.pytest_plugin"]
    command = [sys.executable, "-m", "pytest", *plugins, *flags]
    done = subprocess.run(command, cwd=folder, env=env | variables, capture_output=True, text=True, timeout=170)
    return done.stdout + done.stderr


@contextlib.contextmanager
def webhooks(api):
    """Gives a function that takes the data of the webhooks that have been sent since it was last called."""
    deliveries = []
    with receiver(lambda *delivery: deliveries.append(delivery) or (204, "")) as url:
        secret = api.mock.webhook(url)

        def take(start=""):
            # An advance waits for the deliveries that are under way.
            api.mock.advance_clock(0)
            events = [api.beta.webhooks.unwrap(body, headers=headers, key=secret) for headers, body in deliveries]
            deliveries.clear()
            events.sort(key=lambda event: event.created_at)
            return [event.data for event in events if event.data.type.startswith(start)]

        yield take


def client_that_gives_up(mistake):
    """Like the SDKs, it tries a request three times."""
    three_tries = "os.environ['N'] = ENV('N', '') + 'x'; assert len(ENV('N')) < 3; raise Transient(status)"
    source = patched(client_with(mistake)[2].read_text(), ("raise Transient(status)", three_tries))
    return [sys.executable, "-S", "-c", source, mistake]


def client_with(mistake):
    return [sys.executable, "-S", ROOT / "tests/python/one_mistake.py", mistake]


def approver(name):
    return [sys.executable, "-S", ROOT / "tests/python/approver.py", name]


class Api:
    def __init__(self, server, key=None):
        self.server = server
        self.mock = Workspace(server.base_url, key)
        self.options = {"base_url": server.base_url, "api_key": self.mock.api_key, "_strict_response_validation": True}
        self.client = anthropic.Anthropic(**self.options, max_retries=0, timeout=20)
        self.beta = Checked(self.client.beta)
        self.http = httpx2.Client(
            base_url=server.base_url, headers={**HEADERS, "x-api-key": self.mock.api_key}, verify=False, timeout=30
        )
        self.streams = contextlib.ExitStack()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.streams.close()
        self.client.close()
        self.http.close()

    def agent(self, *tools, **more):
        servers = SERVERS if any(tool["type"] == "mcp_toolset" for tool in tools) else []
        return self.beta.agents.create(
            **{"name": "Ops", "model": MODEL, "tools": tools, "mcp_servers": servers, **more}
        )

    def session(self, *tools, stream=True, **more):
        more["agent"] = more.get("agent") or self.agent(*tools).id
        more["environment_id"] = more.get("environment_id") or self.beta.environments.create(name="test").id
        return Session(self, self.beta.sessions.create(**more), stream)

    def paused(self, calls=1):
        session = self.session(toolset("always_ask"))
        return session, waiting(session.turn("\n".join([call()] * calls)))

    def messages(self, rule):
        return [finding["message"] for finding in self.mock.report()["findings"] if finding["rule"] == rule]

    def routes_served(self, starts):
        paths = self.http.get("/_mock/openapi.json").json()["paths"]
        return {route(method, path) for path, methods in paths.items() if path.startswith(starts) for method in methods}

    def routes_requested(self):
        return [route(request["method"], request["path"]) for request in self.mock.requests()]

    def rules(self):
        return [finding["rule"] for finding in self.mock.report()["findings"]]


class Session:
    def __init__(self, api, created, stream):
        self.api, self.created, self.id = api, created, created.id
        if stream:
            self.connect()

    def connect(self, **options):
        self.stream = self.api.streams.enter_context(self.api.client.beta.sessions.events.stream(self.id, **options))

    def send(self, *events):
        return self.api.beta.sessions.events.send(
            self.id, events=[message(e) if isinstance(e, str) else e for e in events]
        ).data

    def read(self, until="session.status_idle"):
        events = []
        while not events or events[-1].type != until:
            events.append(known(next(self.stream)))
        return events

    def turn(self, *events, until="session.status_idle"):
        self.send(*events)
        return self.read(until)

    def history(self, **filters):
        return known(list(self.api.client.beta.sessions.events.list(self.id, **filters)))

    def get(self):
        return self.api.beta.sessions.retrieve(self.id)


@contextlib.contextmanager
def receiver(respond, tls=None):
    """Serves POSTs on loopback, behind an SSL context if given. `respond(headers, body)` gives a status, a body and optional headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, body, *headers = respond(
                dict(self.headers), self.rfile.read(int(self.headers["content-length"])).decode()
            )
            with contextlib.suppress(OSError):
                self.send_response(status)
                for name, value in headers:
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()
