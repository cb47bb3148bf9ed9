"""Fills a server in random ways, reads all of it back, and holds its memory to the limit.

FILL_SEEDS=1,2,3 and FILL_MB=64 try others.
"""

import itertools
import os
import random
import re
import sys
import zipfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest

from support import MODEL, call, custom, custom_result, message, peak_mb, receiver, toolset

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

LIMIT_MB = int(os.environ.get("FILL_MB", "32"))
SEEDS = [int(seed) for seed in os.environ.get("FILL_SEEDS", "1,2,3").split(",")]
STORES_NOTHING = re.compile(
    r"/(archive|cancel|pause|unpause|redact|ack|heartbeat|stop|release|reset|finish|settings|test|mcp_oauth_validate)$"
    r"|/resources/\{resource_id\}$|^/v1/messages|^/_mock/effects/|^/_mock/case/next$"
)
SESSION, STORE, VAULT = "/v1/sessions/{session_id}", "/v1/memory_stores/{memory_store_id}", "/v1/vaults/{vault_id}"
ENVIRONMENT, AGENT = "/v1/environments/{environment_id}", "/v1/agents/{agent_id}"


def is_for_lack_of_room(response):
    return response.status_code == 400 and "would pass the limit" in response.text


class Filler:
    def __init__(self, api, seed, hook):
        self.api, self.random, self.hook = api, random.Random(seed), hook
        self.paths = api.http.get("/_mock/openapi.json").json()["paths"]
        self.known = defaultdict(list)
        self.numbers = itertools.count()
        self.scale = 1

    def size(self, most):
        return self.random.randint(1, min(most, self.scale))

    def text(self, most=3_000_000):
        return "x" * self.size(most)

    def tree(self):
        return [{"a": 0}] * self.size(10_000)

    def name(self):
        return f"n{next(self.numbers)}"

    def id(self, template):
        return self.random.choice(self.known[template]).rsplit("/", 1)[1]

    def metadata(self):
        return {"metadata": {f"k{number}": self.text(512) for number in range(self.size(16))}}

    def agent(self):
        tool = custom() | {"input_schema": {"type": "object", "examples": self.tree(), "title": self.text()}}
        return {"name": self.name(), "model": MODEL, "system": self.text(100_000), "tools": [toolset("auto"), tool]}

    def prompts(self):
        blocks = {"type": "user.message", "content": [{"type": "text", "text": "x"}] * self.size(10_000)}
        calls = message(call("lookup", tree=self.tree()))
        return self.random.choice([[message(self.text())], [blocks], [calls], [message("go")] * self.size(50)])

    def scenario(self):
        step = self.random.choice(
            [
                {"files": [{"name": "a.txt", "content": self.text()}]},
                {"files": [{"name": "a.txt", "content": "x"}] * self.size(2000)},
                {"calls": [{"tool": "bash", "input": {"command": "reboot"}, "result": self.text()}]},
                {"calls": [{"tool": "read", "input": {"file_path": "a"}}] * self.size(1000)},
                {"say": "{{message}}" * self.size(100) + self.text()},
                {"say": self.text(), "hold": True},
                {"emit": {"type": "made.up", "tree": self.tree()}},
            ]
        )
        return {"steps": [step], "insert": [{"event": {"type": "made.up", "text": self.text(300_000)}}]}

    def session(self):
        return {"agent": self.id(AGENT), "environment_id": self.id(ENVIRONMENT)}

    def skill(self):
        packed = BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as bundle:
            bundle.writestr("notes/SKILL.md", "---\nname: notes\ndescription: Notes\n---\n")
            bundle.writestr("notes/data", self.text(10_000_000))
        return {"files": {"files[]": ("notes.zip", packed.getvalue())}}

    def dream(self):
        stores = {"type": "memory_store", "memory_store_id": self.id(STORE)}
        return {"model": MODEL, "inputs": [stores, {"type": "sessions", "session_ids": [self.id(SESSION)]}]}

    def bodies(self):
        """For each route that stores, after those that it depends on."""
        return {
            "/v1/agents": self.agent,
            AGENT: self.agent,
            "/v1/environments": lambda: {"name": self.name(), "config": {"type": "self_hosted"}} | self.metadata(),
            ENVIRONMENT: self.metadata,
            "/_mock/environments/{environment_id}/key": dict,
            "/v1/files": lambda: {"files": {"file": ("a.txt", self.text(10_000_000))}},
            "/v1/skills": self.skill,
            "/v1/skills/{skill_id}/versions": self.skill,
            "/v1/vaults": lambda: {"display_name": "v"} | self.metadata(),
            VAULT: self.metadata,
            VAULT + "/credentials": lambda: {
                "auth": {"type": "static_bearer", "token": "t", "mcp_server_url": f"https://{self.name()}.example"}
            },
            VAULT + "/credentials/{credential_id}": self.metadata,
            "/v1/memory_stores": lambda: {"name": self.name()} | self.metadata(),
            STORE: self.metadata,
            STORE + "/memories": lambda: {"path": f"/{self.name()}", "content": self.text(100_000)},
            STORE + "/memories/{memory_id}": lambda: {"content": self.name() + self.text(100_000)},
            "/v1/sessions": self.session,
            SESSION: self.metadata,
            SESSION + "/resources": lambda: {"type": "file", "file_id": self.id("/v1/files/{file_id}")},
            SESSION + "/events": lambda: {"events": self.prompts()},
            ENVIRONMENT + "/work/{work_id}": self.metadata,
            "/_mock/sessions/{session_id}/emit": lambda: {"type": "made.up", "tree": self.tree(), "text": self.text()},
            "/v1/deployments": lambda: self.session() | {"name": "d", "initial_events": self.prompts()},
            "/v1/deployments/{deployment_id}": self.metadata,
            "/v1/deployments/{deployment_id}/run": dict,
            "/_mock/dreams": lambda: {"memories": {f"/{number}": self.text(100_000) for number in range(20)}},
            "/v1/dreams": self.dream,
            "/_mock/scenarios": self.scenario,
            "/_mock/evaluator": lambda: {"rules": [{"input": {"a": r"\w{3}"}, "verdict": "ask"}] * self.size(20)},
            "/_mock/stubs": lambda: {
                "on": {"request": "GET /v1/tunnels"},
                "reply": {"body": [self.tree(), self.text()]},
            },
            "/_mock/faults": lambda: (
                [{"on": {"request": "GET /no"}, "do": {"status": 500, "message": self.text(2000)}}] * self.size(300)
            ),
            "/_mock/webhooks": lambda: {"url": self.hook, "events": ["vault.deleted"]},
            "/_mock/webhooks/send": lambda: {"type": "vault.deleted", "id": self.id(VAULT)},
            "/_mock/checkpoint": dict,
            "/_mock/clock": lambda: {"advance_ms": 10_000},
        }

    def paths_of(self, template):
        """One for each resource that is known."""
        parent, brace, rest = template.rpartition("}")
        if not brace:
            return [template]
        found = self.known[(parent + brace).replace("/_mock/", "/v1/")]
        return [(path.replace("/v1/", "/_mock/") if "_mock" in template else path) + rest for path in found]

    def send(self, method, template, path, body=None):
        if template.startswith("/v1/dreams"):
            body = (body or {}) | {"headers": {"anthropic-beta": "dreaming-2026-04-21"}}
        response = self.api.http.request(method, path, timeout=120, **(body or {}))
        assert response.status_code < 500, f"{method} {path}: {response.text}"
        child = next((each for each in self.paths if re.fullmatch(re.escape(template) + r"/\{\w+\}", each)), None)
        if child and response.status_code == 200:
            for item in response.json().get("data", []) if method == "GET" else [response.json()]:
                self.known[child] += {f"{path}/{item['id']}"} - set(self.known[child])
        return response

    def plan(self, template):
        body = self.bodies()[template]()
        method = "PUT" if template == "/_mock/evaluator" else "POST"
        path = self.random.choice(self.paths_of(template))
        return method, template, path, body if "files" in body else {"json": body}

    def set_up(self):
        """Uses each route once, and so shows that its body is a valid one."""
        for template in self.bodies():
            if template == "/v1/sessions":
                cloud = self.api.beta.environments.create(name="cloud").id
                hosted = self.api.client.beta.sessions.create(**self.session())
                self.known[ENVIRONMENT + "/work/{work_id}"].append(f"{self.known[ENVIRONMENT][0]}/work/{hosted.id}")
                self.known[ENVIRONMENT] = [f"/v1/environments/{cloud}"]
            response = self.send(*self.plan(template))
            assert response.status_code == 200, f"{template}: {response.text}"

    def fill(self):
        """Each seed favours a few routes, so that each kind of state gets its turn to be most of it."""
        templates = list(self.bodies())
        favourites = self.random.sample(templates, 3) + [SESSION + "/events", "/v1/sessions"]
        refusals = 0
        with ThreadPoolExecutor(4) as pool:
            while refusals < 30:
                self.scale = self.random.choice([1000, 100_000, 10_000_000])
                chosen = self.random.choices(favourites, k=4) + self.random.choices(templates, k=4)
                for response in pool.map(lambda plan: self.send(*plan), [self.plan(each) for each in chosen]):
                    refusals += is_for_lack_of_room(response)

    def answer_every_call(self):
        for path in self.paths_of("/_mock/sessions/{session_id}/decisions"):
            calls = self.api.http.get(path).json()["data"]
            for waiting in (each for each in calls if each["waiting_for"] == "user.custom_tool_result"):
                events = path.replace("/_mock/", "/v1/").replace("decisions", "events")
                self.api.http.post(events, json={"events": [custom_result(waiting["event_id"], self.text())]})

    def read_everything(self):
        """Gives the routes that answered."""
        readable = [each for each, methods in self.paths.items() if "get" in methods and not each.endswith("stream")]
        answered = set()
        with ThreadPoolExecutor(4) as pool:
            for template in sorted(readable, key=lambda each: each.count("/")):
                reads = [("GET", template, path) for path in self.paths_of(template)]
                for response in pool.map(lambda read: self.send(*read), reads):
                    assert not is_for_lack_of_room(response), template
                    answered |= {template} if response.status_code == 200 else set()
        return answered

    def read_outputs_and_the_inspector(self):
        inspector = self.api.server.inspector_url + "workspaces"
        for workspace in self.api.http.get(inspector).json()["data"]:
            for session in workspace["sessions"]:
                timeline = f"{self.api.server.inspector_url}timelines/{workspace['id']}/{session['id']}"
                assert self.api.http.get(timeline).status_code == 200
                for file in self.api.http.get("/v1/files", params={"scope_id": session["id"]}).json()["data"][:3]:
                    self.api.http.get(f"/v1/files/{file['id']}/content")
        self.api.http.get("/_mock/report", params={"format": "html"})


def test_the_filler_knows_every_route_that_stores(api):
    filler = Filler(api, 0, "")
    writing = {path for path, methods in filler.paths.items() if {"post", "put", "patch"} & set(methods)}
    storing = {path for path in writing if not STORES_NOTHING.search(path)}
    # A workspace takes only one of these, and they are tried last.
    assert storing == set(filler.bodies()) | {"/_mock/case", "/_mock/explore", "/_mock/approvals"}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_peak_stays_under_twice_the_limit_plus_64_mb(start, seed):
    api = start("--max-state-mb", str(LIMIT_MB))
    api.mock.settings(start_grace_ms=0)
    with receiver(lambda *_: (204, "")) as hook:
        filler = Filler(api, seed, hook)
        filler.set_up()
        filler.fill()
        filler.answer_every_call()
        answered = filler.read_everything()
        filler.read_outputs_and_the_inspector()
        api.http.post("/_mock/case", json={"case": {"scenarios": [filler.scenario()]}})
        api.mock.reset()
        api.http.post("/_mock/explore", json={"cases": [{"scenarios": [filler.scenario()]}]})
        api.mock.reset()
        api.http.post("/_mock/approvals", json={"cases": [{"scenarios": [filler.scenario()]}]})

    assert len(answered) >= 40
    print(f"peak {peak_mb(api.server):.0f} MB")
    assert LIMIT_MB < peak_mb(api.server) < 2 * LIMIT_MB + 64
